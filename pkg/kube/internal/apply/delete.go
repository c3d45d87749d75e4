package apply

import (
	"context"
	"errors"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply/execute"
	"github.com/hstage/hstage/pkg/kube/internal/apply/observe"
	"github.com/hstage/hstage/pkg/kube/internal/apply/plan"
	"github.com/hstage/hstage/pkg/kube/internal/apply/target"
	"github.com/hstage/hstage/pkg/kube/internal/manifest"
)

// Delete removes objects, in the reverse of the order in which Run applies them. It returns as Run does.
func Delete(ctx context.Context, client *api.Client, objects []manifest.Object, options Options) (Report, error) {
	env, count := newEnv(client, options)
	if objects = options.selected(objects); len(objects) == 0 && options.Selector != nil {
		return Report{Warnings: []string{options.noneSelected()}}, nil
	}
	p, err := planDelete(ctx, client, objects, options)
	absent := make([]bool, len(p.Steps))
	for i, s := range p.Steps {
		absent[i] = s.Action == Unchanged && s.Live == nil
	}
	switch {
	case err != nil:
		return refuse(ctx, err)
	case options.DryRun || p.Failed():
		p = p.Preview()
	default:
		count(p)
		if p.Steps, _, err = execute.Remove(ctx, env, p.Steps, options.Wait); err == nil {
			err = p.Hooks.Records.Delete(ctx, client)
		}
	}
	for i, s := range p.Steps { // only now, since the others are deleted all the same
		if options.MustExist && absent[i] {
			p.Steps[i] = s.Fail(errors.New("it does not exist"))
		}
	}
	return finish(ctx, client, p, err)
}

func planDelete(ctx context.Context, client *api.Client, objects []manifest.Object, options Options) (plan.Plan, error) {
	targets, err := targetsOf(ctx, client, objects, target.Options{Policy: options.Policy, ToDelete: true})
	if err != nil {
		return plan.Plan{}, err
	}
	seen, err := observe.Targets(ctx, client, targets)
	if err != nil {
		return plan.Plan{}, err
	}
	return plan.MakeDelete(ctx, options.cluster(ctx, client, seen), seen, options.forPlan(client))
}
