package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
	"github.com/hstage/hstage/pkg/kube/internal/ready"
)

// awaitEstablished waits until the server serves the kind that a CRD defines.
func (r *run) awaitEstablished(ctx context.Context, t *target) error {
	if !t.is(kinds.CRD) || r.DryRun {
		return nil
	}
	status := ready.Of(t.live, t.Resource)
	if status.State == ready.Ready {
		return nil
	}
	_, err := api.Poll(ctx, max(r.Timeout, controllerLag), func() (bool, error) {
		crd, err := r.client.Get(ctx, t.Ref)
		if crd != nil {
			status = ready.Of(crd, t.Resource)
		}
		return status.State != ready.Pending, err
	})
	if err == nil && status.State != ready.Ready {
		return errors.New("not established: " + status.Reason)
	}
	return err
}

// awaitReady waits for all the targets, and fails those that do not get there.
func (r *run) awaitReady(ctx context.Context) error {
	subjects := make([]*ready.Subject, len(r.targets))
	for i, t := range r.targets {
		subjects[i] = &ready.Subject{Ref: t.Ref, Object: t.live}
	}
	err := ready.Wait(ctx, r.client, subjects, r.Timeout, func(pending []*ready.Subject) {
		r.waiting(fmt.Sprintf("%s%s: %s", pending[0].Ref, andMore(len(pending)-1), pending[0].Status.Reason))
	})
	if err != nil {
		return err
	}
	cutShort := slices.ContainsFunc(subjects, func(s *ready.Subject) bool { return s.Status.State == ready.Failed })
	for i, t := range r.targets {
		switch status := subjects[i].Status; {
		case status.State == ready.Ready:
			t.note(status.Reason)
		case status.State == ready.Failed:
			t.fail("it will not become ready: " + status.Reason)
		case cutShort:
			t.note("not ready yet: " + status.Reason)
		default:
			t.fail(fmt.Sprintf("not ready after %s: %s", r.Timeout, status.Reason))
		}
	}
	return nil
}

func andMore(count int) string {
	if count == 0 {
		return ""
	}
	return fmt.Sprintf(" and %d more", count)
}

// awaitGone waits until the object, last seen as old, has left the cluster. Nil has left already.
func (r *run) awaitGone(ctx context.Context, ref api.Ref, old *api.Object, patience time.Duration) error {
	if old == nil {
		return nil
	}
	last, start := old, time.Now()
	gone, err := api.Poll(ctx, patience, func() (bool, error) {
		now, err := r.client.Get(ctx, ref)
		if now == nil || now.GetUID() != old.GetUID() {
			return true, err
		}
		if last = now; time.Since(start) > time.Second {
			r.waiting(fmt.Sprintf("%s to go: %s", ref, holder(now)))
		}
		return false, nil
	})
	if err == nil && !gone {
		return fmt.Errorf("still there after %s: %s", patience, holder(last))
	}
	return err
}

// holder says what keeps an object that is being deleted.
func holder(object *api.Object) string {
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
