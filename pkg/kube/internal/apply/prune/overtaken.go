package prune

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/hstage/hstage/pkg/kube/internal/apply/applyset"
	"github.com/hstage/hstage/pkg/kube/internal/apply/execute"
	"github.com/hstage/hstage/pkg/kube/internal/apply/observe"
	"github.com/hstage/hstage/pkg/kube/internal/apply/plan"
	"github.com/hstage/hstage/pkg/kube/internal/apply/target"
	"github.com/hstage/hstage/pkg/kube/internal/fields"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
)

// checkTurn reads the parent again. If another run has been at work beside this one, it reads the input's
// objects again too, and fails those that are no longer as this run left them. A run that was overtaken has
// its prunes skipped.
func checkTurn(ctx context.Context, env execute.Env, p plan.Plan, turn Turn) (_ plan.Plan, overtaken bool, err error) {
	set, err := p.Set.Read(ctx, env.Client)
	if err != nil {
		return p, false, err
	}
	p.Set, overtaken = &set, set.Run != turn.run
	if overtaken || turn.contested {
		var changed bool
		if p.Steps, changed, err = compare(ctx, env, p); err != nil {
			return p, false, fmt.Errorf("reading what another run of the set has left: %w", err)
		}
		overtaken = overtaken || changed
	}
	if overtaken {
		p.Prunes, p.Overtaken = slices.Clone(p.Prunes), true
		for i, s := range p.Prunes {
			if !s.Done {
				p.Prunes[i] = s.Skip(fmt.Errorf("not pruned: %w", ErrOvertaken))
			}
		}
	}
	return p, overtaken, nil
}

// compare holds the steps against the cluster. A workload of this run may have been written last, so what
// the workloads use as they are now is protected from the other run's prune, or made again.
func compare(ctx context.Context, env execute.Env, p plan.Plan) (steps []plan.Step, changed bool, err error) {
	targets := make([]target.Target, len(p.Steps))
	for i, s := range p.Steps {
		targets[i] = s.Target
		targets[i].Served = true
	}
	now, err := observe.Targets(ctx, env.Client, targets)
	used := sets.New[target.ID]()
	for _, o := range now {
		if o.Live != nil {
			for _, use := range target.Uses(o.Live) {
				used.Insert(use.ID)
			}
		}
	}
	steps = slices.Clone(p.Steps)
	env.StepDone = func() {} // each has been counted
	for i, s := range p.Steps {
		if s.Live == nil || s.Action == plan.Skipped || s.Hook != nil {
			continue
		}
		exists := now[i].Live != nil
		if err = cmp.Or(err, now[i].Err); err == nil && exists && used.Has(s.ID()) && p.Set.Run != "" && p.Set.Pruning.Has(applyset.ShortUID(now[i].Live)) {
			exists, err = protect(ctx, env.Client, s.Ref)
		}
		switch {
		case err != nil:
			return steps, false, err
		case !exists && used.Has(s.ID()):
			steps[i] = s.Then(execute.One(ctx, env, p.Options, execute.Replanned(s)))
		case s.Action == plan.Failed, !exists && s.Is(kinds.Job): // which may go by itself
		case !exists:
			steps[i], changed = s.Fail(fmt.Errorf("%w, and has deleted it", ErrOvertaken)), true
		case fields.Reapplied(s.Live, now[i].Live):
			steps[i], changed = s.Fail(fmt.Errorf("%w, and has changed it", ErrOvertaken)), true
		}
	}
	return steps, changed, nil
}
