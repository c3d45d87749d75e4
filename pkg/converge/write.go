package converge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/retry"
)

// A Request is one write to the API.
type Request interface {
	// Locks returns the resource on which Hetzner runs one action at a time, or the zero Address.
	Locks() Address
	// Done reports whether the project is as the write would leave it. It does no I/O.
	Done(*hetzner.View, *IDs) bool
	Send(context.Context, *Job) (Sent, error)
}

// Sent is Hetzner's answer to a Request.
type Sent struct {
	Actions  []*hcloud.Action
	ID       int64  // of the plan's resource, if this created it
	Password string // a new root password
	Partial  bool   // an action that fails may have got halfway
}

// Action returns the answer of one of hcloud-go's methods that give a single action.
func Action(action *hcloud.Action, _ *hcloud.Response, err error) (Sent, error) {
	return Sent{Actions: []*hcloud.Action{action}}, err
}

// passing are the refusals that can end by themselves within passingPatience, such as an address that a
// deleted server still has.
var passing = []hcloud.ErrorCode{
	hcloud.ErrorCodeServiceError, hcloud.ErrorCodeResourceInUse, hcloud.ErrorCodeIPNotAvailable, hcloud.ErrorCodeVolumeAlreadyAttached,
	hcloud.ErrorCodePrimaryIPAssigned, hcloud.ErrorCodePrimaryIPAlreadyAssigned, "must_be_unassigned",
}

const passingPatience = 30 * time.Second

// Write carries out a request once, and waits for its actions. The API has no idempotency key, so after a
// lost reply or a refusal Write asks Done, and sends again only if that is false.
func (j *Job) Write(ctx context.Context, request Request) (Result, error) {
	locked := request.Locks()
	locked.ID = j.IDs.Of(locked.ID)
	unlock, err := j.run.locks.lock(ctx, locked)
	if err != nil {
		return Unchanged, err
	}
	defer unlock()
	if j.step.CheckFirst || j.step.Effect&Disrupts != 0 {
		if done, err := j.done(ctx, request); done || err != nil {
			return Unchanged, err
		}
	}
	pauses := map[time.Duration]*retry.Backoff{} // each kind of trouble counts from its first time
	for lost := false; ; {
		result, err := j.send(ctx, request)
		if lost = lost || hetzner.Uncertain(err); result != Unchanged || !lost && hetzner.FailureOf(err) == nil {
			return result, err
		}
		patience := j.patience(err)
		if pauses[patience] == nil {
			pauses[patience] = retry.New(200*time.Millisecond, 6*time.Second)
		}
		again := pauses[patience].Pause(ctx, patience)
		// A refusal can mean that another run was quicker, or that an earlier try arrived late.
		done, lookErr := j.doneOnceIdle(ctx, request, locked)
		switch {
		case done && lost:
			return ReplyLost, nil
		case done && (again || !hetzner.ActionFailed(err)):
			return Unchanged, nil
		case again && lookErr == nil:
			continue
		case lost && (lookErr != nil || hetzner.Uncertain(err)):
			result = Unconfirmed
		}
		if ctx.Err() != nil && patience > 0 && !errors.Is(err, context.Cause(ctx)) {
			err = fmt.Errorf("%w, after: %w", context.Cause(ctx), err)
		}
		return result, err
	}
}

// patience returns for how long a write that ended in err is tried again.
func (j *Job) patience(err error) time.Duration {
	switch busy := hetzner.HasCode(err, hcloud.ErrorCodeLocked, hcloud.ErrorCodeConflict); {
	case hetzner.Uncertain(err):
		return j.Client.Patience()
	case busy && !hetzner.ActionFailed(err):
		return cmp.Or(j.run.Timeout, time.Hour)
	case busy, hetzner.HasCode(err, passing...):
		return passingPatience
	}
	return 0
}

// send makes one try. Its Result is Unchanged if the request may be sent again.
func (j *Job) send(ctx context.Context, request Request) (Result, error) {
	j.Forget()
	sent, err := request.Send(ctx, j)
	if err != nil {
		return Unchanged, err
	}
	if sent.ID != 0 {
		j.IDs.created.Store(j.Plan.Address.ID, sent.ID)
	}
	j.Password = cmp.Or(sent.Password, j.Password)
	switch err := j.Client.Wait(ctx, j.Plan.Secret, sent.Actions...); {
	case err == nil:
		return Changed, nil
	case hetzner.ActionFailed(err) && !sent.Partial:
		return Unchanged, err
	default:
		return Unconfirmed, err
	}
}

func (j *Job) done(ctx context.Context, request Request) (done bool, err error) {
	err = j.Look(ctx, func(v *hetzner.View) { done = request.Done(v, j.IDs) })
	return done && err == nil, err
}

func (j *Job) doneOnceIdle(ctx context.Context, request Request, locked Address) (bool, error) {
	if locked.ID > 0 {
		if err := j.Client.WaitIdle(ctx, locked.Kind, locked.ID); err != nil {
			return false, err
		}
	}
	return j.done(ctx, request)
}

// locks keeps the jobs of a run from being refused for each other's actions.
type locks struct{ held sync.Map }

func (l *locks) lock(ctx context.Context, address Address) (unlock func(), err error) {
	if address == (Address{}) {
		return func() {}, nil
	}
	stored, _ := l.held.LoadOrStore(address, make(chan struct{}, 1))
	held, _ := stored.(chan struct{})
	select {
	case held <- struct{}{}:
		return func() { <-held }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
