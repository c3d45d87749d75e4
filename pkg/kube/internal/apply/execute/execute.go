// Package execute carries out a plan. It owns the order, the concurrency, and what happens when the
// cluster has moved on since the plan was made.
package execute

import (
	"context"
	"slices"

	"github.com/hstage/hstage/pkg/kube/internal/apply/plan"
	"github.com/hstage/hstage/pkg/kube/internal/apply/target"
	"github.com/hstage/hstage/pkg/kube/internal/apply/wait"
	"github.com/hstage/hstage/pkg/kube/internal/wave"
)

// Env is what the stages of a real run work with.
type Env struct {
	wait.Waiter
	StepDone func()
}

// Apply carries out the plan's steps for the input, wave by wave, and waits for each wave that has to be
// ready. It begins nothing once ctx has ended.
func Apply(ctx context.Context, env Env, p plan.Plan) (_ plan.Plan, err error) {
	if p, err = recordHooks(ctx, env, p); err != nil {
		return p, err
	}
	waves := p.Waves()
	for i, w := range waves {
		unfinished := func(s plan.Step) bool { return s.Wave == w && (!s.Done || s.Action == plan.Failed) }
		if p = applyWave(ctx, env, p, w); ctx.Err() != nil || slices.ContainsFunc(p.Steps, unfinished) {
			break
		}
		if p.Steps, err = env.Ready(ctx, p.Steps, awaitedIn(p, w)); err != nil {
			return p, err
		}
		if slices.ContainsFunc(p.Steps, unfinished) {
			p.Steps = deleteFailedHooks(ctx, env, p)
			break
		}
		if i+1 == len(waves) || waves[i+1].Stage != w.Stage {
			if p, err = endHooks(ctx, env, p, w.Stage); err != nil {
				return p, err
			}
		}
	}
	return p.HoldBack(), nil //nolint:nilerr // the caller reports an interruption
}

// awaitedIn tells which steps are waited for after a wave. A wave that nothing follows needs no wait of its own.
func awaitedIn(p plan.Plan, w wave.Wave) func(plan.Step) bool {
	all := p.Wait || slices.ContainsFunc(p.Steps, func(s plan.Step) bool {
		return w.Before(s.Wave) && (s.Changed || s.Provisional || s.Action == plan.Failed)
	})
	return func(s plan.Step) bool { return s.Wave == w && ((s.Hook == nil && all) || isAwaitedHook(s)) }
}

// applyWave goes phase by phase. Within a phase the recreates come last, so that all else has had its chance to fail.
func applyWave(ctx context.Context, env Env, p plan.Plan, w wave.Wave) plan.Plan {
	// A step that was known to fail may succeed after an earlier one. A second pass does what it had held back,
	// and what a webhook of the input has to accept.
	for _, last := range []bool{false, true} {
		for _, phase := range target.Phases {
			for _, recreates := range []bool{false, true} {
				due := func(s plan.Step) bool { return s.Wave == w && s.Phase == phase && !s.Done && (last || !s.Deferred) }
				if !slices.ContainsFunc(p.Steps, due) {
					break
				}
				turn := turn{env, p.Options, p.Others(), recreates, last}
				p.Steps = plan.Each(p.Steps, func(s plan.Step) plan.Step {
					if !due(s) {
						return s
					}
					return turn.converge(ctx, s)
				})
			}
		}
	}
	return p
}

// One carries out a single step, outside the order of the plan.
func One(ctx context.Context, env Env, options plan.Options, s plan.Step) plan.Step {
	return turn{env, options, plan.Others{}, true, true}.converge(ctx, s)
}

// Once sends a step's requests, and never plans again.
func Once(ctx context.Context, env Env, s plan.Step) (plan.Step, error) {
	return carryOut(ctx, env, s, true)
}

// Replanned returns a step that reads its object again before it does anything.
func Replanned(s plan.Step) plan.Step { return plan.Step{Object: s.Object, Provisional: true} }
