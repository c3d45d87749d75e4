// Package apply brings a cluster to a set of manifests, or removes them from it.
//
// A run goes through the packages below this one, and passes a value from each to the next:
//
//	target   the input, checked, with each object's resource and strategy
//	observe  the live objects, in bulk
//	plan     one plan for the whole run, which a dry run only reports
//	execute  its writes, wave by wave
//	wait     until the objects are ready
//	prune    what has left the set
//	rollback what a failed run has changed, if the user asks
package apply

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply/applyset"
	"github.com/hstage/hstage/pkg/kube/internal/apply/execute"
	"github.com/hstage/hstage/pkg/kube/internal/apply/observe"
	"github.com/hstage/hstage/pkg/kube/internal/apply/plan"
	"github.com/hstage/hstage/pkg/kube/internal/apply/prune"
	"github.com/hstage/hstage/pkg/kube/internal/apply/target"
	"github.com/hstage/hstage/pkg/kube/internal/manifest"
)

// Verb is Run or Delete.
type Verb func(context.Context, *api.Client, []manifest.Object, Options) (Report, error)

// maxPlans bounds the plans of a run whose set other runs keep changing.
const maxPlans = 8

// Run applies objects. The error lists every failure; the Report says what was done all the same.
// If the input is at fault nothing was written, and the Report is empty.
func Run(ctx context.Context, client *api.Client, objects []manifest.Object, options Options) (Report, error) {
	env, count := newEnv(client, options)
	targets, set, err := resolve(ctx, client, objects, options)
	if err != nil {
		return refuse(ctx, err)
	}
	for plans := 1; ; plans++ {
		seen, err := observe.Run(ctx, client, targets, set)
		if err != nil {
			return refuse(ctx, err)
		}
		cluster := options.cluster(ctx, client, seen.Input)
		p, err := plan.Make(ctx, cluster, seen, options.forPlan(client))
		if err != nil {
			return refuse(ctx, err)
		}
		if options.DryRun {
			if set != nil {
				err = prune.Check(ctx, cluster, p)
			}
			if err == nil && !p.Failed() {
				err = p.Hooks.Records.Check(ctx, cluster)
			}
			return finish(ctx, client, p.Preview(), err)
		}
		count(p)
		var turn prune.Turn
		if set != nil {
			if p, turn, err = prune.Begin(ctx, env, p); apierrors.IsConflict(err) && plans < maxPlans {
				continue
			}
		}
		if err == nil && options.Begun != nil {
			err = options.Begun(ctx)
		}
		if err == nil {
			p, err = carryOut(ctx, env, p, turn)
		}
		report, err := finish(ctx, client, p, err)
		if err != nil && options.Rollback && ctx.Err() == nil {
			return rollBack(ctx, env, p, set != nil && seen.Set.UID == "", report, err)
		}
		return report, err
	}
}

func targetsOf(ctx context.Context, client *api.Client, objects []manifest.Object, how target.Options) ([]target.Target, error) {
	catalog, err := client.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	how.Namespace, how.NamespaceGiven = client.Namespace, client.NamespaceGiven
	return target.Resolve(catalog, objects, how)
}

func resolve(ctx context.Context, client *api.Client, objects []manifest.Object, options Options) ([]target.Target, *applyset.Set, error) {
	if objects = options.selected(objects); len(objects) == 0 && options.Selector != nil {
		return nil, nil, errors.New(options.noneSelected())
	}
	objects, err := withNamespace(ctx, client, objects, options)
	if err != nil {
		return nil, nil, err
	}
	targets, err := targetsOf(ctx, client, objects, target.Options{Policy: options.Policy, NoHooks: options.NoHooks})
	if err != nil || options.ApplySet == "" {
		return targets, nil, err
	}
	set, err := applyset.Named(client.Namespace, options.ApplySet)
	if err != nil {
		return nil, nil, err
	}
	return targets, &set, set.Label(targets)
}

func carryOut(ctx context.Context, env execute.Env, p plan.Plan, turn prune.Turn) (_ plan.Plan, err error) {
	if p, err = execute.Apply(ctx, env, p); err != nil {
		return p, err
	}
	return prune.End(ctx, env, p, turn)
}

// refuse ends a run that has written nothing.
func refuse(ctx context.Context, err error) (Report, error) {
	if ctx.Err() != nil {
		err = errors.New("interrupted; nothing was changed")
	}
	return Report{}, err
}

// finish makes the report, and joins its failures with the error that ended the run, if any.
func finish(ctx context.Context, client *api.Client, p plan.Plan, err error) (Report, error) {
	report := newReport(p, client.Warnings())
	if ctx.Err() != nil {
		err = errors.New("interrupted; run the same command again to finish")
	}
	return report, errors.Join(report.failures(), err)
}
