package nodes_test

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/cluster"
	"github.com/hstage/hstage/test/bed/wire"
)

var deleteAll = []string{"delete", "--nodes", "--yes"}

// removal is a stage on which `delete --nodes` runs again and again, with both APIs on one wire.
type removal struct {
	*stage
	wire   *wire.Wire
	steps  []wire.Step // of an undisturbed run
	report string      // likewise
}

func newRemoval(t *testing.T, c *cluster.Cluster) *removal {
	t.Helper()
	r := &removal{stage: newStageIn(t, c), wire: wire.New(t)}
	// Without a Pod of its own, a run takes the same requests each time.
	r.object("Deployment").Object["spec"].(map[string]any)["paused"] = true
	r.proxy.Intercept(r.wire.Carry)
	r.shell.Env = append(r.shell.Env, "HCLOUD_ENDPOINT="+r.wire.To(r.cloud.URL))
	r.setUp()
	r.steps = r.wire.Record(35, func() { r.report = timeless(r.run(0, deleteAll...).Stdout) })
	r.assertDone("an undisturbed run")
	return r
}

func (r *removal) setUp() {
	r.install()
	r.addMachine("demo-small-a", func(node *corev1.Node) { node.Labels = nil }) // only a run's own mark can lead back to it
	r.addPod("web", "demo-small-a")
}

func (r *removal) assertDone(after any) {
	r.Helper()
	if got := r.state(); got != onlyControlPlane || r.hasPod("web") {
		r.Fatalf("after %v there is %s; the Pod too: %t", after, got, r.hasPod("web"))
	}
}

func (r *removal) finish(step wire.Step) {
	r.Helper()
	if r.hasPod("web") && r.cloud.Server("demo-small-a") == nil {
		r.Fatalf("at %s, the server went before its Pod", step)
	}
	r.run(0, deleteAll...)
}

// A request gets a run of its own for each disturbance. A run mostly waits, and Nodes belong to no
// namespace, so three clusters share the disturbances out.
func TestDeleteUnderFaults(t *testing.T) {
	t.Parallel()
	disturbances := map[string]func(*removal, wire.Step){
		"hang": (*removal).hang, "refusal": (*removal).refuse, "kill": (*removal).kill, "Ctrl-C": (*removal).interrupt, "overtaken": (*removal).overtake,
	}
	for name, fault := range wire.Passing {
		disturbances[name] = func(r *removal, step wire.Step) { r.recovers(step, fault) }
	}
	clusters := make(chan *cluster.Cluster, 3)
	for range cap(clusters) {
		clusters <- cluster.NewWithoutControllers(t)
	}
	var running sync.WaitGroup
	for name, disturb := range disturbances {
		running.Go(func() {
			c := <-clusters
			defer func() { clusters <- c }()
			t.Run(name, func(t *testing.T) {
				r := newRemoval(t, c)
				for _, step := range wire.Sample(t, r.steps) {
					r.setUp()
					disturb(r, step)
					r.assertDone(step)
				}
			})
		})
	}
	running.Wait()
}

// recovers demands that the same run gets over the fault, and reports what an undisturbed one does.
func (r *removal) recovers(step wire.Step, fault wire.Fault) {
	r.wire.Disturb(step, fault, func() {
		bed.Equal(r, "the report with a fault at "+step.String(), timeless(r.run(0, deleteAll...).Stdout), r.report)
	})
}

func (r *removal) hang(step wire.Step) {
	// On a busy machine, short limits can end a run before it comes to the step.
	for _, limits := range [][]string{{"--request-timeout=500ms", "--timeout=3s"}, {"--request-timeout=10s", "--timeout=30s"}} {
		var out bed.Output
		hit := r.wire.Try(step, wire.Hang, func() { out = r.start(slices.Concat(deleteAll, limits)...).end() })
		if out.Code != 0 {
			if out.Code != 1 || !strings.Contains(out.Stderr, "error: ") || strings.Contains(out.Stderr, "error: context") {
				r.Errorf("a hang at %s ended unclearly, with %d\n%s", step, out.Code, out.Stderr)
			}
			r.finish(step)
		}
		if hit || step.Poll() {
			return
		}
		r.setUp()
	}
	r.Fatalf("no run sent %s", step)
}

func (r *removal) refuse(step wire.Step) {
	var out bed.Output
	if r.wire.Disturb(step, wire.Refuse(http.StatusForbidden), func() { out = r.start(deleteAll...).end() }) {
		bed.Equal(r, "the exit code with "+step.String()+" refused", out.Code, 1)
		r.assertHas(out.Stderr, ": "+wire.Refusal)
	}
	r.finish(step)
}

func (r *removal) kill(step wire.Step) {
	r.wire.Kill(step, r.command(deleteAll...).Cmd)
	r.finish(step)
}

// interrupt demands that the run says "deleted" of all that has gone, and of nothing else.
func (r *removal) interrupt(step wire.Step) {
	before, run := strings.Fields(r.state()), r.command(deleteAll...)
	r.wire.Signal(step, run.Cmd, os.Interrupt)
	if code := run.ProcessState.ExitCode(); code != 0 { // the signal may come after the last reply
		bed.Equal(r, "the exit code", code, 1)
		r.assertHas(run.stderr.String(), "error: interrupted; ")
	}
	left := strings.Fields(r.state())
	gone := slices.DeleteFunc(before, func(thing string) bool { return slices.Contains(left, thing) })
	if report := "\n" + run.stdout.String(); strings.Count(report, "\ndeleted ") != len(gone) || strings.Contains(report, "\nfailed ") {
		r.Errorf("at %s, %v went, and the run says:%s", step, gone, report)
	}
	r.finish(step)
}

// overtake has a second run go from start to end while the first waits for one request.
func (r *removal) overtake(step wire.Step) {
	var second *process
	r.wire.Disturb(step, func(w http.ResponseWriter, request *http.Request, server http.Handler) {
		second = r.command(deleteAll...)
		if err := second.Run(); err != nil {
			r.Errorf("the second run, at %s: %v\n%s", step, err, &second.stderr)
		}
		server.ServeHTTP(w, request)
	}, func() { r.run(0, deleteAll...) })
}

func TestDeleteGivesUpOnAFailedAction(t *testing.T) {
	r := newRemoval(t, cluster.Shared(t))
	r.setUp()
	r.cloud.Inject(sim.Fault{Kind: sim.FailAction, Command: "delete_server"})
	r.assertHas(r.run(1, deleteAll...).Stdout, "1 server still in the pools")
	r.run(0, deleteAll...)
	r.assertDone("a failed action")
}

func TestTwoDeletesAtOnceBothSucceed(t *testing.T) {
	r := newRemoval(t, cluster.Shared(t))
	r.setUp()
	first, second := r.start(deleteAll...), r.start(deleteAll...)
	first.expect(0)
	second.expect(0)
	r.assertDone("two runs")
}
