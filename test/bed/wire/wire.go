// Package wire carries the requests of a run, so that a test can disturb each of them in turn.
package wire

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hstage/hstage/test/bed"
)

// Step is one request of a run. It goes by what is asked, since requests that are sent side by side
// arrive in any order.
type Step struct {
	Request string
	Nth     int // among those that ask the same, from 1
}

func (s Step) String() string { return fmt.Sprintf("%s (%d)", s.Request, s.Nth) }

// Poll reports whether the step repeats a read, which a quicker run may not need.
func (s Step) Poll() bool { return s.Nth > 1 && strings.HasPrefix(s.Request, http.MethodGet) }

var hetznerID = regexp.MustCompile(`/\d+(/|$)`)

// request leaves out what differs from run to run.
func request(r *http.Request) string {
	words := []string{r.Method, hetznerID.ReplaceAllString(r.URL.Path, "/ID$1")}
	for _, key := range []string{"dryRun", "fieldSelector", "name", "page"} {
		if r.URL.Query().Has(key) {
			words = append(words, key+"="+r.URL.Query().Get(key))
		}
	}
	return strings.Join(words, " ")
}

// Wire passes all requests on, except while a method of its own says otherwise.
type Wire struct {
	tb testing.TB

	mu     sync.Mutex
	steps  []Step
	choose func(Step) Fault
}

// New returns a Wire for one run at a time.
func New(tb testing.TB) *Wire {
	tb.Helper()
	return &Wire{tb: tb}
}

// Carry takes a request to its server.
func (w *Wire) Carry(out http.ResponseWriter, r *http.Request, server http.Handler) {
	if fault := w.note(request(r)); fault != nil {
		fault(out, r, server)
	} else {
		server.ServeHTTP(out, r)
	}
}

func (w *Wire) note(request string) Fault {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.choose == nil {
		return nil
	}
	step := Step{request, 1}
	for slices.Contains(w.steps, step) {
		step.Nth++
	}
	w.steps = append(w.steps, step)
	return w.choose(step)
}

// To returns an endpoint that leads over the wire to the given one.
func (w *Wire) To(endpoint string) string {
	w.tb.Helper()
	target, err := url.Parse(endpoint)
	bed.Must(w.tb, err)
	upstream := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: target.Scheme, Host: target.Host})
	upstream.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	front := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) { w.Carry(out, r, upstream) }))
	w.tb.Cleanup(front.Close)
	return front.URL + target.Path
}

func (w *Wire) during(run func(), choose func(Step) Fault) []Step {
	w.mu.Lock()
	w.steps, w.choose = nil, choose
	w.mu.Unlock()
	run()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.choose = nil
	return w.steps
}

// Record returns the steps of an undisturbed run, which must have at least so many.
func (w *Wire) Record(least int, run func()) []Step {
	w.tb.Helper()
	steps := w.during(run, func(Step) Fault { return nil })
	if len(steps) < least {
		w.tb.Fatalf("a run has only %d requests: %v", len(steps), steps)
	}
	return steps
}

// Try has one step of a run meet a fault, and reports whether the run came to it.
func (w *Wire) Try(step Step, fault Fault, run func()) bool {
	return slices.Contains(w.during(run, func(now Step) Fault {
		if now == step {
			return fault
		}
		return nil
	}), step)
}

// Disturb is Try for a run that has to come to the step, unless that is a poll.
func (w *Wire) Disturb(step Step, fault Fault, run func()) bool {
	w.tb.Helper()
	hit := w.Try(step, fault, run)
	if !hit && !step.Poll() {
		w.tb.Errorf("the run never sent %s", step)
	}
	return hit
}
