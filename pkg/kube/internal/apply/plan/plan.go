// Package plan makes the one plan of a run: a step for each object of the input, and for each to prune. A
// dry run and a diff report it, and a real run executes it.
//
// Planning writes nothing. It sends no request where managedFields can answer, and otherwise asks an
// observe.Cluster.
package plan

import (
	"context"
	"fmt"
	"slices"

	"github.com/hstage/hstage/pkg/kube/internal/apply/applyset"
	"github.com/hstage/hstage/pkg/kube/internal/apply/guard"
	"github.com/hstage/hstage/pkg/kube/internal/apply/hook"
	"github.com/hstage/hstage/pkg/kube/internal/apply/keep"
	"github.com/hstage/hstage/pkg/kube/internal/apply/observe"
	"github.com/hstage/hstage/pkg/kube/internal/apply/refusal"
	"github.com/hstage/hstage/pkg/kube/internal/apply/target"
	"github.com/hstage/hstage/pkg/kube/internal/fields"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
	"github.com/hstage/hstage/pkg/kube/internal/strategy"
	"github.com/hstage/hstage/pkg/kube/internal/wave"
	"github.com/hstage/hstage/pkg/parallel"
)

// Options are the user's choices that bear on a plan.
type Options struct {
	keep.Options
	Namespace       string // the run's
	AllowDataLoss   bool
	FailOnConflict  bool // instead of taking a field from its owner
	RerunFailed     bool
	RestartOnConfig bool
	SpareShared     bool
	Rollback        bool // so that nothing more is written once a step fails
	Wait            bool // so that old Pods have gone by the time of the prune
	DryRun          bool // so that no create is its own check
}

// Plan is all that a run does. Each stage of a run returns a copy with what it has done.
type Plan struct {
	Options
	Steps    []Step // in the input's order, and then any second step for an object
	Hooks    hook.Schedule
	Set      *applyset.Set
	Prunes   []Step
	Rescales map[int]Step // by index in Steps: what follows once an HPA is pruned
	// Overtaken means that another run of the set has begun or written since this one did.
	Overtaken bool
}

// Make plans an apply.
func Make(ctx context.Context, cluster observe.Cluster, seen observe.Snapshot, options Options) (Plan, error) {
	p := Plan{Options: options, Steps: make([]Step, len(seen.Input)), Set: seen.Set}
	for i, o := range seen.Input {
		if p.Steps[i].Object = o; o.Is(kinds.HPA) && o.LeftOut == "" {
			p.HPAs.Input = append(p.HPAs.Input, o)
		}
	}
	for _, definitions := range []bool{true, false} {
		others := p.Others()
		p.Steps = Each(p.Steps, func(s Step) Step {
			if (s.Phase == target.Definitions) != definitions {
				return s
			}
			return under(ctx, cluster, others, s.Object, p.Options)
		})
	}
	p.Steps = withProvisional(p)
	p.Prunes = prunes(ctx, cluster, p, seen.Leftovers)
	p, err := withHooks(ctx, cluster, p, seen.Input)
	if err != nil {
		return p, err
	}
	p.Steps = withRestarts(ctx, cluster, p)
	p.Steps = withProvisional(p) // for the steps that those two have planned
	p.Steps = withCheckedCreates(ctx, cluster, p)
	p.Rescales = rescales(ctx, cluster, p)
	return p, ctx.Err()
}

// under is Object, but what lives in a Namespace or under a CRD that is made anew does not exist, whatever was observed.
func under(ctx context.Context, cluster observe.Cluster, others Others, o observe.Object, options Options) Step {
	if _, isNew := others.freshParent(Step{Object: o}); isNew && o.LeftOut == "" && !o.Idle() {
		return creation(observe.Object{Target: o.Target}, o.Want)
	}
	return Object(ctx, cluster, o, options)
}

// Waves returns the waves of the steps, in order.
func (p Plan) Waves() (waves []wave.Wave) {
	for _, s := range p.Steps {
		if !slices.Contains(waves, s.Wave) {
			waves = append(waves, s.Wave)
		}
	}
	slices.SortFunc(waves, wave.Compare)
	return waves
}

// Each returns what f makes of each step. It works on several at once, and a panic fails only its step.
func Each(steps []Step, f func(Step) Step) []Step {
	results := make([]Step, len(steps))
	_ = parallel.Each(steps, parallel.Requests, func(i int, s Step) error { // no error is left to return
		if err := parallel.Safely(func() error { results[i] = f(s); return nil }); err != nil {
			results[i] = s.Fail(err)
			results[i].Done = true
		}
		return nil
	})
	return results
}

// withProvisional marks the steps for which the server's answer will be different after an earlier step.
func withProvisional(p Plan) []Step {
	steps, others := slices.Clone(p.Steps), p.Others()
	for i, s := range steps {
		if failed(s) {
			if note, found := whyNotValidated(others, s, s.Reason); found {
				steps[i] = unchecked(s).Note(note)
			}
		} else if crd := others.crd(s); crd.Action == Updated && s.Writes() && s.Live != nil {
			steps[i].Provisional = true
		}
	}
	return steps
}

// withCheckedCreates has the server check the creates that cannot be their own check: all of a dry run's,
// and those that come after a recreate or a hook, which must not begin if one is invalid. A run that would be
// rolled back had better not begin either.
func withCheckedCreates(ctx context.Context, cluster observe.Cluster, p Plan) []Step {
	all, unchecked := p.DryRun || p.Rollback || len(p.Waves()) > 1, target.Admission
	for _, s := range p.Steps {
		if s.Action == Recreated {
			unchecked = min(unchecked, s.Phase)
		}
	}
	others := p.Others()
	return Each(p.Steps, func(s Step) Step {
		if s.Action != Created || s.Provisional || (!all && s.Phase <= unchecked) {
			return s
		}
		awaited, waits := others.freshParent(s)
		note := notValidated(awaited)
		if !waits {
			err := checkCreate(ctx, cluster, s)
			if err == nil || (refusal.ControllerBehind(err) && !p.DryRun) {
				return s
			}
			if note, waits = whyNotValidated(others, s, err); !waits {
				return s.Fail(err)
			}
		}
		if p.DryRun {
			return s.Note(note)
		}
		return s
	})
}

func checkCreate(ctx context.Context, cluster observe.Cluster, s Step) error {
	if s.Live != nil { // it is being deleted
		return guard.Probe(ctx, cluster, s.Object, s.After)
	}
	_, err := cluster.Try(ctx, s.Write)
	return err
}

// unchecked is the likely step for an object that the server refuses for want of an earlier step.
func unchecked(s Step) Step {
	rules := s.rules
	switch {
	case s.Live == nil:
		s = creation(s.Object, s.Want)
	case s.Choice.Strategy == strategy.Nothing:
		s = noChange(s.Object, Skipped)
	default:
		s = change(s.Object, Updated, fields.Merge(s.Want, s.Live, nil, fields.OwnersOf(s.Live)))
	}
	s.Provisional, s.rules = true, rules
	return s
}

func notValidated(awaited Step) string {
	return fmt.Sprintf("the server could not validate it before %s is %s", awaited.Ref, awaited.Action)
}

// whyNotValidated returns the note for a step that the server refuses only for want of another of the run.
func whyNotValidated(others Others, s Step, err error) (note string, found bool) {
	if definer, found := others.Webhook(s, err); found {
		return fmt.Sprintf("the server could not validate it before the webhook of %s serves", definer.Ref), true
	}
	awaited, found := others.Awaited(s, err)
	if !found {
		awaited, found = others.mayPermit(s, err)
	}
	return notValidated(awaited), found
}

// rescales plans again what a pruned HPA has scaled, since the count is then the manifest's.
func rescales(ctx context.Context, cluster observe.Cluster, p Plan) map[int]Step {
	steps, options := map[int]Step{}, p.AfterPrune()
	for _, hpa := range p.Prunes {
		if !hpa.Is(kinds.HPA) || hpa.Action != Deleted {
			continue
		}
		for i, s := range p.Steps {
			if s.Live != nil && s.Action != Created && keep.Scales(hpa.Live, s.Ref) {
				steps[i] = Object(ctx, cluster, s.Object, options)
			}
		}
	}
	return steps
}

// AfterPrune returns the options for planning once the prunes are done.
func (p Plan) AfterPrune() Options {
	options := p.Options
	for _, s := range p.Prunes {
		if s.Is(kinds.HPA) && s.Action == Deleted {
			options.HPAs.Pruned = append(options.HPAs.Pruned, s.ID())
		}
	}
	return options
}

// Failed reports whether any step has failed, or is known to fail.
func (p Plan) Failed() bool {
	return slices.ContainsFunc(p.Steps, failed) || slices.ContainsFunc(p.Prunes, failed)
}

// HoldBack returns the plan with an outcome for each step that a failure keeps from being done. After a
// failure in the input, what would have been pruned is not reported.
func (p Plan) HoldBack() Plan {
	others := p.Others()
	hold := func(steps []Step) []Step {
		steps = slices.Clone(steps)
		for i, s := range steps {
			if held, isHeld := others.Hold(s); isHeld && !s.Done {
				steps[i] = held
			}
		}
		return steps
	}
	if p.Steps, p.Prunes = hold(p.Steps), hold(p.Prunes); slices.ContainsFunc(p.Steps, failed) {
		p.Prunes = nil
	}
	return p
}

// Preview returns the plan as a real run would leave it.
func (p Plan) Preview() Plan {
	p = p.HoldBack()
	for i, next := range p.Rescales {
		if !p.Failed() {
			p.Steps[i] = p.Steps[i].Then(next)
		}
	}
	for _, steps := range [][]Step{p.Steps, p.Prunes} {
		for i := range steps {
			steps[i].Done = true
		}
	}
	return p
}
