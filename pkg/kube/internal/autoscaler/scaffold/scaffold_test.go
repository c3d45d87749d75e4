package scaffold

import (
	"strings"
	"testing"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/observe"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/render"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/spec"
	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/simtest"
)

func sources(t *testing.T) Sources {
	t.Helper()
	cloud := simtest.Start(t, sim.Options{},
		sim.Network{Name: "backup", IPRange: "10.9.0.0/16"}, sim.Network{Name: "Shop: prod"}, sim.Firewall{Name: "no"}, sim.SSHKey{Name: "ops"},
		sim.ServerType{Name: "cx23", SoldOut: []string{"hel1"}},
		sim.LoadBalancer{Name: "ingress", Networks: []sim.Attachment{{Network: "Shop: prod", IP: "10.0.0.9"}}},
		sim.Server{
			Name: "control-1", Location: "hel1", Image: "debian-13", IPv4: "203.0.113.5", IPv6: sim.None, Firewalls: []string{"no"},
			Networks: []sim.Attachment{{Network: "backup"}, {Network: "Shop: prod", IP: "10.0.0.5"}},
		},
	)
	client, err := hetzner.New(hetzner.Options{Token: cloud.Token, Endpoint: cloud.URL})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	project, err := observe.ReadProject(t.Context(), hetzner.NewProject(client), nil)
	if err != nil {
		t.Fatal(err)
	}
	return Sources{Project: *project, ClusterVersion: "v1.33.2+k3s1", Cluster: observe.Cluster{Nodes: []corev1.Node{
		{ObjectMeta: metav1.ObjectMeta{Name: "agent"}, Status: corev1.NodeStatus{Addresses: []corev1.NodeAddress{{Address: "10.0.0.99"}}}},
		{
			ObjectMeta: metav1.ObjectMeta{Name: "control-1", Labels: map[string]string{render.ControlPlaneLabel: "true"}},
			Status:     corev1.NodeStatus{Addresses: []corev1.NodeAddress{{Address: "203.0.113.5"}, {Address: "10.0.0.5"}}},
		},
	}}}
}

func text(t *testing.T, s Sources) string {
	t.Helper()
	text, err := Text(Guess(s), s.ClusterVersion)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestFollowsTheControlPlane(t *testing.T) {
	got := text(t, sources(t))
	bed.Golden(t, "testdata/autoscaler.golden", got)
	// What the comments offer must work too.
	uncommented := strings.NewReplacer("# labels", "labels", "# taints", "taints", "# kubelet", "kubelet",
		"# extra", "extra", "# version", "version", "# registries", "registries").Replace(got)
	for _, text := range []string{got, uncommented} {
		if _, err := spec.Parse("f", []byte(text)); err != nil {
			t.Error(err)
		}
	}
}

func TestFindsTheServerURL(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*Sources)
		want   string
	}{
		"a load balancer for the API comes first": {func(s *Sources) {
			s.Project.LoadBalancers[0].Services = []hcloud.LoadBalancerService{{ListenPort: 443, DestinationPort: 6443}}
		}, "https://10.0.0.9:443"},
		"from the Node alone": {func(s *Sources) { s.Project = observe.Project{} }, "https://10.0.0.5:6443"},
		"from the kubeconfig and the cloud controller": {func(s *Sources) {
			s.Cluster, s.APIHost = observe.Cluster{Controller: &observe.Controller{Network: "Shop: prod"}}, "203.0.113.5"
		}, "https://10.0.0.5:6443"},
		"never on a guess": {func(s *Sources) { s.Cluster = observe.Cluster{} }, ""},
	} {
		s := sources(t)
		test.change(&s)
		if got := Guess(s).K3s.Server; got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestLeavesTheUnknownToFillIn(t *testing.T) {
	_, err := spec.Parse("f", []byte(text(t, Sources{})))
	if err == nil || strings.Count(err.Error(), "\n") != 1 || !strings.Contains(err.Error(), "hetzner.network is missing") || !strings.Contains(err.Error(), "k3s.server is missing") {
		t.Errorf("got %v", err)
	}
}
