package nodes_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"

	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/cluster"
)

var wireFaults = map[string]cluster.Interceptor{
	"429":          refusal(http.StatusTooManyRequests),
	"503":          refusal(http.StatusServiceUnavailable),
	"a reset":      cluster.Reset,
	"a lost reply": cluster.LoseReply,
	"a truncated body": func(out http.ResponseWriter, r *http.Request, server http.Handler) {
		reply := httptest.NewRecorder()
		server.ServeHTTP(reply, r)
		out.Header().Set("Content-Type", reply.Header().Get("Content-Type"))
		out.WriteHeader(reply.Code)
		_, _ = out.Write(reply.Body.Bytes()[:reply.Body.Len()/2])
		out.(http.Flusher).Flush()
		panic(http.ErrAbortHandler)
	},
}

// step is a request at its place in a run: the same read after a further write is another step.
type step struct {
	request string
	writes  int // so far, this one included
}

// runWith starts from the beginning, has the fault hit each of the steps once, and returns those that the run took.
func (w *wire) runWith(fault cluster.Interceptor, steps []step, flags ...string) (bed.Output, []step) {
	w.Helper()
	w.setUp()
	var taken []step
	writes := 0
	w.set(func(request string, first bool) cluster.Interceptor {
		if first && isWrite(request) {
			writes++
		}
		now := step{request, writes}
		if slices.Contains(taken, now) {
			return nil
		}
		if taken = append(taken, now); slices.Contains(steps, now) {
			return fault
		}
		return nil
	})
	out := w.start(slices.Concat(deleteAll, flags)...).end()
	w.set(nil)
	return out, taken
}

// turns shares the steps of an undisturbed run out among runs. Each write to a machine has one to
// itself. The autoscaler's objects, which go one after the other, share one, and so do reads of one kind.
func (w *wire) turns(kind func(read step) string) (turns [][]step, undisturbed string) {
	w.Helper()
	out, steps := w.runWith(nil, nil)
	if w.assertDone("an undisturbed run"); len(steps) < 35 {
		w.Fatalf("only %d requests: %v", len(steps), steps)
	}
	groups := map[string][]step{}
	for _, s := range steps {
		key := s.request
		if !isWrite(key) {
			key = kind(s)
		} else if strings.Contains(key, autoscaler) {
			key = autoscaler
		}
		groups[key] = append(groups[key], s)
	}
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		turns = append(turns, groups[key])
	}
	return turns, timeless(out.Stdout)
}

func without(steps, taken []step) []step {
	return slices.DeleteFunc(slices.Clone(steps), func(s step) bool { return slices.Contains(taken, s) })
}

// failEachRequest demands that the same run recovers, and reports what an undisturbed one does.
func (w *wire) failEachRequest() {
	turns, want := w.turns(func(step) string { return "" })
	for name, fault := range wireFaults {
		for _, steps := range turns {
			out, taken := w.runWith(fault, steps)
			if out.Code != 0 || timeless(out.Stdout) != want {
				w.Fatalf("with %s at %v it exited %d\n%s%s", name, steps, out.Code, out.Stdout, out.Stderr)
			}
			if missed := without(steps, taken); len(missed) > 0 {
				w.Fatalf("%s never hit %v", name, missed)
			}
			w.assertDone(fmt.Sprint(name, " at ", steps))
		}
	}
}

// hangAtEachRequest lets a run give up, so only reads that are sent side by side share one.
func (w *wire) hangAtEachRequest() {
	turns, _ := w.turns(func(read step) string {
		return fmt.Sprint(read.writes, strings.HasPrefix(read.request, "GET /v1/"), strings.Contains(read.request, "/pods"), strings.Contains(read.request, "/replicasets"))
	})
	for _, steps := range turns {
		// On a busy machine these short limits can end a run before it gets there.
		for try := 1; len(steps) > 0; try++ {
			if try > 5 {
				w.Fatalf("no run reached %v", steps)
			}
			out, taken := w.runWith(cluster.Hang, steps, "--request-timeout=1s", "--timeout=3s")
			if out.Code != 0 {
				if out.Code != 1 || !strings.Contains(out.Stderr, "error: ") || strings.Contains(out.Stderr, "error: context") {
					w.Errorf("a hang at %v ended unclearly, with %d\n%s", steps, out.Code, out.Stderr)
				}
				w.run(0, deleteAll...)
			}
			w.assertDone(fmt.Sprint("a hang at ", steps))
			steps = without(steps, taken)
		}
	}
}
