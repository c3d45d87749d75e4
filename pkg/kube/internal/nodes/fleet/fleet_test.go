package fleet

import (
	"testing"

	"github.com/hstage/hstage/pkg/hetzner/price"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/spec"
	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/simtest"
)

func readFleet(t *testing.T, servers ...sim.Server) (*Fleet, price.List) {
	t.Helper()
	cloud := simtest.Start(t, sim.Options{}, sim.Network{Name: "other", IPRange: "10.1.0.0/16"}, sim.Network{Name: "demo"})
	for _, server := range servers {
		server.Labels, server.Networks = map[string]string{spec.GroupLabel: "demo-small"}, []sim.Attachment{{Network: "other"}, {Network: "demo"}}
		cloud.Add(server)
	}
	file, err := spec.Load(bed.Repo(t, "examples/stage/autoscaler.yaml"), "")
	if err != nil {
		t.Fatal(err)
	}
	client, err := hetzner.New(hetzner.Options{Token: cloud.Token, Endpoint: cloud.URL})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	fleet, err := Read(t.Context(), client, file)
	if err != nil {
		t.Fatal(err)
	}
	prices, err := price.Read(t.Context(), client)
	if err != nil {
		t.Fatal(err)
	}
	return fleet, prices
}

func TestAddressAndCost(t *testing.T) {
	fleet, prices := readFleet(t,
		sim.Server{Name: "a", IPv4: "203.0.113.7"},
		sim.Server{Name: "b", IPv4: sim.None, IPv6: "2001:db8:1::/64", Type: "cx33"},
		sim.Server{Name: "c", IPv4: sim.None, IPv6: sim.None, Backups: true},
	)
	for i, want := range []string{"203.0.113.7 3.49", "2001:db8:1::1 4.99", "10.0.0.4 3.59"} {
		if got := fleet.Address(fleet.Members[i]) + " " + prices.OfServers(fleet.Members[i]).String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestOnlyANodeThatWasACloudServerIsLost(t *testing.T) {
	fleet, _ := readFleet(t, sim.Server{Name: "a", ID: 42})
	for _, test := range []struct {
		provider string
		ready    corev1.ConditionStatus
		want     bool
	}{
		{"hcloud://42", "Unknown", false}, {"hcloud://41", "True", true}, {"", "Unknown", true}, {"", "True", false},
		{"k3s://b", "True", false}, {"hcloud://bm-41", "Unknown", false}, {"hrobot://41", "Unknown", false},
	} {
		node := &corev1.Node{Spec: corev1.NodeSpec{ProviderID: test.provider}}
		node.Name, node.Status.Conditions = "b", []corev1.NodeCondition{{Type: corev1.NodeReady, Status: test.ready}}
		if got := fleet.Lost(node); got != test.want {
			t.Errorf("%+v: got %t", test, got)
		}
	}
}

func TestANodeGoesByItsProviderIDBeforeItsName(t *testing.T) {
	fleet, _ := readFleet(t, sim.Server{Name: "a", ID: 42})
	for _, test := range []struct {
		name, provider string
		want           bool
	}{{"renamed", "hcloud://42", true}, {"a", "hcloud://41", false}, {"a", "", true}, {"a", "k3s://a", true}, {"a", "hrobot://42", false}, {"b", "", false}} {
		nodes := []corev1.Node{{ObjectMeta: metav1.ObjectMeta{Name: test.name}, Spec: corev1.NodeSpec{ProviderID: test.provider}}}
		if got := NodeOf(fleet.Members[0], nodes) != nil; got != test.want {
			t.Errorf("%+v: got %t", test, got)
		}
	}
}
