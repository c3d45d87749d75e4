package module

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/pkg/resource/server"
)

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func randomServer(r *rand.Rand) []sim.Resource {
	if r.IntN(5) == 0 {
		return nil
	}
	s := sim.Server{
		Name: "a", Type: pick(r, "cx23", "cx23", "cx33"), Status: pick(r, "running", "off"),
		Labels: pick(r, nil, labels{"k": "v"}, labels{"guard": "yes"}),
		IPv4:   pick(r, "", "four", sim.None), IPv6: pick(r, "", "six", sim.None),
		Networks:       pick(r, nil, []sim.Attachment{{Network: "like-back"}}, []sim.Attachment{{Network: "front"}, {Network: "back", IP: "10.2.0.5", AliasIPs: []string{"10.2.0.6"}}}),
		PlacementGroup: pick(r, "", "left"), Backups: r.IntN(2) == 0, Rescue: r.IntN(4) == 0, Protected: r.IntN(4) == 0, IgnoresShutdown: r.IntN(8) == 0,
	}
	if s.IPv4 != sim.None || s.IPv6 != sim.None {
		s.Firewalls = pick(r, nil, []string{"web"}, []string{"web", "ssh"})
	} else if s.Networks == nil {
		s.Status = "off"
	}
	return with(s)
}

// A wish is one option, and what it demands of the server afterwards.
type wish struct {
	option string
	holds  func(a *server.Outline) bool
}

func randomWishes(r *rand.Rand) []wish {
	networks := func(a *server.Outline) string { return fmt.Sprint(a.Networks) }
	direct := func(a *server.Outline) string {
		return strings.Join(slices.DeleteFunc(slices.Clone(a.Firewalls), func(name string) bool { return name == "by-label" }), " ")
	}
	choices := [][]wish{
		{{"state: started", func(a *server.Outline) bool { return a.Status == "running" }}, {"state: stopped", func(a *server.Outline) bool { return a.Status == "off" }},
			{"state: created", nil}, {"state: restarted", nil}, {"state: rebuild", func(a *server.Outline) bool { return a.Image == "debian-13" }}, {"state: absent", nil}},
		{{"labels: {}", func(a *server.Outline) bool { return len(a.Labels) == 0 }}, {"labels: {guard: 'yes'}", func(a *server.Outline) bool { return fmt.Sprint(a.Labels) == "map[guard:yes]" }}},
		{{"firewalls: []", func(a *server.Outline) bool { return direct(a) == "" }}, {"firewalls: [ssh]", func(a *server.Outline) bool { return direct(a) == "ssh" }},
			{"firewalls: [by-label, web]", func(a *server.Outline) bool { return fmt.Sprint(a.Firewalls) == "[by-label web]" }}},
		{{"private_networks: []", func(a *server.Outline) bool { return networks(a) == "[]" }},
			{"private_networks: [back]", func(a *server.Outline) bool { return len(a.Networks) == 1 && a.Networks[0].Name == "back" }},
			{"private_networks: [{name: back, ip: 10.2.0.6, alias_ips: [10.2.0.5]}]", func(a *server.Outline) bool { return networks(a) == "[{back 10.2.0.6 [10.2.0.5]}]" }},
			{"private_networks: [{name: front, ip_range: 10.1.1.0/24}, like-back]", func(a *server.Outline) bool { return strings.HasPrefix(networks(a), "[{front 10.1.1.") }}},
		{{"placement_group: ''", func(a *server.Outline) bool { return a.PlacementGroup == "" }}, {"placement_group: right", func(a *server.Outline) bool { return a.PlacementGroup == "right" }}},
		{{"ipv4: ''", func(a *server.Outline) bool { return a.IPv4 == "" }}, {"ipv4: four", func(a *server.Outline) bool { return a.IPv4 == "203.0.113.4" }},
			{"enable_ipv4: true", nil}, {"enable_ipv4: false", nil}},
		{{"ipv6: six", func(a *server.Outline) bool { return a.IPv6 == "2001:db8:6::/64" }}, {"enable_ipv6: true", nil}, {"enable_ipv6: false", nil}},
		{{"backups: true", func(a *server.Outline) bool { return a.Backups }}, {"backups: false", func(a *server.Outline) bool { return !a.Backups }}},
		{{"delete_protection: true, rebuild_protection: true", func(a *server.Outline) bool { return a.Protected }},
			{"delete_protection: false, rebuild_protection: false", func(a *server.Outline) bool { return !a.Protected }}},
		{{"rescue_mode: linux64", nil}, {"upgrade_disk: true", nil}},
	}
	serverType := pick(r, "cx23", "cx33", "cx43")
	wishes := []wish{{"name: a, image: debian-13, shutdown_timeout: 60, force: " + pick(r, "true", "true", "true", "false"), nil},
		{"server_type: " + serverType, func(a *server.Outline) bool { return a.Type == serverType }}}
	for _, choice := range choices {
		if r.IntN(2) == 0 {
			wishes = append(wishes, pick(r, choice...))
		}
	}
	return wishes
}

// Over random starting and wanted states: one run converges, a second changes nothing, and check mode
// predicted the first. HSTAGE_TEST_SEEDS raises the number of cases.
func TestConvergence(t *testing.T) {
	ran, changed, cases := 0, 0, seeds(100)
	for seed := range cases {
		r := rand.New(rand.NewPCG(uint64(seed), 0))
		opts := sim.Options{ActionTime: pick(r, 0, time.Second), ResizeLeavesOff: r.IntN(2) == 0, RebuildLeavesOff: r.IntN(2) == 0, SelectorLag: pick(r, 0, 3*time.Second)}
		have, wishes := randomServer(r), randomWishes(r)
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			ran++
			inWorld(t, opts, have, func(w *world) {
				if w.converges(wishes) {
					changed++
				}
				if w.t.Failed() {
					w.t.Logf("from %+v with %+v", have, opts)
				}
			})
		})
	}
	if ran == cases && changed < cases/2 {
		t.Errorf("only %d of %d cases changed anything", changed, cases)
	}
}

func (w *world) converges(wishes []wish) (changed bool) {
	var options []string
	for _, wish := range wishes {
		options = append(options, wish.option)
	}
	task := strings.Join(options, ", ")
	has := func(option string) bool { return strings.Contains(task, option) }

	check := w.run(task, "--check", "--diff")
	w.equal("writes in check mode", w.Writes(), []string(nil))
	first := w.run(task, "--diff")
	w.equal("the prediction for {"+task+"}", []any{check.Msg, check.Changed, string(check.Diff)}, []any{first.Msg, first.Changed, string(first.Diff)})
	if !first.Changed {
		w.equal("writes of a run that changed nothing", w.Writes(), []string(nil))
	}
	if first.Failed {
		return false
	}
	time.Sleep(time.Minute)
	a := w.outline()
	w.equal("the server is gone", a == nil, has("absent"))
	for _, wish := range wishes {
		if a != nil && wish.holds != nil && !wish.holds(a) {
			w.t.Errorf("{%s} left %+v, against %s", task, *a, wish.option)
		}
	}
	if a != nil && first.Changed {
		w.predicted(check, a, task)
	}
	// A boot uses the rescue system up, so the next run enables it again.
	if !has("restarted") && !has("rebuild,") && !strings.HasSuffix(task, "rebuild") && (!has("rescue") || !has("started")) {
		w.ClearRequests()
		w.equal("the second run of {"+task+"}", []any{w.ok(task).Changed, len(w.Writes())}, []any{false, 0})
	}
	return first.Changed
}

// predicted compares the "after" of a diff with the server.
func (w *world) predicted(check result, a *server.Outline, task string) {
	var diff struct{ After server.Outline }
	if err := json.Unmarshal(check.Diff, &diff); err != nil {
		w.t.Fatal(err)
	}
	want, got := diff.After, *a
	want.Restarted, want.Rebuilt = false, false
	open := [][2]*string{{&want.IPv4, &got.IPv4}, {&want.IPv6, &got.IPv6}, {&want.Location, &got.Location}}
	for i := range min(len(want.Networks), len(got.Networks)) {
		open = append(open, [2]*string{&want.Networks[i].IP, &got.Networks[i].IP})
	}
	for _, pair := range open {
		if *pair[0] == converge.Unknown && *pair[1] != "" {
			*pair[0] = *pair[1]
		}
	}
	// The diff does not try to foresee which selectors will match.
	for _, o := range []*server.Outline{&want, &got} {
		o.Firewalls = slices.DeleteFunc(slices.Clone(o.Firewalls), func(name string) bool { return name == "by-label" || !strings.Contains(task, "firewalls") })
	}
	w.equal("the diff of {"+task+"} against the server", got, want)
}
