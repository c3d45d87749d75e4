package check

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hstage/hstage/pkg/cloudinit"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/observe"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/render"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/spec"
	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/simtest"
)

const file = `cluster: demo
hetzner:
  network: demo
  firewall: nodes
  ssh_key: ops
  image: ubuntu-24.04
k3s:
  server: https://10.0.0.2:6443
pools:
  - {name: small, server_type: cx23, location: fsn1, max: 5}
autoscaler: {}
`

func member(name, group, network string) sim.Server {
	return sim.Server{Name: name, Labels: map[string]string{spec.GroupLabel: group}, Networks: []sim.Attachment{{Network: network}}}
}

func project(t *testing.T) *hetzner.Client {
	t.Helper()
	lastWeek, snapshot := time.Now().AddDate(0, 0, -7), func(name string) map[string]string { return map[string]string{"os": name} }
	cloud := simtest.Start(t, sim.Options{RateLimit: -1},
		sim.Network{Name: "demo", Subnets: []string{"10.0.0.0/24"}, Routes: map[string]string{"10.0.9.0/24": "10.0.0.2"}},
		sim.Network{Name: "nat", Routes: map[string]string{"0.0.0.0/0": "10.0.0.254"}},
		sim.Network{Name: "bare", Subnets: []string{}},
		sim.Network{Name: "other"},
		sim.Network{Name: "split", Subnets: []string{"10.0.0.0/29", "10.0.1.0/28"}},
		sim.PlacementGroup{Name: "spread"}, sim.PlacementGroup{Name: "shared"},
		sim.Firewall{Name: "nodes"}, sim.SSHKey{Name: "ops"},
		sim.Server{Name: "control", Networks: []sim.Attachment{{Network: "demo", IP: "10.0.0.2"}}},
		sim.LoadBalancer{Name: "api", Networks: []sim.Attachment{{Network: "demo", IP: "10.0.0.3"}}},
		sim.Server{Name: "database", PlacementGroup: "shared"},
		member("theirs-1", "demo-shared", "other"),
		sim.Server{Name: "newborn", Status: "initializing", Labels: map[string]string{spec.GroupLabel: "demo-small"}},
		sim.ServerType{Name: "cx33", SoldOut: []string{"fsn1"}},
		sim.ServerType{Name: "cx43", Deprecated: lastWeek},
		sim.ServerType{Name: "cx53", Deprecated: lastWeek.AddDate(-1, 0, 0), DeprecatedIn: []string{"fsn1"}},
		sim.Image{Description: "k3s", Labels: map[string]string{"leapmicro-snapshot": "yes", distroLabel: "k3s"}, Created: lastWeek},
		sim.Image{Description: "rke2", Labels: map[string]string{"leapmicro-snapshot": "yes", distroLabel: "rke2"}, Created: lastWeek.Add(-time.Hour)},
		sim.Image{Name: "debian-11", Deprecated: lastWeek},
		sim.Image{Description: "newest", Labels: snapshot("micro"), Created: lastWeek},
		sim.Image{Description: "older", Labels: snapshot("micro"), Created: lastWeek.Add(-time.Hour), DiskSize: 80},
		sim.Image{Description: "large", Labels: snapshot("large"), DiskSize: 80},
		sim.Image{Description: "unfinished", Labels: snapshot("unfinished"), Status: "creating"},
	)
	client, err := hetzner.New(hetzner.Options{Token: cloud.Token, Endpoint: cloud.URL})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

func noise(size int) []cloudinit.File {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content) // it cannot fail
	return []cloudinit.File{{Path: "/noise", Content: string(content)}}
}

func manyPools(count int) string {
	var pools strings.Builder
	for i := range count {
		pools.WriteString("  - {name: p" + strings.Repeat("a", i) + ", server_type: cx23, location: fsn1, max: 1}\n")
	}
	return pools.String() + "  - {name: small"
}

func servedNode(address string) []corev1.Node {
	return []corev1.Node{{Spec: corev1.NodeSpec{ProviderID: "hcloud://1"}, Status: corev1.NodeStatus{Addresses: []corev1.NodeAddress{{Address: address}}}}}
}

// outbound gives the nodes' firewall rules, each as PROTOCOL PORT and an optional range.
func outbound(rules ...string) func(*Facts) {
	return func(f *Facts) {
		for _, rule := range rules {
			fields := strings.Fields(rule + " 0.0.0.0/0")
			_, to, _ := net.ParseCIDR(fields[2])
			f.Project.Firewalls[0].Rules = append(f.Project.Firewalls[0].Rules,
				hcloud.FirewallRule{Direction: "out", Protocol: hcloud.FirewallRuleProtocol(fields[0]), Port: &fields[1], DestinationIPs: []net.IPNet{*to}})
		}
	}
}

func selecting(selector string) func(*Facts) {
	return func(f *Facts) {
		outbound("udp 123")(f)
		f.Project.Firewalls[0].AppliedTo = []hcloud.FirewallResource{{LabelSelector: &hcloud.FirewallResourceLabelSelector{Selector: selector}}}
	}
}

// inbound puts the control plane at 203.0.113.1, behind a firewall with one rule.
func inbound(port, source string) func(*Facts) {
	return func(f *Facts) {
		_, from, _ := net.ParseCIDR(source)
		firewall, public := f.Project.Firewalls[0], &f.Project.Servers[0].PublicNet
		firewall.Rules = []hcloud.FirewallRule{{Direction: "in", Protocol: "tcp", Port: &port, SourceIPs: []net.IPNet{*from}}}
		public.IPv4.IP, public.Firewalls = net.ParseIP("203.0.113.1"), []*hcloud.ServerFirewallStatus{{Firewall: *firewall}}
	}
}

func listening(port int) func(*Facts) {
	return func(f *Facts) { f.Project.LoadBalancers[0].Services = []hcloud.LoadBalancerService{{ListenPort: port}} }
}

// controlPlanes gives the cluster one for each taint.
func controlPlanes(taints ...string) func(*Facts) {
	return func(f *Facts) {
		for _, key := range taints {
			node := corev1.Node{Spec: corev1.NodeSpec{Taints: []corev1.Taint{{Key: key, Effect: "NoSchedule"}}}}
			node.Labels = map[string]string{"node-role.kubernetes.io/control-plane": "true"}
			f.Cluster.Nodes = append(f.Cluster.Nodes, node)
		}
	}
}

const (
	image     = "image: ubuntu-24.04"
	server    = "server: https://10.0.0.2:6443"
	noIPv4    = image + "\n  public_ipv4: false"
	noAddress = noIPv4 + "\n  public_ipv6: false"
)

const newerKeys = "max: 5, placement_group: spread, image: debian-12, subnet: 10.0.0.0/24, server_labels: {a: b}"

func agent(keys string) edits { return edits{server, server + "\n  agent_config: {" + keys + "}"} }
func extra(args string) edits { return edits{"{}", "{extra_args: [" + args + "]}"} }

func token(text string) func(*Facts)    { return func(f *Facts) { f.Token = text } }
func onVersion(tag string) func(*Facts) { return func(f *Facts) { f.ClusterVersion = tag + "+k3s1" } }
func noCluster(f *Facts)                { f.Cluster = nil }

// dualStack gives the cluster a Node from before the move to dual-stack, and one from after it.
func dualStack(f *Facts) {
	for _, ranges := range [][]string{{"10.42.0.0/24"}, {"10.42.1.0/24", "fd00:42::/64"}} {
		f.Cluster.Nodes = append(f.Cluster.Nodes, corev1.Node{Spec: corev1.NodeSpec{PodCIDRs: ranges}})
	}
}

// installed gives the cluster an autoscaler whose one pool has that MIN:MAX:TYPE.
func installed(pool string) func(*Facts) {
	return func(f *Facts) {
		f.Cluster.Installed = &observe.Installed{
			Deployment: &appsv1.Deployment{Spec: appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: render.Selector()}}},
			Args:       []string{"--nodes=" + pool + ":fsn1:demo-small"},
		}
	}
}

func stopped(age time.Duration) func(*Facts) {
	return func(f *Facts) {
		server := hetzner.Servers.Pick(f.Project.Servers, "newborn")
		server.Status, server.Created = hcloud.ServerStatusOff, time.Now().Add(-age)
	}
}

type edits = []string // pairs of old and new text

var cases = []struct {
	name  string
	edits edits
	facts func(*Facts)
	want  string // a line for each finding: its severity, then parts of its message between " ... "
}{
	{"a sound file", nil, nil, ""},
	{
		"every unknown name at once", edits{"network: demo", "network: dmeo", "nodes", "web", "ops", "99", "24.04", "24.4", "cx23", "cx32x", "fsn1", "fsn2"}, nil,
		`error f:3: unknown network "dmeo"; did you mean demo?
error f:4: unknown firewall "web"; use one of nodes
error f:5: unknown SSH key "99"
error f:10: unknown server type "cx32x"
error f:10: unknown location "fsn2"; did you mean fsn1?
error f:6: unknown image "ubuntu-24.4" for amd64; did you mean ubuntu-24.04?`,
	},
	{"the file's problems with the project's", edits{"max: 5", "min: 6, max: 5", "ops", "dev"}, nil, "error f:10: pools[0].max is 5\nerror unknown SSH key"},
	{"a type that is not offered", edits{"cx23", "cpx11"}, nil, "error f:10: ... server type cpx11 is not sold in fsn1, only in ash, hil ... choose another"},
	{"another zone", edits{"cx23", "cpx11", "fsn1", "ash"}, nil, "error has no subnet in us-east, the zone of ash ... use one of fsn1, hel1, nbg1"},
	{"no subnet", edits{"network: demo", "network: bare"}, func(f *Facts) { f.Cluster = nil }, "error has no subnet\nerror cannot reach 10.0.0.2"},
	{"a sold-out type", edits{"cx23", "cx33"}, nil, "warning cx33 is sold out in fsn1 ... one of hel1, nbg1"},
	{"a deprecated type", edits{"cx23", "cx43"}, nil, "warning cx43 is deprecated and is sold only until 20"},

	{"a name serves both architectures", edits{"cx23", "cax11"}, nil, ""},
	{"a selector takes the newest snapshot", edits{"ubuntu-24.04", "os=micro"}, nil, ""},
	{"no entry for Arm", edits{"cx23", "cax11", "ubuntu-24.04", "{amd64: debian-12}"}, nil, "error no image for the architecture arm64 of pool small (cax11); set hetzner.image.arm64"},
	{"no snapshot for Arm", edits{"cx23", "cax11", "ubuntu-24.04", "os=micro"}, nil, "error no image for the architecture arm64 ... os=micro is for amd64 only"},
	{"an id of another architecture", edits{"ubuntu-24.04", "5002"}, nil, "error no image for the architecture amd64 ... 5002 is for arm64 only"},
	{"no selector at all", edits{"ubuntu-24.04", "Ubuntu (new)"}, nil, "error unknown image"},
	{"a description", edits{"ubuntu-24.04", "newest"}, nil, ""},
	{"a description of another architecture", edits{"cx23", "cax11", "ubuntu-24.04", "newest"}, nil, "error newest is for amd64 only"},
	{"an unfinished snapshot", edits{"ubuntu-24.04", "os=unfinished"}, nil, "error unknown image"},
	{"a snapshot of a larger disk", edits{"ubuntu-24.04", "os=large"}, nil, "error needs a disk of 80 GB"},
	{"a deprecated image", edits{"ubuntu-24.04", "debian-11"}, nil, "warning image \"debian-11\" is deprecated"},
	{"another family", edits{"ubuntu-24.04", "rocky-9"}, nil, "warning not made for image rocky-9"},

	{"large user data that packs well", nil, func(f *Facts) { f.Files = []cloudinit.File{{Path: "/a", Content: strings.Repeat("a\n", 40_000)}} }, ""},
	{"user data over the limit", nil, func(f *Facts) { f.Files = noise(30_000) }, "error f:10: the user data of pool small ... over Hetzner's limit of 32768"},
	{"a large config in a file", edits{"  - {name: small", manyPools(5)}, func(f *Facts) { f.Files = noise(15_000) }, ""},
	{
		"a large config in the environment", edits{"  - {name: small", manyPools(5)},
		func(f *Facts) { f.Files, f.ClusterVersion = noise(15_000), "v1.32.1+k3s1" },
		"error too large for autoscaler v1.32.7 ... the limit is 131049 ... v1.33 or later",
	},
	{"many pools fit the environment once packed", edits{"  - {name: small", manyPools(20)}, func(f *Facts) { f.ClusterVersion = "v1.32.1+k3s1" }, ""},

	{"an autoscaler without pools", edits{"{}", "{version: v1.28.7}"}, nil, "error f:11: autoscaler v1.28.7 is too old for pools ... use v1.34.5"},
	{"a broken autoscaler", edits{"{}", "{version: v1.31.0}"}, nil, "error v1.31.0 is broken ... use v1.31.5"},
	{"an autoscaler of another minor", edits{"{}", "{version: v1.33.6}"}, nil, "warning v1.33.6 does not fit the cluster's v1.34.3+k3s1"},
	{"Kubernetes' patch number", edits{"{}", "{version: v1.34.9}"}, nil, "warning v1.34.9 may not exist"},
	{"a cluster newer than the table", nil, func(f *Facts) { f.ClusterVersion = "v1.40.0+k3s1" }, "warning v1.36.1 does not fit the cluster's v1.40.0+k3s1"},
	{"an older k3s patch", edits{server, server + "\n  version: v1.34.1+k3s1"}, nil, ""},
	{"a newer k3s", edits{server, server + "\n  version: v1.35.0+k3s1"}, nil, "warning k3s v1.35.0+k3s1 does not fit"},
	{"a moving channel", edits{server, server + "\n  channel: stable"}, nil, "warning the k3s channel stable may not fit ... use v1.34"},
	{"a cluster that is not k3s", nil, func(f *Facts) { f.ClusterVersion = "v1.34.3" }, "warning is not one of k3s, so nodes get the channel v1.34"},
	{"an unreadable version", nil, func(f *Facts) { f.ClusterVersion = "v0.0.0-master" }, "error set autoscaler.version\nerror set k3s.version"},

	{"a load balancer's address", edits{"10.0.0.2", "10.0.0.3"}, listening(6443), ""},
	{"a load balancer on 443", edits{"10.0.0.2:6443", "10.0.0.3"}, listening(443), ""},
	{"a load balancer on another port", edits{"10.0.0.2:6443", "10.0.0.3"}, listening(6443), "error f:8: a node cannot reach port 443 of load balancer api, which listens on 6443"},
	{"a load balancer without services", edits{"10.0.0.2", "10.0.0.3"}, nil, "error api has no service"},
	{"a forgotten port", edits{":6443", ""}, nil, "error f:8: k3s.server has no port"},
	{"a server in the agent's config", edits{server, server + "\n  agent_config: {server: 'https://localhost'}"}, nil, "error f:9: a node cannot reach https://localhost"},
	{"a control plane that lets all in", edits{"10.0.0.2", "203.0.113.1"}, inbound("6443", "0.0.0.0/0"), ""},
	{"one that lets the office in", edits{"10.0.0.2", "203.0.113.1"}, inbound("6443", "192.0.2.0/24"), "error server control lets only 192.0.2.0/24 in"},
	{"one that lets only IPv6 in", edits{"10.0.0.2", "203.0.113.1"}, inbound("6443", "::/0"), "error no firewall of server control lets TCP in to port 6443"},
	{"one that lets only SSH in", edits{"10.0.0.2", "203.0.113.1"}, inbound("22", "0.0.0.0/0"), "error no firewall of server control lets TCP in to port 6443"},
	{"no firewall in the private network", nil, inbound("22", "0.0.0.0/0"), ""},
	{"an address behind a route", edits{"10.0.0.2", "10.0.9.1"}, nil, ""},
	{"a public address", edits{"10.0.0.2", "203.0.113.1"}, nil, ""},
	{"a name", edits{"10.0.0.2", "k3s.example.com"}, nil, ""},
	{"an address that nothing has", edits{"10.0.0.2", "10.0.0.20"}, nil, "error f:8: no server or load balancer in network demo has the address 10.0.0.20"},
	{"the kubeconfig's loopback", edits{"10.0.0.2", "127.0.0.1"}, nil, "error f:8: a node cannot reach https://127.0.0.1:6443"},
	{"another private range", edits{"10.0.0.2", "192.168.0.2"}, nil, "error cannot reach 192.168.0.2, which is in no subnet of network demo"},
	{"IPv6 without IPv6", edits{"10.0.0.2", "[2001:db8::1]", image, image + "\n  public_ipv6: false"}, nil, "error without IPv6"},
	{"private-only without a router", edits{image, noAddress}, nil, "error cannot reach the internet ... hcloud network add-route demo"},
	{"a public address from IPv6 only", edits{image, noIPv4, "10.0.0.2", "203.0.113.1"}, nil, "error the internet\nerror neither public IPv4 nor a NAT router"},
	{"a name from nowhere", edits{image, noAddress, "10.0.0.2", "k3s.example.com"}, nil, "error the internet\nerror no way out"},
	{"IPv6 only, on purpose", edits{image, noIPv4 + "\n  route_via_gateway: false"}, nil, "error DNS64"},
	{"the same with resolvers", edits{image, noIPv4 + "\n  route_via_gateway: false", "autoscaler: {}", "nodes: {dns_servers: ['2001:db8::64']}"}, nil, "warning DNS64"},
	{"a NAT router", edits{"network: demo", "network: nat\n  nat_router: 10.0.0.254", "10.0.0.2:", "203.0.113.1:"}, func(f *Facts) { f.Cluster = nil }, ""},
	{"another NAT router", edits{"network: demo", "network: nat\n  nat_router: 10.0.0.9"}, func(f *Facts) { f.Cluster = nil }, "error routes 0.0.0.0/0 to 10.0.0.254"},
	{"a firewall that lets it out", edits{"10.0.0.2", "203.0.113.1"}, outbound("tcp 443", "tcp 6000-7000"), ""},
	{"a firewall that does not", edits{"10.0.0.2", "203.0.113.1"}, outbound("tcp 443"), "error firewall nodes lets no TCP out to its port 6443"},

	{"a firewall that lets only NTP out", nil, outbound("udp 123"), "error f:4: a node cannot download k3s, since firewall nodes"},
	{"one that lets HTTPS out", nil, outbound("tcp 443"), ""},
	{"but not to everywhere", nil, outbound("tcp 443 192.0.2.0/24"), "warning lets HTTPS out only to 192.0.2.0/24"},
	{"but only over IPv6", nil, outbound("tcp 443 ::/0"), "error cannot download k3s"},
	{"but not to the resolvers", edits{"autoscaler: {}", "nodes: {dns_servers: [192.0.2.53]}"}, outbound("tcp 443"), "error cannot resolve names"},
	{"and to the resolvers", edits{"autoscaler: {}", "nodes: {dns_servers: [192.0.2.53]}"}, outbound("tcp 443", "udp 53"), ""},
	{"a firewall that selects the pool's servers", edits{"  firewall: nodes\n", ""}, selecting("hcloud/node-group in (demo-small)"), "error cannot download k3s"},
	{"one that selects others", edits{"  firewall: nodes\n", ""}, selecting("role=database"), ""},

	{"a max that fills the network", edits{"max: 5", "max: 98"}, nil, ""},
	{"one more", edits{"max: 5", "max: 99"}, nil, "error f:10: the pools may grow to 99 servers ... room for 98"},
	{"two pools together", edits{"max: 5", "max: 98", "  - {name: small", manyPools(1)}, nil, "error may grow to 99 servers"},
	{"a cap on all pools", edits{"max: 5", "max: 150", "{}", "{extra_args: [--max-nodes-total=90]}"}, nil, ""},
	{"subnets that are too small", edits{"network: demo", "network: split", "max: 5", "max: 20"}, noCluster, "error the subnets of network split have 19 addresses"},
	{"only a vSwitch", nil, func(f *Facts) { f.Project.Networks[0].Subnets[0].Type = hcloud.NetworkSubnetTypeVSwitch }, "error f:3: ... cannot join a vSwitch"},

	{"the four newer keys", edits{"max: 5", newerKeys}, onVersion("v1.36.0"), ""},
	{
		"on a release that ignores them", edits{"max: 5", newerKeys}, onVersion("v1.31.0"),
		"error pools[0].image needs autoscaler v1.34 ... v1.31.5\nerror placement_group needs autoscaler v1.32\nerror server_labels needs autoscaler v1.36\nerror subnet needs autoscaler v1.35",
	},
	{"an unknown placement group", edits{"max: 5", "max: 5, placement_group: spraed"}, nil, "error unknown placement group ... did you mean spread?"},
	{"a placement group for 11", edits{"max: 5", "max: 11, placement_group: spread"}, nil, "error placement group spread may grow to 11"},
	{"one that holds another server", edits{"max: 5", "max: 10, placement_group: shared"}, nil, "error has room for 9"},
	{"an unknown subnet", edits{"max: 5", "max: 5, subnet: 10.0.0.0/25"}, onVersion("v1.35.0"), "error no cloud subnet 10.0.0.0/25 ... use one of 10.0.0.0/24"},
	{
		"a subnet that is too small", edits{"network: demo", "network: split", "max: 5", "max: 6, subnet: 10.0.0.0/29"},
		func(f *Facts) { f.Cluster, f.ClusterVersion = nil, "v1.35.0+k3s1" }, "error subnet 10.0.0.0/29 may grow to 6 servers, but it has 5 addresses",
	},
	{"an unknown image of a pool", edits{"max: 5", "max: 5, image: debain-12"}, nil, "error f:10: unknown image ... did you mean debian-12?"},
	{"a pool's image replaces both", edits{"max: 5", "max: 5, image: {arm64: debian-12}"}, nil, "error set pools[0].image.amd64"},
	{"a selector that also finds RKE2", edits{"ubuntu-24.04", "leapmicro-snapshot=yes"}, nil, "error also selects snapshots for RKE2 ... kube-hetzner/k8s-distro=k3s"},
	{"a snapshot for RKE2", edits{"ubuntu-24.04", distroLabel + "=rke2"}, nil, "error is a snapshot for RKE2"},
	{"one for k3s", edits{"ubuntu-24.04", "leapmicro-snapshot=yes," + distroLabel + "=k3s"}, nil, ""},

	{"a new pool of a withdrawn type", edits{"cx23", "cx53"}, nil, "error f:10: ... server type cx53 has not been sold since"},
	{"the pool as installed", edits{"cx23", "cx53", "{}", "{log_level: 2}"}, installed("0:5:cx53"), "warning cannot grow ... has not been sold since"},
	{"with another max", edits{"cx23", "cx53"}, installed("0:4:cx53"), "error has not been sold since"},
	{"with a new label", edits{"cx23", "cx53", "max: 5", "max: 5, labels: [a=b]"}, installed("0:5:cx53"), "error has not been sold since"},
	{"as it is retired", edits{"cx23", "cx53", "max: 5", "max: 0"}, installed("1:5:cx53"), "warning cannot grow"},
	{"an installed type that is not listed", edits{"cx23", "cx11"}, installed("0:5:cx11"), "warning no longer lists server type cx11"},

	{"a server's key for the agent", agent("disable: [traefik]"), nil, `error f:9: ... has no flag "disable" ... a server's keys`},
	{"a misspelt key", agent("node-lable+: [a=b]"), nil, "error did you mean node-label?"},
	{"a wrong value for a key", agent("lb-server-port: high"), nil, "error give a whole number"},
	{"a misspelt flag of kube-proxy", agent("kube-proxy-arg: [proxy-mod=ipvs]"), nil, "error kube-proxy ... did you mean proxy-mode?"},
	{"a misspelt flag of the kubelet", agent("kubelet-arg+: [max-pod=200]"), nil, "error k3s.agent_config.kubelet-arg+[0] ... did you mean max-pods?"},
	{"the same in a pool", edits{"max: 5", "max: 5, kubelet_args: [max-pod=200]"}, nil, "error f:10: pools[0].kubelet_args[0]: the kubelet of k3s v1.34.3+k3s1 ... max-pods?"},
	{"on a newer k3s", edits{"autoscaler: {}", "kubelet_args: [max-pod=200]"}, onVersion("v1.40.0"), "warning does not fit\nwarning does not know the flags ... max-pods?"},
	{"k3s' ways to add to a flag", edits{"autoscaler: {}", "kubelet_args: [feature-gates+=X=true, --tls-cipher-suites-=a, serialize_image_pulls]"}, nil, ""},
	{"a misspelt flag of the autoscaler", extra("--scale-down-unneded-time=5m"), nil, "error f:11: ... autoscaler v1.34.5 ... did you mean scale-down-unneeded-time?"},
	{"on a newer autoscaler", edits{"{}", "{version: v1.37.0, extra_args: [--new=1]}"}, onVersion("v1.37.0"), "warning does not know the flags of autoscaler v1.37.0"},
	{"a flag that is gone", extra("--max-empty-bulk-delete=5"), nil, "error has no flag"},
	{"a flag that is still to come", extra("--max-startup-time=1h"), nil, "error only newer releases have it"},
	{"a duration without a unit", extra("--scale-down-unneeded-time, 5"), nil, "error give a duration such as 5m"},
	{"a flag without its value", extra("--expander"), nil, "error needs a value"},
	{"a switch with a separate value", extra("--scale-down-enabled, false"), nil, "error write --scale-down-enabled=false"},
	{"flags in every form", extra("--expander, price, --balance_similar_node_groups, -v=2, --leader-elect=false"), nil, ""},
	{"a liveness limit below a server's creation", extra("--max-inactivity=10m"), nil, "error --max-inactivity=10m the liveness probe ... 15m10s"},
	{"one below the pause between loops", extra("--scan-interval=1h, --max-failing-time=30m"), nil, "error --max-failing-time=30m"},
	{"one above both", edits{"{}", "{server_creation_timeout: 5, extra_args: [--max-inactivity=10m]}"}, nil, ""},
	{"a release that panics", edits{"{}", "{version: v1.34.0}"}, nil, "error v1.34.0 is broken: it panics ... use v1.34.5"},
	{"one that may", edits{"{}", "{version: v1.34.1}"}, nil, "warning v1.34.1 has a known fault"},

	{"a server token", nil, token("K10abc::server:marker"), "error is a server token ... k3s token create ... allow_server_token"},
	{"one without a hash", nil, token("K10::server:marker"), "error is a server token"},
	{"one in the agent's config", agent("token: 'K10abc::server:marker'"), nil, "error f:9: the k3s token is a server token"},
	{"one in a command", edits{"autoscaler: {}", "nodes: {pre_install: ['echo K10abc::server:marker']}"}, nil, "error holds a k3s server token"},
	{"one that is allowed", edits{server, server + "\n  allow_server_token: true"}, token("K10abc::server:marker"), ""},
	{"a short token", nil, token("marker"), "warning cannot tell whether it is a server token"},
	{"a bootstrap token", nil, token("marker.0123456789abcdef"), ""},

	{"dual-stack without IPv6", edits{image, image + "\n  public_ipv6: false"}, dualStack, "error f:7: the cluster is dual-stack"},
	{"families that are not the cluster's", edits{server, server + "\n  ip_families: [ipv4]"}, dualStack, "error the address families ipv4, ipv6"},

	{"a stopped server that was never attached", nil, stopped(time.Hour), "error would count and delete them (newborn)"},
	{"one that is about to be", nil, stopped(time.Minute), ""},
	{"another cluster's servers", edits{"name: small", "name: shared"}, nil, "error outside network demo ... hcloud/node-group=demo-shared ... count and delete them (theirs-1)"},
	{"no token Secret", nil, func(f *Facts) { f.Cluster.TokenSecret = nil }, "error the token Secret kube-system/hcloud is missing ... --create-token-secret"},
	{"a token Secret to come", nil, func(f *Facts) { f.Cluster.TokenSecret, f.CreateTokenSecret = nil, true }, ""},
	{"no such key", edits{"{}", "{token_secret: {key: api}}"}, nil, `error has no key "api"`},
	{"a token with a newline", nil, func(f *Facts) { f.Cluster.TokenSecret.Data["token"] = []byte("a\n") }, "error line break"},
	{"Nodes and no cloud controller", nil, func(f *Facts) { f.Cluster.Controller, f.Cluster.Nodes = nil, make([]corev1.Node, 1) }, "error no sign of Hetzner's cloud controller"},
	{"neither Nodes nor a cloud controller", nil, func(f *Facts) { f.Cluster.Controller = nil }, "warning no sign of Hetzner's cloud controller"},
	{"a controller of another network", nil, func(f *Facts) { f.Cluster.Controller.Network = "other" }, "error does not know network demo"},
	{"a controller known by its work", nil, func(f *Facts) { f.Cluster.Controller, f.Cluster.Nodes = nil, servedNode("10.0.0.2") }, ""},
	{
		"a controller that reports no private address", nil, func(f *Facts) { f.Cluster.Controller, f.Cluster.Nodes = nil, servedNode("203.0.113.1") },
		"error gives no Node an address in network demo",
	},

	{"the old taint of a control plane", nil, controlPlanes("node-role.kubernetes.io/master"), ""},
	{"a cordoned control plane", nil, controlPlanes("node.kubernetes.io/unschedulable"), ""},
	{"one control plane that takes it", nil, controlPlanes("own", "CriticalAddonsOnly"), ""},
	{"none that does", nil, controlPlanes("own", "own"), "error would stay pending ... (own:NoSchedule) ... autoscaler.tolerations"},
	{"a toleration for it", edits{"{}", "{tolerations: [{key: own}]}"}, controlPlanes("own"), ""},

	{"the right architecture as a label", edits{"max: 5", "max: 5, labels: {kubernetes.io/arch: amd64}"}, nil, ""},
	{"the wrong one", edits{"max: 5", "max: 5, labels: {kubernetes.io/arch: arm64}"}, nil, "error kubernetes.io/arch=arm64, but cx23 is amd64"},
	{"a talkative log", edits{"{}", "{log_level: 5}"}, nil, "error log level 5 would log the k3s token"},
	{"the same by a flag", edits{"{}", "{extra_args: [-v, 6]}"}, nil, "error log level 6"},
	{"the same for one file", edits{"{}", "{extra_args: ['--vmodule=static*=6,hetzner*=5']}"}, nil, "error log level 5"},
	{"a flag that lowers it again", edits{"{}", "{log_level: 5, extra_args: [--v=4]}"}, nil, ""},
	{"a fixed interface", edits{server, server + "\n  flannel_interface: eth1"}, nil, "error not named eth1"},
	{"the interface that every server has", edits{server, server + "\n  flannel_interface: eth0"}, nil, ""},
	{"Cilium's taint", edits{"max: 5", "max: 5, taints: ['node.cilium.io/agent-not-ready:NoExecute']"}, nil, "warning move it to startup_taints"},
	{"lost built-in arguments", edits{server, server + "\n  agent_config: {kubelet-arg: [v=2]}"}, nil, "error keep the kubelet argument cloud-provider=external"},
	{
		"a description offline", edits{"network: demo", "network: 1", "nodes", "2", "ops", "3", "ubuntu-24.04", "base of May"},
		func(f *Facts) { f.Offline, f.Project, f.Cluster = true, nil, nil },
		`error f:6: --offline cannot look up the snapshot "base of May"`,
	},
	{
		"names and open versions offline", edits{"ops", "7", "cx23", "cax11", "ubuntu-24.04", "{amd64: a}"},
		func(f *Facts) { f.Offline, f.Project, f.Cluster, f.ClusterVersion = true, nil, nil, "" },
		"error set autoscaler.version\nerror set k3s.version\nerror cannot look up hetzner.network\nerror cannot look up hetzner.firewall\nerror architecture arm64",
	},
}

func TestFindings(t *testing.T) {
	client := project(t)
	for _, test := range cases {
		t.Run(test.name, func(t *testing.T) {
			parsed, problems := spec.Parse("f", []byte(strings.NewReplacer(test.edits...).Replace(file)))
			project, err := observe.ReadProject(t.Context(), hetzner.NewProject(client), parsed)
			if err != nil {
				t.Fatal(err)
			}
			facts := Facts{File: parsed, Token: "K10abc::node:marker", Errors: []error{problems}, Project: project, ClusterVersion: "v1.34.3+k3s1", Cluster: &observe.Cluster{
				TokenSecret: &corev1.Secret{Data: map[string][]byte{"token": []byte("marker")}}, Controller: &observe.Controller{Network: "demo"},
			}}
			if test.facts != nil {
				test.facts(&facts)
			}
			assertFindings(t, Run(facts).Findings, test.want)
		})
	}
}

func TestOnlyADescriptionIsRenderedAsAnID(t *testing.T) {
	pools := "max: 5}\n  - {name: a, server_type: cx23, location: fsn1, max: 1, image: k3s}\n  - {name: b, server_type: cx23, location: fsn1, max: 1, image: os=micro}"
	parsed, problems := spec.Parse("f", []byte(strings.NewReplacer("ubuntu-24.04", "{amd64: newest, arm64: debian-13}", "max: 5}", pools).Replace(file)))
	bed.Must(t, problems)
	found, err := observe.ReadProject(t.Context(), hetzner.NewProject(project(t)), parsed)
	bed.Must(t, err)
	report := Run(Facts{File: parsed, Token: "K10abc::node:marker", Project: found, ClusterVersion: "v1.34.3+k3s1"})
	bed.Must(t, report.Err())
	data, err := report.Setup.Config()
	bed.Must(t, err)
	config, err := render.ParseConfig(data)
	bed.Must(t, err)
	id := func(description string) string {
		return fmt.Sprint(found.Matches[observe.ImageRef{Text: description, Architecture: "x86"}].Images[0].ID)
	}
	bed.Equal(t, "the file's images", config.Images, spec.Image{AMD64: id("newest"), ARM64: "debian-13"})
	bed.Equal(t, "a pool's description", config.Groups["demo-a"].Images.AMD64, id("k3s"))
	bed.Equal(t, "a pool's selector", config.Groups["demo-b"].Images.AMD64, "os=micro")
}

func assertFindings(t *testing.T, got []Finding, want string) {
	t.Helper()
	lines := strings.FieldsFunc(want, func(r rune) bool { return r == '\n' })
	if len(got) != len(lines) {
		t.Fatalf("got %q\nwant %s", got, want)
	}
	for i, line := range lines {
		severity, parts, _ := strings.Cut(line, " ")
		for part := range strings.SplitSeq(parts, " ... ") {
			if string(got[i].Severity) != severity || !strings.Contains(got[i].Message, part) {
				t.Errorf("got %q\nwant %s", got[i], line)
			}
		}
		if !strings.Contains(got[i].Message, "; ") || strings.Contains(got[i].Message, "marker") {
			t.Errorf("no remedy, or a secret, in %q", got[i].Message)
		}
	}
}
