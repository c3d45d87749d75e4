package file

import (
	"github.com/hstage/hstage/pkg/config"
	"github.com/hstage/hstage/pkg/resource/loadbalancer"
)

// document is a whole file.
type document struct {
	Stage  string `yaml:"stage" doc:"The stage's name. --stage beats it."`
	Body   `yaml:",inline"`
	Stages map[string]overlay `yaml:"stages" doc:"What differs in each stage: any of the other keys. Maps merge by key, lists replace, and null removes. A key may be a pattern, such as pr-*. With this, no other stage can be named."`
}

// Project says which Hetzner project a stage is in. Without any of these, the environment does.
type Project struct {
	Context   string `yaml:"hcloud_context" doc:"The context of the hcloud CLI that holds the project's token."`
	TokenEnv  string `yaml:"api_token_env" doc:"The variable that holds the token."`
	TokenFile string `yaml:"api_token_file" doc:"The file that holds the token."`
}

// Body is one stage.
type Body struct {
	Project  `yaml:",inline"`
	Location string            `yaml:"location" doc:"The default for every resource. It gives the subnets' network zone too."`
	Labels   map[string]string `yaml:"labels" doc:"On every resource. Once labels are stated, here or on a resource, it has no others."`
	Vars     map[string]string `yaml:"vars" doc:"Further variables, such as ${tag}, with their defaults. --var beats them."`
	TTL      Duration          `yaml:"ttl" doc:"Such as 48h or 7d. The stage expires this long after the last up that changed something, and down --expired then takes it down."`

	SSHKeys         map[string]SSHKey         `yaml:"ssh_keys" doc:"Found by fingerprint under any name, made if missing, and never deleted."`
	Networks        map[string]Network        `yaml:"networks" doc:"Private networks."`
	Firewalls       map[string]Firewall       `yaml:"firewalls" doc:"Servers name their firewalls themselves."`
	PlacementGroups map[string]PlacementGroup `yaml:"placement_groups" doc:"Each keeps up to ten servers on different hosts."`
	ServerDefaults  Defaults                  `yaml:"server_defaults" doc:"The keys of a group, under every group. A group's own value replaces one."`
	Servers         map[string]Group          `yaml:"servers" doc:"Groups of like servers, named <stage>-<key>-<n>."`
	Volumes         map[string]Volume         `yaml:"volumes" doc:"Deleted only with --allow-data-loss."`
	PrimaryIPs      map[string]PrimaryIP      `yaml:"primary_ips" doc:"Public addresses that outlive their server. Deleted only with --allow-data-loss."`
	FloatingIPs     map[string]FloatingIP     `yaml:"floating_ips" doc:"Public addresses that can move between running servers. Deleted only with --allow-data-loss."`
	LoadBalancers   map[string]LoadBalancer   `yaml:"load_balancers" doc:"Load balancers."`

	Kubernetes *Kubernetes `yaml:"kubernetes" doc:"The stage's cluster, and what runs on it."`
}

// Naming is what every resource takes.
type Naming struct {
	Name   string            `yaml:"name" doc:"In place of <stage>-<key>."`
	Labels map[string]string `yaml:"labels" doc:"Merged over the file's."`
}

// Common is what every entry takes.
type Common struct {
	Naming      `yaml:",inline"`
	RenamedFrom string `yaml:"renamed_from" doc:"Keeps what was made under this key."`
}

// Protection is for the kinds that have it.
type Protection struct {
	Protected *bool `yaml:"delete_protection" doc:"Protect against deletion."`
}

// Tie gives a resource to a server, or makes one for each member of a group.
type Tie struct {
	Server  *string `yaml:"server" doc:"The server that has it, such as db-1. Omitted, it stays where it is; \"\" frees a volume or a floating IP."`
	ForEach string  `yaml:"for_each" doc:"Makes one for each member of this group, on that member and in its location."`
}

// Pointer is for the kinds with a public address.
type Pointer struct {
	DNSPtr string `yaml:"dns_ptr" doc:"The PTR record of each public address. Of an IPv6 network, that is the first address."`
}

// SSHKey is an entry of ssh_keys.
type SSHKey struct {
	Common        `yaml:",inline"`
	PublicKey     string `yaml:"public_key" doc:"The key, in OpenSSH's format."`
	PublicKeyFile string `yaml:"public_key_file" doc:"A file that holds it."`
}

// Network is an entry of networks.
type Network struct {
	Common       `yaml:",inline"`
	Protection   `yaml:",inline"`
	IPRange      string                     `yaml:"ip_range" doc:"Private, and /24 or larger. It can only grow."`
	Subnets      config.List[Short[Subnet]] `yaml:"subnets" doc:"Exactly these."`
	Routes       config.List[Route]         `yaml:"routes" doc:"These, beside any that hstage did not make."`
	ExposeRoutes *bool                      `yaml:"expose_routes_to_vswitch" doc:"Announce the routes to a vSwitch."`
}

// Subnet is a part of a network.
type Subnet struct {
	IPRange   string `yaml:"ip_range" required:"true" doc:"/30 or larger. It may stand alone, in place of the map."`
	Type      string `yaml:"type" choices:"cloud,server,vswitch" doc:"By default cloud; server is its old name."`
	Zone      string `yaml:"network_zone" doc:"By default that of the file's location."`
	VSwitchID int64  `yaml:"vswitch_id" doc:"For the type vswitch."`
}

// Route is a route of a network.
type Route struct {
	Destination string `yaml:"destination" required:"true" doc:"A private range, or 0.0.0.0/0."`
	Gateway     string `yaml:"gateway" required:"true" doc:"An address in the network."`
}

// Firewall is an entry of firewalls.
type Firewall struct {
	Common  `yaml:",inline"`
	Rules   config.List[Rule]           `yaml:"rules" doc:"Exactly these. With no in rule nothing gets in; with no out rule everything gets out."`
	ApplyTo config.List[Short[ApplyTo]] `yaml:"apply_to" doc:"Exactly these label selectors."`
}

// Rule is a rule of a firewall.
type Rule struct {
	Direction      string              `yaml:"direction" choices:"in,out" required:"true" doc:"As the server sees it."`
	Protocol       string              `yaml:"protocol" choices:"tcp,udp,icmp,esp,gre" required:"true" doc:"What it allows."`
	Description    string              `yaml:"description" doc:"Up to 255 characters."`
	Ports          config.List[string] `yaml:"port" doc:"For tcp and udp: 443, 1024-5000 or any. A list makes a rule for each."`
	SourceIPs      config.List[string] `yaml:"source_ips" doc:"Addresses or blocks, for in."`
	DestinationIPs config.List[string] `yaml:"destination_ips" doc:"Addresses or blocks, for out."`
}

// ApplyTo is a label selector that a firewall applies to.
type ApplyTo struct {
	Selector string `yaml:"label_selector" required:"true" doc:"It may stand alone, in place of the map."`
}

// PlacementGroup is an entry of placement_groups.
type PlacementGroup struct {
	Common `yaml:",inline"`
	Type   string `yaml:"type" choices:"spread" doc:"Hetzner has no other."`
}

// Server is what can be said about one server.
type Server struct {
	Naming               `yaml:",inline"`
	Pointer              `yaml:",inline"`
	Protection           `yaml:",inline"`
	RebuildProtected     *bool                          `yaml:"rebuild_protection" doc:"The same as delete_protection: Hetzner sets both together."`
	State                string                         `yaml:"state" choices:"present,started,stopped,created" doc:"By default present: a new server starts, and an existing one's power is left alone. created leaves a new one off."`
	Type                 string                         `yaml:"server_type" doc:"Another type resizes the server, which stops it."`
	UpgradeDisk          *bool                          `yaml:"upgrade_disk" doc:"Grow the disk in a resize. The server can then never get a smaller type."`
	Image                string                         `yaml:"image" doc:"An id, a name, or a label selector or description, which picks the newest snapshot. Only a new server gets it."`
	AllowDeprecatedImage *bool                          `yaml:"image_allow_deprecated" doc:"Use a deprecated image with a warning, instead of failing."`
	Location             string                         `yaml:"location" doc:"By default the file's. Only a new server gets it."`
	Fallbacks            config.List[string]            `yaml:"fallback_locations" doc:"Tried in order when the location has no capacity."`
	Datacenter           string                         `yaml:"datacenter" doc:"Stands for its location, as hel1-dc2 does for hel1."`
	SSHKeys              config.List[string]            `yaml:"ssh_keys" doc:"For root, on a new server. It needs one, unless this is []."`
	UserData             *string                        `yaml:"user_data" doc:"Text for cloud-init, up to 32 KiB, with no templating. Only a new server gets it."`
	UserDataFile         string                         `yaml:"user_data_file" doc:"A file that holds it."`
	Firewalls            config.List[string]            `yaml:"firewalls" doc:"Exactly these, beside any that a selector applies. A new public server needs one, unless this is []."`
	Networks             config.List[Short[Attachment]] `yaml:"private_networks" doc:"Exactly these."`
	Volumes              config.List[string]            `yaml:"volumes" doc:"Attached before the first boot. Any others that it has stay."`
	PlacementGroup       *string                        `yaml:"placement_group" doc:"Joining one stops the server; \"\" leaves it."`
	IPv4                 *string                        `yaml:"ipv4" doc:"The primary IPv4 to have, or \"\" for none. A change stops the server."`
	IPv6                 *string                        `yaml:"ipv6" doc:"The same for IPv6."`
	EnableIPv4           *bool                          `yaml:"enable_ipv4" doc:"Whether it has a public IPv4, as a new server does by default. A change stops it."`
	EnableIPv6           *bool                          `yaml:"enable_ipv6" doc:"The same for IPv6."`
	Backups              *bool                          `yaml:"backups" doc:"Daily backups. Turning them off deletes those that exist."`
	ShutdownTimeout      *int32                         `yaml:"shutdown_timeout" doc:"Cut the power of a server that has not shut down after this many seconds. Omitted, it is never cut."`
}

// Place is a place in a network.
type Place struct {
	Name    string `yaml:"name" required:"true" doc:"The network. It may stand alone, in place of the map."`
	IP      string `yaml:"ip" doc:"The address there. In a group it is the first member's, and the others count up."`
	IPRange string `yaml:"ip_range" doc:"The subnet to take an address from."`
}

// Attachment is a server's place in a network.
type Attachment struct {
	Place   `yaml:",inline"`
	Aliases config.List[string] `yaml:"alias_ips" doc:"Exactly these further addresses."`
}

// Defaults is what server_defaults takes.
type Defaults struct {
	Server `yaml:",inline"`
	Count  *int `yaml:"count" doc:"How many members; by default 1."`
	Serial *int `yaml:"serial" doc:"How many members are out of service at a time; by default 1."`
}

// Group is an entry of servers.
type Group struct {
	Defaults    `yaml:",inline"`
	RenamedFrom string            `yaml:"renamed_from" doc:"Keeps what was made under this key."`
	Members     map[string]Server `yaml:"members" doc:"What differs in a member, by its number: any key of a server. Its labels are merged over the group's."`

	Ready *Ready `yaml:"ready" doc:"A check that a member works. After a start the next member waits for it, and none is stopped while another fails it."`
	Agent `yaml:",inline"`
}

// Ready is the check of a group's members.
type Ready struct {
	TCP     int      `yaml:"tcp" doc:"A port that accepts connections."`
	HTTP    string   `yaml:"http" doc:"In place of tcp: a URL with ${address} that answers with a status below 400."`
	Private bool     `yaml:"private" doc:"Ask at the private address. By default that is the last choice, after IPv4 and IPv6."`
	Timeout Duration `yaml:"timeout" doc:"How long a member has after its start; by default 10m."`
}

// Agent makes a group's members agents of the stage's k3s cluster.
type Agent struct {
	Join       bool                      `yaml:"join" doc:"Join the stage's cluster, with the boot script and the k3s settings of kubernetes.autoscaler. It takes the place of user data."`
	NodeLabels map[string]string         `yaml:"node_labels" doc:"With join: the Nodes' labels."`
	Taints     config.List[Short[Taint]] `yaml:"taints" doc:"With join: the Nodes' taints."`
}

// Taint is a Node's.
type Taint struct {
	Key    string `yaml:"key" required:"true" doc:"The taint's key. key=value:Effect may stand alone, in place of the map."`
	Value  string `yaml:"value" doc:"Its value."`
	Effect string `yaml:"effect" choices:"NoSchedule,PreferNoSchedule,NoExecute" doc:"What it does to Pods that do not tolerate it."`
}

// Volume is an entry of volumes.
type Volume struct {
	Common     `yaml:",inline"`
	Protection `yaml:",inline"`
	Tie        `yaml:",inline"`
	Size       *int   `yaml:"size" doc:"10 to 10240 GB. It can only grow."`
	Format     string `yaml:"format" choices:"ext4,xfs" doc:"The file system of a new volume."`
	Automount  bool   `yaml:"automount" doc:"Mount it when it is attached. It needs a format."`
	Location   string `yaml:"location" doc:"By default its server's, or else the file's."`
}

// Address is what both kinds of IP take.
type Address struct {
	Common     `yaml:",inline"`
	Protection `yaml:",inline"`
	Tie        `yaml:",inline"`
	Pointer    `yaml:",inline"`
	Type       string `yaml:"type" choices:"ipv4,ipv6" doc:"Its family."`
}

// PrimaryIP is an entry of primary_ips.
type PrimaryIP struct {
	Address    `yaml:",inline"`
	Location   string `yaml:"location" doc:"By default its server's, or else the file's."`
	AutoDelete bool   `yaml:"auto_delete" doc:"Have Hetzner delete it with its server. hstage turns this off before it deletes that server."`
}

// FloatingIP is an entry of floating_ips.
type FloatingIP struct {
	Address      `yaml:",inline"`
	HomeLocation string  `yaml:"home_location" doc:"By default its server's, or else the file's."`
	Description  *string `yaml:"description" doc:"Free text."`
}

// LoadBalancer is an entry of load_balancers.
type LoadBalancer struct {
	Common        `yaml:",inline"`
	Protection    `yaml:",inline"`
	Pointer       `yaml:",inline"`
	Type          string                            `yaml:"load_balancer_type" doc:"Such as lb11."`
	Location      string                            `yaml:"location" doc:"By default the file's."`
	Zone          string                            `yaml:"network_zone" doc:"In place of a location, which Hetzner then chooses."`
	Algorithm     string                            `yaml:"algorithm" choices:"round_robin,least_connections" doc:"By default round_robin."`
	DisablePublic *bool                             `yaml:"disable_public_interface" doc:"It then needs a network, and private targets."`
	Network       *Short[Place]                     `yaml:"network" doc:"Its one network, or \"\" for none. A change interrupts its private targets."`
	Services      config.List[loadbalancer.Service] `yaml:"services" doc:"Exactly these."`
	Targets       config.List[Target]               `yaml:"targets" doc:"Exactly these."`
}

// Target is a target of a load balancer.
type Target struct {
	Group        string `yaml:"servers" doc:"Each member of this group."`
	Server       string `yaml:"server" doc:"One server."`
	Selector     string `yaml:"label_selector" doc:"The servers that match."`
	IP           string `yaml:"ip" doc:"A dedicated server's address."`
	Type         string `yaml:"type" choices:"server,label_selector,ip" doc:"Accepted, as in hetzner.hcloud; the other keys say it too."`
	UsePrivateIP bool   `yaml:"use_private_ip" doc:"Reach it through the network."`
}
