// Package apply brings a cluster to a set of manifests, or removes them from it.
//
// A run goes through the packages below this one, and passes a value from each to the next:
//
//	target   the input, checked, with each object's resource and strategy
//	observe  the live objects, in bulk
//	plan     one plan for the whole run, which a dry run only reports
//	execute  its writes
//	wait     until the objects are ready
//	prune    what has left the set
package apply

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply/applyset"
	"github.com/hstage/hstage/pkg/kube/internal/apply/execute"
	"github.com/hstage/hstage/pkg/kube/internal/apply/keep"
	"github.com/hstage/hstage/pkg/kube/internal/apply/observe"
	"github.com/hstage/hstage/pkg/kube/internal/apply/plan"
	"github.com/hstage/hstage/pkg/kube/internal/apply/prune"
	"github.com/hstage/hstage/pkg/kube/internal/apply/target"
	"github.com/hstage/hstage/pkg/kube/internal/manifest"
	"github.com/hstage/hstage/pkg/kube/internal/strategy"
)

// DefaultTimeout is how long a wait may last unless Options says otherwise.
const DefaultTimeout = 5 * time.Minute

// Options are a user's choices. The zero value is a plain apply with the default table.
type Options struct {
	Policy         strategy.Policy
	DryRun         bool
	Wait           bool          // until objects are ready, or gone
	Timeout        time.Duration // for each wait
	ApplySet       string        // if set, prune what an earlier run of this set applied
	Adopt          bool          // move objects of other sets into that one
	MakeNamespace  bool          // add the run's namespace to that set, if it is missing
	TakeOverFrom   []string      // field managers whose fields go if the manifest lacks them
	AllowDataLoss  bool
	FailOnConflict bool           // instead of taking a field from its owner
	RerunFailed    bool           // recreate a Job or a Pod that has failed
	Progress       func(Progress) // never called concurrently
}

func (o Options) forPlan(client *api.Client) plan.Options {
	return plan.Options{
		Options:   keep.Options{TakeOverFrom: o.TakeOverFrom, Adopt: o.Adopt},
		Namespace: client.Namespace, AllowDataLoss: o.AllowDataLoss, FailOnConflict: o.FailOnConflict,
		RerunFailed: o.RerunFailed, Wait: o.Wait, DryRun: o.DryRun,
	}
}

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
			return finish(ctx, client, p.Preview(), err)
		}
		count(p)
		var turn prune.Turn
		if set != nil {
			if p, turn, err = prune.Begin(ctx, env, p); apierrors.IsConflict(err) && plans < maxPlans {
				continue
			}
		}
		if err == nil {
			p, err = carryOut(ctx, env, p, turn)
		}
		return finish(ctx, client, p, err)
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
	objects, err := withNamespace(ctx, client, objects, options)
	if err != nil {
		return nil, nil, err
	}
	targets, err := targetsOf(ctx, client, objects, target.Options{Policy: options.Policy})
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
	if p = execute.Apply(ctx, env, p); p.Wait && !p.Failed() && ctx.Err() == nil {
		if p.Steps, err = env.Ready(ctx, p.Steps); err != nil {
			return p, err
		}
	}
	return prune.End(ctx, env, p, turn)
}

// Delete removes objects, in the reverse of the order in which Run applies them. It returns as Run does.
func Delete(ctx context.Context, client *api.Client, objects []manifest.Object, options Options) (Report, error) {
	env, count := newEnv(client, options)
	p, err := planDelete(ctx, client, objects, options)
	switch {
	case err != nil:
		return refuse(ctx, err)
	case options.DryRun || p.Failed():
		p = p.Preview()
	default:
		count(p)
		p.Steps, _, err = execute.Remove(ctx, env, p.Steps, options.Wait)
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
