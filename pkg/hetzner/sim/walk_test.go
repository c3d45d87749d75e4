package sim_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hstage/hstage/pkg/hetzner/sim"
)

// TestRandomWalk overlaps actions, some of which fail. Whatever happens, both ends of every tie must agree.
func TestRandomWalk(t *testing.T) {
	for seed := range uint64(5) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			a := start(t, sim.Options{ActionTime: time.Second, ShutdownTime: time.Second, RateLimit: -1},
				sim.Network{Name: "net"}, sim.Firewall{Name: "wall"}, sim.Volume{Name: "data"}, sim.PrimaryIP{Name: "v4"}, sim.PlacementGroup{Name: "spread"},
				sim.Server{Name: "web"}, sim.Server{Name: "db"})
			a.state()
			for step := 1; step <= 400; step++ {
				if random.IntN(8) == 0 {
					a.Inject(sim.Fault{Kind: sim.FailAction, Skip: random.IntN(2)})
				}
				requests := moves([]string{"web", "db"}[random.IntN(2)])
				request := requests[random.IntN(len(requests))]
				got := a.do(request)
				if got.status >= 500 {
					t.Fatalf("%s: %s", request, got.text)
				}
				if id := got.get("server.id"); id != "absent" {
					a.ids[got.get("server.name")] = id
				}
				if a.pass(time.Duration(random.IntN(1500)) * time.Millisecond); step%20 == 0 {
					a.pass(time.Minute)
					checkTies(a)
				}
			}
		})
	}
}

func moves(s string) []string {
	return []string{
		create(s, `"networks": [$net], "volumes": [$data], "placement_group": $spread, "public_net": {"ipv4": $v4}`),
		create(s, `"start_after_create": false, "public_net": {"enable_ipv4": false}`), "DELETE /servers/$" + s,
		act(s, "poweron"), act(s, "poweroff"), act(s, "shutdown"), act(s, "rebuild", `{"image": "rocky-9"}`),
		act(s, "attach_to_network", `{"network": $net}`), act(s, "detach_from_network", `{"network": $net}`),
		act(s, "change_alias_ips", `{"network": $net, "alias_ips": ["10.0.0.3"]}`),
		act(s, "add_to_placement_group", `{"placement_group": $spread}`), act(s, "remove_from_placement_group"),
		apply("wall", "$"+s), unapply("wall", "$"+s), assign("v4", s), "POST /primary_ips/$v4/actions/unassign",
		`POST /volumes/$data/actions/attach {"server": $` + s + `}`, "POST /volumes/$data/actions/detach",
	}
}

func checkTies(a *api) {
	a.t.Helper()
	for _, tie := range []struct{ name, request, members, field string }{
		{"net", "GET /networks/$net", "network.servers.*", "private_net.*.network"},
		{"wall", "GET /firewalls/$wall", "firewall.applied_to.*.server.id", "public_net.firewalls.*.id"},
		{"data", "GET /volumes/$data", "volume.server", "volumes.*"},
		{"v4", "GET /primary_ips/$v4", "primary_ip.assignee_id", "public_net.ipv4.id"},
		{"spread", "GET /placement_groups/$spread", "placement_group.servers.*", "placement_group.id"},
	} {
		var holders []string
		for _, server := range dig(a.ok("GET /servers").body, "servers").([]any) {
			if s := (response{body: server}); s.get(tie.field) == a.ids[tie.name] {
				holders = append(holders, s.get("id"))
			}
		}
		members := strings.FieldsFunc(strings.TrimPrefix(a.ok(tie.request).get(tie.members), "null"), func(r rune) bool { return r == ',' })
		if slices.Sort(members); !slices.Equal(members, holders) {
			a.t.Fatalf("%s lists the servers %v, but %v list it", tie.name, members, holders)
		}
	}
	a.ok("GET /servers/actions?status=running", "actions.#=0")
	a.ok("GET /servers?status=initializing&status=starting&status=stopping&status=deleting&status=rebuilding", "servers.#=0")
}
