package wait

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply/plan"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
)

// Gone waits until the object, last seen as old, has left the cluster. Nil has left already.
func (w Waiter) Gone(ctx context.Context, ref api.Ref, old *api.Object, patience time.Duration) error {
	if old == nil {
		return nil
	}
	last, start := old, time.Now()
	gone, err := api.Poll(ctx, patience, func() (bool, error) {
		now, err := w.Client.Get(ctx, ref)
		if now == nil || now.GetUID() != old.GetUID() {
			return true, err
		}
		if last = now; time.Since(start) > time.Second {
			w.Tell(fmt.Sprintf("%s to go: %s", ref, Holder(now)))
		}
		return false, nil
	})
	if err == nil && !gone {
		return fmt.Errorf("still there after %s: %s", patience, Holder(last))
	}
	return err
}

// AllGone waits for the objects of the steps that were deleted, and fails those that outlast the deadline.
func (w Waiter) AllGone(ctx context.Context, steps []plan.Step, deadline time.Time) ([]plan.Step, error) {
	steps = slices.Clone(steps)
	var going []*plan.Step
	for i, s := range steps {
		if s.Done && s.Live != nil && (s.Action == plan.Deleted || s.Action == plan.Unchanged) {
			going = append(going, &steps[i])
		}
	}
	told := false
	gone, err := api.Poll(ctx, time.Until(deadline), func() (bool, error) {
		refs := make([]api.Ref, len(going))
		for i, s := range going {
			refs[i] = s.Ref
		}
		seen, err := w.Client.Observe(ctx, refs)
		for i, s := range going {
			if now := seen[i].Object; now != nil && now.GetUID() == s.Live.GetUID() {
				s.Live = now
			} else if seen[i].Err == nil && err == nil {
				s.Live = nil
			}
		}
		going = slices.DeleteFunc(going, func(s *plan.Step) bool { return s.Live == nil })
		if told = told || len(going) > 0; told {
			var all []Unready
			for _, s := range going {
				all = append(all, Unready{Name: s.String(), Reason: Holder(s.Live), ToGo: true})
			}
			w.TellEach(all)
		}
		return len(going) == 0, err
	})
	if err == nil && !gone {
		for _, s := range going {
			*s = s.Fail(fmt.Errorf("still there after %s: %s", w.Timeout, Holder(s.Live)))
		}
	}
	return steps, err
}

// Holder says what keeps an object that is being deleted.
func Holder(object *api.Object) string {
	finalizers := object.GetFinalizers()
	if object.GroupVersionKind().GroupKind() == kinds.Namespace {
		for _, condition := range api.As[corev1.Namespace](object).Status.Conditions {
			if condition.Status == corev1.ConditionTrue && condition.Type != corev1.NamespaceContentRemaining {
				return condition.Message
			}
		}
		if len(finalizers) == 0 {
			return "its content is being deleted"
		}
	}
	switch len(finalizers) {
	case 0:
		return "it is shutting down"
	case 1:
		return "held by the finalizer " + finalizers[0]
	default:
		return "held by the finalizers " + strings.Join(finalizers, ", ")
	}
}
