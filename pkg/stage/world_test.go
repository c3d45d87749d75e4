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
	return p.planFile(f, opts)
}

func (p *process) planFile(f *file.File, opts stage.Options) (*stage.Plan, error) {
	p.Helper()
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

type facts = simtest.Facts

func (w world) facts() facts {
	time.Sleep(time.Minute) // what is under way ends
	return w.cloud.Facts()
}

func (w world) names() []string { return slices.Sorted(maps.Keys(w.facts())) }
