package prune

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply/applyset"
	"github.com/hstage/hstage/pkg/kube/internal/apply/execute"
	"github.com/hstage/hstage/pkg/kube/internal/apply/observe"
	"github.com/hstage/hstage/pkg/kube/internal/apply/plan"
	"github.com/hstage/hstage/pkg/kube/internal/apply/target"
)

// maxRounds bounds the tries on members, and on a parent, that others keep changing.
const maxRounds = 10

// ErrOvertaken is the reason for the prunes of a run that has lost to another.
var ErrOvertaken = errors.New("another run of the set has overtaken this one")

// End prunes, unless a step has failed or the run was overtaken, and then takes the run off the parent.
func End(ctx context.Context, env execute.Env, p plan.Plan, turn Turn) (_ plan.Plan, err error) {
	if p = p.HoldBack(); turn == (Turn{}) || ctx.Err() != nil {
		return p, nil //nolint:nilerr // the caller reports an interruption
	}
	scope := p.Set.Scope
	for round, moved := 1, true; moved && err == nil; round++ {
		if round > maxRounds {
			err = errors.New("not all was pruned, as someone else keeps changing the set's members")
			break
		}
		// The members are read before the parent. A run that begins after that changes those that it wants.
		var leftovers []observe.Object
		if !p.Failed() && (len(p.Prunes) > 0 || !scope.Equal(scopeOf(*p.Set, p.Steps))) {
			if leftovers, err = observe.Leftovers(ctx, env.Client, *p.Set, objectsOf(p.Steps)); err != nil {
				return p, fmt.Errorf("nothing more was pruned: %w", err)
			}
		}
		var overtaken bool
		if p, overtaken, err = checkTurn(ctx, env, p, turn); err != nil || overtaken || p.Failed() {
			break
		}
		checked := plan.PrunesNow(ctx, observe.NewCluster(env.Client), p, leftovers)
		if ctx.Err() != nil { // a check that was cut off is no failure
			break
		}
		p.Prunes = checked
		if p = p.HoldBack(); p.Failed() {
			break
		}
		if p.Prunes, moved, err = execute.Remove(ctx, env, p.Prunes, p.Wait); !moved && err == nil {
			if p.Steps = rescale(ctx, env, p); !p.Failed() {
				scope = remaining(p, leftovers)
			}
		}
	}
	if ctx.Err() != nil {
		return p, err
	}
	return p, errors.Join(err, release(ctx, env.Client, p, turn, scope))
}

func objectsOf(steps []plan.Step) []observe.Object {
	objects := make([]observe.Object, len(steps))
	for i, s := range steps {
		objects[i] = s.Object
	}
	return objects
}

// rescale gives the manifest's replica count to what a pruned HPA had scaled.
func rescale(ctx context.Context, env execute.Env, p plan.Plan) []plan.Step {
	steps := slices.Clone(p.Steps)
	env.StepDone = func() {} // each has been counted
	for i := range p.Rescales {
		steps[i] = steps[i].Then(execute.One(ctx, env, p.AfterPrune(), execute.Replanned(steps[i])))
	}
	return steps
}

// remaining returns the scope of the input and of the leftovers that stay.
func remaining(p plan.Plan, leftovers []observe.Object) applyset.Scope {
	deleted := sets.New[target.ID]()
	for _, s := range p.Prunes {
		if s.Action == plan.Deleted {
			deleted.Insert(s.ID())
		}
	}
	var staying []plan.Step
	for _, o := range leftovers {
		if !o.Terminating() && !deleted.Has(o.ID()) {
			staying = append(staying, plan.Step{Object: o})
		}
	}
	return scopeOf(*p.Set, p.Steps, staying)
}

// release writes the scope on the parent, without the run. If another run has the parent, it only makes
// sure that this one's objects can still be found.
func release(ctx context.Context, client *api.Client, p plan.Plan, turn Turn, scope applyset.Scope) (err error) {
	set := *p.Set
	for range maxRounds {
		if set.Run == turn.run {
			set.Run, set.Scope = "", scope
		} else if wider := set.Scope.Union(scopeOf(set, p.Steps)); !wider.Equal(set.Scope) {
			set.Scope = wider
		} else {
			return nil
		}
		if _, err = set.Write(ctx, client, api.ForReal); !apierrors.IsConflict(err) {
			return err
		}
		var readErr error
		if set, readErr = set.Read(ctx, client); readErr != nil {
			return readErr
		}
		scope = scope.Union(set.Scope)
	}
	return err
}
