package execute

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/hstage/hstage/pkg/console"
	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply/plan"
	"github.com/hstage/hstage/pkg/kube/internal/apply/refusal"
	"github.com/hstage/hstage/pkg/kube/internal/apply/wait"
	"github.com/hstage/hstage/pkg/kube/internal/apply/write"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
)

const (
	// deletionPatience is how long a run that does not wait still waits for a deletion that someone else began.
	deletionPatience = time.Minute
	// recreateGrace is how long a recreate goes on after Ctrl-C, since the old object may be gone already.
	recreateGrace = time.Minute
)

// carryOut sends a step's requests. What it returns is Done if any of them has changed the cluster, and
// then says how.
func carryOut(ctx context.Context, env Env, s plan.Step, waits bool) (result plan.Step, err error) {
	if s.Action == plan.Created && s.Live != nil {
		patience := env.Timeout
		if !waits {
			patience = min(patience, deletionPatience)
		}
		if err := env.Gone(ctx, s.Ref, s.Live, patience); err != nil {
			return s, fmt.Errorf("the old one is being deleted: %w", err)
		}
		s.Live = nil
	}
	if err := ctx.Err(); err != nil && s.Writes() {
		return s, err
	}
	if result, err = sendAll(ctx, env, s); err == nil && result.Is(kinds.CRD) && result.Live != nil {
		err = env.Established(ctx, result.Object)
	}
	return result, err
}

func sendAll(ctx context.Context, env Env, s plan.Step) (result plan.Step, err error) {
	send := update
	if s.Delete != nil {
		send = recreate
	}
	if s.Delete != nil || len(s.Pods) > 0 { // the latter finishes a recreate that was cut off
		var release func()
		ctx, release = console.Linger(ctx, recreateGrace)
		defer release()
	}
	if result, err = send(ctx, env, s); err != nil || s.Own == nil || !s.Own.NeededAfter(result.Live) {
		return result, err
	}
	ctx, release := console.Linger(ctx, api.WriteGrace) // the step's row already says that it took over
	defer release()
	owned, err := s.Own.Send(ctx, env.Client, api.ForReal)
	result.Live = cmp.Or(owned, result.Live)
	return result, err
}

func update(ctx context.Context, env Env, s plan.Step) (plan.Step, error) {
	if s.Write != nil {
		if _, err := sendEach(ctx, env, s.Pods); err != nil {
			return s, err
		}
		written, err := s.Write.Send(ctx, env.Client, api.ForReal)
		if err != nil {
			return s, unconfirmed(s.Outcome, err)
		}
		if written.GetDeletionTimestamp() != nil { // the server accepts writes to an object that is about to go
			return s, refusal.ErrMoved
		}
		s.Live, s.Name = written, written.GetName()
	}
	s.Done = true
	return s, nil
}

func recreate(ctx context.Context, env Env, s plan.Step) (plan.Step, error) {
	partly := s
	// The claims come first: the next run sees that they have to grow only while the old template exists.
	grown, err := sendEach(ctx, env, s.Grow)
	partly.Outcome, partly.Done = plan.Outcome{Action: plan.Updated, Changed: true, Before: s.Live, After: s.Live}, grown > 0
	if err != nil {
		return partly, unconfirmed(partly.Outcome, fmt.Errorf("its claims have not all grown: %w", err))
	}
	deleted := plan.Outcome{Action: plan.Deleted, Changed: true, Before: s.Live}
	left, err := s.Delete.Send(ctx, env.Client, api.ForReal)
	if err != nil {
		return partly, unconfirmed(deleted, err)
	}
	partly.Outcome, partly.Live, partly.Done = deleted, nil, true
	if s.Live, err = createAfter(ctx, env, s, left); err != nil {
		return partly, fmt.Errorf("not created again: %w; run again to create it", err)
	}
	s.Done = true
	return s, nil
}

func createAfter(ctx context.Context, env Env, s plan.Step, old *api.Object) (created *api.Object, err error) {
	if err := env.Gone(ctx, s.Ref, old, max(env.Timeout, wait.ControllerLag)); err != nil {
		return nil, err
	}
	if _, err := sendEach(ctx, env, s.Pods); err != nil {
		return nil, err
	}
	// The probe has passed, so what is in the way now is a quota or a port that is about to be released.
	_, _ = api.Poll(ctx, wait.ControllerLag, func() (bool, error) {
		created, err = s.Write.Send(ctx, env.Client, api.ForReal)
		return !refusal.Taken(err), nil
	})
	return created, err
}

// sendEach returns how many of the requests have succeeded.
func sendEach(ctx context.Context, env Env, requests []write.Request) (int, error) {
	for i, request := range requests {
		if _, err := request.Send(ctx, env.Client, api.ForReal); err != nil {
			return i, err
		}
	}
	return len(requests), nil
}
