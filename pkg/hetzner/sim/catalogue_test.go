package sim_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hstage/hstage/pkg/hetzner/sim"
)

func TestServerTypes(t *testing.T) {
	a := start(t, sim.Options{}, sim.ServerType{Name: "cx23", SoldOut: []string{"fsn1", "nbg1"}}, sim.ServerType{Name: "cx23", Misreported: []string{"nbg1", "hel1"}},
		sim.ServerType{Name: "big", Cores: 48, MonthlyPrice: 100, Locations: []string{"sin"}})
	a.ok("GET /server_types?name=cx23", "server_types.0.locations.*.name=fsn1,nbg1,hel1", "server_types.0.locations.*.available=false,true,false")
	a.refused("resource_unavailable", create("web", `"location": "nbg1"`))
	a.ok(create("web", `"location": "hel1"`))
	a.ok("GET /server_types?name=big", "server_types.0.cores=48", "server_types.0.prices.*.location=sin", "server_types.0.prices.0.price_monthly.gross=119.0000000000")
	a.ok("GET /pricing", "pricing.server_types.17.name=big", "pricing.server_types.17.prices.0.price_monthly.net=100.0000000000")
}

func TestDeprecatedServerTypes(t *testing.T) {
	a := start(t, sim.Options{}, sim.ServerType{Name: "cx23", Deprecated: epoch}, sim.ServerType{Name: "cx33", Deprecated: epoch, DeprecatedIn: []string{"nbg1"}})
	a.ok("GET /server_types?name=cx23", "server_types.0.deprecation.unavailable_after=2027-03-01T12:00:00Z")
	a.ok("GET /server_types?name=cx33", "server_types.0.deprecation=null", "server_types.0.locations.*.deprecation.announced=absent,2026-12-01T12:00:00Z,absent")
	a.ok(create("web", ""))
	a.pass(91 * day)
	a.ok("GET /server_types?name=cx23", "server_types.#=0")
	a.ok("GET /servers/$web", "server.server_type.name=cx23")
	a.refused("invalid_input:server_type", create("db", ""))
	a.refused("invalid_input:server_type", create("db", `"server_type": "cx33", "location": "nbg1"`))
	a.ok(create("db", `"server_type": "cx33", "location": "hel1"`))
}

func TestImages(t *testing.T) {
	old := sim.Image{Name: "debian-12", Deprecated: epoch}
	a := start(t, sim.Options{}, old, sim.Image{Description: "base", Labels: map[string]string{"os": "microos"}}, sim.Server{Name: "db", Image: "base"})
	const list = "GET /images?name=debian-12"
	a.ok(list, "images.*.architecture=arm")
	a.ok(list+"&include_deprecated=true", "images.*.id=5001,5002")
	a.ok(list+"&include_deprecated=true&architecture=x86", "images.*.deprecated=2026-12-01T12:00:00Z", "images.*.deprecation.unavailable_after=2027-03-01T12:00:00Z")
	a.ok(create("web", ""))
	a.pass(91 * day)
	a.ok(list+"&include_deprecated=true", "images.*.architecture=arm")
	a.refused("invalid_input:image", create("late", ""))
	a.refused("forbidden", "DELETE /images/5002")
	a.ok("DELETE /images/" + a.ok("GET /images?label_selector=os", "images.*.name=null").get("images.0.id"))
	a.ok("GET /servers", "servers.*.image.name=null,debian-12", "servers.*.image.deleted=2027-03-02T12:00:00Z,null")

	start(t, sim.Options{NoImageDeprecation: true}, old).ok("GET /images/5001", "image.deprecated=2026-12-01T12:00:00Z", "image.deprecation=absent")
}

func TestAddKeepsWhatItIsGiven(t *testing.T) {
	labels := map[string]string{"a": "1"}
	a := start(t, sim.Options{}, sim.Network{Name: "net", Routes: map[string]string{"0.0.0.0/0": "10.0.0.9"}},
		sim.Server{Name: "web", IPv4: "127.0.0.2", IPv6: "2001:db8:1::1", Location: "ash", Labels: labels, Protected: true},
		sim.LoadBalancer{Name: "lb", IPv4: "203.0.113.9", PrivateOnly: true, Networks: []sim.Attachment{{Network: "net", IP: "10.0.0.50"}}})
	labels["a"] = "changed afterwards"
	a.ok("GET /servers/$web", "server.public_net.ipv4.ip=127.0.0.2", "server.public_net.ipv6.ip=2001:db8:1::/64", "server.labels.a=1", "server.protection.rebuild=true")
	a.ok("GET /servers/actions", "actions.#=0")
	a.ok("GET /networks/$net", "network.load_balancers.*=$lb", "network.routes.0.gateway=10.0.0.9")
	a.ok("GET /load_balancers/$lb", "load_balancer.public_net.ipv4.ip=203.0.113.9", "load_balancer.public_net.enabled=false", "load_balancer.private_net.0.ip=10.0.0.50")
}

func TestAddRefusesWhatCouldNotExist(t *testing.T) {
	a := start(t, sim.Options{}, sim.Server{Name: "web", ID: 7})
	before := a.state()
	for want, resource := range map[string]sim.Resource{
		"the name web is taken":           sim.Server{Name: "web"},
		"id: 7 is taken":                  sim.Server{Name: "db", ID: 7},
		"network 'net' not found":         sim.Server{Name: "db", Networks: in("net")},
		`"asleep" is none of running`:     sim.Server{Name: "db", Status: "asleep"},
		`"::1" is not an ipv4 address`:    sim.Server{Name: "db", IPv4: "::1"},
		`unknown image "plan9"`:           sim.Server{Name: "db", Image: "plan9"},
		"is not within the network's":     sim.Network{Name: "net", Subnets: []string{"10.1.0.0/24"}},
		"not a term of a label selector":  sim.Firewall{Name: "wall", Selectors: []string{"a b"}},
		"location 'mars' not found":       sim.ServerType{Name: "cx23", SoldOut: []string{"mars"}},
		`"riscv" is none of x86, arm`:     sim.Image{Architecture: "riscv"},
		`"300.1.1.1" is not an ipv4 addr`: sim.PrimaryIP{Name: "v4", IP: "300.1.1.1"},
		"sim.Volume: name: is required":   sim.Volume{},
	} {
		if _, err := a.Project().Add(resource); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("adding %+v gave %v, want %q", resource, err, want)
		}
	}
	if a.state() != before {
		t.Error("a refused Add changed the project")
	}
}
