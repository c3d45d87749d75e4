package target

import (
	"slices"

	"github.com/hstage/hstage/pkg/kube/internal/kinds"
	"github.com/hstage/hstage/pkg/kube/internal/strategy"
	"github.com/hstage/hstage/pkg/kube/internal/wave"
)

// RunsOnce reports whether the object does some work and ends.
func (t Target) RunsOnce() bool { return t.Is(kinds.Job, kinds.Pod) }

// Idle reports whether the target is a hook that this run does not run.
func (t Target) Idle() bool { return t.Hook != nil && t.Run == nil }

// asHook makes a target that of a hook. A Namespace or a CRD is applied like any other, as no policy may delete it.
func (t Target) asHook(hook *wave.Hook) Target {
	if hook == nil || t.Phase == Definitions {
		return t
	}
	t.Hook = hook
	if t.Choice.ByTable() || t.Choice.Strategy == strategy.Apply || t.Choice.Strategy == strategy.Replace {
		t.Choice = strategy.Choice{Strategy: strategy.ForceReplace, Table: strategy.Default.Name}
	}
	return t
}

// definitionsFirst puts Namespaces and CRDs before all waves, if the input states any order.
func definitionsFirst(targets []Target) {
	if !slices.ContainsFunc(targets, func(t Target) bool { return t.Hook != nil || t.Wave != wave.Wave{} }) {
		return
	}
	for i, t := range targets {
		if t.Phase == Definitions {
			targets[i].Wave = wave.Wave{Stage: wave.Definitions}
		}
	}
}
