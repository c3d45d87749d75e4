// Package spec reads the autoscaler's file. The types here are the one definition of its keys: the
// decoder, the JSON Schema and the manual's table all follow their tags.
package spec

import (
	"github.com/hstage/hstage/pkg/config"
	"github.com/hstage/hstage/pkg/stage/file"
	"github.com/hstage/hstage/pkg/stage/owner"
)

// Names that the autoscaler's objects and servers go by.
const (
	Name         = "cluster-autoscaler" // of the Deployment, its container, ServiceAccount, roles and bindings
	ConfigSecret = Name + "-config"
	// StageConfigMap names, under the key stage, the stage whose autoscaler it is.
	StageConfigMap = Name + "-stage"
	GroupLabel     = owner.NodeGroupLabel
)

// File is the whole file, with defaults filled in.
type File struct {
	Cluster        string     `yaml:"cluster" doc:"Node groups are named CLUSTER-POOL. Required with use_cluster_name."`
	UseClusterName bool       `yaml:"use_cluster_name" doc:"If false, node groups are named POOL."`
	Labels         Labels     `yaml:"labels" doc:"Node labels for every pool, as a map or a list of key=value."`
	Taints         []Taint    `yaml:"taints" doc:"Node taints for every pool, each a map or key=value:Effect."`
	StartupTaints  []Taint    `yaml:"startup_taints" doc:"Taints that are removed after boot, such as Cilium's. A pool also grows for Pods that do not tolerate them."`
	KubeletArgs    []string   `yaml:"kubelet_args" doc:"flag=value, or flag+=value to append, for every pool. They override the built-in ones and a pool's."`
	Pools          []Pool     `yaml:"pools" required:"true" doc:"The kinds of node that the autoscaler may add."`
	Hetzner        Hetzner    `yaml:"hetzner" required:"true" doc:"What new servers are made with."`
	K3s            K3s        `yaml:"k3s" required:"true" doc:"How a node joins the cluster."`
	Nodes          Nodes      `yaml:"nodes" doc:"What else a new node gets."`
	Autoscaler     Autoscaler `yaml:"autoscaler" doc:"The autoscaler's own Deployment."`
	SSH            SSH        `yaml:"ssh" doc:"How to log in to the nodes."`

	source *config.File
	stage  *file.File
	agent  bool // its one pool stands for a member of a stage, and is no node group
}

// Pool is one node group.
type Pool struct {
	Name        string   `yaml:"name" required:"true" doc:"Lower-case letters, digits and inner hyphens; at most 46 with the cluster's name."`
	ServerType  string   `yaml:"server_type" required:"true" doc:"Such as cx23."`
	Location    string   `yaml:"location" required:"true" doc:"Such as fsn1."`
	Min         int      `yaml:"min" doc:"The autoscaler creates servers up to this number."`
	Max         int      `yaml:"max" required:"true" doc:"The largest number of servers."`
	Labels      Labels   `yaml:"labels" doc:"They override top-level labels."`
	Taints      []Taint  `yaml:"taints" doc:"They override top-level taints with the same key and effect."`
	KubeletArgs []string `yaml:"kubelet_args" doc:"As at the top level."`

	PlacementGroup string `yaml:"placement_group" doc:"A name or id. It holds 10 servers in all. Needs autoscaler v1.32."`
	Image          Image  `yaml:"image" doc:"Replaces hetzner.image. Needs autoscaler v1.34."`
	Subnet         string `yaml:"subnet" doc:"Such as 10.0.1.0/24. By default Hetzner chooses. Needs autoscaler v1.35."`
	ServerLabels   Labels `yaml:"server_labels" doc:"The servers' Hetzner labels. Needs autoscaler v1.36."`
}

// Hetzner is what all pools share in the project.
type Hetzner struct {
	Network         string `yaml:"network" required:"true" doc:"The cluster's private network, by name or id."`
	Firewall        string `yaml:"firewall" doc:"A name or id. Unused without a public address."`
	SSHKey          string `yaml:"ssh_key" doc:"A name or id. Without one, Hetzner mails a root password per server, to be changed before any login."`
	Image           Image  `yaml:"image" required:"true" doc:"Ubuntu, Debian or MicroOS: a name, an id, or a label selector or description (the newest snapshot), or one per architecture."`
	PublicIPv4      bool   `yaml:"public_ipv4" doc:"An address for each node."`
	PublicIPv6      bool   `yaml:"public_ipv6" doc:"A network for each node."`
	RouteViaGateway bool   `yaml:"route_via_gateway" doc:"Use the network's gateway as the default route. By default on without public_ipv4."`
	NATRouter       string `yaml:"nat_router" doc:"A NAT router's private address. Public addresses are then off by default."`
}

// K3s is the agent's side.
type K3s struct {
	Server           string         `yaml:"server" required:"true" doc:"The URL of a control plane or its load balancer, as the nodes reach it."`
	TokenEnv         string         `yaml:"token_env" doc:"The variable with the k3s token."`
	TokenFile        string         `yaml:"token_file" doc:"Replaces token_env."`
	AllowServerToken bool           `yaml:"allow_server_token" doc:"Accept a server token, with which any Pod could join as a control plane."`
	Version          string         `yaml:"version" doc:"Such as v1.34.3+k3s1. By default the cluster's own."`
	Channel          string         `yaml:"channel" doc:"Such as v1.34. Replaces version."`
	IPFamilies       []string       `yaml:"ip_families" choices:"ipv4,ipv6" doc:"A node's address families, in order. By default those of the Nodes' podCIDRs."`
	FlannelInterface string         `yaml:"flannel_interface" doc:"By default the private interface."`
	SELinux          *bool          `yaml:"selinux" doc:"By default on if the image enforces it; false makes the node permissive."`
	PreferBundledBin bool           `yaml:"prefer_bundled_bin" doc:"Use k3s' own iptables and other tools."`
	Registries       Registries     `yaml:"registries" doc:"k3s' registries.yaml, as a map or text."`
	RegistriesFile   string         `yaml:"registries_file" doc:"Replaces registries."`
	AgentConfig      map[string]any `yaml:"agent_config" doc:"Keys of k3s' config.yaml. A key replaces ours; KEY+ adds to a list."`
}

// Nodes is the operating system's side.
type Nodes struct {
	DNSServers     []string   `yaml:"dns_servers" doc:"Up to three addresses. By default the image's, or Hetzner's with route_via_gateway."`
	AuthorizedKeys []string   `yaml:"authorized_keys" doc:"Further public SSH keys for root."`
	Files          []NodeFile `yaml:"files" doc:"Written before any command runs."`
	PreInstall     []string   `yaml:"pre_install" doc:"Lines for bash -e, run once the network is up. If they fail, the node does not join."`
	PostInstall    []string   `yaml:"post_install" doc:"The same, after k3s is installed and before it starts."`
}

// NodeFile is a file for every node.
type NodeFile struct {
	Path        string `yaml:"path" required:"true" doc:"An absolute path."`
	Content     string `yaml:"content" doc:"The file's text."`
	Source      string `yaml:"source" doc:"A local file, copied byte for byte."`
	Permissions string `yaml:"permissions" doc:"Octal; by default 0644."`
	Owner       string `yaml:"owner" doc:"USER:GROUP, which must exist in the image; by default root."`
}

// Autoscaler is the Deployment.
type Autoscaler struct {
	Image                 string       `yaml:"image" doc:"The image, without a tag."`
	Version               string       `yaml:"version" doc:"The tag. By default the newest known for the cluster's minor version."`
	Namespace             string       `yaml:"namespace" doc:"Also that of its Secrets."`
	TokenSecret           SecretKey    `yaml:"token_secret" doc:"Holds a Hetzner token with write access."`
	ExtraArgs             []string     `yaml:"extra_args" doc:"--flag=value. They override ours."`
	LogLevel              int          `yaml:"log_level" doc:"At most 4, since 5 logs the k3s token."`
	LogToStderr           bool         `yaml:"log_to_stderr" doc:"If false, it logs to files."`
	StderrThreshold       string       `yaml:"stderr_threshold" choices:"INFO,WARNING,ERROR,FATAL" doc:"The least severity on standard error."`
	ServerCreationTimeout Minutes      `yaml:"server_creation_timeout" doc:"Whole minutes, as 15 or 15m."`
	Resources             Resources    `yaml:"resources" doc:"The container's resources."`
	Replicas              int32        `yaml:"replicas" doc:"Only the leader works."`
	Tolerations           []Toleration `yaml:"tolerations" doc:"Added to those for control-plane, master and CriticalAddonsOnly."`
}

// SecretKey names a value in a Secret.
type SecretKey struct {
	Name string `yaml:"name" doc:"The Secret's name."`
	Key  string `yaml:"key" doc:"The token's key."`
}

// Resources are a container's, as Kubernetes has them.
type Resources struct {
	Requests map[string]string `yaml:"requests" doc:"Without requests and limits, 100m CPU and 300Mi memory."`
	Limits   map[string]string `yaml:"limits" doc:"As in a Pod."`
}

// Toleration is a Pod's, as Kubernetes has it.
type Toleration struct {
	Key      string `yaml:"key" doc:"If empty, all match."`
	Operator string `yaml:"operator" choices:"Equal,Exists" doc:"By default Equal."`
	Value    string `yaml:"value" doc:"The taint's value, for Equal."`
	Effect   string `yaml:"effect" choices:"NoSchedule,PreferNoSchedule,NoExecute" doc:"If empty, all match."`
	Seconds  *int64 `yaml:"toleration_seconds" doc:"How long to stay, for NoExecute."`
}

// SSH is how a node is reached. Parse resolves the paths of key files.
type SSH struct {
	User    string  `yaml:"user" doc:"The login name."`
	Port    int     `yaml:"port" doc:"New nodes listen on it."`
	KeyFile string  `yaml:"key_file" doc:"A private key. By default the agent's."`
	Bastion Bastion `yaml:"bastion" doc:"A host to jump through."`

	HostKeyChecking string `yaml:"host_key_checking" choices:"accept-new,strict" doc:"Whether unknown hosts are trusted. A changed key is always refused."`
	KnownHostsFile  string `yaml:"known_hosts_file" doc:"By default hstage/known_hosts in $XDG_STATE_HOME or ~/.local/state."`
}

// Bastion is a jump host; there is none if Host is empty.
type Bastion struct {
	Host    string `yaml:"host" required:"true" doc:"Its name or address."`
	Port    int    `yaml:"port" doc:"Its SSH port."`
	User    string `yaml:"user" doc:"The login name."`
	KeyFile string `yaml:"key_file" doc:"By default the nodes' key."`
}

// Defaults returns what an absent key means, where that does not depend on another key.
func Defaults() *File {
	return &File{
		UseClusterName: true,
		Hetzner:        Hetzner{PublicIPv4: true, PublicIPv6: true},
		K3s:            K3s{TokenEnv: "K3S_TOKEN"},
		Autoscaler: Autoscaler{
			Image:                 "registry.k8s.io/autoscaling/cluster-autoscaler",
			Namespace:             "kube-system",
			TokenSecret:           SecretKey{Name: "hcloud", Key: "token"},
			LogLevel:              4,
			LogToStderr:           true,
			StderrThreshold:       "INFO",
			ServerCreationTimeout: 15,
			Replicas:              1,
		},
		SSH: SSH{User: "root", Port: 22, Bastion: Bastion{User: "root", Port: 22}, HostKeyChecking: "accept-new"},
	}
}
