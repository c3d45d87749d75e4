package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hstage/hstage/pkg/kube/internal/apply/guard"
	"github.com/hstage/hstage/pkg/kube/internal/apply/hook"
	"github.com/hstage/hstage/pkg/kube/internal/apply/keep"
	"github.com/hstage/hstage/pkg/kube/internal/apply/observe"
	"github.com/hstage/hstage/pkg/kube/internal/fields"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
	"github.com/hstage/hstage/pkg/kube/internal/strategy"
	"github.com/hstage/hstage/pkg/kube/internal/wave"
)

// withHooks plans the hooks that are to run, once all else is planned. A hook's second run is a further step.
func withHooks(ctx context.Context, cluster observe.Cluster, p Plan, input []observe.Object) (Plan, error) {
	records, err := hook.Read(ctx, cluster, input, p.Namespace)
	if len(records) == 0 || err != nil {
		return p, err
	}
	changes := changesBesidesHooks(ctx, cluster, p)
	p.Hooks, p.Steps = hook.Plan(input, records, changes), slices.Clone(p.Steps)
	var later []Step
	for i, o := range input {
		runs := p.Hooks.Runs[i]
		if len(runs) == 0 {
			if o.Hook != nil && changes {
				p.Steps[i] = p.Steps[i].Skip(fmt.Errorf("it is a %s hook, and this run is an %s", o.Hook.Moments[0].Name, p.Hooks.Event))
			} else if o.Hook != nil && isOutdated(o, p.Hooks.Event) {
				p.Steps[i] = p.Steps[i].Skip(errors.New("this hook differs from its manifest, and runs when something else changes"))
				p.Steps[i].Differs = true
			}
			continue
		}
		p.Steps[i] = Step{Object: forRun(o, runs[0], p.Options)}
		for _, run := range runs[1:] {
			run.Resumed = false
			later = append(later, secondRun(forRun(o, run, p.Options)))
		}
	}
	others := p.Others()
	p.Steps = append(Each(p.Steps, func(s Step) Step {
		if s.Run == nil {
			return s
		}
		return under(ctx, cluster, others, s.Object, p.Options)
	}), later...)
	return p, nil
}

func isOutdated(o observe.Object, event wave.Event) bool {
	return o.Live != nil && o.Hook.IsFor(event) && !fields.ProvesMatch(o.Want, o.Live) && !fields.Covers(o.Live.Object, o.Want.Object)
}

// changesBesidesHooks reports whether hooks have a reason to run. In an input of hooks alone, their own change is one.
func changesBesidesHooks(ctx context.Context, cluster observe.Cluster, p Plan) bool {
	steps := p.Steps
	if !slices.ContainsFunc(steps, func(s Step) bool { return s.Hook == nil && s.LeftOut == "" }) {
		steps = Each(steps, func(s Step) Step {
			if s.Hook == nil || !s.Hook.IsFor(wave.Install) {
				return s
			}
			s.Hook = nil
			return Object(ctx, cluster, s.Object, p.Options)
		})
	}
	return slices.ContainsFunc(slices.Concat(steps, p.Prunes), func(s Step) bool { return s.Changed })
}

func forRun(o observe.Object, run wave.Run, options Options) observe.Object {
	if o.Wave.Stage = run.Moment.Stage; o.Hook.ByHelm && o.RunsOnce() {
		o.Wave.Name = o.Name + o.Want.GetGenerateName()
	}
	marked := o
	if o.Live == nil {
		marked.Live = o.Want
	}
	switch annotated := guard.Annotated(marked); {
	case o.Is(kinds.PersistentVolumeClaim, kinds.PersistentVolume) && !options.AllowDataLoss:
		run.Kept = "it holds data"
	case o.Choice.Strategy == strategy.Nothing:
		run.Kept = "its strategy is " + string(strategy.Nothing)
	case annotated != nil:
		run.Kept = annotated.Error()
	}
	o.Run = &run
	return o
}

// secondRun is the likely step for a hook that has run in an earlier stage.
func secondRun(o observe.Object) Step {
	s := change(o, Recreated, o.Want)
	switch s.Before = o.Want; {
	case o.Name == "" || (o.Hook.DeleteOnSuccess && o.Run.Kept == ""):
		s.Action, s.Before = Created, nil
	case !o.RunsOnce() && (!o.Hook.DeleteBefore || o.Run.Kept != ""):
		s = noChange(o, Unchanged)
	}
	s.Provisional = true
	return s
}

// runHook plans for a hook whose object exists. A Job or a Pod that is at work is not recreated just to run again.
func runHook(ctx context.Context, cluster observe.Cluster, rules keep.Rules, options Options) (Step, error) {
	o := rules.Object
	outdated := (o.RunsOnce() || o.Hook.DeleteBefore) && !o.Run.Resumed && !hook.IsRunning(o)
	if (outdated || hook.HasFailed(o)) && (o.RunsOnce() || o.Run.Kept == "") {
		next := rules.Successor(merge(rules))
		return recreate(ctx, cluster, rules, next, "it runs again", guard.Probe(ctx, cluster, o, next.Body), options)
	}
	s, err := update(ctx, cluster, rules, options)
	if err == nil && s.Changed && o.Is(kinds.Pod) && (s.Fresh() || !fields.Covers(o.Live.Object["spec"], o.Want.Object["spec"])) {
		err = guard.StopHook(o) // an update of the image stops it too
	}
	if err == nil && !s.Changed && o.RunsOnce() {
		s = s.Note("an earlier run began it, and this one sees it to its end")
		s.Changed, s.Before, s.After = true, o.Live, o.Live
		s.Provisional = !o.Run.Resumed && o.Wave.Stage == wave.Post // if it ends before its turn, it runs again
	}
	return s, err
}

// Place says where in the order a step is, and what a hook's policy does. It is empty for the default wave.
func (s Step) Place() (notes []string) {
	if s.Run != nil {
		notes = append(notes, s.Run.Moment.Name+" hook")
	}
	if s.Wave.Number != 0 {
		notes = append(notes, fmt.Sprintf("wave %d", s.Wave.Number))
	}
	switch {
	case s.Run == nil:
	case s.Run.Kept != "" && (s.Hook.DeleteOnSuccess || (s.Hook.DeleteBefore && !s.Fresh())):
		notes = append(notes, "not deleted, as "+s.Run.Kept)
	case s.Hook.DeleteOnSuccess:
		notes = append(notes, "deleted on success")
	}
	return notes
}
