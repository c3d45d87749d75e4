package module

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/simtest"
)

// A step is one task of a playbook.
type step struct {
	module, register string
	args             map[string]any
}

func (s step) String() string { return fmt.Sprint(s.module, " ", s.args) }

func (s step) reads() bool { return strings.HasSuffix(s.module, "_info") }

func stepsOf(t *testing.T, tasks string) (steps []step) {
	t.Helper()
	var parsed []map[string]any
	bed.Must(t, yaml.Unmarshal([]byte(tasks), &parsed))
	for _, task := range parsed {
		for key, args := range task {
			if module, ours := strings.CutPrefix(key, "hstage.hcloud."); ours {
				s := step{module: module}
				s.args, _ = args.(map[string]any)
				s.register, _ = task["register"].(string)
				steps = append(steps, s)
			}
		}
	}
	return steps
}

// lifecycle makes, changes and deletes something with every module.
func lifecycle(t *testing.T) []step {
	t.Helper()
	changes, err := os.ReadFile("testdata/changes.yml")
	bed.Must(t, err)
	snapshots, err := os.ReadFile("testdata/snapshots.yml")
	bed.Must(t, err)
	return stepsOf(t, examples+snapshotExamples+string(snapshots)+string(changes))
}

// playbook runs steps in an empty project.
type playbook struct {
	*world
	registered map[string]map[string]any
	preview    []string // nil unless it runs under --check
}

func inPlaybook(t *testing.T, test func(*playbook)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		cloud, dial := simtest.StartInMemory(t, sim.Options{ActionTime: time.Second, DedicatedIPs: []string{"203.0.113.9"}})
		test(&playbook{world: &world{Cloud: cloud, t: t, dial: dial}, registered: map[string]map[string]any{}})
	})
}

var variable = regexp.MustCompile(`"\{\{ (\w+)\.(\w+)\.(\w+) \}\}"`)

func (p *playbook) do(s step, flags ...string) result {
	p.t.Helper()
	return p.doVia(p.t.Context(), p.dial, s, flags...)
}

func (p *playbook) doVia(ctx context.Context, dial simtest.Dial, s step, flags ...string) result {
	p.t.Helper()
	args := map[string]any{"_ansible_check_mode": p.preview != nil, "_ansible_hstage_preview": p.preview}
	maps.Copy(args, s.args)
	text, _ := json.Marshal(args)
	task := variable.ReplaceAllStringFunc(string(text), func(use string) string {
		m := variable.FindStringSubmatch(use)
		record, _ := p.registered[m[1]][m[2]].(map[string]any)
		value, _ := json.Marshal(record[m[3]])
		return string(value)
	})
	r := p.runVia(ctx, dial, task[1:len(task)-1], append(flags, "--module="+s.module)...)
	var fields map[string]any
	var added struct {
		Entries []string `json:"hstage_preview"`
	}
	decoder := json.NewDecoder(strings.NewReader(r.text))
	decoder.UseNumber()
	_, _ = decoder.Decode(&fields), json.Unmarshal([]byte(r.text), &added) // runVia has parsed it
	p.registered[s.register], p.preview = fields, append(p.preview, added.Entries...)
	return r
}

func (p *playbook) must(s step, flags ...string) result {
	p.t.Helper()
	r := p.do(s, flags...)
	if r.Failed {
		p.t.Fatalf("%s failed: %s", s, r.Msg)
	}
	return r
}

func (p *playbook) facts() simtest.Facts {
	time.Sleep(time.Minute) // what is under way ends
	return p.Facts()
}

func TestEachTaskIsForetoldAndThenCostsLittle(t *testing.T) {
	t.Parallel()
	inPlaybook(t, func(p *playbook) {
		unused := maps.Clone(modules)
		for _, s := range lifecycle(t) {
			delete(unused, s.module)
			p.ClearRequests()
			check := p.must(s, "--check", "--diff")
			p.equal(s.String()+": writes in check mode", len(p.Writes()), 0)
			run := p.must(s, "--diff")
			p.equal(s.String()+": changed, and whether it has a diff", []bool{run.Changed, run.Diff != nil}, []bool{!s.reads(), !s.reads()})
			p.equal(s.String()+": the run against check mode", []any{run.Changes, string(run.Diff)}, []any{check.Changes, string(check.Diff)})
			var diff struct{ Before, After json.RawMessage }
			if json.Unmarshal(run.Diff, &diff) == nil && string(diff.Before) == string(diff.After) {
				t.Errorf("%s: the diff shows nothing", s)
			}
			p.ClearRequests()
			p.equal(s.String()+": changed the second time", p.must(s).Changed, false)
			kinds := map[string]int{}
			for _, r := range p.Requests() {
				if kind := strings.Split(r.Path, "/")[1]; s.module != "server" {
					if kinds[kind]++; kinds[kind] > 1 || r.Method != http.MethodGet {
						t.Errorf("%s with nothing to do sends %v", s, p.Requests())
					}
				}
			}
		}
		p.equal("what is left", p.facts(), simtest.Facts{})
		p.equal("the modules without a task", slices.Collect(maps.Keys(unused)), []string{"stage"})
	})
}

// What one of these tasks changes shows in another kind of record.
const entangled = `
- {hstage.hcloud.server: {name: a, server_type: cx23, image: debian-13, state: created}, register: a}
- hstage.hcloud.snapshot: {server: a, description: base, labels: {os: base}}
- hstage.hcloud.server: {name: c, server_type: cx23, image: base, state: created}
- hstage.hcloud.server: {name: d, server_type: cx23, image: os=base, state: created}
- hstage.hcloud.volume: {name: v, size: 10, location: "{{ a.hcloud_server.location }}"}
- {hstage.hcloud.load_balancer: {name: lb, load_balancer_type: lb11, network_zone: us-east}}
- hstage.hcloud.network: {name: us, ip_range: 10.0.0.0/16}
- hstage.hcloud.subnetwork: {network: us, ip_range: 10.0.1.0/24, network_zone: us-east, type: cloud}
- hstage.hcloud.load_balancer_network: {load_balancer: lb, network: us, ip_range: 10.0.1.0/24}
- hstage.hcloud.server: {name: b, server_type: cpx11, image: debian-13, private_networks: [us], enable_ipv6: false, state: created}
- hstage.hcloud.network: {name: us, state: absent}
- hstage.hcloud.server: {name: b, private_networks: []}
- hstage.hcloud.load_balancer_target: {load_balancer: lb, type: server, server: b}
- hstage.hcloud.floating_ip: {name: f, type: ipv4, server: b}
- hstage.hcloud.primary_ip: {name: p, type: ipv6, server: b}
- hstage.hcloud.primary_ip: {name: p, state: absent}
- hstage.hcloud.primary_ip: {name: q, type: ipv6, server: b, auto_delete: true}
- hstage.hcloud.server: {name: b, state: absent}
- hstage.hcloud.load_balancer_info:
- hstage.hcloud.load_balancer: {name: lb, state: absent}
- hstage.hcloud.primary_ip_info:
- hstage.hcloud.floating_ip_info:
- hstage.hcloud.server: {name: big, server_type: cx33, image: debian-13, state: created, rescue_mode: linux64}
- hstage.hcloud.server: {name: big}
`

func TestAPreviewFromNothingForetellsTheWholePlaybook(t *testing.T) {
	t.Parallel()
	address := regexp.MustCompile(`(192\.0\.2|198\.18\.0)\.\d+`)
	for _, steps := range [][]step{lifecycle(t), stepsOf(t, entangled)} {
		inPlaybook(t, func(p *playbook) {
			play := func() (seen []string) {
				for _, s := range steps {
					first, second := p.must(s), p.must(s)
					shape := []int{strings.Count(second.text, `"id":`), strings.Count(second.text, `"server":"`)}
					seen = append(seen, address.ReplaceAllString(fmt.Sprint(s, first.Changes, second.Changes, shape), ""))
				}
				return seen
			}
			p.preview = []string{}
			previewed := play()
			p.equal("writes", len(p.Writes()), 0)
			p.contains("a name that no task makes", p.do(step{module: "volume_attachment", args: map[string]any{"volume": "data", "server": "gate"}}).Msg, "resource (volume) does not exist: data")
			p.must(step{module: "server", args: map[string]any{"name": "new", "server_type": "cx33", "image": "debian-13"}})
			p.must(step{module: "server", args: map[string]any{"name": "new", "state": "rebuild", "image": "ubuntu-24.04"}})
			p.contains("a smaller disk", p.do(step{module: "server", args: map[string]any{"name": "new", "server_type": "cx23", "force": true}}).Msg, "cannot shrink")
			p.preview = nil
			for i, seen := range play() {
				p.equal("the preview against the run", previewed[i], seen)
			}
		})
	}
}

// Each way disturbs the nth write of a task, and leaves the task done.
var disturbances = map[string]func(p *playbook, s step, write sim.Fault){
	"lost": func(p *playbook, s step, write sim.Fault) {
		write.Kind, write.AfterActing = sim.Reset, true
		p.Inject(write)
		p.equal(s.String()+": changed", p.must(s).Changed, true)
	},
	"never received": func(p *playbook, s step, write sim.Fault) {
		write.Kind = sim.Reset
		p.Inject(write)
		p.equal(s.String()+": changed", p.must(s).Changed, true)
	},
	"refused for now": func(p *playbook, s step, write sim.Fault) {
		write.Kind, write.Code = sim.APIError, "locked"
		p.Inject(write)
		p.equal(s.String()+": changed", p.must(s).Changed, true)
	},
	"refused": func(p *playbook, s step, write sim.Fault) {
		before := fmt.Sprint(p.facts())
		write.Kind, write.Code = sim.APIError, "forbidden"
		p.Inject(write)
		r := p.do(s)
		p.equal(s.String()+": the failure", r.Failure.Code, "forbidden")
		if !r.Changed && fmt.Sprint(p.facts()) != before {
			p.t.Errorf("%s has changed something, and says %s", s, r.text)
		}
		p.must(s)
	},
	"killed": func(p *playbook, s step, write sim.Fault) {
		ctx, die := context.WithCancel(p.t.Context())
		defer die()
		var line lifeline
		var seen atomic.Int64
		p.After(func(r sim.Request) {
			if r.Method == write.Method && seen.Add(1) == int64(write.Skip+1) {
				line.cut.Store(true)
				die()
			}
		})
		p.doVia(ctx, func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := p.dial(ctx, network, address)
			return lifelineConn{conn, &line}, err
		}, s)
		p.equal(s.String()+": killed", line.cut.Load(), true)
		p.must(s)
	},
}

func TestEachWriteOfEachModuleMayGoWrong(t *testing.T) {
	t.Parallel()
	disturbEachWrite(t, lifecycle(t))
}

// The official module loses these targets, so the tasks are not among those that both run.
func TestABalancerThatChangesItsAddressKeepsItsTargetsWhateverGoesWrong(t *testing.T) {
	t.Parallel()
	steps := stepsOf(t, `
- hstage.hcloud.network: {name: lan, ip_range: 10.0.0.0/16}
- hstage.hcloud.subnetwork: {network: lan, ip_range: 10.0.1.0/24, network_zone: eu-central, type: cloud}
- hstage.hcloud.subnetwork: {network: lan, ip_range: 10.0.2.0/24, network_zone: eu-central, type: cloud}
- hstage.hcloud.server: {name: a, server_type: cx23, image: debian-13, location: fsn1, private_networks: [lan]}
- hstage.hcloud.load_balancer: {name: lb, load_balancer_type: lb11, location: fsn1}
- hstage.hcloud.load_balancer_network: {load_balancer: lb, network: lan, ip_range: 10.0.1.0/24}
- hstage.hcloud.load_balancer_target: {load_balancer: lb, type: server, server: a, use_private_ip: true}
- hstage.hcloud.load_balancer_target: {load_balancer: lb, type: label_selector, label_selector: "example.com/role in (web,api),!old", use_private_ip: true}
- hstage.hcloud.load_balancer_network: {load_balancer: lb, network: lan, ip_range: 10.0.2.0/24}
`)
	disturbEachWrite(t, steps)

	failMove := func(p *playbook) step {
		move := steps[len(steps)-1]
		for _, s := range steps[:len(steps)-1] {
			p.must(s)
		}
		p.Inject(sim.Fault{Kind: sim.FailAction, Command: "attach_to_network"})
		p.equal("failed", p.do(move).Failed, true)
		return move
	}
	for _, meanwhile := range stepsOf(t, `
- hstage.hcloud.load_balancer_target: {load_balancer: lb, type: server, server: a, state: absent}
- hstage.hcloud.server_network: {server: a, network: lan, state: absent}
- hstage.hcloud.server: {name: a, state: absent}
`) {
		inPlaybook(t, func(p *playbook) {
			move := failMove(p)
			p.must(meanwhile)
			p.equal("after "+meanwhile.String(), p.must(move).Changes, []string{"attach network lan", "add target example.com/role in (web,api),!old (private)"})
		})
	}

	inPlaybook(t, func(p *playbook) {
		move := failMove(p)
		detach := step{module: "load_balancer_network", args: map[string]any{"load_balancer": "lb", "network": "lan", "state": "absent"}}
		p.equal("two detaches changed", []bool{p.must(detach).Changed, p.must(detach).Changed}, []bool{true, false})
		p.equal("after a detach", p.must(move).Changes, []string{"attach network lan"})
	})

	inPlaybook(t, func(p *playbook) {
		move := failMove(p)
		p.must(step{module: "network", args: map[string]any{"name": "old", "ip_range": "10.9.0.0/16"}})
		detach := step{module: "load_balancer_network", args: map[string]any{"load_balancer": "lb", "network": "old", "state": "absent"}}
		p.equal("a detach from another network changed", p.must(detach).Changed, false)
		p.equal("its targets come back", slices.Contains(p.must(move).Changes, "add target a (private)"), true)
	})
}

func disturbEachWrite(t *testing.T, steps []step) {
	t.Helper()
	writes, ends, most := make([][]sim.Fault, len(steps)), make([]simtest.Facts, len(steps)), 0
	inPlaybook(t, func(p *playbook) {
		for i, s := range steps {
			p.ClearRequests()
			p.must(s)
			earlier := map[string]int{}
			for _, r := range p.Requests() {
				if r.Method != http.MethodGet && s.module != "server" {
					writes[i] = append(writes[i], sim.Fault{Method: r.Method, Skip: earlier[r.Method]})
					earlier[r.Method]++
				}
			}
			ends[i], most = p.facts(), max(most, len(writes[i]))
		}
	})
	for name, disturb := range disturbances {
		for n := range most {
			t.Run(fmt.Sprint(name, " ", n), func(t *testing.T) {
				t.Parallel()
				inPlaybook(t, func(p *playbook) {
					for i, s := range steps {
						if n >= len(writes[i]) {
							p.must(s)
							time.Sleep(time.Minute)
							continue
						}
						disturb(p, s, writes[i][n])
						p.equal(s.String()+": the project", p.facts(), ends[i])
					}
				})
			})
		}
	}
}

// Each case runs after the examples. Its last task must write nothing, and say these things.
func TestWhatTheOfficialModulesGetWrongWritesNothing(t *testing.T) {
	t.Parallel()
	const unchanged = `"changed":false`
	cases := []struct{ tasks, says string }{
		{`load_balancer: {name: front, algorithm: round_robin, _ansible_check_mode: true}`, "change the algorithm"},
		{`network: {name: null, state: absent}`, unchanged},
		{`volume: {name: "", state: absent}`, unchanged},
		{`load_balancer: {id: 0, state: absent}`, unchanged},
		{`ssh_key: {fingerprint: "", name: ops, state: absent}`, unchanged},
		{`load_balancer: {name: null}`, "missing required arguments: name, load_balancer_type"},
		{`route: {network: "", destination: 0.0.0.0/0, gateway: 10.0.1.10, state: absent}`, "(an empty name)"},
		{`network_info: {name: ""}`, `"hcloud_network_info":[]`},
		{`load_balancer: {name: front, disable_public_interface: true}; load_balancer: {name: front, labels: {}}`, `"algorithm":"least_connections"`},
		{`load_balancer_service: {load_balancer: front, listen_port: 443, proxyprotocol: true}; load_balancer_service: {load_balancer: front, listen_port: 443, http: {cookie_name: HCLBSTICKY}}`, `"certificates":["shop"]`},
		{`primary_ip: {name: loose, type: ipv4, location: fsn1, auto_delete: true}; primary_ip: {name: loose}`, "goes with its server"},
		{`firewall: {name: f, rules: [{direction: in, protocol: esp, source_ips: [10.0.0.0/8, "2001:db8::/32"]}]}; firewall: {name: f, rules: [{direction: in, protocol: esp, source_ips: ["2001:DB8:0::/32", 10.0.0.0/8]}]}`, unchanged},
		{`firewall: {name: f, labels: {a: b}, rules: [{direction: in, protocol: icmp, source_ips: [10.0.0.1/8]}]}`, "rules[0].source_ips: 10.0.0.1/8 has host bits"},
		{`firewall: {name: f, rules: [{direction: in, protocol: tcp}]}`, "protocol is tcp but all of the following are missing: port found in rules"},
		{`firewall: {name: admin, state: absent, _ansible_check_mode: true}`, "still in use by gate, role=web"},
		{`firewall_resource: {firewall: admin, servers: [gate, nobody], label_selectors: [a=b]}`, "does not exist: nobody"},
		{`volume: {name: data, delete_protection: true}; volume: {name: data, state: absent}`, `"code":"protected"`},
		{`volume: {name: data, size: 10}`, "Shrinking of volumes is not supported"},
		{`server: {name: b, server_type: cx23, image: debian-13, location: hel1}; volume_attachment: {volume: data, server: b}`, "cannot be attached"},
		{`volume_attachment: {volume: data, server: " "}`, "missing required arguments: server"},
		{`certificate: {name: c, type: managed, domain_names: [""]}`, "is not a domain name"},
		{`volume: {name: data, size: 40, server: b}`, "a volume_attachment task moves it"},
		{`floating_ip: {name: mail, server: b}`, "force: true takes it away"},
		{`floating_ip: {name: mail, state: absent}`, "force: true takes it away"},
		{`floating_ip: {name: mail, server: ""}`, "(an empty name)"},
		{`server_network: {server: gate, network: lan, ip: 10.0.1.99}`, "keeps that"},
		{`subnetwork: {network: lan, ip_range: 10.0.1.0/24, network_zone: eu-central, type: cloud, state: absent}`, `"code":"resource_in_use"`},
		{`rdns: {server: gate, ip_address: "{{ gate.hcloud_server.ipv4_address }}", state: absent}; rdns: {server: gate, ip_address: "{{ gate.hcloud_server.ipv4_address }}", state: absent}`, unchanged},
		{`rdns: {server: gate, ip_address: "2001:db8:ffff::1", dns_ptr: a.example.com}`, "does not have this IP address"},
		{`ssh_key: {name: ops, force: true, public_key: nonsense}`, "not a public key"},
		{`certificate: {name: c, certificate: a, private_key: secret-text}`, "not a pair in PEM"},
		{`certificate: {name: shop, state: absent}`, `used by load balancer \"front\"`},
		{`server: {name: hidden, server_type: cx23, image: debian-13, private_networks: [lan], enable_ipv4: false, enable_ipv6: false}; server_network: {server: hidden, network: lan, state: absent}`, `"failed":true`},
		{`load_balancer_network: {load_balancer: front, network: lan, state: absent}`, "while it has no public interface"},
		{`load_balancer: {name: front, disable_public_interface: false}; subnetwork: {network: lan, ip_range: 10.0.2.0/24, network_zone: eu-central, type: cloud}; ` +
			`load_balancer_network: {load_balancer: front, network: lan, ip_range: 10.0.2.0/24}; load_balancer_info: {name: front}`, `"server":"gate"`},
		{`load_balancer_service: {load_balancer: front, protocol: tcp, listen_port: 22, destination_port: 22}; load_balancer_service: {load_balancer: front, listen_port: 22, health_check: {http: {path: /x}}}`, unchanged},
		{`floating_ip: {name: us, type: ipv4, home_location: ash}; floating_ip: {name: us, server: gate, description: new}`, "works only in us-east"},
		{`server_network: {server: gate, network: lan, state: absent}; load_balancer: {name: front, algorithm: round_robin}; load_balancer: {name: front}`, `"algorithm":"round_robin"`},
		{`iso_info: {architecture: arm, include_architecture_wildcard: true}`, "drivers.iso"},
	}
	inPlaybook(t, func(p *playbook) {
		for _, s := range stepsOf(t, examples) {
			p.must(s)
		}
		for _, c := range cases {
			steps := stepsOf(t, "- hstage.hcloud."+strings.ReplaceAll(c.tasks, "; ", "\n- hstage.hcloud."))
			for _, s := range steps[:len(steps)-1] {
				p.must(s)
			}
			p.ClearRequests()
			p.contains(c.tasks, p.do(steps[len(steps)-1]).text, c.says)
			p.equal(c.tasks+": writes", len(p.Writes()), 0)
		}
	})
}

func TestCertificates(t *testing.T) {
	t.Parallel()
	upload := func(name string) step {
		public, private, _ := ed25519.GenerateKey(nil)
		template := &x509.Certificate{DNSNames: []string{"a.example.com"}, NotAfter: time.Now()}
		der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
		bed.Must(t, err)
		key, err := x509.MarshalPKCS8PrivateKey(private)
		bed.Must(t, err)
		spell := func(kind string, der []byte) string {
			return strings.ReplaceAll(string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})), "\n", "\r\n")
		}
		return step{module: "certificate", args: map[string]any{"name": name, "certificate": spell("CERTIFICATE", der), "private_key": spell("PRIVATE KEY", key)}}
	}
	inPlaybook(t, func(p *playbook) {
		first := upload("a")
		disturbances["lost"](p, first, sim.Fault{Method: http.MethodPost})
		again := p.must(first)
		p.equal("changed and warnings", []any{again.Changed, len(again.Warnings)}, []any{false, 0})
		bed.Omits(t, again.text, "PRIVATE KEY")
		p.warned(p.must(upload("a")), "has the fingerprint")
		first.args["name"] = "b"
		p.contains("the same again", p.do(first, "--check").Msg, `has this certificate already, as "a"`)

		p.Inject(sim.Fault{Kind: sim.FailAction, Command: "create_certificate"})
		managed := step{module: "certificate", args: map[string]any{"name": "m", "type": "managed", "domain_names": "*.example.com"}}
		for _, changed := range []bool{true, false} {
			r := p.do(managed)
			p.contains("a failed issuance", r.Msg, `could not issue certificate "m"`)
			p.equal("changed", r.Changed, changed)
		}
	})
}
