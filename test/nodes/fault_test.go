package nodes_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/test/bed/cluster"
)

var deleteAll = []string{"delete", "--nodes", "--yes"}

// This is the cluster's only parallel test: it mostly waits, so it runs beside those that use SSH.
func TestDeleteUnderFaults(t *testing.T) {
	t.Parallel()
	t.Run("each request is refused in turn, and the next run finishes", func(t *testing.T) { newWire(t).refuseEachRequest() })
	t.Run("it is killed at each request in turn, and the next run finishes", func(t *testing.T) { newWire(t).killAtEachRequest() })
	t.Run("it gets over each passing fault at each request", func(t *testing.T) { newWire(t).failEachRequest() })
	t.Run("a hang at each request ends, and the next run finishes", func(t *testing.T) { newWire(t).hangAtEachRequest() })
	t.Run("it gives up on a failed action", func(t *testing.T) { newWire(t).failAction() })
	t.Run("two runs at once both succeed", func(t *testing.T) { newWire(t).runTwiceAtOnce() })
}

// wire carries the requests to both APIs, and tells them apart by method and path.
type wire struct {
	*stage
	mu      sync.Mutex
	seen    []string
	disturb func(request string, first bool) cluster.Interceptor // called with mu held
}

func newWire(t *testing.T) *wire {
	t.Helper()
	w := &wire{stage: newStage(t)}
	// Without a Pod of its own, a run takes the same requests each time.
	w.object("Deployment").Object["spec"].(map[string]any)["paused"] = true
	w.proxy.Intercept(w.carry)
	simulator := httputil.NewSingleHostReverseProxy(must(url.Parse(strings.TrimSuffix(w.cloud.URL, "/v1"))))
	simulator.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	front := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) { w.carry(out, r, simulator) }))
	t.Cleanup(front.Close)
	w.shell.Env = append(w.shell.Env, "HCLOUD_ENDPOINT="+front.URL+"/v1")
	return w
}

var hetznerID = regexp.MustCompile(`/\d+$`)

func isWrite(request string) bool { return !strings.HasPrefix(request, "GET") }

func (w *wire) carry(out http.ResponseWriter, r *http.Request, server http.Handler) {
	request := r.Method + " " + hetznerID.ReplaceAllString(r.URL.Path, "/ID") + " " + r.URL.Query().Get("fieldSelector")
	w.mu.Lock()
	first := !slices.Contains(w.seen, request)
	if first {
		w.seen = append(w.seen, request)
	}
	var intercept cluster.Interceptor
	if w.disturb != nil {
		intercept = w.disturb(request, first)
	}
	w.mu.Unlock()
	if intercept == nil {
		server.ServeHTTP(out, r)
	} else {
		intercept(out, r, server)
	}
}

// set returns the requests since the last call.
func (w *wire) set(disturb func(request string, first bool) cluster.Interceptor) []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	seen := w.seen
	w.seen, w.disturb = nil, disturb
	return seen
}

func (w *wire) setUp() {
	w.install()
	w.addMachine("demo-small-a", func(node *corev1.Node) { node.Labels = nil }) // only a run's own mark can lead back to it
	w.addPod("web", "demo-small-a")
}

func (w *wire) assertDone(after string) {
	w.Helper()
	if got := w.state(); got != onlyControlPlane || w.hasPod("web") {
		w.Fatalf("after %s there is %s; the Pod too: %t", after, got, w.hasPod("web"))
	}
}

// requests returns those of an undisturbed run.
func (w *wire) requests() []string {
	w.Helper()
	w.setUp()
	w.run(0, deleteAll...)
	w.assertDone("an undisturbed run")
	requests := w.set(nil)
	if len(requests) < 30 {
		w.Fatalf("only %d requests: %v", len(requests), requests)
	}
	return requests
}

func refusal(code int) cluster.Interceptor {
	reason := map[int]string{403: "forbidden", 429: "rate_limit_exceeded", 503: "unavailable"}[code]
	return func(out http.ResponseWriter, r *http.Request, _ http.Handler) {
		out.Header().Set("Content-Type", "application/json")
		out.WriteHeader(code)
		if strings.HasPrefix(r.URL.Path, "/v1/") {
			_, _ = io.WriteString(out, `{"error": {"code": "`+reason+`", "message": "no \u001b[2J for `+r.Header.Get("Authorization")[:39]+`"}}`)
		} else {
			fmt.Fprintf(out, `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": %d, "message": "no \u001b[2J"}`, code)
		}
	}
}

// refuseEachRequest has each run go on from the last, and get one request further.
func (w *wire) refuseEachRequest() {
	requests := w.requests()
	w.setUp()
	for _, refused := range requests {
		w.set(func(request string, _ bool) cluster.Interceptor {
			if request == refused {
				return refusal(http.StatusForbidden)
			}
			return nil
		})
		w.assertHas(w.run(1, deleteAll...).Stderr, `: no \x1b[2J`)
		if w.hasPod("web") && w.cloud.Server("demo-small-a") == nil {
			w.Fatalf("with %s refused, the server went before its Pod", refused)
		}
	}
	w.set(nil)
	w.run(0, deleteAll...)
	w.assertDone("the refusals")
}

func (w *wire) killAtEachRequest() {
	requests := w.requests()
	w.setUp()
	for _, last := range requests {
		started := make(chan *process, 1)
		kill := sync.OnceFunc(func() { _ = (<-started).Process.Kill() }) // the exit code tells
		// Not the first such request only: that may be a late one from the run killed before.
		w.set(func(request string, _ bool) cluster.Interceptor {
			if request != last {
				return nil
			}
			return func(_ http.ResponseWriter, r *http.Request, server http.Handler) {
				server.ServeHTTP(httptest.NewRecorder(), r)
				kill()
				<-r.Context().Done()
			}
		})
		run := w.start(deleteAll...)
		started <- run
		if out := run.end(); out.Code != -1 {
			w.Fatalf("a run exited %d before %s, after %v\n%s%s", out.Code, last, w.set(nil), out.Stdout, out.Stderr)
		}
		// If it has only read, the next run starts as an undisturbed one does.
		if slices.ContainsFunc(w.set(nil), isWrite) {
			w.run(0, deleteAll...)
			w.assertDone(last)
			w.setUp()
		}
	}
}

func (w *wire) failAction() {
	w.setUp()
	w.cloud.Inject(sim.Fault{Kind: sim.FailAction, Command: "delete_server"})
	w.assertHas(w.run(1, deleteAll...).Stdout, "1 server still in the pools")
	w.run(0, deleteAll...)
	w.assertDone("a failed action")
}

func (w *wire) runTwiceAtOnce() {
	w.setUp()
	first, second := w.start(deleteAll...), w.start(deleteAll...)
	first.expect(0)
	second.expect(0)
	w.assertDone("two runs")
}
