package execute

import (
	"cmp"
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply/plan"
	"github.com/hstage/hstage/pkg/kube/internal/apply/target"
	"github.com/hstage/hstage/pkg/kube/internal/apply/wait"
)

// Remove carries out deletions, through the phases backwards. It stops after a phase in which an object
// had changed since its step was planned, and then says so: that step has to be planned again.
func Remove(ctx context.Context, env Env, steps []plan.Step, waits bool) (_ []plan.Step, moved bool, err error) {
	steps = slices.Clone(steps)
	deadline := time.Now().Add(env.Timeout)
	for _, phase := range slices.Backward(target.Phases) {
		var places []int
		var members []plan.Step
		for i, s := range slices.Backward(steps) {
			if s.Phase == phase && !s.Done {
				places, members = append(places, i), append(members, s)
			}
		}
		members = plan.Each(members, func(s plan.Step) plan.Step { return remove(ctx, env, s) })
		if waits {
			members, err = env.AllGone(ctx, members, deadline)
		}
		for i, s := range members {
			if s.Done && s.Terminating() && s.Action != plan.Failed && (len(s.Live.GetFinalizers()) > 0 || s.Action == plan.Unchanged) {
				s = s.Note(wait.Holder(s.Live))
			}
			steps[places[i]], moved = s, moved || !s.Done
		}
		if err = cmp.Or(err, ctx.Err()); err != nil || moved {
			return steps, err == nil, err
		}
		if phase == target.Custom && slices.ContainsFunc(members, mayNeedItsOperator) {
			break // deleting the operator now would leave its finalizers for ever
		}
	}
	return steps, false, nil
}

func mayNeedItsOperator(s plan.Step) bool {
	return s.Action == plan.Failed && (s.Live == nil || len(s.Live.GetFinalizers()) > 0 || s.Changed)
}

func remove(ctx context.Context, env Env, s plan.Step) plan.Step {
	if ctx.Err() != nil {
		return s
	}
	var err error
	if s.Delete != nil {
		var left *api.Object
		if left, err = s.Delete.Send(ctx, env.Client, api.ForReal); apierrors.IsConflict(err) && s.Want == nil {
			return s
		} else if err == nil {
			s.Live = left
		}
	}
	env.StepDone()
	return conclude(ctx, s, unconfirmed(s.Outcome, err))
}
