package stage_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/pkg/stage"
	"github.com/hstage/hstage/pkg/stage/file"
	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/simtest"
)

const (
	opsKey   = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB ops"
	otherKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgIC other"
)

// world is a simulated project under a simulated clock.
type world struct {
	*testing.T
	cloud *simtest.Cloud
	dial  simtest.Dial
}

func inWorld(t *testing.T, opts sim.Options, test func(world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		opts.ActionTime = 2 * time.Second
		cloud, dial := simtest.StartInMemory(t, opts)
		test(world{t, cloud, dial})
	})
}

var (
	up          = stage.Options{}
	upWithLoss  = stage.Options{AllowDataLoss: true}
	down        = stage.Options{Down: true}
	downForGood = stage.Options{Down: true, AllowDataLoss: true}
)

// process is one run of the program. Once it is killed, nothing more of it reaches the project.
type process struct {
	world
	ctx    context.Context
	cancel context.CancelFunc
	killed atomic.Bool
}

func (w world) start() *process {
	p := &process{world: w}
	p.ctx, p.cancel = context.WithCancel(w.Context())
	return p
}

func (p *process) kill() {
	p.killed.Store(true)
	p.cancel()
}

type mortalConn struct {
	net.Conn
	killed *atomic.Bool
}

func (c mortalConn) Write(data []byte) (int, error) {
	if c.killed.Load() {
		return 0, net.ErrClosed
	}
	return c.Conn.Write(data)
}

// plan reads text below a line that names the stage dev in fsn1.
func (p *process) plan(text string, opts stage.Options) (*stage.Plan, error) {
	p.Helper()
	f, err := file.Parse("stage.yaml", []byte("{stage: dev, location: fsn1,\n"+text+"}"), "")
	bed.Must(p, err)
	opts.Timeout, opts.Remedies = time.Hour, map[converge.Remedy]string{stage.Adopt: "ADOPT", stage.AllowDataLoss: "ALLOW"}
	client, err := stage.Connect(f, opts, hetzner.Options{
		Token: p.cloud.Token, Endpoint: p.cloud.URL,
		Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := p.dial(ctx, network, address)
			return mortalConn{conn, &p.killed}, err
		},
	})
	bed.Must(p, err)
	p.Cleanup(client.Close)
	return stage.Make(p.ctx, client, f, opts)
}

func (p *process) run(text string, opts stage.Options) (stage.Report, error) {
	p.Helper()
	plan, err := p.plan(text, opts)
	if err != nil {
		return plan.Report, err
	}
	return plan.Execute(p.ctx)
}

// lines has one for each row that is not unchanged.
func lines(report stage.Report) (rows []string) {
	for _, r := range report.Resources {
		if r.Action != stage.Unchanged {
			details := slices.DeleteFunc([]string{strings.Join(r.Changes, ", "), r.Message}, func(text string) bool { return text == "" })
			rows = append(rows, fmt.Sprintf("%s %s: %s", r.Action, r.Name, strings.Join(details, "; ")))
		}
	}
	return rows
}

// converge checks what holds for every plan that can be made: it writes nothing, it foretells the run and
// its cost, Hetzner refuses nothing of it, and a second run has nothing to do.
func (w world) converge(text string, opts stage.Options) (stage.Report, error) {
	w.Helper()
	w.cloud.ClearRequests()
	plan, err := w.start().plan(text, opts)
	bed.Equal(w, "the plan's writes", w.cloud.Writes(), nil)
	if err != nil {
		bed.Omits(w, err.Error(), "hit a bug", converge.ErrBlocked.Error())
		return plan.Report, err
	}
	report, err := plan.Execute(w.Context())
	bed.Must(w, err)
	bed.Equal(w, "the run against its plan", lines(report), lines(plan.Report))
	bed.Equal(w, "the run's cost against its plan's", report.Cost, plan.Cost)
	passing := []string{"", "locked", "conflict", "resource_unavailable", "floating_ip_assigned", "resource_in_use", "service_error", "must_be_unassigned", "ip_not_available", "primary_ip_assigned", "primary_ip_already_assigned"}
	for _, r := range w.cloud.Requests() {
		if r.Method != http.MethodGet && !slices.Contains(passing, r.Code) {
			w.Errorf("%s %s was refused with %s", r, r.Body, r.Code)
		}
	}
	w.cloud.ClearRequests()
	again, err := w.start().run(text, opts)
	bed.Must(w, err)
	if again.Changed || w.cloud.Writes() != nil {
		w.Errorf("a second run says %q, and writes %q", lines(again), w.cloud.Writes())
	}
	return report, nil
}

// must is converge for a plan that has no problem.
func (w world) must(text string, opts stage.Options) []string {
	w.Helper()
	report, err := w.converge(text, opts)
	bed.Must(w, err)
	return lines(report)
}

// refused returns the problems of a plan that must have some.
func (w world) refused(text string, opts stage.Options) string {
	w.Helper()
	report, err := w.converge(text, opts)
	if err == nil {
		w.Fatalf("the plan has no problem: %q", lines(report))
	}
	return err.Error()
}

var reference = regexp.MustCompile(`@(\w+)/([\w-]+)`)

// byHand sends a request past the log, such as `PUT /servers/@servers/web {"name": "db"}`, and reports whether
// it worked. @KIND/NAME is that resource's id.
func (w world) byHand(request string) bool {
	request = reference.ReplaceAllStringFunc(request, func(text string) string {
		m := reference.FindStringSubmatch(text)
		var found map[string][]struct{ ID int64 }
		_ = json.Unmarshal(w.send("GET /"+m[1]+"?name="+m[2]).Body.Bytes(), &found) // meta is no list
		return fmt.Sprint(append(found[m[1]], struct{ ID int64 }{1})[0].ID)
	})
	return w.send(request).Code < 300
}

func (w world) mustByHand(requests ...string) {
	w.Helper()
	for _, request := range requests {
		if !w.byHand(request) {
			w.Fatal("refused: ", request)
		}
	}
}

func (w world) send(request string) *httptest.ResponseRecorder {
	words := append(strings.SplitN(request, " ", 3), "")
	r := httptest.NewRequestWithContext(w.Context(), words[0], "/v1"+words[1], strings.NewReader(words[2]))
	r.Header.Set("Authorization", "Bearer "+w.cloud.Token)
	reply := httptest.NewRecorder()
	w.cloud.Direct().ServeHTTP(reply, r)
	return reply
}

// label adds one by hand.
func (w world) label(kind, name, key, value string) {
	w.Helper()
	var found map[string][]struct{ Labels map[string]string }
	_ = json.Unmarshal(w.send("GET /"+kind+"?name="+name).Body.Bytes(), &found) // meta is no list
	labels := found[kind][0].Labels
	labels[key] = value
	body, _ := json.Marshal(map[string]any{"labels": labels})
	w.mustByHand(fmt.Sprintf("PUT /%s/@%[1]s/%s %s", kind, name, body))
}

// facts describes each resource, by "kind name", without what Hetzner has chosen. It shares no code with the product.
type facts map[string][]string

func (f facts) add(resource string, format string, args ...any) {
	f[resource] = append(f[resource], fmt.Sprintf(format, args...))
	slices.Sort(f[resource])
}

func all[T any](w world, list func(context.Context) ([]*T, error)) []*T {
	items, err := list(w.Context())
	bed.Must(w, err)
	return items
}

func (w world) facts() facts {
	time.Sleep(time.Minute) // what is under way ends
	c, f, names := w.cloud.Client, facts{}, map[int64]string{}
	begin := func(kind string, id int64, name string, labels map[string]string, protected bool) string {
		title := kind + " " + name
		names[id] = name
		f.add(title, "protected %t", protected)
		for key, value := range labels {
			if key == "hstage/user-data" {
				value = "(salted)"
			}
			f.add(title, "label %s=%s", key, value)
		}
		return title
	}
	pointers := func(title string, hosts ...string) {
		for _, host := range hosts {
			if strings.HasSuffix(host, ".example.com") {
				f.add(title, "ptr %s", host)
			}
		}
	}
	for _, k := range all(w, c.SSHKey.All) {
		begin("ssh_key", k.ID, k.Name, k.Labels, false)
	}
	for _, g := range all(w, c.PlacementGroup.All) {
		begin("placement_group", g.ID, g.Name, g.Labels, false)
	}
	for _, n := range all(w, c.Network.All) {
		title := begin("network", n.ID, n.Name, n.Labels, n.Protection.Delete)
		f.add(title, "range %s with %d subnets", n.IPRange, len(n.Subnets))
		for _, s := range n.Subnets {
			f.add(title, "subnet %s", s.IPRange)
		}
		for _, r := range n.Routes {
			f.add(title, "route %s via %s", r.Destination, r.Gateway)
		}
	}
	for _, wall := range all(w, c.Firewall.All) {
		title := begin("firewall", wall.ID, wall.Name, wall.Labels, false)
		f.add(title, "%d rules", len(wall.Rules))
		for _, r := range hcloud.SchemaFromFirewall(wall).Rules {
			f.add(title, "rule %s %s", r.Protocol, slices.Sorted(slices.Values(r.SourceIPs)))
		}
		for _, tie := range wall.AppliedTo {
			if tie.LabelSelector != nil {
				f.add(title, "selects %s", tie.LabelSelector.Selector)
			}
		}
	}
	for _, ip := range all(w, c.PrimaryIP.All) {
		if len(ip.Labels) > 0 || ip.AssigneeID == 0 {
			pointers(begin("primary_ip", ip.ID, ip.Name, ip.Labels, ip.Protection.Delete), slices.Collect(maps.Values(ip.DNSPtr))...)
		}
	}
	for _, s := range all(w, c.Server.All) {
		title := begin("server", s.ID, s.Name, s.Labels, s.Protection.Delete)
		f.add(title, "type %s", s.ServerType.Name)
		f.add(title, "status %s", s.Status)
		f.add(title, "backups %t", s.BackupWindow != "")
		f.add(title, "ipv4 %t %s", s.PublicNet.IPv4.ID != 0, names[s.PublicNet.IPv4.ID])
		f.add(title, "%d networks", len(s.PrivateNet))
		pointers(title, s.PublicNet.IPv4.DNSPtr)
		for _, n := range s.PrivateNet {
			f.add(title, "in %s", names[n.Network.ID])
			if n.IP.To4()[3] > 100 { // the files' own are
				f.add(title, "at %s", n.IP)
			}
		}
		for _, wall := range s.PublicNet.Firewalls {
			f.add(title, "firewall %s", names[wall.Firewall.ID])
		}
		if s.PlacementGroup != nil {
			f.add(title, "group %s", s.PlacementGroup.Name)
		}
	}
	for _, v := range all(w, c.Volume.All) {
		title := begin("volume", v.ID, v.Name, v.Labels, v.Protection.Delete)
		if f.add(title, "size %d", v.Size); v.Server != nil {
			f.add(title, "on %s", names[v.Server.ID])
		}
	}
	for _, ip := range all(w, c.FloatingIP.All) {
		title := begin("floating_ip", ip.ID, ip.Name, ip.Labels, ip.Protection.Delete)
		if pointers(title, slices.Collect(maps.Values(ip.DNSPtr))...); ip.Server != nil {
			f.add(title, "on %s", names[ip.Server.ID])
		}
	}
	for _, b := range all(w, c.LoadBalancer.All) {
		title := begin("load_balancer", b.ID, b.Name, b.Labels, b.Protection.Delete)
		f.add(title, "type %s %s public %t", b.LoadBalancerType.Name, b.Algorithm.Type, b.PublicNet.Enabled)
		f.add(title, "%d services, %d targets", len(b.Services), len(b.Targets))
		pointers(title, b.PublicNet.IPv4.DNSPtr)
		for _, n := range b.PrivateNet {
			if f.add(title, "in %s", names[n.Network.ID]); n.IP.To4()[3] > 100 {
				f.add(title, "at %s", n.IP)
			}
		}
		for _, s := range b.Services {
			f.add(title, "service %s %d to %d, %d retries", s.Protocol, s.ListenPort, s.DestinationPort, s.HealthCheck.Retries)
		}
		for _, t := range b.Targets {
			if t.Server != nil {
				f.add(title, "target %s private %t", names[t.Server.Server.ID], t.UsePrivateIP)
			}
		}
	}
	return f
}

func (w world) names() []string { return slices.Sorted(maps.Keys(w.facts())) }
