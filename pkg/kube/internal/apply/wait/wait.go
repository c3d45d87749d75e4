// Package wait waits for the objects of a plan: until they are ready, or gone.
package wait

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply/observe"
	"github.com/hstage/hstage/pkg/kube/internal/apply/plan"
	"github.com/hstage/hstage/pkg/kube/internal/ready"
	"github.com/hstage/hstage/pkg/kube/internal/secret"
)

// ControllerLag is how long one of Kubernetes' controllers may take over something that it does at once.
const ControllerLag = 30 * time.Second

// Waiter is what every wait needs.
type Waiter struct {
	Client  *api.Client
	Timeout time.Duration
	Tell    func(what string) // it is waiting for
	// TellEach gets the objects of a wait that are not there yet, whenever they have been read.
	TellEach func([]Unready)
}

// Unready is an object that is waited for.
type Unready struct {
	Name, Reason string
	ToGo         bool // it is being deleted
}

// ErrFailed is in the error of an object that has failed, and did not only take too long.
var ErrFailed = errors.New("it will not become ready")

// Established waits until the server serves the kind that a CRD defines.
func (w Waiter) Established(ctx context.Context, crd observe.Object) error {
	status := ready.Of(crd.Live, crd.Resource)
	if status.State == ready.Ready {
		return nil
	}
	_, err := api.Poll(ctx, max(w.Timeout, ControllerLag), func() (bool, error) {
		now, err := w.Client.Get(ctx, crd.Ref)
		if now != nil {
			status = ready.Of(now, crd.Resource)
		}
		return status.State != ready.Pending, err
	})
	if err == nil && status.State != ready.Ready {
		return errors.New("not established: " + status.Reason)
	}
	return err
}

// Ready waits for the objects of the chosen steps, and fails those that do not get there.
func (w Waiter) Ready(ctx context.Context, steps []plan.Step, chosen func(plan.Step) bool) ([]plan.Step, error) {
	steps = slices.Clone(steps)
	var awaited []*plan.Step
	var subjects []*ready.Subject
	var objects []*api.Object
	for i, s := range steps {
		if objects = append(objects, s.Want, s.Live, s.Before); s.Live != nil && chosen(s) {
			awaited, subjects = append(awaited, &steps[i]), append(subjects, &ready.Subject{Ref: s.Ref, Object: s.Live, ToEnd: s.Hook != nil})
		}
	}
	told, secrets := false, secret.Of(objects...) // a status may quote one
	tell := func(subjects []*ready.Subject) {
		var all []Unready
		for _, s := range subjects {
			if s.Status.State != ready.Ready {
				all = append(all, Unready{Name: s.String(), Reason: secrets.InContent(s.Brief())})
			}
		}
		told = true
		w.TellEach(all)
	}
	if err := ready.Wait(ctx, w.Client, subjects, w.Timeout, tell); err != nil {
		return steps, err
	}
	if told && !slices.ContainsFunc(subjects, func(s *ready.Subject) bool { return s.Status.State != ready.Ready }) {
		tell(subjects)
	}
	cutShort := slices.ContainsFunc(subjects, func(s *ready.Subject) bool { return s.Status.State == ready.Failed })
	for i, s := range awaited {
		status := subjects[i].Status
		switch status.Reason = secrets.InContent(status.Reason); {
		case status.State == ready.Ready:
			*s = s.Note(status.Reason)
		case status.State == ready.Failed:
			*s = s.Fail(fmt.Errorf("%w: %s", ErrFailed, status.Reason))
		case cutShort:
			*s = s.Note("not ready yet: " + status.Reason)
		default:
			*s = s.Fail(fmt.Errorf("not ready after %s: %s", w.Timeout, status.Reason))
		}
	}
	return steps, nil
}
