package execute

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hstage/hstage/pkg/retry"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply/observe"
	"github.com/hstage/hstage/pkg/kube/internal/apply/plan"
	"github.com/hstage/hstage/pkg/kube/internal/apply/refusal"
	"github.com/hstage/hstage/pkg/kube/internal/apply/wait"
)

const (
	// maxReplans bounds the tries on an object that others keep changing.
	maxReplans = 12
	// maxRetakes bounds the looks at whether another run has taken a port or a quota for this very object.
	maxRetakes = 8
	// cacheLag is how long the server may go on using a CRD's schema or a StorageClass that has just changed.
	cacheLag = 3 * time.Second
)

// turn is a group of steps that are carried out at once.
type turn struct {
	Env
	options   plan.Options
	others    plan.Others
	recreates bool // may begin
	last      bool // the rest of the wave has had its turn, so a webhook of the input may come up
}

func (t turn) holds(s plan.Step) bool {
	_, held := t.others.Hold(s)
	return held || (s.Delete != nil && !t.recreates)
}

// converge carries out a step, and plans again if the cluster has moved. A step that has to wait for a
// later turn comes back without Done.
func (t turn) converge(ctx context.Context, s plan.Step) plan.Step {
	if ctx.Err() != nil || t.holds(s) {
		return s
	}
	if !t.last && t.others.NeedsDeferred(s) {
		s.Deferred = true
		return s
	}
	planned := s
	if s.Provisional || (s.Action == plan.Failed && t.others.ChangedBefore(s)) {
		s = t.replan(ctx, s)
	}
	var tried plan.Step
	for backoff, replans := retry.New(20*time.Millisecond, 400*time.Millisecond), 0; !t.holds(s); s = t.replan(ctx, s) {
		if s.Action == plan.Unchanged && tried.Action == plan.Updated {
			s.Outcome = tried.Outcome // our write went through, and its reply was lost
		}
		result, err := s, s.Reason
		if s.Action != plan.Failed {
			tried = s
			result, err = carryOut(ctx, t.Env, s, t.options.Wait)
		}
		// After a failure the webhook may never serve.
		definer, awaitsWebhook := t.others.Webhook(s, err)
		awaitsWebhook = awaitsWebhook && !t.others.Failed()
		switch sent := s.Action != plan.Failed; {
		case err == nil, result.Done && result.Changed:
		case sent && ((plan.Moved(s.Object, err) && replans < maxReplans) || (refusal.Taken(err) && s.Name != "" && replans < maxRetakes)):
			replans++
			_ = retry.Sleep(ctx, backoff.Next()) // the next request reports an interrupt
			continue
		case awaitsWebhook && !t.last:
			planned.Provisional, planned.Deferred = true, true
			return planned
		case awaitsWebhook:
			if t.Tell(fmt.Sprintf("the webhook of %s, which has to accept %s", definer.Ref, s.Ref)); backoff.Pause(ctx, t.Timeout) {
				continue
			}
		case backoff.Pause(ctx, t.lag(s, err)):
			continue
		}
		t.StepDone()
		return conclude(ctx, result, err)
	}
	return s
}

func (t turn) replan(ctx context.Context, s plan.Step) plan.Step {
	if s.Err != nil {
		return s
	}
	if !s.Served && s.Live != nil { // until its new version is served, it seems not to exist
		if _, err := api.Poll(ctx, wait.ControllerLag, func() (bool, error) {
			live, err := t.Client.Get(ctx, s.Ref)
			return live != nil, err
		}); err != nil {
			return s.Fail(err)
		}
		s.Served = true
	}
	return plan.Again(ctx, observe.NewCluster(t.Client), s, t.options)
}

// lag returns how long to go on trying after a refusal that comes from the cluster catching up with us.
func (t turn) lag(s plan.Step, err error) time.Duration {
	switch awaited, found := t.others.Awaited(s, err); {
	case refusal.ControllerBehind(err), found && (awaited.Fresh() || apierrors.IsNotFound(err)):
		return wait.ControllerLag
	case found:
		return cacheLag
	default:
		return 0
	}
}

// unconfirmedWrite is a failure after which the object may have changed as planned.
type unconfirmedWrite struct {
	plan.Outcome
	cause error
}

// unconfirmed marks the error of a write if no reply has told whether it was made.
func unconfirmed(planned plan.Outcome, err error) error {
	if !api.Uncertain(err) {
		return err
	}
	return &unconfirmedWrite{planned, err}
}

func (u *unconfirmedWrite) Error() string {
	return fmt.Sprintf("perhaps %s, but not confirmed: %s", u.Action, u.cause)
}

func (u *unconfirmedWrite) Unwrap() error { return u.cause }

// conclude gives a step, as far as it has come, its final outcome.
func conclude(ctx context.Context, s plan.Step, err error) plan.Step {
	interrupted := ctx.Err() != nil && (errors.Is(err, context.Canceled) || errors.Is(err, context.Cause(ctx)))
	switch write, isUnconfirmed := errors.AsType[*unconfirmedWrite](err); {
	case err == nil:
	case isUnconfirmed:
		s = s.Fail(err)
		s.Changed, s.Before, s.After = true, write.Before, write.After
	case interrupted && s.Done:
		s = s.Note("interrupted")
	case interrupted:
		s = s.Skip(errors.New("interrupted"))
	default:
		s = s.Fail(err)
	}
	s.Done = true
	return s
}
