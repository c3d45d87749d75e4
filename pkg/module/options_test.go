package module

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/pkg/resource/server"
)

const fresh = "name: a, server_type: cx23, image: debian-12"

var (
	running = sim.Server{ID: 7, Name: "a"}
	stopped = sim.Server{ID: 7, Name: "a", Status: "off"}
	lately  = bubbleStart.Add(-24 * time.Hour) // a deprecation announced then ends on 2000-03-30
	longAgo = bubbleStart.AddDate(-1, 0, 0)
)

type labels = map[string]string

// A change is a task that succeeds. Every one is first run in check mode, and afterwards run again.
type change struct {
	have     []sim.Resource
	task     string
	changes  string // as the result lists them, joined by commas
	warnings []string
	repeats  bool // it changes something on every run
	then     func(w *world, a *server.Outline, r result)
}

func (c change) test(t *testing.T) {
	inWorld(t, realistic, c.have, func(w *world) {
		before := w.state()
		check := w.ok(c.task, "--check", "--diff")
		w.equal("writes in check mode", w.Writes(), []string(nil))
		w.equal("the state after check mode", w.state(), before)

		r := w.ok(c.task, "--diff")
		w.equal("changes", strings.Join(r.Changes, ", "), c.changes)
		w.equal("changed", []bool{check.Changed, r.Changed}, []bool{c.changes != "", c.changes != ""})
		w.equal("predicted changes", check.Changes, r.Changes)
		w.equal("predicted diff", string(check.Diff), string(r.Diff))
		w.warned(check, c.warnings...)
		w.warned(r, c.warnings...)
		if c.then != nil {
			c.then(w, w.outline(), r)
		}
		if c.changes == "" {
			w.equal("writes", w.Writes(), []string(nil))
		}
		w.ClearRequests()
		if again := w.ok(c.task); again.Changed != c.repeats || !c.repeats && w.Writes() != nil {
			w.t.Errorf("the second run did %q with %q", again.Changes, w.Writes())
		}
	})
}

func testChanges(t *testing.T, cases map[string]change) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, c.test)
	}
}

func status(want hcloud.ServerStatus, boots int) func(*world, *server.Outline, result) {
	return func(w *world, a *server.Outline, r result) {
		w.t.Helper()
		w.equal("status", []hcloud.ServerStatus{a.Status, r.Server.Status}, []hcloud.ServerStatus{want, want})
		w.equal("starts that we asked for", strings.Count(strings.Join(w.Details("a").Actions, " "), "start_server"), boots)
		w.equal("power cuts", w.Details("a").PowerCuts, 0)
		w.equal("labels", a.Labels, r.Server.Labels)
	}
}

func TestIdentity(t *testing.T) {
	untouched := func(w *world, a *server.Outline, r result) {
		w.equal("the server is there, and not in the result", []bool{a != nil, r.Server == nil}, []bool{true, true})
	}
	testChanges(t, map[string]change{
		"by id": {have: with(running), task: "id: 7", then: func(w *world, _ *server.Outline, r result) { w.equal("name", r.Server.Name, "a") }},
		"id and name rename": {have: with(sim.Server{ID: 7, Name: "old"}), task: "id: '7', name: a", changes: "rename to a",
			then: func(w *world, _ *server.Outline, _ result) { w.equal("id", w.Server("a").ID, int64(7)) }},
		"an empty name does not rename": {have: with(running), task: "id: 7, name: ''"},
		"a null id goes by name":        {have: with(running), task: "id: null, name: a"},
		"a null name deletes nothing":   {have: with(running), task: "name: null, state: absent", then: untouched},
		"an empty name deletes nothing": {have: with(running), task: "name: '', state: absent", then: untouched},
		"a null id deletes nothing":     {have: with(running), task: "id: null, state: absent", then: untouched},
		"id 0 deletes nothing":          {have: with(running), task: "id: 0, name: a, state: absent", warnings: []string{"has the id 7"}, then: untouched},
		"an unknown id is absent":       {have: with(running), task: "id: 8, name: a, state: absent", warnings: []string{"has the id 7"}, then: untouched},
		"a name of digits is no id":     {have: with(running), task: "name: 7, state: absent", then: untouched},
		"empty entries delete nothing":  {have: with(running), task: "servers: ['', null, {name: null}], state: absent", then: untouched},
		"absent deletes": {have: with(running), task: "name: a, state: absent", changes: "delete", then: func(w *world, a *server.Outline, r result) {
			w.equal("the server", a, (*server.Outline)(nil))
			w.contains("the result", r.text, `"hcloud_server":null`)
		}},
	})
}

func TestStates(t *testing.T) {
	testChanges(t, map[string]change{
		"present creates and starts":    {task: fresh, changes: "create", then: status("running", 1)},
		"created creates off":           {task: fresh + ", state: created", changes: "create", then: status("off", 0)},
		"stopped creates off":           {task: fresh + ", state: stopped", changes: "create", then: status("off", 0)},
		"a new server is not restarted": {task: fresh + ", state: restarted", changes: "create", repeats: true, then: status("running", 1)},
		"a new server is not rebuilt":   {task: fresh + ", state: rebuild", changes: "create", repeats: true, then: status("running", 1)},
		"present leaves off, and warns": {have: with(stopped), task: fresh, warnings: []string{"state: started"}, then: status("off", 0)},
		"created leaves off":            {have: with(stopped), task: "name: a, state: created", then: status("off", 0)},
		"created leaves running":        {have: with(running), task: "name: a, state: created", then: status("running", 0)},
		"started":                       {have: with(stopped), task: "name: a, state: started", changes: "start", then: status("running", 1)},
		"stopped":                       {have: with(running), task: "name: a, state: stopped", changes: "shut down", then: status("off", 0)},
		"restarted":                     {have: with(running), task: "name: a, state: restarted", changes: "shut down, start", repeats: true, then: status("running", 1)},
		"restarted from off":            {have: with(stopped), task: "name: a, state: restarted", changes: "start", repeats: true, then: status("running", 1)},
		"rebuild": {have: with(running), task: "name: a, state: rebuild, image: ubuntu-24.04, user_data: anew", changes: "rebuild from ubuntu-24.04", repeats: true,
			then: func(w *world, a *server.Outline, r result) {
				details := w.Details("a")
				w.equal("image, user data and password", []string{a.Image, details.UserData, *r.RootPassword}, []string{"ubuntu-24.04", "anew", details.RootPassword})
			}},
	})
}

func TestTypesAndImages(t *testing.T) {
	disk := func(gb int) func(*world, *server.Outline, result) {
		return func(w *world, a *server.Outline, _ result) {
			w.equal("type, disk and status", fmt.Sprint(a.Type, " ", a.Disk, " ", a.Status), fmt.Sprint("cx33 ", gb, " running"))
		}
	}
	const resized = "shut down, resize to cx33, start"
	testChanges(t, map[string]change{
		"resize keeps the disk":   {have: with(running), task: "name: a, server_type: cx33, force: true", changes: resized, then: disk(40)},
		"upgrade_disk grows it":   {have: with(running), task: "name: a, server_type: cx33, force: true, upgrade_disk: true", changes: resized, then: disk(80)},
		"force_upgrade is force":  {have: with(running), task: "name: a, server_type: cx33, force_upgrade: true", changes: resized, then: deprecated("force_upgrade")},
		"the same type is a noop": {have: with(running), task: "name: a, server_type: cx23"},
		"a deprecated type warns": {have: with(sim.ServerType{Name: "cx23", Deprecated: lately}), task: fresh, changes: "create", warnings: []string{"until 2000-03-30"}},
		"but not where it is not deprecated": {have: with(sim.ServerType{Name: "cx23", Deprecated: lately, DeprecatedIn: []string{"hel1"}}),
			task: fresh + ", location: fsn1", changes: "create"},
		"a server keeps a type that is gone": {have: with(running, sim.ServerType{Name: "cx23", Deprecated: longAgo}), task: fresh, warnings: []string{"since 1999-04-01"}},
		"an image resolves for the architecture": {task: "name: a, server_type: cax11, image: debian-12", changes: "create",
			then: func(w *world, _ *server.Outline, _ result) {
				w.equal("architecture", w.Server("a").Image.Architecture, hcloud.ArchitectureARM)
			}},
		"a deprecated image can be allowed": {have: with(sim.Image{Name: "debian-12", Deprecated: lately}),
			task: fresh + ", allow_deprecated_image: yes", changes: "create", warnings: []string{"until 2000-03-30"}},
		"creation-only options are ignored later": {have: with(running),
			task: "name: a, image: none, location: none, ssh_keys: [none], user_data: " + strings.Repeat("x", 40_000), warnings: []string{"debian-12, not none", "fsn1, not in none"}},
	})
}

func deprecated(option string) func(*world, *server.Outline, result) {
	return func(w *world, _ *server.Outline, r result) {
		w.contains("the deprecations", fmt.Sprint(r.Deprecations), option)
	}
}

func TestAResizeThatKeptTheDiskCanBeUndone(t *testing.T) {
	inWorld(t, realistic, with(running), func(w *world) {
		w.ok("name: a, server_type: cx43, force: true")
		w.equal("type", w.ok("name: a, server_type: cx23, force: true").Server.ServerType, "cx23")
	})
}

func TestPlaces(t *testing.T) {
	in := func(location string) func(*world, *server.Outline, result) {
		return func(w *world, a *server.Outline, _ result) { w.equal("location", a.Location, location) }
	}
	testChanges(t, map[string]change{
		"location":                 {task: fresh + ", location: hel1", changes: "create", then: in("hel1")},
		"datacenter":               {task: fresh + ", datacenter: hel1-dc2", changes: "create", then: in("hel1")},
		"datacenter by id":         {task: fresh + ", datacenter: 2", changes: "create", then: in("nbg1")},
		"datacenter is deprecated": {task: fresh + ", datacenter: hel1-dc2", changes: "create", then: deprecated("datacenter")},
		"a volume decides":         {task: fresh + ", volumes: [data-hel]", changes: "create", then: in("hel1")},
		"an IP decides":            {task: fresh + ", ipv4: four-hel", changes: "create", then: in("hel1")},
		"a network's zone decides": {task: "name: a, server_type: ccx13, image: debian-12, private_networks: [america]", changes: "create", then: in("ash")},
		"fallback where not sold":  {task: fresh + ", location: ash, fallback_locations: [hil, nbg1, fsn1]", changes: "create", then: in("nbg1")},
		"no fallback without need": {task: fresh + ", location: hel1, fallback_locations: [nbg1]", changes: "create", then: in("hel1")},
	})
}

func TestFallbackLocations(t *testing.T) {
	const task = "name: a, server_type: ccx13, image: debian-12, location: fsn1, fallback_locations: [ash, nbg1, hel1]"
	soldOut := func(locations ...string) []sim.Resource {
		return with(sim.ServerType{Name: "ccx13", SoldOut: locations, Misreported: []string{"fsn1", "hel1"}})
	}
	t.Run("are tried in order, whatever the hint says, but not outside the network's zone", func(t *testing.T) {
		inWorld(t, realistic, soldOut("fsn1", "nbg1"), func(w *world) {
			r := w.ok(task + ", private_networks: [back]")
			w.equal("location and tries", fmt.Sprint(r.Server.Location, w.count("POST /servers")), "hel13")
			w.warned(r, "no capacity in fsn1")
		})
	})
	for _, tie := range []string{"volumes: [data]", "ipv4: four"} {
		t.Run("are ruled out by "+tie, func(t *testing.T) {
			inWorld(t, realistic, soldOut("fsn1"), func(w *world) {
				r := w.run(task + ", " + tie)
				w.equal("code, changed and tries", []any{r.Failure.Code, r.Changed, w.count("POST /servers")}, []any{"resource_unavailable", false, 1})
			})
		})
	}
	t.Run("can all be full", func(t *testing.T) {
		inWorld(t, realistic, soldOut("fsn1", "ash", "nbg1", "hel1"), func(w *world) {
			r := w.run(task)
			w.equal("code", r.Failure.Code, "resource_unavailable")
			w.contains("msg", r.Msg, "none of 4 locations")
		})
	})
	t.Run("follow a creation that fails later", func(t *testing.T) {
		inWorld(t, realistic, nil, func(w *world) {
			w.Inject(sim.Fault{Kind: sim.FailAction, Command: "create_server", Code: "resource_unavailable"})
			r := w.ok(task)
			w.equal("location and changes", []any{r.Server.Location, r.Changes}, []any{"ash", []string{"create"}})
		})
	})
}

func TestLabelsAndFirewalls(t *testing.T) {
	guarded := sim.Server{Name: "a", Labels: labels{"guard": "yes"}, Firewalls: []string{"web"}}
	has := func(want labels, firewalls ...string) func(*world, *server.Outline, result) {
		return func(w *world, a *server.Outline, _ result) {
			w.equal("labels", a.Labels, want)
			w.equal("firewalls", a.Firewalls, firewalls)
		}
	}
	testChanges(t, map[string]change{
		"omitted or null are left":     {have: with(guarded), task: "name: a, labels: null, firewalls: null"},
		"labels are exact":             {have: with(guarded), task: "name: a, labels: {shard: 1, empty: null}", changes: "set labels", then: has(labels{"shard": "1", "empty": ""}, "web")},
		"empty labels clear":           {have: with(guarded), task: "name: a, labels: {}", changes: "set labels", then: has(nil, "web")},
		"labels as text":               {have: with(running), task: "name: a, labels: 'a=1, example.com/b=2'", changes: "set labels", then: has(labels{"a": "1", "example.com/b": "2"})},
		"what YAML changed is flagged": {have: with(running), task: "name: a, labels: {v: 1.10, ok: true}", changes: "set labels", warnings: []string{`"1.1"`, `"true"`}},
		"the new firewall comes first": {have: with(guarded), task: "name: a, firewalls: [ssh, ssh]", changes: "apply firewall ssh, remove firewall web", then: has(guarded.Labels, "by-label", "ssh")},
		"a selector's firewall stays":  {have: with(guarded), task: "name: a, firewalls: []", changes: "remove firewall web", then: has(guarded.Labels, "by-label")},
		"and may be named":             {have: with(guarded), task: "name: a, firewalls: 'web, by-label'"},
		"and then outlasts its label": {have: with(guarded), task: "name: a, labels: {}, firewalls: [web, by-label]",
			changes: "apply firewall by-label, set labels", then: has(nil, "by-label", "web")},
	})
}

func TestALabelKeyThatYAMLMayHaveChangedDrawsAWarning(t *testing.T) {
	inWorld(t, realistic, with(running), func(w *world) {
		w.warned(w.ok("name: a, labels: {'true': call}"), "quote such a key")
	})
}

func TestNetworks(t *testing.T) {
	attached := sim.Server{Name: "a", Networks: []sim.Attachment{{Network: "back", IP: "10.2.0.9", AliasIPs: []string{"10.2.0.10"}}}}
	networks := func(want string) func(*world, *server.Outline, result) {
		return func(w *world, a *server.Outline, _ result) { w.equal("networks", fmt.Sprint(a.Networks), want) }
	}
	testChanges(t, map[string]change{
		"omitted are left":       {have: with(attached), task: "name: a"},
		"any address will do":    {have: with(attached), task: "name: a, private_networks: [back]"},
		"empty detaches":         {have: with(attached), task: "name: a, private_networks: []", changes: "detach network back", then: networks("[]")},
		"attach comes first":     {have: with(attached), task: "name: a, private_networks: [front]", changes: "attach network front, detach network back"},
		"unless the two overlap": {have: with(attached), task: "name: a, private_networks: [like-back]", changes: "detach network back, attach network like-back"},
		"a new IP keeps the aliases": {have: with(attached), task: "name: a, private_networks: [{name: back, ip: 10.2.0.20}]",
			changes: "detach network back, attach network back as 10.2.0.20", then: networks("[{back 10.2.0.20 [10.2.0.10]}]")},
		"aliases change in place": {have: with(attached), task: "name: a, private_networks: [{name: back, alias_ips: []}]",
			changes: "set alias IPs in back", then: networks("[{back 10.2.0.9 []}]")},
		"all come before the first boot": {
			task:    fresh + ", private_networks: [back, {name: front, ip_range: 10.1.1.0/24, ip: 10.1.1.5, alias_ips: [10.1.1.6]}]",
			changes: "create, attach network front as 10.1.1.5, start",
			then: func(w *world, a *server.Outline, _ result) {
				w.equal("actions", w.Details("a").Actions, []string{"create_server", "attach_to_network", "attach_to_network", "start_server"})
				w.equal("networks and labels", fmt.Sprint(a.Networks, a.Labels), "[{back 10.2.0.2 []} {front 10.1.1.5 [10.1.1.6]}] map[]")
			}},
		"a subnet alone": {task: fresh + ", state: created, private_networks: [{name: front, ip_range: 10.1.1.0/24}]", changes: "create, attach network front",
			then: func(w *world, a *server.Outline, _ result) { w.contains("the IP", a.Networks[0].IP, "10.1.1.") }},
		"private only, at a fixed IP": {task: fresh + ", enable_ipv4: no, enable_ipv6: no, firewalls: [web], private_networks: [{name: back, ip: 10.2.0.5}]",
			changes: "create, attach network back as 10.2.0.5, start", then: status("running", 1)},
	})
}

func TestPlacementGroup(t *testing.T) {
	member := sim.Server{Name: "a", PlacementGroup: "left"}
	testChanges(t, map[string]change{
		"null leaves it":           {have: with(member), task: "name: a, placement_group: null"},
		"the same":                 {have: with(member), task: "name: a, placement_group: left"},
		"empty leaves the group":   {have: with(member), task: "name: a, placement_group: ''", changes: "leave placement group left"},
		"empty on a new server":    {task: fresh + ", placement_group: ''", changes: "create"},
		"a stopped server joins":   {have: with(stopped), task: "name: a, state: created, placement_group: left", changes: "join placement group left"},
		"stopped allows the stop":  {have: with(running), task: "name: a, state: stopped, placement_group: left", changes: "shut down, join placement group left"},
		"another one needs a stop": {have: with(member), task: "name: a, placement_group: right, force: true", changes: "shut down, leave placement group left, join placement group right, start"},
	})
}

func TestPublicIPs(t *testing.T) {
	named := sim.Server{Name: "a", IPv4: "four", IPv6: sim.None}
	families := func(v4, v6 bool) func(*world, *server.Outline, result) {
		return func(w *world, a *server.Outline, r result) {
			w.equal("families", []bool{a.IPv4 != "", a.IPv6 != "", r.Server.IPv4Address != nil, r.Server.IPv6 != nil}, []bool{v4, v6, v4, v6})
			w.equal("four is kept", must(w.Client.PrimaryIP.GetByName(w.t.Context(), "four")) != nil, true)
		}
	}
	kept := []string{"203.0.113.4 is kept"}
	testChanges(t, map[string]change{
		"both are on by default": {task: fresh, changes: "create", then: families(true, true)},
		"one can be disabled":    {task: fresh + ", enable_ipv4: false, ipv4: four", changes: "create", warnings: []string{"ipv4: four is not applied"}, then: families(false, true)},
		"or empty":               {task: fresh + ", ipv6: ''", changes: "create", then: families(true, false)},
		"omitted are left":       {have: with(named), task: "name: a, force: true"},
		"the same":               {have: with(named), task: "name: a, ipv4: four"},
		"another":                {have: with(named), task: "name: a, ipv4: five, force: true", changes: "shut down, unassign 203.0.113.4, assign 203.0.113.5, start", warnings: kept},
		"empty unassigns": {have: with(named), task: "name: a, ipv4: '', ipv6: six, force: true",
			changes: "shut down, unassign 203.0.113.4, assign 2001:db8:6::/64, start", warnings: kept, then: families(false, true)},
		"enable converges when given": {have: with(named), task: "name: a, enable_ipv4: false, enable_ipv6: true, force: true",
			changes: "shut down, unassign 203.0.113.4, add a public IPv6, start", warnings: kept, then: families(false, true)},
		"true only warns without force": {have: with(named), task: "name: a, enable_ipv4: true, enable_ipv6: true", warnings: []string{"enable_ipv6: true is not applied"}},
		"a firewall follows the first IP": {have: with(sim.Server{Name: "a", IPv4: sim.None, IPv6: sim.None, Networks: []sim.Attachment{{Network: "back"}}}),
			task: "name: a, ipv4: four, firewalls: [web], force: true", changes: "shut down, assign 203.0.113.4, apply firewall web, start"},
	})
}

func TestSwitches(t *testing.T) {
	rescue := func(enabled bool) func(*world, *server.Outline, result) {
		return func(w *world, a *server.Outline, r result) {
			details := w.Details("a")
			w.equal("rescue", []any{a.Rescue, details.RescueKeys, *r.RootPassword}, []any{enabled, []string{"ops"}, details.RootPassword})
		}
	}
	const keys, on, off = ", rescue_mode: linux64, ssh_keys: [ops]", ", delete_protection: true, rebuild_protection: true", ", delete_protection: no, rebuild_protection: no"
	protected := sim.Server{Name: "a", Protected: true}
	testChanges(t, map[string]change{
		"backups on":                   {have: with(running), task: "name: a, backups: true", changes: "enable backups"},
		"backups omitted":              {have: with(sim.Server{Name: "a", Backups: true}), task: "name: a"},
		"backups off, with none yet":   {have: with(sim.Server{Name: "a", Backups: true}), task: "name: a, backups: false", changes: "disable backups"},
		"rescue":                       {have: with(running), task: "name: a" + keys, changes: "enable rescue", then: rescue(true)},
		"rescue omitted disables":      {have: with(sim.Server{Name: "a", Rescue: true}), task: "name: a", changes: "disable rescue"},
		"rescue after the first boot":  {task: fresh + keys, changes: "create, enable rescue", then: rescue(true)},
		"a restart enters rescue":      {have: with(running), task: "name: a, state: restarted" + keys, changes: "enable rescue, shut down, start", repeats: true, then: rescue(false)},
		"a resize does not":            {have: with(running), task: "name: a, server_type: cx33, force: true" + keys, changes: "shut down, resize to cx33, start, enable rescue", then: rescue(true)},
		"protect":                      {have: with(running), task: "name: a" + on, changes: "protect"},
		"protection omitted":           {have: with(protected), task: "name: a"},
		"all on a new server":          {task: fresh + on + ", backups: true", changes: "create, enable backups, protect"},
		"lifted before a rebuild":      {have: with(protected), task: fresh + off + ", state: rebuild", changes: "lift protection, rebuild from debian-12", repeats: true},
		"nothing off on a new one":     {task: fresh + off + ", backups: false", changes: "create"},
		"the official's other options": {have: with(running), task: "name: a, api_endpoint_hetzner: 'http://127.0.0.1:1'"},
	})
	t.Run("protection is set after a rebuild", func(t *testing.T) {
		inWorld(t, realistic, with(running), func(w *world) {
			w.equal("changes", w.ok(fresh+on+", state: rebuild").Changes, []string{"rebuild from debian-12", "protect"})
		})
	})
}

func TestEveryReferenceTakesAnID(t *testing.T) {
	inWorld(t, realistic, nil, func(w *world) {
		task := fmt.Sprintf("name: a, server_type: %d, image: %d, location: %d, ssh_keys: [%d], volumes: [%d], firewalls: [%d], private_networks: [%d], placement_group: %d, ipv4: %d, ipv6: %d, rescue_mode: linux64",
			w.Add(sim.ServerType{Name: "t"}), w.Add(sim.Image{Description: "snapshot"}), must(w.Client.Location.GetByName(w.t.Context(), "hel1")).ID,
			w.Add(sim.SSHKey{Name: "k"}), w.Add(sim.Volume{Name: "v", Location: "hel1"}), w.Add(sim.Firewall{Name: "f"}), w.Add(sim.Network{Name: "n"}),
			w.Add(sim.PlacementGroup{Name: "g"}), w.Add(sim.PrimaryIP{Name: "i", IP: "203.0.113.9", Location: "hel1"}),
			w.Add(sim.PrimaryIP{Name: "j", Type: "ipv6", IP: "2001:db8:9::/64", Location: "hel1"}))
		w.ok(task)
		w.equal("the server", w.outline(), &server.Outline{
			Name: "a", Status: "running", Type: "t", Disk: 40, Location: "hel1", IPv4: "203.0.113.9", IPv6: "2001:db8:9::/64",
			Networks: []server.PrivateNetwork{{Name: "n", IP: "10.0.0.2"}}, Firewalls: []string{"f"}, PlacementGroup: "g", Rescue: true,
		})
		w.equal("keys and volumes", []any{w.Details("a").SSHKeys, len(w.Server("a").Volumes)}, []any{[]string{"k"}, 1})
		w.equal("changed again", w.ok(task).Changed, false)
	})
}

func TestANameBeatsAnID(t *testing.T) {
	inWorld(t, realistic, nil, func(w *world) {
		digits := fmt.Sprint(w.Add(sim.Firewall{Name: "numbered"}))
		w.Add(sim.Firewall{Name: digits})
		w.ok(fresh + ", firewalls: [" + digits + "]")
		w.equal("firewalls", w.outline().Firewalls, []string{digits})
	})
}

func TestUserData(t *testing.T) {
	for given, want := range map[string]string{
		`"#cloud-config\n{{ é }} \u0085"`:  "#cloud-config\n{{ é }} \u0085",
		`{ignition: {on: true, a: "<b>"}}`: `{"ignition":{"a":"<b>","on":true}}`,
		strings.Repeat("x", 32<<10):        strings.Repeat("x", 32<<10),
	} {
		inWorld(t, realistic, nil, func(w *world) {
			r := w.ok(fresh+", user_data: "+given, "--diff")
			w.equal("user data", w.Details("a").UserData, want)
			w.contains("the diff", string(r.Diff), fmt.Sprintf(`"user_data":"(%d bytes)"`, len(want)))
		})
	}
}

func TestTheResult(t *testing.T) {
	decoded := func(w *world, text string) (value any) {
		if err := json.Unmarshal([]byte(text), &value); err != nil {
			w.t.Fatal(err)
		}
		return value
	}
	full := sim.Server{
		ID: 1 << 40, Name: "a", IPv4: "four", IPv6: "six", Labels: labels{"k": "v"}, PlacementGroup: "left", Backups: true, Protected: true,
		Networks: []sim.Attachment{{Network: "back", IP: "10.2.0.9"}}, Created: time.Date(1999, 11, 6, 13, 36, 56, 0, time.UTC),
	}
	inWorld(t, realistic, with(full), func(w *world) {
		w.equal("the result", decoded(w, w.ok("name: a").text), decoded(w, `{"changed": false, "changes": [], "hcloud_server": {
			"id": 1099511627776, "name": "a", "created": "1999-11-06T13:36:56+00:00", "status": "running", "server_type": "cx23",
			"image": "debian-12", "location": "fsn1", "datacenter": null, "ipv4_address": "203.0.113.4", "ipv6": "2001:db8:6::/64",
			"private_networks": ["back"], "private_networks_info": [{"name": "back", "ip": "10.2.0.9"}], "placement_group": "left",
			"rescue_enabled": false, "backup_window": "`+w.Server("a").BackupWindow+`", "labels": {"k": "v"},
			"delete_protection": true, "rebuild_protection": true}}`))
		w.equal("the server in check mode", w.ok("name: a, labels: {}", "--check").Server.Labels, labels{"k": "v"})
	})
	inWorld(t, realistic, nil, func(w *world) {
		w.equal("a creation in check mode", decoded(w, w.ok(fresh+", location: hel1, ssh_keys: [ops], private_networks: [back]", "--check", "--diff").text),
			decoded(w, `{"changed": true, "changes": ["create"], "hcloud_server": null, "diff": {
				"before_header": "a (absent)", "before": {}, "after_header": "a", "after": {
				"name": "a", "status": "running", "server_type": "cx23", "disk_gb": 40, "image": "debian-12", "location": "hel1",
				"ipv4_address": "(chosen by Hetzner)", "ipv6": "(chosen by Hetzner)", "labels": {}, "ssh_keys": ["ops"],
				"private_networks": [{"name": "back", "ip": "(chosen by Hetzner)"}], "backups": false, "rescue_enabled": false, "protected": false}}}`))
		w.equal("the password", *w.ok(fresh).RootPassword, w.Details("a").RootPassword)
		w.contains("a creation with a key", w.ok("name: b, server_type: cx23, image: debian-12, ssh_keys: [ops]").text, `"root_password":null`)
		w.equal("a diff that was not asked for", string(w.ok("name: a, state: absent").Diff), "")
	})
}

// The clock is the test's own, so this counts rounds of requests.
func TestANoOpOfAWholeServerReadsInOneRound(t *testing.T) {
	have := sim.Server{Name: "a", Networks: []sim.Attachment{{Network: "back"}}, Firewalls: []string{"web"}}
	inWorld(t, sim.Options{Latency: time.Second}, with(have), func(w *world) {
		start := time.Now()
		changed := w.ok(fresh + ", firewalls: [web]").Changed
		w.equal("changed, requests and time", []any{changed, len(w.Requests()), time.Since(start)}, []any{false, 3, time.Second})
	})
}

func TestANoOpIsCheap(t *testing.T) {
	const record = fresh + ", labels: {k: v}, placement_group: left, ssh_keys: [ops, ci], location: fsn1, backups: false, enable_ipv4: true"
	one, two := []sim.Attachment{{Network: "back"}}, []sim.Attachment{{Network: "back"}, {Network: "front"}}
	for name, c := range map[string]struct {
		networks  []sim.Attachment
		firewalls []string
		task      string
		requests  int
	}{
		"the record answers":      {nil, []string{"web"}, record + ", private_networks: []", 1},
		"a network's name":        {one, nil, record + ", firewalls: []", 2},
		"one of each":             {one, []string{"web"}, record + ", private_networks: [{name: back, ip: 10.2.0.2}], firewalls: [web]", 3},
		"several of each":         {two, []string{"web", "ssh"}, record + ", private_networks: [back, front], firewalls: [web, ssh]", 3},
		"a server that is absent": {nil, nil, "name: b, state: absent, private_networks: [back]", 1},
	} {
		t.Run(name, func(t *testing.T) {
			have := sim.Server{Name: "a", Labels: labels{"k": "v"}, PlacementGroup: "left", Networks: c.networks, Firewalls: c.firewalls}
			inWorld(t, realistic, with(have), func(w *world) {
				w.equal("changed and requests", []any{w.ok(c.task).Changed, len(w.Requests())}, []any{false, c.requests})
			})
		})
	}
}
