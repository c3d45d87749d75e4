package converge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/hstage/hstage/pkg/console"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/parallel"
)

const (
	maxReplans     = 3
	maxRecovery    = 5 * time.Minute // recovery goes on past the run's timeout, but no longer than this
	afterInterrupt = 3 * time.Second
)

// IDs knows the ids of the resources that a run has created.
type IDs struct{ created sync.Map }

// Of returns the real id for one that a plan holds. It stays a PlannedID while the resource does not exist.
func (ids *IDs) Of(id int64) int64 {
	created, _ := ids.created.Load(id)
	known, _ := created.(int64)
	return cmp.Or(known, id)
}

// Job is the work on one resource, as a Change sees it.
type Job struct {
	*Outcome
	Client *hetzner.Client
	IDs    *IDs

	run      *Run
	priority int
	step     Step // the one being taken
}

// Look reads what look asks for. What was read since the job's last write is not read again.
func (j *Job) Look(ctx context.Context, look func(*hetzner.View)) error {
	return j.latest.Read(ctx, look)
}

// Forget makes the next Look read anew.
func (j *Job) Forget() { j.latest = hetzner.NewProject(j.Client) }

// Latest is where a Request keeps a record that came with its reply.
func (j *Job) Latest() *hetzner.Project { return j.latest }

// Tell reports what the step is waiting for.
func (j *Job) Tell(what string) { j.run.progress(j.Resource, what) }

// Warn adds a warning to the Outcome.
func (j *Job) Warn(format string, args ...any) {
	j.warn(fmt.Errorf(format, args...))
}

func (j *Job) warn(warnings ...error) {
	for _, warning := range warnings {
		if !slices.ContainsFunc(j.Warnings, func(other error) bool { return other.Error() == warning.Error() }) {
			j.Warnings = append(j.Warnings, warning)
		}
	}
}

// Take makes a step's change, and records what became of it.
func (j *Job) Take(ctx context.Context, step Step) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	defer func(outer Step) { j.step = outer }(j.step)
	var result Result
	err := parallel.Safely(func() (err error) {
		if j.step = step; !step.Hidden && !step.Conditional {
			j.run.progress(j.Resource, cmp.Or(step.Detail, step.String()))
		}
		result, err = step.Make(ctx, j)
		return err
	})
	switch {
	case step.Hidden:
	case result == Unconfirmed:
		j.Changes = append(j.Changes, step.String()+" (not confirmed)")
	case result != Unchanged:
		j.Changes = append(j.Changes, step.String())
	}
	return err
}

// execute takes the plan's steps. After a failure it calls halt, and then recovers.
func (j *Job) execute(ctx context.Context, planAgain bool, halt func()) {
	ctx = hetzner.WithPriority(ctx, j.priority)
	limited, release := j.run.limit(ctx)
	defer release()
	j.Forget()
	var recovery []Step
	j.Err = parallel.Safely(func() (err error) { recovery, err = j.takeAll(limited, planAgain); return err })
	if j.Err == nil {
		return
	}
	halt()
	ctx, cancel := overtime(ctx, min(cmp.Or(j.run.Timeout, maxRecovery), maxRecovery))
	defer cancel()
	for _, step := range recovery {
		j.Forget()
		if err := j.Take(ctx, step); err != nil {
			j.Unrecovered = append(j.Unrecovered, err)
		}
	}
}

// takeAll returns, with an error, the steps that recover from it.
func (j *Job) takeAll(ctx context.Context, planAgain bool) (recovery []Step, err error) {
	agreed, steps := j.Plan, j.Plan.Steps
	if planAgain { // it has waited for its turn, perhaps for long
		steps, err = j.replan(ctx, agreed)
	}
	for replans := 0; err == nil && len(steps) > 0; {
		step := steps[0]
		steps, err = steps[1:], j.Take(ctx, step)
		if errors.Is(err, ErrMoved) && replans < maxReplans {
			replans++
			if steps, err = j.replan(ctx, agreed); len(steps) > 0 && steps[0].String() == step.String() {
				steps[0].Recover = bothRecoveries(step, steps[0])
			}
		}
		if err != nil {
			return step.Recover, fmt.Errorf("%s: %w", cmp.Or(step.Detail, step.String()), err)
		}
	}
	return nil, err
}

// bothRecoveries joins those of a step and of the same step planned again. Only the first plan knows what the
// run has taken away to make room for it.
func bothRecoveries(first, again Step) []Step {
	added := slices.DeleteFunc(slices.Clone(again.Recover), func(step Step) bool {
		return slices.ContainsFunc(first.Recover, func(known Step) bool { return known.String() == step.String() })
	})
	return slices.Concat(first.Recover, added)
}

// replan returns the steps that are left now. They may do no harm that the agreed plan did not.
func (j *Job) replan(ctx context.Context, agreed Plan) ([]Step, error) {
	now := &Outcome{Resource: agreed.Remaining}
	if now.Resource == nil {
		now.Resource = j.Resource
	}
	if _, err := j.run.plan(ctx, hetzner.NewProject(j.Client), []*Outcome{now}); err != nil || now.Err != nil {
		return nil, cmp.Or(err, now.Err)
	}
	for _, step := range now.Plan.Steps {
		for _, effect := range []Effect{Disrupts, Stops, Deletes, LosesData, Wipes} {
			if step.Effect&effect != 0 && !agreed.Has(effect) {
				return nil, fmt.Errorf("%w, and the plan did not include the step %q; run this again", ErrMoved, step)
			}
		}
	}
	if agreed.Address.ID < 0 {
		j.IDs.created.Store(agreed.Address.ID, now.Plan.Address.ID)
	}
	if len(j.Changes) == 0 {
		j.Plan = now.Plan
	}
	j.latest = now.Project
	j.warn(now.Plan.Warnings...)
	return now.Plan.Steps, nil
}

// overtime returns a context for work after the run's own time: it lasts for limit, but only briefly once ctx has ended.
func overtime(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	lingering, release := console.Linger(ctx, afterInterrupt)
	limited, cancel := context.WithCancelCause(lingering)
	deadline := time.AfterFunc(limit, func() {
		if ctx.Err() == nil {
			cancel(errors.New("time ran out"))
		}
	})
	return limited, func() {
		deadline.Stop()
		release()
	}
}
