package stage_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/pkg/stage"
	"github.com/hstage/hstage/pkg/stage/file"
	"github.com/hstage/hstage/pkg/stage/importer"
	"github.com/hstage/hstage/test/bed"
)

// tryImport imports the stage dev, and checks that this lists each kind once and writes nothing.
func (w world) tryImport(selector string) (importer.Result, error) {
	w.Helper()
	client, err := hetzner.New(hetzner.Options{Token: w.cloud.Token, Endpoint: w.cloud.URL, Dial: w.dial})
	bed.Must(w, err)
	defer client.Close()
	opts := importer.Options{Stage: "dev"}
	if selector != "" {
		opts.Selector, err = hetzner.ParseSelector(selector)
		bed.Must(w, err)
	}
	w.cloud.ClearRequests()
	result, err := importer.Import(w.Context(), client, opts)
	seen := map[string]bool{}
	for _, r := range w.cloud.Requests() {
		if r.Method != "GET" || seen[r.Path] || strings.Count(r.Path, "/") > 1 {
			w.Errorf("import has sent %s", r)
		}
		seen[r.Path] = true
	}
	return result, err
}

func (w world) imported() string {
	w.Helper()
	result, err := w.tryImport("")
	bed.Must(w, err)
	return result.Text
}

func (w world) parse(text string) *file.File {
	w.Helper()
	f, err := file.Parse("imported.yaml", []byte(text), "")
	bed.Must(w, err)
	return f
}

// adopt runs an imported file. It returns what that does beyond setting the labels of ownership, and what is left to do then.
func (w world) adopt(text string) (faults []string) {
	w.Helper()
	withoutOwnership := func() facts {
		all := w.facts()
		for title, found := range all {
			all[title] = slices.DeleteFunc(found, func(fact string) bool {
				return strings.HasPrefix(fact, "label hstage/") || strings.HasPrefix(fact, "label stage=")
			})
		}
		return all
	}
	before := withoutOwnership()
	plan, err := w.start().planFile(w.parse(text), stage.Options{Adopt: true})
	if err != nil {
		return []string{err.Error()}
	}
	for _, row := range plan.Resources {
		if slices.ContainsFunc(row.Changes, func(change string) bool { return change != "set labels" }) {
			faults = append(faults, fmt.Sprint(row.Name, row.Changes))
		}
	}
	_, err = plan.Execute(w.Context())
	bed.Must(w, err)
	if after := withoutOwnership(); !maps.EqualFunc(before, after, slices.Equal) {
		faults = append(faults, fmt.Sprintf("the project was %q, and is %q", before, after))
	}
	return append(faults, w.differences(text)...)
}

// differences returns the rows of a file's plan, if the stage differs from it.
func (w world) differences(text string) []string {
	w.Helper()
	plan, err := w.start().planFile(w.parse(text), up)
	if err != nil {
		return []string{err.Error()}
	}
	if plan.Differs {
		return lines(plan.Report)
	}
	return nil
}

// forAnyStage builds a random stage, and fails if check finds a fault in the file that it returns.
func forAnyStage(t *testing.T, check func(world, *author) (imported string, faults []string)) {
	t.Helper()
	rapid.Check(t, func(r *rapid.T) {
		seed := rapid.Uint64().Draw(r, "seed")
		a := &author{Rand: rand.New(rand.NewPCG(seed, 21)), choices: map[string]int{}}
		text := a.file()
		var imported string
		var faults []string
		inWorld(t, unknowns(a.Rand), func(w world) {
			w.cloud.Add(sim.Certificate{Name: "shop"})
			_, err := w.start().run(text, up)
			bed.Must(w, err)
			imported, faults = check(w, a)
		})
		if faults != nil {
			r.Fatalf("%s\nin\n%s", strings.Join(faults, "\n"), imported)
		}
	})
}

func TestWhatUpHasBuiltImportsWithoutAChange(t *testing.T) {
	forAnyStage(t, func(w world, _ *author) (string, []string) {
		text, original := w.imported(), w.facts()
		faults := w.differences(text)

		// A plan leaves alone what a file omits, so only an empty project shows that the file says all.
		w.cloud = w.cloud.NewProject("empty", sim.Certificate{Name: "shop"})
		f := w.parse(text)
		if f.ServerDefaults.SSHKeys = []string{"ops"}; f.ServerDefaults.Firewalls == nil {
			f.ServerDefaults.Firewalls = []string{}
		}
		plan, err := w.start().planFile(f, up)
		if err != nil {
			return text, append(faults, err.Error())
		}
		_, err = plan.Execute(w.Context())
		bed.Must(w, err)
		for title, built := range w.facts() {
			if !slices.Equal(built, original[title]) && !strings.HasPrefix(title, "ssh_key") {
				faults = append(faults, fmt.Sprintf("a copy of %s is %q, not %q", title, built, original[title]))
			}
			delete(original, title)
		}
		return text, append(faults, slices.Collect(maps.Keys(original))...)
	})
}

func TestAdoptingAnImportChangesOnlyLabels(t *testing.T) {
	forAnyStage(t, func(w world, a *author) (string, []string) {
		a.drift(w)
		a.drift(w)
		for _, title := range w.names() {
			kind, name, _ := strings.Cut(title, " ")
			labels := []string{`"labels": {"stage": "dev", "n": "1"}`, `"labels": {"role": "db"}`, `"labels": {"stage": "dev"}`, `"labels": {"stage": "prod"}`}[a.IntN(4)]
			irregular := fmt.Sprintf([]string{"dev-web-%d", "dev-web-0%d", "web%d", "dev-db-%d.example.com", "dev-web-%d-disk", "%d", "dev-%d", "main-%d"}[a.IntN(8)], a.IntN(6))
			irregular = []string{irregular, irregular, irregular, "main", "dev-web", "dev-web-a", "wall"}[a.IntN(7)]
			change := []string{"", labels, labels, fmt.Sprintf(`"name": %q`, irregular), fmt.Sprintf(`%s, "name": %q`, labels, irregular)}[a.IntN(5)]
			if kind != "ssh_key" {
				w.byHand(fmt.Sprintf("PUT /%ss/@%[1]ss/%s {%s}", kind, name, change))
			}
		}
		text := w.imported()
		return text, w.adopt(text)
	})
}

type labels = map[string]string

var ofDev = labels{"stage": "dev"}

func TestWhatAnImportSays(t *testing.T) {
	inNetwork := func(name, ip string) sim.Server {
		return sim.Server{Name: name, Networks: []sim.Attachment{{Network: "dev-main", IP: ip}}}
	}
	for name, test := range map[string]struct {
		project     []sim.Resource
		byHand      []string
		selector    string
		says, omits []string
	}{
		"a later member fills a gap": {
			project: []sim.Resource{sim.Server{Name: "dev-web-1"}, sim.Server{Name: "dev-web-3"}, sim.Server{Name: "dev-web-4"}},
			says:    []string{`count: 3`, `members: {2: {name: "${stage}-web-4"}}`},
		},
		"names with another pattern": {
			project: []sim.Resource{
				sim.Server{Name: "web01.example.com", Labels: labels{"stage": "dev", "n": "1"}}, sim.Server{Name: "web02.example.com", Labels: labels{"stage": "dev", "n": "2"}},
				sim.Server{Name: "dev-app-a"}, sim.Server{Name: "dev-app-b"}, sim.Server{Name: "dev-s3"},
			},
			says: []string{`web: {count: 2, name: "web0${index}.example.com", labels: {"n": "${index}"}}`, `app: count: 2`, `s3: {name: "${stage}-s3"}`},
		},
		"addresses that Hetzner has chosen": {
			project: []sim.Resource{sim.Network{Name: "dev-main"}, inNetwork("dev-web-2", ""), inNetwork("dev-web-1", ""), inNetwork("dev-db-1", "10.0.0.20"), inNetwork("dev-db-2", "10.0.0.30")},
			says:    []string{"private_networks: [main]", "ip: 10.0.0.20", "2: {private_networks: [{name: main, ip: 10.0.0.30}]}"},
		},
		"what is only used": {
			project: []sim.Resource{
				sim.Network{Name: "shared"}, sim.Firewall{Name: "prod-wall", Labels: labels{"stage": "prod"}}, sim.Volume{Name: "archive"}, sim.Volume{Name: "pvc-1"},
				sim.PrimaryIP{Name: "kept"}, sim.PrimaryIP{Name: "goes", Type: "ipv6", AutoDelete: true}, sim.PlacementGroup{Name: "spread"},
				sim.Server{
					Name: "dev-web-1", Networks: []sim.Attachment{{Network: "shared"}}, Firewalls: []string{"prod-wall"}, Volumes: []string{"archive", "pvc-1"},
					IPv4: "kept", IPv6: "goes", PlacementGroup: "spread",
				},
			},
			says:  []string{"firewalls: [prod-wall]", "volumes: [archive]", "ipv4: kept", "placement_group: spread", "name: shared", `never changed or deleted: firewall "prod-wall"`},
			omits: []string{"ip_range", "pvc-1", "goes", "size"},
		},
		"a reference that looks like a key, or has a variable": {
			project: []sim.Resource{
				sim.Firewall{Name: "dev-wall"}, sim.Firewall{Name: "wall"}, sim.Firewall{Name: "dev-${x}"}, sim.Firewall{Name: "dev-a: b #c\nd"},
				sim.Server{Name: "dev-web-1", Firewalls: []string{"wall", "dev-${x}", "dev-a: b #c\nd"}},
			},
			says: []string{`cannot hold ${: firewall "dev-${x}"`, `a-b-c-d: {name: "${stage}-a: b #c\nd"}`},
		},
		"what another stage's server holds": {
			project: []sim.Resource{
				sim.Server{Name: "dev-web-1"}, sim.Volume{Name: "dev-old"}, sim.Server{Name: "prod-web-1", Labels: labels{"stage": "prod"}, Volumes: []string{"dev-old"}},
			},
			says: []string{`of stage prod: volume "dev-old"`}, omits: []string{"prod-web-1"},
		},
		"other stages and the cluster": {
			project: []sim.Resource{
				sim.Server{Name: "dev-web-1"}, sim.Server{Name: "dev-copy", Labels: labels{"stage": "prod"}}, sim.Volume{Name: "pvc-1", Labels: ofDev},
				sim.Server{Name: "dev-eu-web-1"}, sim.Network{Name: "eu", Labels: labels{"hstage/stage": "dev-eu"}}, sim.Server{Name: "dev-pool-7f", Labels: labels{"hcloud/node-group": "pool"}},
				sim.Network{Name: "dev-main", Routes: map[string]string{"10.244.1.0/24": "10.0.0.9", "192.168.0.0/24": "10.0.0.9"}},
			},
			says: []string{
				`made by the cluster: server "dev-pool-7f", volume "pvc-1"`, `of stage dev-eu: server "dev-eu-web-1"`, `of stage prod: server "dev-copy"`,
				"routes: [{destination: 192.168.0.0/24, gateway: 10.0.0.9}]", "The routes to 10.244.1.0/24 look like the cloud controller's",
			},
			omits: []string{"copy:", "pool:", "volumes:"},
		},
		"a selector takes no other stage's, and all of this one's": {
			project: []sim.Resource{
				sim.Volume{Name: "a", Labels: labels{"team": "shop"}}, sim.Volume{Name: "b", Labels: labels{"team": "shop", "stage": "prod"}}, sim.Volume{Name: "dev-c"},
				sim.Volume{Name: "dev-d", Labels: labels{"hstage/stage": "dev", "hstage/key": "own"}},
			},
			selector: "team=shop", says: []string{"a: {name: a,", `of stage prod: volume "b"`, `own: {name: "${stage}-d"`}, omits: []string{"c:"},
		},
		"a selector may ask for another stage label": {
			project:  []sim.Resource{sim.Volume{Name: "a", Labels: labels{"stage": "development"}}},
			selector: "stage=development", says: []string{"a: {name: a, size: 10}"},
		},
		"text stays text": {
			project: []sim.Resource{sim.Network{Name: "null", Labels: labels{"stage": "dev", "a": "on", "b": "1.30", "c": "null", "d": "", "true": "010"}}},
			says:    []string{`"null":`, `name: "null"`, `{a: "on", b: "1.30", c: "null", d: "", "true": "010"}`},
		},
		"images that have no name": {
			project: []sim.Resource{sim.Image{Description: "golden"}, sim.Server{Name: "dev-a-1", Image: "golden"}, sim.Server{Name: "dev-b-1", Image: sim.None}},
			says:    []string{`is the snapshot "golden"`, "The image of dev-b-1 has been deleted"},
		},
		"a member undoes what it would inherit": {
			project: []sim.Resource{
				sim.Firewall{Name: "dev-wall"}, sim.Server{Name: "dev-web-1", Firewalls: []string{"dev-wall"}, Backups: true, Status: "off"},
				sim.Server{Name: "dev-web-2", Firewalls: []string{"dev-wall"}, Backups: true, Status: "off"}, sim.Server{Name: "dev-web-3"},
			},
			says: []string{"state: stopped", "3: {state: present, firewalls: [], backups: false}"},
		},
		"an IP with a name of its own": {
			project: []sim.Resource{
				sim.PrimaryIP{Name: "dev-mx", IP: "203.0.113.9", AutoDelete: true, Labels: ofDev}, sim.Server{Name: "dev-mx-1", IPv4: "dev-mx"}, sim.Server{Name: "dev-web-1", IPv4: "203.0.113.10"},
				sim.PrimaryIP{Name: "dev-lent", Labels: ofDev}, sim.Server{Name: "other", IPv4: "dev-lent"},
			},
			byHand: []string{
				`POST /servers/@servers/dev-mx-1/actions/change_dns_ptr {"ip": "203.0.113.9", "dns_ptr": "mx.example.com"}`,
				`POST /servers/@servers/dev-web-1/actions/change_dns_ptr {"ip": "203.0.113.10", "dns_ptr": "www.example.com"}`,
			},
			says: []string{"mx: {type: ipv4, auto_delete: true, dns_ptr: mx.example.com, server: mx-1}", "The PTR record of 203.0.113.10 is www.example.com", `It is on server "other"`},
		},
		"a service without its defaults": {
			project: []sim.Resource{sim.LoadBalancer{Name: "dev-lb"}},
			byHand: []string{
				`POST /load_balancers/@load_balancers/dev-lb/actions/add_service {"protocol": "http", "listen_port": 80, "destination_port": 80, "proxyprotocol": false}`,
				`POST /load_balancers/@load_balancers/dev-lb/actions/add_service {"protocol": "tcp", "listen_port": 25, "destination_port": 25, "proxyprotocol": true, "health_check":
					{"protocol": "http", "port": 81, "interval": 15, "timeout": 10, "retries": 3, "http": {"path": "/up", "status_codes": ["204"], "tls": true}}}`,
				`POST /load_balancers/@load_balancers/dev-lb/actions/add_target {"type": "label_selector", "label_selector": {"selector": "stage=dev,role=web"}}`,
			},
			says: []string{"- {protocol: http}", `{protocol: http, port: 81, http: {path: /up, status_codes: ["204"], tls: true}}`, `"stage=${stage},role=web"`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, sim.Options{}, func(w world) {
				w.cloud.Add(test.project...)
				w.mustByHand(test.byHand...)
				result, err := w.tryImport(test.selector)
				bed.Must(w, err)
				bed.Mentions(w, result.Text, test.says...)
				bed.Omits(w, result.Text, test.omits...)
				bed.Equal(w, "the faults of adopting it", w.adopt(result.Text), nil)
			})
		})
	}
}

func TestAnImportWarnsOfSelectorsThatTheStagesLabelChanges(t *testing.T) {
	inWorld(t, sim.Options{}, func(w world) {
		w.cloud.Add(sim.Server{Name: "dev-web-1"}, sim.Server{Name: "dev-web-2", Labels: ofDev})
		w.cloud.Add(sim.Firewall{Name: "in", Selectors: []string{"stage=dev"}}, sim.Firewall{Name: "out", Selectors: []string{"!stage"}})
		result, err := w.tryImport("")
		bed.Must(w, err)
		bed.Equal(w, "the warnings", result.Warnings, []string{
			`adopting sets the label stage=dev, so firewall "in" will also select dev-web-1 by stage=dev`,
			`adopting sets the label stage=dev, so firewall "out" will no longer select dev-web-1 by !stage`,
		})
	})
}
