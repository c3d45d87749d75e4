// Package prune carries out the part of a plan that concerns its ApplySet, safely beside other runs of that set.
//
// Runs do not wait for each other. One that changes the set writes its id on the parent, with the members that
// it may delete, and the latest to do so wins: only that one prunes. A delete that is already on its way
// is conditional on the member's resourceVersion, so another run stops it by writing to the member.
package prune

import (
	"context"
	"crypto/rand"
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
	"github.com/hstage/hstage/pkg/kube/internal/apply/write"
	"github.com/hstage/hstage/pkg/kube/internal/fields"
)

// Turn is a run's claim on its set. The zero value is that of a run with nothing to write.
type Turn struct {
	run       string
	contested bool // another run had begun, and not ended
}

// Check is the dry run of Begin.
func Check(ctx context.Context, cluster observe.Cluster, p plan.Plan) error {
	set := *p.Set
	if i := parentsNamespace(p); !changesSet(p) || (i >= 0 && p.Steps[i].Fresh()) {
		return nil
	}
	set.Version, set.Scope = "", set.Scope.Union(scopeOf(set, p.Steps))
	_, err := cluster.Try(ctx, parentWrite{set})
	return err
}

// parentWrite is the write of a set as a write.Request.
type parentWrite struct{ set applyset.Set }

func (w parentWrite) Send(ctx context.Context, client *api.Client, mode api.Mode) (*api.Object, error) {
	_, err := w.set.Write(ctx, client, mode)
	return nil, err
}

// Begin notes the run on the parent, and adds the input's kinds and namespaces before any member is written,
// so that an interrupted run forgets nothing. A conflict means that the plan is out of date.
func Begin(ctx context.Context, env execute.Env, p plan.Plan) (plan.Plan, Turn, error) {
	if !changesSet(p) {
		return p, Turn{}, nil
	}
	p.Steps = slices.Clone(p.Steps)
	if i := parentsNamespace(p); i >= 0 && p.Steps[i].Action == plan.Created {
		p.Steps[i] = execute.One(ctx, env, p.Options, p.Steps[i])
	}
	before, set := *p.Set, *p.Set
	set.Run, set.Scope, set.Pruning = rand.Text(), set.Scope.Union(scopeOf(set, p.Steps)), sets.New[string]()
	for _, s := range p.Prunes {
		if s.Delete != nil {
			set.Pruning.Insert(applyset.ShortUID(s.Live))
		}
	}
	set, err := set.Write(ctx, env.Client, api.ForReal)
	if err != nil {
		return p, Turn{}, err
	}
	p.Set = &set
	for i, s := range p.Steps {
		if s.Live != nil && before.Pruning.Has(applyset.ShortUID(s.Live)) {
			if _, err := protect(ctx, env.Client, s.Ref); err != nil {
				return p, Turn{}, err
			}
			p.Steps[i] = execute.Replanned(s)
		}
	}
	return p, Turn{set.Run, before.Run != ""}, nil
}

func changesSet(p plan.Plan) bool {
	if p.Rollback && p.Failed() { // such a run does not begin
		return false
	}
	if slices.ContainsFunc(p.Steps, func(s plan.Step) bool { return s.Writes() && (s.Delete == nil || !p.Failed()) }) {
		return true
	}
	staying := slices.DeleteFunc(slices.Clone(p.Prunes), func(s plan.Step) bool { return s.Action != plan.Skipped })
	return !p.Failed() && (len(staying) < len(p.Prunes) || p.Set.Run != "" || !p.Set.Scope.Equal(scopeOf(*p.Set, p.Steps, staying)))
}

// parentsNamespace returns the index of the step for the Namespace that holds the parent, or -1.
func parentsNamespace(p plan.Plan) int {
	namespace, _ := target.Parents(p.Set.Ref)
	return slices.IndexFunc(p.Steps, func(s plan.Step) bool { return s.ID() == namespace })
}

func scopeOf(set applyset.Set, steps ...[]plan.Step) applyset.Scope {
	var refs []api.Ref
	for _, s := range slices.Concat(steps...) {
		refs = append(refs, s.Ref)
	}
	return set.ScopeOf(refs)
}

// protect gives an object a new resourceVersion and no other change, so that another run's delete fails.
func protect(ctx context.Context, client *api.Client, ref api.Ref) (exists bool, err error) {
	for _, value := range []any{"true", nil} {
		_, err := write.Set{Ref: ref, Path: fields.At("metadata", "annotations", "hstage/wanted"), Value: value}.Send(ctx, client, api.ForReal)
		if apierrors.IsNotFound(err) {
			return false, nil
		}
		if err != nil {
			return false, fmt.Errorf("%s, which another run may prune: %w", ref, err)
		}
	}
	return true, nil
}
