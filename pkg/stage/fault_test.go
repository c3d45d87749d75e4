package stage_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/pkg/stage"
	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/simtest"
)

const shop = `
ssh_keys: {ops: {public_key: ` + opsKey + `}},
networks: {main: {ip_range: 10.0.0.0/16, subnets: [10.0.1.0/24, 10.0.2.0/24], routes: [{destination: 192.168.0.0/24, gateway: 10.0.1.101}]}},
firewalls: {wall: {rules: [{direction: in, protocol: tcp, port: 22, source_ips: 203.0.113.7}], apply_to: [role=db]}},
placement_groups: {spread: {}},
server_defaults: {image: debian-13, server_type: cx23, ssh_keys: ops, firewalls: wall},
servers: {
  web: {count: 2, placement_group: spread, private_networks: [{name: main, ip: 10.0.1.101}], dns_ptr: "${name}.example.com"},
  db: {backups: true, private_networks: [{name: main, ip_range: 10.0.2.0/24}], labels: {role: db}},
  old: {private_networks: [main]}},
volumes: {data: {size: 20, format: ext4, server: db-1}, logs: {size: 10, server: old}},
primary_ips: {api: {type: ipv4, for_each: web}},
floating_ips: {mail: {type: ipv4, server: web-1}},
load_balancers: {ingress: {load_balancer_type: lb11, network: {name: main, ip: 10.0.1.200},
  services: [{protocol: tcp, listen_port: 443, destination_port: 30443}], targets: [{servers: web, use_private_ip: true}]}}`

// changedShop differs from shop in every kind.
var changedShop = strings.NewReplacer(
	"10.0.2.0/24", "10.0.3.0/24", "gateway: 10.0.1.101", "gateway: 10.0.1.102", "port: 22", "port: [22, 443]", "role=db", "role=other",
	"web: {count: 2,", "web: {count: 2, server_type: cx33,", "old: {private_networks: [main]}", "new: {}", "size: 20", "size: 30",
	"server: db-1}", "server: web-2}", ", logs: {size: 10, server: old}", "", "for_each: web}", "for_each: web}, db: {type: ipv4, server: db}",
	"server: web-1", "server: web-2", "10.0.1.200", "10.0.1.201", "lb11", "lb21", "listen_port: 443", "listen_port: 8443",
).Replace(shop)

type scenario struct {
	before, file string
	opts         stage.Options
}

var scenarios = map[string]scenario{
	"up from nothing": {"", shop, up},
	"an edit":         {shop, changedShop, upWithLoss},
	"down":            {shop, shop, down},
	"down for good":   {shop, shop, downForGood},
}

func (s scenario) in(t *testing.T, test func(world)) {
	t.Helper()
	inWorld(t, sim.Options{Latency: 10 * time.Millisecond, ReleaseLag: 3 * time.Second, ShutdownTime: 3 * time.Second}, func(w world) {
		if s.before != "" {
			_, err := w.start().run(s.before, up)
			bed.Must(w, err)
		}
		if s.opts.Down && s.opts.AllowDataLoss {
			w.mustByHand(`POST /volumes {"name": "pvc-1", "size": 10, "server": @servers/dev-web-1}`)
		}
		w.cloud.ClearRequests()
		test(w)
	})
}

// undisturbed returns the project after the scenario, and how many writes that took.
func (s scenario) undisturbed(t *testing.T) (end facts, writes int) {
	t.Helper()
	s.in(t, func(w world) {
		_, err := w.start().run(s.file, s.opts)
		bed.Must(w, err)
		writes, end = len(w.cloud.Writes()), w.facts()
	})
	return end, writes
}

// sample returns the numbers of the writes to disturb: all with enough seeds, and else every few.
func sample(writes int) (numbers []int) {
	for n := 0; n < writes; n += int(max(1, 240/seeds(1))) {
		numbers = append(numbers, n)
	}
	return numbers
}

// dieAt kills a run once Hetzner has acted on its n-th write, and returns its plan and that write.
func (w world) dieAt(n int, text string, opts stage.Options) (plan stage.Report, write string) {
	var seen atomic.Int64
	var last atomic.Value
	p := w.start()
	w.cloud.After(func(r sim.Request) {
		if r.Method != http.MethodGet && seen.Add(1) == int64(n) {
			last.Store(r.String())
			p.kill()
		}
	})
	planned, err := p.plan(text, opts)
	if err == nil {
		_, _ = planned.Execute(p.ctx) // it is killed
	}
	return planned.Report, fmt.Sprint(last.Load())
}

func TestAStageMayDieAtEachWrite(t *testing.T) {
	for name, s := range scenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			end, writes := s.undisturbed(t)
			for _, n := range sample(writes) {
				for _, pause := range []time.Duration{0, time.Minute} {
					s.in(t, func(w world) {
						first, last := w.dieAt(n+1, s.file, s.opts)
						time.Sleep(pause)
						next, err := w.start().run(s.file, s.opts)
						if err != nil {
							w.Fatalf("after a kill at %s: %v\n%q", last, err, lines(next))
						}
						for _, needs := range []func(stage.Row) bool{stage.Row.Disrupts, stage.Row.Deletes} {
							if more := slices.DeleteFunc(next.Names(needs), func(name string) bool { return slices.Contains(first.Names(needs), name) }); len(more) > 0 {
								w.Errorf("after a kill at %s, the next run needs more consent for %s", last, more)
							}
						}
						bed.Equal(w, fmt.Sprint("the project after a kill at ", last, " and a pause of ", pause), w.facts(), end)
					})
				}
			}
		})
	}
}

func TestTheReplyToEachWriteOfAStageMayBeLost(t *testing.T) {
	for name, s := range scenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			end, writes := s.undisturbed(t)
			for _, n := range sample(writes) {
				for _, acted := range []bool{false, true} {
					s.in(t, func(w world) {
						// Which write is the n-th is known only as the run goes, so the next of each method is lost.
						var seen atomic.Int64
						lose := func() {
							for _, method := range []string{http.MethodPost, http.MethodPut, http.MethodDelete} {
								w.cloud.Inject(sim.Fault{Kind: sim.Reset, Method: method, AfterActing: acted})
							}
						}
						if w.cloud.Before(func(r sim.Request) {
							if r.Method != http.MethodGet && seen.Add(1) == int64(n) {
								lose()
							}
						}); n == 0 {
							lose()
						}
						_, err := w.start().run(s.file, s.opts)
						lost := slices.DeleteFunc(w.cloud.Requests(), func(r sim.Request) bool { return r.Fault == "" })
						if err != nil {
							w.Fatalf("with the replies to %v lost: %v", lost, err)
						}
						bed.Equal(w, fmt.Sprint("the project with the replies to ", lost, " lost"), w.facts(), end)
					})
				}
			}
		})
	}
}

func TestTwoRunsOfAStageAtOnceEndTheSameWay(t *testing.T) {
	for name, s := range scenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			end, _ := s.undisturbed(t)
			for seed := range seeds(10) {
				delay := time.Duration(rand.New(rand.NewPCG(seed, 0)).IntN(20_000)*int(min(seed, 1))) * time.Millisecond
				s.in(t, func(w world) {
					var both sync.WaitGroup
					for _, wait := range []time.Duration{0, delay} {
						both.Go(func() {
							time.Sleep(wait)
							if _, err := w.start().run(s.file, s.opts); err != nil {
								w.Errorf("%s apart, the run after %s: %v", delay, wait, err)
							}
						})
					}
					both.Wait()
					bed.Equal(w, fmt.Sprint("the project after runs ", delay, " apart"), w.facts(), end)
				})
			}
		})
	}
}

func TestAFailureHaltsOnlyWhatDependsOnIt(t *testing.T) {
	s := scenarios["up from nothing"]
	end, _ := s.undisturbed(t)
	s.in(t, func(w world) {
		w.cloud.Inject(sim.Fault{Kind: sim.APIError, Method: http.MethodPost, Path: "/servers", Contains: `"dev-db-1"`, Code: "resource_limit_exceeded"})
		report, err := w.start().run(shop, up)
		bed.Mentions(w, fmt.Sprint(err), `server "dev-db-1": create a cx23 in fsn1: resource limit exceeded`)
		unfinished := slices.DeleteFunc(lines(report), func(line string) bool { return !strings.Contains(line, "fail") })
		bed.Equal(w, "what is unfinished", len(unfinished), 2)
		bed.Equal(w, "the volume", unfinished[1], "created dev-data: create; not finished, because something before it failed")
		bed.Equal(w, "the cost is that of what exists", report.Cost.After, w.bill())
		bed.Equal(w, "the next run", len(w.must(shop, up)), 2)
		bed.Equal(w, "the project", w.facts(), end)
	})
}

func TestMembersStopSerialAtATimeAndAFailureHaltsOnlyTheirGroup(t *testing.T) {
	const groups = `server_defaults: {image: debian-13, server_type: %s, ssh_keys: [], firewalls: []}, servers: {a: {count: 5, serial: 2}, b: {count: 3}}`
	inWorld(t, sim.Options{}, func(w world) {
		w.must(fmt.Sprintf(groups, "cx23"), up)
		var mu sync.Mutex
		most := map[string]int{}
		w.cloud.After(func(sim.Request) {
			mu.Lock()
			defer mu.Unlock()
			off := map[string]int{}
			for _, s := range simtest.All(w.cloud, w.cloud.Client.Server.All) {
				if group := s.Name[4:5]; s.Status != "running" {
					off[group]++
					most[group] = max(most[group], off[group])
				}
			}
		})
		w.must(fmt.Sprintf(groups, "cx33"), up)
		bed.Equal(w, "the most that were off", most, map[string]int{"a": 2, "b": 1})

		w.cloud.Inject(sim.Fault{Kind: sim.FailAction, Path: fmt.Sprint("/servers/", w.cloud.Server("dev-b-1").ID, "/actions/change_type")})
		report, _ := w.start().run(fmt.Sprintf(groups, "cx43"), up)
		bed.Equal(w, "updated", report.Names(func(r stage.Row) bool { return r.Action == stage.Updated }), []string{"dev-a-1", "dev-a-2", "dev-a-3", "dev-a-4", "dev-a-5"})
		bed.Equal(w, "skipped", report.Names(func(r stage.Row) bool { return r.Action == stage.Skipped }), []string{"dev-b-2", "dev-b-3"})
		bed.Equal(w, "the one that failed", w.cloud.Server("dev-b-1").Status, "running")
	})
}

func TestWhatChangesAfterThePlanIsNeverDeletedOrStopped(t *testing.T) {
	const (
		base = `server_defaults: {image: debian-13, server_type: cx23, ssh_keys: [], firewalls: []}, `
		full = base + `networks: {main: {ip_range: 10.0.0.0/16, subnets: 10.0.1.0/24}}, servers: {a: {backups: true}, b: {private_networks: main}}`
		only = base + `networks: {main: {ip_range: 10.0.0.0/16, subnets: 10.0.1.0/24}}, servers: {b: {private_networks: main}}`
	)
	for name, c := range map[string]struct {
		file      string
		meanwhile func(world)
		stays     string
		says      string
	}{
		"a hold":                 {only, func(w world) { w.label("servers", "dev-a-1", "hstage/hold", "") }, "server dev-a-1", "skipped dev-a-1: it is labelled hstage/hold"},
		"another stage takes it": {only, func(w world) { w.label("servers", "dev-a-1", "hstage/stage", "prod") }, "server dev-a-1", "no longer labelled as the plan found it"},
		"a backup": {only, func(w world) { w.mustByHand(`POST /servers/@servers/dev-a-1/actions/create_image {"type": "backup"}`) },
			"server dev-a-1", "deleting it loses its backups"},
		"another server gets the name": {only, func(w world) {
			w.mustByHand("DELETE /servers/@servers/dev-a-1")
			w.cloud.Add(sim.Server{Name: "dev-a-1"})
		}, "server dev-a-1", ""},
		"a stranger joins the network": {base + `servers: {a: {}}`, func(w world) { w.cloud.Add(sim.Server{Name: "x", Networks: []sim.Attachment{{Network: "dev-main"}}}) },
			"network dev-main", `is used by server "x"`},
		"a stranger takes a wanted name": {strings.Replace(full, "a: {", "c: {}, a: {", 1), func(w world) { w.cloud.Add(sim.Server{Name: "dev-c-1", Type: "cx33"}) },
			"server dev-c-1", "no longer labelled as the plan found it"},
		"a detachment now needs a stop too": {strings.Replace(full, "private_networks: main", "private_networks: []", 1), func(w world) {
			w.mustByHand("POST /servers/@servers/dev-b-1/actions/poweroff", `POST /servers/@servers/dev-b-1/actions/change_type {"server_type": "cx33", "upgrade_disk": false}`)
		}, "server dev-b-1", `the plan did not include the step "shut down"`},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, sim.Options{}, func(w world) {
				w.must(full, up)
				plan, err := w.start().plan(c.file, up)
				bed.Must(w, err)
				c.meanwhile(w)
				before := w.facts()[c.stays]
				if again, _ := w.start().plan(c.file, up); again.Plan == plan.Plan {
					w.Error("the plan has the same id all the same")
				}
				report, _ := plan.Execute(w.Context())
				bed.Mentions(w, strings.Join(lines(report), "\n"), c.says)
				bed.Equal(w, c.stays, w.facts()[c.stays], before)
			})
		})
	}
}
