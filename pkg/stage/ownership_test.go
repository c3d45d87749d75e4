package stage_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/pkg/stage"
	"github.com/hstage/hstage/test/bed"
)

const (
	defaults = `server_defaults: {image: debian-13, server_type: cx23, ssh_keys: [], firewalls: []}, `
	lan      = `networks: {main: {ip_range: 10.0.0.0/16, subnets: [10.0.1.0/24]}}, `
	web      = defaults + `servers: {web: {}}`
	webInLan = defaults + lan + `servers: {web: {private_networks: [main]}}`
	nothing  = `placement_groups: {keep: {}}`
)

func seed(resources ...sim.Resource) func(world) { return func(w world) { w.cloud.Add(resources...) } }

func byHand(requests ...string) func(world) { return func(w world) { w.mustByHand(requests...) } }

func hold(kind, name string) func(world) {
	return func(w world) { w.label(kind, name, "hstage/hold", "") }
}

type change struct {
	before    string      // the file that is up
	meanwhile func(world) // may be nil
	file      string
	opts      stage.Options

	rows     []string // what the run says, but for the resource that keeps a file from being empty
	problems []string // or what the plan refuses it with
	inSync   bool     // though something is skipped, nothing of ours differs
	facts    facts    // some of what holds afterwards
}

func (c change) test(t *testing.T) {
	t.Helper()
	t.Parallel()
	inWorld(t, sim.Options{}, func(w world) {
		if c.before != "" {
			w.must(c.before, up)
		}
		if c.meanwhile != nil {
			c.meanwhile(w)
		}
		if c.problems != nil {
			problems := w.refused(c.file, c.opts)
			bed.Mentions(w, problems, c.problems...)
			bed.Equal(w, "how many problems in\n"+problems, strings.Count(problems, "\n")+1, len(c.problems))
			return
		}
		report, err := w.converge(c.file, c.opts)
		bed.Must(w, err)
		rows := slices.DeleteFunc(lines(report), func(row string) bool { return strings.Contains(row, "dev-keep") })
		bed.Equal(w, "the rows", strings.Join(rows, "\n"), strings.Join(c.rows, "\n"))
		bed.Equal(w, "whether it differs", report.Differs, len(lines(report)) > 0 && !c.inSync)
		found := w.facts()
		for title, wanted := range c.facts {
			bed.Mentions(w, strings.Join(found[title], "\n"), wanted...)
		}
	})
}

func TestOwnership(t *testing.T) {
	const podRoute = `POST /networks/@networks/dev-main/actions/add_route {"destination": "10.244.0.0/24", "gateway": "10.0.1.3"}`
	routed := func(gateway string) string {
		return strings.Replace(lan, "subnets", "routes: [{destination: 10.244.0.0/24, gateway: "+gateway+"}], subnets", 1)
	}
	adopt, stageLabel := stage.Options{Adopt: true}, map[string]string{"stage": "dev"}
	for name, c := range map[string]change{
		"all that is made says whose it is": {file: `labels: {team: shop}, ` + defaults + `servers: {web: {labels: {at: "${stage}-${index}"}}}`, rows: []string{"created dev-web-1: create"},
			facts: facts{"server dev-web-1": {"label stage=dev", "label hstage/stage=dev", "label hstage/key=web-1", "label team=shop", "label at=dev-1"}}},
		"renamed by hand, it is renamed back": {before: webInLan, file: webInLan, meanwhile: byHand(`PUT /servers/@servers/dev-web-1 {"name": "a"}`, `PUT /networks/@networks/dev-main {"name": "b"}`),
			rows: []string{"updated dev-main: rename to dev-main", "updated dev-web-1: rename to dev-web-1"}},
		"labels that the file omits are left alone": {before: web, file: web, meanwhile: func(w world) { w.label("servers", "dev-web-1", "a", "b") }},
		"stated labels are exact, but for ours and the controller's": {before: lan, file: `labels: {}, ` + lan, rows: []string{"updated dev-main: set labels"},
			meanwhile: func(w world) {
				for _, key := range []string{"stray", "hstage/later", "hcloud-ccm/service-uid"} {
					w.label("networks", "dev-main", key, "x")
				}
			}, facts: facts{"network dev-main": {"label hstage/later=x", "label hcloud-ccm/service-uid=x"}}},

		"what the file lacks is deleted": {before: webInLan, file: nothing, rows: []string{"deleted dev-web-1: delete", "deleted dev-main: delete"}},
		"a like one is suggested": {before: web, file: defaults + `servers: {app: {}}`,
			rows: []string{"created dev-app-1: create", "deleted dev-web-1: delete; to keep it as dev-app-1, give servers.app renamed_from: web"}},
		"renamed_from keeps it": {before: web, file: defaults + `servers: {app: {renamed_from: web}}`, rows: []string{"updated dev-app-1: rename to dev-app-1 and set labels"}},
		"so does its name":      {before: web, file: defaults + `servers: {app: {name: dev-web-1}}`, rows: []string{"updated dev-web-1: set labels"}},
		"a copy of its labels is not deleted": {before: web, file: web, meanwhile: seed(sim.Server{Name: "copy", Labels: map[string]string{"hstage/stage": "dev", "hstage/key": "web-1"}}),
			rows: []string{"skipped copy: it has the same hstage/key label as dev-web-1; remove its labels, or delete it; it costs EUR 3.49 a month"}},

		"on hold, it is skipped": {before: web, meanwhile: hold("servers", "dev-web-1"), file: strings.Replace(web, "cx23", "cx33", 1), rows: []string{"skipped dev-web-1: it is labelled hstage/hold"}},
		"and is no drift":        {before: web, meanwhile: hold("servers", "dev-web-1"), file: web, rows: []string{"skipped dev-web-1: it is labelled hstage/hold"}, inSync: true},
		"by down too, with what it uses": {before: webInLan, meanwhile: hold("servers", "dev-web-1"), opts: downForGood, rows: []string{
			"skipped dev-web-1: it is labelled hstage/hold; it costs EUR 3.49 a month", `skipped dev-main: network "dev-main" cannot be deleted while it is used by server "dev-web-1"`}},
		"and keeps its volume": {before: web + `, volumes: {data: {size: 10, server: web}}`, meanwhile: hold("servers", "dev-web-1"), file: web + `, volumes: {data: {size: 10, server: ""}}`,
			rows: []string{"skipped dev-web-1: it is labelled hstage/hold", `skipped dev-data: server "dev-web-1" is labelled hstage/hold`}},

		"the name of no stage": {meanwhile: seed(sim.Network{Name: "dev-main"}), file: webInLan, problems: []string{`stage.yaml:2: networks.main: network "dev-main" exists, and no stage file made it; ADOPT`}},
		"is adopted": {meanwhile: seed(sim.Network{Name: "dev-main", Subnets: []string{"10.0.1.0/24"}}, sim.Server{Name: "dev-web-1", Image: "debian-13", Networks: []sim.Attachment{{Network: "dev-main"}}}),
			file: webInLan, opts: adopt, rows: []string{"updated dev-main: set labels", "updated dev-web-1: set labels"}},
		"the name of another stage": {meanwhile: seed(sim.Server{Name: "dev-web-1", Labels: map[string]string{"hstage/stage": "prod"}}), file: web, opts: adopt, problems: []string{"belongs to stage prod"}},
		"labelled, but not ours": {before: web, meanwhile: seed(sim.Volume{Name: "theirs", Labels: stageLabel}), file: web, opts: upWithLoss, inSync: true,
			rows: []string{"skipped theirs: it is labelled stage=dev, but is not this stage file's; it costs EUR 0.44 a month"}},
		"what is only referred to is not changed": {meanwhile: seed(sim.Network{Name: "shared"}, sim.Firewall{Name: "office"}, sim.SSHKey{Name: "admin"}),
			file: defaults + `servers: {web: {private_networks: shared, firewalls: office, ssh_keys: admin}}`, rows: []string{"created dev-web-1: create"},
			facts: facts{"server dev-web-1": {"in shared", "firewall office"}}},

		"a key is found by its fingerprint": {meanwhile: seed(sim.SSHKey{Name: "laptop", PublicKey: opsKey}), rows: []string{"created dev-web-1: create"},
			file: `ssh_keys: {ops: {public_key: ` + opsKey + `}}, ` + defaults + `servers: {web: {ssh_keys: ops}}`},
		"a new key gets a suffix": {before: `ssh_keys: {ops: {public_key: ` + opsKey + `}}`, file: `ssh_keys: {ops: {public_key: ` + otherKey + `}}`, rows: []string{"created dev-ops-851148cb: create"}},
		"a key is never deleted":  {before: `ssh_keys: {ops: {public_key: ` + opsKey + `}}`, opts: downForGood, facts: facts{"ssh_key dev-ops": {"label hstage/key=ops"}}},

		"only our own routes are deleted": {before: strings.Replace(lan, "subnets", "routes: [{destination: 0.0.0.0/0, gateway: 10.0.1.2}], subnets", 1), file: lan,
			meanwhile: byHand(`POST /networks/@networks/dev-main/actions/add_route {"destination": "10.244.0.0/24", "gateway": "10.0.1.3"}`),
			rows:      []string{"updated dev-main: delete route 0.0.0.0/0 via 10.0.1.2"}, facts: facts{"network dev-main": {"route 10.244.0.0/24"}}},
		"a route that was there is not made ours": {before: lan, file: lan, facts: facts{"network dev-main": {"route 10.244.0.0/24"}}, meanwhile: func(w world) {
			w.mustByHand(podRoute)
			w.must(routed("10.0.1.3"), up)
		}},
		"nor replaced":            {before: lan, meanwhile: byHand(podRoute), file: routed("10.0.1.4"), problems: []string{"which has to be deleted first"}},
		"but our own is replaced": {before: routed("10.0.1.3"), file: routed("10.0.1.4"), rows: []string{"updated dev-main: delete route 10.244.0.0/24 via 10.0.1.3, add route 10.244.0.0/24 via 10.0.1.4"}},

		"a held IP keeps the server that it would go with": {before: web + `, primary_ips: {api: {type: ipv4, server: web, auto_delete: true}}`, meanwhile: hold("primary_ips", "dev-api"), opts: downForGood, rows: []string{
			`skipped dev-web-1: primary IP "dev-api" would go with it, and is labelled hstage/hold; it costs EUR 2.99 a month`, "skipped dev-api: it is labelled hstage/hold; it costs EUR 0.50 a month"}},
		"so does one with another's labels": {before: web, meanwhile: func(w world) { w.label("primary_ips", "primary_ip-100000002", "owner", "mail") }, opts: down, rows: []string{
			`skipped dev-web-1: primary IP "primary_ip-100000002" would go with it, and has labels that are not this stage's; ALLOW; it costs EUR 3.49 a month`}},
		"a reference must not go with its server": {meanwhile: byHand(`POST /primary_ips {"name": "mine", "type": "ipv4", "location": "fsn1", "auto_delete": true}`),
			file: defaults + `servers: {web: {ipv4: mine}}`, problems: []string{`servers.web.ipv4: primary IP "mine" has auto_delete`}},
		"an enabled rescue system is left alone": {before: web, file: web, meanwhile: byHand("POST /servers/@servers/dev-web-1/actions/enable_rescue")},
	} {
		t.Run(name, c.test)
	}
}

func TestNothingIsDeletedToBeMadeAgain(t *testing.T) {
	const way = "; to get that, delete it yourself and bring the stage up again"
	const replace = "; to make it anew, run `hstage replace web --outdated`"
	with := func(keys string) string { return defaults + `servers: {web: {` + keys + `}}` }
	for name, c := range map[string]change{
		"an image":   {before: web, file: with("image: debian-12"), rows: []string{`skipped dev-web-1: server "dev-web-1" has the image debian-13, not debian-12` + replace}},
		"a location": {before: web, file: with("location: hel1"), rows: []string{`skipped dev-web-1: server "dev-web-1" is in fsn1, not in hel1` + replace}},
		"user data, beside what can be done": {before: with("user_data: a"), file: with("user_data: b, backups: true"),
			rows: []string{`updated dev-web-1: enable backups; server "dev-web-1" was made with other user data` + replace}},
		"user data where there was none": {before: web, file: with("user_data: b"), rows: []string{`skipped dev-web-1: server "dev-web-1" was made with other user data` + replace}},
		"user data that is omitted":      {before: with("user_data: a"), file: web},
		"a format": {before: `volumes: {data: {size: 10, format: xfs}}`, file: `volumes: {data: {size: 10, format: ext4}}`,
			rows: []string{`skipped dev-data: volume "dev-data" has the format xfs, not ext4, and that cannot be changed` + way}},
	} {
		t.Run(name, c.test)
	}
}

func TestDataIsLostOnlyOnRequest(t *testing.T) {
	const (
		stocked = defaults + `servers: {web: {}}, volumes: {data: {size: 50, server: web}}, primary_ips: {api: {type: ipv4, server: web}}, floating_ips: {mail: {type: ipv4}}`
		backed  = defaults + lan + `servers: {web: {backups: true, private_networks: main}}`
	)
	backUp := byHand(`POST /servers/@servers/dev-web-1/actions/create_image {"type": "backup"}`)
	for name, c := range map[string]change{
		"volumes and declared IPs are skipped": {before: stocked, opts: down, rows: []string{
			"deleted dev-web-1: shut down, delete", "skipped dev-data: deleting it loses its data; ALLOW; it costs EUR 2.20 a month",
			"skipped dev-api: deleting it loses its address; ALLOW; it costs EUR 0.50 a month", "skipped dev-mail: deleting it loses its address; ALLOW; it costs EUR 3.00 a month"}},
		"or deleted": {before: stocked, opts: downForGood, rows: []string{"deleted dev-web-1: shut down, delete", "deleted dev-data: delete", "deleted dev-api: delete", "deleted dev-mail: delete"}},
		"a declared IP does not go with its server": {before: web + `, primary_ips: {api: {type: ipv4, server: web, auto_delete: true}}`, opts: down,
			rows: []string{"deleted dev-web-1: delete", "updated dev-api: set auto_delete to false; deleting it loses its address; ALLOW"}, facts: facts{"primary_ip dev-api": {"stage=dev"}}},
		"a server with backups is skipped, with its network": {before: backed, meanwhile: backUp, file: nothing, rows: []string{
			"skipped dev-web-1: deleting it loses its backups; ALLOW; it costs EUR 4.09 a month", `skipped dev-main: network "dev-main" cannot be deleted while it is used by server "dev-web-1"`}},
		"backups stay on": {before: backed, meanwhile: backUp, file: strings.Replace(backed, "true", "false", 1), rows: []string{"skipped dev-web-1: backups: false would delete its backups; ALLOW"}},
		"or go":           {before: backed, meanwhile: backUp, file: strings.Replace(backed, "true", "false", 1), opts: upWithLoss, rows: []string{"updated dev-web-1: disable backups"}},
	} {
		t.Run(name, c.test)
	}
}

func TestWhatTheClusterMade(t *testing.T) {
	inLan := []sim.Attachment{{Network: "dev-main"}}
	cluster := func(w world) {
		w.cloud.Add(sim.Volume{Name: "pvc-1"}, sim.Volume{Name: "pvc-elsewhere", Labels: map[string]string{"stage": "dev"}},
			sim.Server{Name: "scaled", Networks: inLan, Volumes: []string{"pvc-1"}, Labels: map[string]string{"hcloud/node-group": "small", "stage": "dev"}},
			sim.LoadBalancer{Name: "a1b2", Networks: inLan, Labels: map[string]string{"hcloud-ccm/service-uid": "a1b2"}})
	}
	for name, c := range map[string]change{
		"is no drift": {before: webInLan, meanwhile: cluster, file: webInLan, opts: upWithLoss},
		"holds the network": {before: webInLan, meanwhile: cluster, opts: down,
			problems: []string{`network "dev-main" cannot be deleted while it is used by load balancer "a1b2", server "scaled"; the cluster made that, and ALLOW`}},
		"goes on request, where it is proven ours": {before: webInLan, meanwhile: cluster, opts: downForGood, rows: []string{
			"deleted a1b2: delete", "deleted dev-web-1: delete", "deleted scaled: shut down, delete", "deleted pvc-1: delete",
			"skipped pvc-elsewhere: it is labelled stage=dev, but is not this stage file's; it costs EUR 0.44 a month", "deleted dev-main: delete"}},
		"is listed with its cost": {before: web, meanwhile: byHand(`POST /volumes {"name": "pvc-2", "size": 10, "server": @servers/dev-web-1}`), opts: down,
			rows: []string{"deleted dev-web-1: shut down, delete", "skipped pvc-2: the cluster made it; ALLOW; it costs EUR 0.44 a month"}},
		"a stranger in the network stops down": {before: webInLan, meanwhile: seed(sim.Server{Name: "stranger", Networks: inLan}), opts: downForGood,
			problems: []string{`network "dev-main" cannot be deleted while it is used by server "stranger"`}},
		"and so does protection": {before: defaults + `servers: {web: {delete_protection: true}}, volumes: {data: {size: 10, delete_protection: true}}`, opts: down,
			problems: []string{`server "dev-web-1" is protected`, `volume "dev-data" is protected`}},
	} {
		t.Run(name, c.test)
	}
}

func TestWhatOneResourceFreesAnotherTakes(t *testing.T) {
	group := func(key string) string {
		return defaults + lan + fmt.Sprintf(`placement_groups: {spread: {}}, servers: {%s: {count: 10, server_type: %s, placement_group: spread, private_networks: [{name: main, ip: 10.0.1.101}]}},
			volumes: {data: {size: 10, server: %[1]s-1}}, primary_ips: {api: {type: ipv4, server: %[1]s-1}}`, key, map[string]string{"a": "cx23", "b": "cx33"}[key])
	}
	inWorld(t, sim.Options{}, func(w world) {
		w.must(group("a"), up)
		w.must(group("b"), up)
		bed.Mentions(w, strings.Join(slices.Concat(w.facts()["server dev-b-1"], w.facts()["volume dev-data"]), "\n"), "at 10.0.1.101", "ipv4 true dev-api", "group dev-spread", "on dev-b-1")
	})
	const bare = `servers: {web: {image: debian-13, server_type: cx23, ssh_keys: []}}`
	tied := defaults + lan + `firewalls: {wall: {}}, placement_groups: {spread: {}}, servers: {web: {firewalls: wall, placement_group: spread, private_networks: main}}`
	for name, c := range map[string]change{
		"a server leaves what is deleted, though the file is silent": {before: tied, file: `servers: {web: {}}`, rows: []string{
			"updated dev-web-1: detach network dev-main", "deleted dev-wall: remove from dev-web-1, delete", "deleted dev-spread: remove dev-web-1, delete", "deleted dev-main: delete"}},
		"the IP that came with a server is not left to be billed": {before: web, file: web + `, primary_ips: {api: {type: ipv4, server: web}}`, rows: []string{
			"updated dev-web-1: shut down, unassign 198.18.0.1, assign dev-api, start", "created dev-api: create", "deleted primary_ip-100000002: delete; it came with dev-web-1, which gives it up"}},
		"a subnet goes once its members have moved": {before: webInLan, file: strings.NewReplacer("10.0.1.0", "10.0.2.0", "[main]", "[{name: main, ip: 10.0.2.9}]").Replace(webInLan), rows: []string{
			"updated dev-main: add subnet 10.0.2.0/24, delete subnet 10.0.1.0/24", "updated dev-web-1: detach network dev-main, attach network dev-main as 10.0.2.9"}},
		"a volume is made where its server falls back to": {meanwhile: seed(sim.ServerType{Name: "cx23", SoldOut: []string{"fsn1"}, Misreported: []string{"fsn1"}}),
			file: defaults + `servers: {web: {fallback_locations: hel1}}, volumes: {data: {size: 10, for_each: web}}`,
			rows: []string{"created dev-web-1: create", "created dev-data-1: create"}, facts: facts{"volume dev-data-1": {"on dev-web-1"}}},
		"a target is no prefix of other keys": {before: `volumes: {db: {size: 10}, db-backup: {size: 10}}`, file: `volumes: {db: {size: 20}}`, opts: stage.Options{Targets: []string{"db"}, AllowDataLoss: true},
			rows: []string{"updated dev-db: resize to 20 GB"}},
		"a targeted IP reaches its server": {file: web + `, primary_ips: {api: {type: ipv4, server: web}}`, opts: stage.Options{Targets: []string{"api"}},
			rows: []string{"created dev-web-1: create", "created dev-api: create"}, facts: facts{"server dev-web-1": {"ipv4 true dev-api"}}},
		"a volume is on a server or on none":  {file: defaults + `servers: {web: {volumes: data}}, volumes: {data: {size: 10, server: ""}}`, problems: []string{`volumes.data has server: "", but is listed here`}},
		"a selector that goes is no firewall": {before: `firewalls: {wall: {apply_to: stage=dev}}`, file: `firewalls: {wall: {apply_to: []}}, ` + bare, problems: []string{"open to all"}},
		"nor is a firewall that goes":         {before: `firewalls: {wall: {apply_to: stage=dev}}`, file: bare, problems: []string{"open to all"}},
		"but one that stays is":               {before: `firewalls: {wall: {apply_to: stage=dev}}`, file: `firewalls: {wall: {}}, ` + bare, rows: []string{"created dev-web-1: create"}},
		"a target brings what it needs, and no more": {file: webInLan + `, volumes: {data: {size: 10, server: web}, other: {size: 10}}`, opts: stage.Options{Targets: []string{"data"}},
			rows: []string{"created dev-main: create", "created dev-web-1: create", "created dev-data: create, attach to dev-web-1"}},
	} {
		t.Run(name, c.test)
	}
}

func TestATargetThatIsOutOfReachDoesNotPreventAdoption(t *testing.T) {
	inWorld(t, sim.Options{PrivateTargetsStay: true}, func(w world) {
		in := []sim.Attachment{{Network: "main"}}
		w.cloud.Add(sim.Network{Name: "main"}, sim.Server{Name: "web", Networks: in}, sim.LoadBalancer{Name: "dev-lb", Networks: in})
		w.mustByHand(
			`POST /load_balancers/@load_balancers/dev-lb/actions/add_target {"type": "server", "server": {"id": @servers/web}, "use_private_ip": true}`,
			`POST /servers/@servers/web/actions/detach_from_network {"network": @networks/main}`,
		)
		bed.Equal(w, "the run", w.must("load_balancers: {lb: {}}", stage.Options{Adopt: true}), []string{"updated dev-lb: set labels"})
	})
}
