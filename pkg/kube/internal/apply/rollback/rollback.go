// Package rollback undoes what a failed run has done. It works from that run's plan, and stores nothing.
package rollback

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply/execute"
	"github.com/hstage/hstage/pkg/kube/internal/apply/guard"
	"github.com/hstage/hstage/pkg/kube/internal/apply/hook"
	"github.com/hstage/hstage/pkg/kube/internal/apply/observe"
	"github.com/hstage/hstage/pkg/kube/internal/apply/plan"
	"github.com/hstage/hstage/pkg/kube/internal/apply/prune"
	"github.com/hstage/hstage/pkg/kube/internal/apply/target"
	"github.com/hstage/hstage/pkg/kube/internal/apply/write"
	"github.com/hstage/hstage/pkg/kube/internal/fields"
	"github.com/hstage/hstage/pkg/parallel"
)

// Outcomes has an entry for each object that the run had changed: nil, or why that was not undone.
type Outcomes map[target.ID]error

var errHookEnded = errors.New("what a hook has done cannot be undone")

// Run first puts back what was there, in the order of applying, so that Pods start with their old config.
// Then it removes what is new, in the order of deleting. madeSet means that the run has created its set.
func Run(ctx context.Context, env execute.Env, p plan.Plan, madeSet bool) (Outcomes, error) {
	steps, outcomes := changes(p), Outcomes{}
	each := func(chosen func(plan.Step) bool) {
		due := slices.DeleteFunc(slices.Clone(steps), func(s plan.Step) bool { return !chosen(s) })
		cluster, users, errs := observe.NewCluster(env.Client), usersThatStay(steps, outcomes), make([]error, len(due))
		_ = parallel.Each(due, parallel.Requests, func(i int, s plan.Step) error { // each error has its place
			switch user, used := users[s.ID()]; {
			case p.Overtaken:
				errs[i] = prune.ErrOvertaken
			case used && s.Before == nil:
				errs[i] = fmt.Errorf("%s stays, and uses it", user)
			default:
				errs[i] = parallel.Safely(func() error { return undo(ctx, env, cluster, s) })
			}
			return nil
		})
		for i, s := range due {
			outcomes[s.ID()] = errs[i]
		}
	}
	for _, phase := range target.Phases {
		each(func(s plan.Step) bool { return s.Phase == phase && s.Before != nil })
	}
	for _, phase := range slices.Backward(target.Phases) {
		for _, uses := range []bool{true, false} { // a claim and its StorageClass are of one phase
			each(func(s plan.Step) bool {
				return s.Phase == phase && s.Before == nil && (len(target.Uses(s.Want)) > 0) == uses
			})
		}
	}
	switch {
	case p.Overtaken:
		return outcomes, nil
	case slices.ContainsFunc(steps, func(s plan.Step) bool {
		return outcomes[s.ID()] != nil && s.Hook == nil && s.Phase != target.Definitions
	}):
		return outcomes, keepHooksDue(ctx, env, p, steps, outcomes)
	}
	err := p.Hooks.Records.New().Delete(ctx, env.Client)
	if err == nil && madeSet && p.Set.UID != "" && outcomes.Complete() {
		if _, err = (write.Delete{Ref: p.Set.Ref, UID: p.Set.UID}).Send(ctx, env.Client, api.ForReal); err != nil {
			err = fmt.Errorf("the ApplySet's parent, %s: not rolled back: %w", p.Set.Ref, err)
		}
	}
	return outcomes, err
}

// usersThatStay returns, for each object that is in use, a user of it whose change was not undone.
func usersThatStay(steps []plan.Step, outcomes Outcomes) map[target.ID]api.Ref {
	users := map[target.ID]api.Ref{}
	for _, s := range steps {
		if err := outcomes[s.ID()]; err != nil && s.Want != nil && !errors.Is(err, errHookEnded) {
			for _, use := range target.Uses(s.Want) {
				users[use.ID] = s.Ref
			}
		}
	}
	return users
}

// keepHooksDue is for a run of which a change stays. The next run may then be an upgrade or change nothing,
// so the hooks need their records again if one was undone, and not just deleted by its policy.
func keepHooksDue(ctx context.Context, env execute.Env, p plan.Plan, steps []plan.Step, outcomes Outcomes) error {
	if !slices.ContainsFunc(steps, func(s plan.Step) bool { return s.Run != nil && s.Live != nil && outcomes[s.ID()] == nil }) {
		return nil
	}
	_, err := p.Hooks.Records.Write(ctx, env.Client, p.Set)
	return err
}

// Complete reports whether all was undone.
func (o Outcomes) Complete() bool {
	for _, err := range o {
		if err != nil {
			return false
		}
	}
	return true
}

// changes returns one step for each object that has changed, from its first state to its last.
func changes(p plan.Plan) (steps []plan.Step) {
	index := map[target.ID]int{}
	for _, s := range slices.Concat(p.Steps, p.Prunes) {
		if i, twice := index[s.ID()]; s.Done && s.Changed && twice {
			s.Before = steps[i].Before
			steps[i] = s
		} else if s.Done && s.Changed {
			index[s.ID()], steps = len(steps), append(steps, s)
		}
	}
	return steps
}

func undo(ctx context.Context, env execute.Env, cluster observe.Cluster, s plan.Step) error {
	if s.Name == "" {
		return errors.New("the server has not told its name")
	}
	now := s.Object
	var err error
	if now.Live, err = cluster.Get(ctx, s.Ref); err != nil {
		return err
	}
	if s.RunsOnce() && s.Run != nil {
		if hook.IsRunning(now) {
			return errors.New("it is a hook that is still running")
		}
		return errHookEnded
	}
	if now.Live != nil && s.Live != nil && s.Live != s.Before && !now.Terminating() &&
		(now.Live.GetUID() != s.Live.GetUID() || fields.Reapplied(s.Live, now.Live)) {
		return errors.New("another run has changed it since")
	}
	switch {
	case s.Before == nil:
		return remove(ctx, env, cluster, now)
	case now.Live != nil && now.Live.GetUID() == s.Before.GetUID() && !now.Terminating():
		return revert(ctx, env.Client, s)
	default:
		return restore(ctx, env, cluster, now, s.Before)
	}
}

func remove(ctx context.Context, env execute.Env, cluster observe.Cluster, o observe.Object) error {
	if o.Live == nil {
		return nil
	}
	if err := guard.Annotated(o); err != nil {
		return err
	}
	if err := guard.Data(ctx, cluster, o, "deleting"); err != nil {
		return err
	}
	left, err := write.Delete{Ref: o.Ref, UID: o.Live.GetUID()}.Send(ctx, env.Client, api.ForReal)
	if err != nil {
		return err
	}
	return env.Gone(ctx, o.Ref, left, env.Timeout) // its operator may be next
}
