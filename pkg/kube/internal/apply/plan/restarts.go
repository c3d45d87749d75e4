package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply/guard"
	"github.com/hstage/hstage/pkg/kube/internal/apply/keep"
	"github.com/hstage/hstage/pkg/kube/internal/apply/observe"
	"github.com/hstage/hstage/pkg/kube/internal/apply/restart"
	"github.com/hstage/hstage/pkg/kube/internal/apply/target"
	"github.com/hstage/hstage/pkg/kube/internal/fields"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
	"github.com/hstage/hstage/pkg/kube/internal/remedy"
	"github.com/hstage/hstage/pkg/kube/internal/strategy"
)

// withRestarts restarts the workloads that read a changed config, or names them on the config's step.
func withRestarts(ctx context.Context, cluster observe.Cluster, p Plan) []Step {
	if !p.RestartOnConfig && !slices.ContainsFunc(p.Steps, func(s Step) bool { return s.Before != nil && changesData(s) }) {
		return p.Steps
	}
	steps := slices.Clone(p.Steps)
	restarts := func(s Step) bool { return p.RestartOnConfig && s.Choice.Strategy != strategy.Nothing }
	readers, configs := readersOf(steps)
	for c, config := range p.Steps {
		if len(readers[c]) == 0 || !changesData(config) {
			continue
		}
		var restarted []*api.Object
		var outdated []api.Ref
		for _, w := range readers[c] {
			if restarts(steps[w]) {
				restarted = append(restarted, steps[w].Live)
			} else if config.Before != nil && !replacesPods(steps[w]) {
				outdated = append(outdated, steps[w].Ref)
			}
		}
		if len(restarted) > 0 {
			steps[c] = toReplan(config, restart.Announce(config.Target, restarted))
		}
		steps[c] = withOutdated(steps[c], outdated, p.RestartOnConfig)
	}
	for w, workload := range p.Steps {
		if len(configs[w]) == 0 || !restarts(workload) {
			continue
		}
		// A workload of an earlier wave than its config restarts in a step of its own.
		if next, due := restartFor(workload, steps, configs[w]); due && next.Wave == workload.Wave {
			steps[w] = next
		} else if due {
			steps = append(steps, next)
		}
	}
	others := p.Others()
	return Each(steps, func(s Step) Step {
		if s.Action != "" {
			return s
		}
		planned := under(ctx, cluster, others, s.Object, p.Options)
		planned.Notes = slices.Concat(s.Notes, planned.Notes)
		planned.Provisional = planned.Provisional || (s.Provisional && planned.Changed)
		return planned
	})
}

func changesData(s Step) bool {
	return s.Changed && s.Is(kinds.ConfigMap, kinds.Secret) && restart.DataChanges(s.Before, s.After)
}

func replacesPods(s Step) bool {
	if !s.Changed {
		return false
	}
	before, _ := podTemplate.Value(s.Before.Object)
	after, _ := podTemplate.Value(s.After.Object)
	return !fields.Covers(before, after) || !fields.Covers(after, before)
}

var podTemplate = fields.At("spec", "template")

// readersOf returns, by index, the live workloads that read each config, and the configs that each of them reads.
func readersOf(steps []Step) (readers, configs map[int][]int) {
	readers, configs, index := map[int][]int{}, map[int][]int{}, map[target.ID]int{}
	for i, s := range slices.Backward(steps) {
		if s.Is(kinds.ConfigMap, kinds.Secret) && s.LeftOut == "" {
			index[s.ID()] = i
		}
	}
	for w, s := range steps {
		if !s.Is(kinds.Deployment, kinds.StatefulSet, kinds.DaemonSet) || s.Live == nil || s.Action == Created || s.Hook != nil {
			continue
		}
		for _, use := range target.Uses(s.Want) {
			if c, found := index[use.ID]; found && !use.ByNode && !slices.Contains(configs[w], c) {
				readers[c], configs[w] = append(readers[c], w), append(configs[w], c)
			}
		}
	}
	return readers, configs
}

// toReplan returns a step without an action, for another manifest.
func toReplan(s Step, want *api.Object) Step {
	s.Want = want
	return Step{Object: s.Object}
}

// restartFor returns the step that restarts a workload, if one of its configs asks for that.
func restartFor(workload Step, steps []Step, configs []int) (next Step, due bool) {
	var tokens []string
	var causes []api.Ref
	last := workload.Wave
	for _, c := range configs {
		config := steps[c].Want
		if !keep.Restarts.In(config.Object) && steps[c].Live != nil {
			config = steps[c].Live
		}
		token, isDue := restart.Token(config, workload.Live)
		if token != "" {
			tokens = append(tokens, token)
		}
		if isDue {
			if causes = append(causes, steps[c].Ref); last.Before(steps[c].Wave) {
				last = steps[c].Wave
			}
		}
	}
	if len(causes) == 0 {
		return Step{}, false
	}
	next = toReplan(workload, restart.Restarted(workload.Want, tokens)).Note("restarted for " + guard.Few(3, causes))
	next.Wave, next.Provisional = last, last != workload.Wave
	return next, true
}

func withOutdated(config Step, workloads []api.Ref, restartOnConfig bool) Step {
	if len(workloads) == 0 {
		return config
	}
	verb, effect := "keeps", "would restart it"
	if len(workloads) > 1 {
		verb, effect = "keep", "would restart them"
	}
	text := fmt.Sprintf("%s %s the old values", guard.Few(10, workloads), verb)
	if restartOnConfig || config.Reason != nil {
		return config.Note(text)
	}
	config.Reason = remedy.Set(remedy.RestartOnConfig, effect).For(errors.New(text))
	return config
}
