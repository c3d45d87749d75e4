// Package ready waits until objects are ready, and says why one is not.
package ready

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
	"github.com/hstage/hstage/pkg/retry"
)

// silence is how long a Silent object is given once all others are ready, its controller among them.
const silence = 10 * time.Second

// reaction is how long an operator is given to take back a status that may describe the old spec.
const reaction = 2 * time.Second

// Subject is an object to wait for, as it was last seen.
type Subject struct {
	api.Ref
	Object *api.Object
	Status Status
	ToEnd  bool // a Pod is ready only once it has succeeded
}

func (s *Subject) rate() Status {
	if s.ToEnd {
		return ToEnd(s.Object, s.Resource)
	}
	return Of(s.Object, s.Resource)
}

var count = regexp.MustCompile(`^(\w+): (\d+)/(\d+)`)

// Brief is the reason of the Status, with a count of Pods as in "2/3 ready".
func (s *Subject) Brief() string {
	found := count.FindStringSubmatch(s.Status.Reason)
	if found == nil {
		return s.Status.Reason
	}
	word, status := strings.ToLower(found[1]), fields(s.Object.Object)
	replicas, _ := status.number("status.readyReplicas")
	daemons, _ := status.number("status.numberReady")
	if (word == "available" || word == "replicas") && strconv.FormatInt(replicas+daemons, 10) == found[2] {
		word = "ready"
	}
	return found[2] + "/" + found[3] + " " + word + s.Status.Reason[len(found[0]):]
}

// Wait polls until every subject is ready, one has failed, or patience runs out. It leaves the last
// Status in each. progress is told of those that are still pending.
func Wait(ctx context.Context, client *api.Client, subjects []*Subject, patience time.Duration, progress func([]*Subject)) error {
	pending := slices.DeleteFunc(slices.Clone(subjects), func(s *Subject) bool {
		s.Status = s.rate()
		return s.Status.State == Ready && check(s) == nil && !mayBeStale(s)
	})
	if slices.ContainsFunc(pending, mayBeStale) {
		pause := min(reaction, patience)
		if patience -= pause; retry.Sleep(ctx, pause) != nil {
			return ctx.Err()
		}
	}
	look := newInquiry(ctx, client)
	busy := time.Now() // the last time that something was more than silent
	_, err := api.Poll(ctx, patience, func() (bool, error) {
		if err := look.refresh(pending); err != nil {
			return false, err
		}
		pending = slices.DeleteFunc(pending, in(Ready))
		if len(pending) == 0 || slices.ContainsFunc(pending, in(Failed)) {
			return true, nil
		}
		if slices.ContainsFunc(pending, in(Pending)) {
			busy = time.Now()
		} else if time.Since(busy) > silence {
			for _, s := range pending {
				s.Status.State = Ready
			}
			pending = nil
			return true, nil
		}
		progress(pending)
		return false, nil
	})
	if err == nil {
		for _, s := range pending {
			look.addLastEvent(s)
		}
	}
	return err
}

func in(state State) func(*Subject) bool {
	return func(s *Subject) bool { return s.Status.State == state }
}

func (q *inquiry) refresh(subjects []*Subject) error {
	refs := make([]api.Ref, len(subjects))
	for i, s := range subjects {
		refs[i] = s.Ref
	}
	seen, err := q.client.Observe(q.ctx, refs)
	if err := cmp.Or(err, q.ctx.Err()); err != nil {
		return err
	}
	clear(q.pods)
	for i, s := range subjects {
		switch {
		case seen[i].Err != nil && api.Transient(seen[i].Err):
			s.Status = Status{Pending, seen[i].Err.Error()}
		case seen[i].Err != nil:
			s.Status = Status{Failed, seen[i].Err.Error()}
		case seen[i].Object == nil:
			s.Status = q.vanished(s)
		default:
			s.Object = seen[i].Object
			s.Status = s.rate()
			if confirm := check(s); confirm != nil {
				s.Status = confirm(q, s)
			} else if s.Status.State != Ready {
				q.closer(s)
			}
		}
	}
	return q.ctx.Err() // a check that was cut off has confirmed nothing
}

// vanished rates an object that is gone. A Job with a time to live goes however it ended, and then
// only its events tell.
func (q *inquiry) vanished(s *Subject) Status {
	if _, expires, _ := unstructured.NestedInt64(s.Object.Object, "spec", "ttlSecondsAfterFinished"); !expires || s.GroupKind() != kinds.Job {
		return Status{Failed, "it was deleted"}
	}
	events, err := q.listEvents(s.Namespace, s.Object.GetUID())
	if err != nil && !api.Transient(err) {
		return Status{Failed, "it has gone, and its events, which tell how it ended, cannot be read: " + err.Error()}
	}
	for _, event := range events {
		if event.Reason == "Completed" {
			return Status{Ready, "finished, and removed by its time to live"}
		}
		if slices.Contains([]string{"BackoffLimitExceeded", "DeadlineExceeded", "PodFailurePolicy", "FailedIndexes", "MaxFailedIndexesExceeded"}, event.Reason) {
			return Status{Failed, fmt.Sprintf("%s: %s", event.Reason, event.Message)}
		}
	}
	return Status{Pending, "it has gone, and no event has told how it ended"}
}
