package apply

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/fields"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
	"github.com/hstage/hstage/pkg/kube/internal/parallel"
)

// keepAnnotation, set to "true", spares an object from pruning.
const keepAnnotation = "hstage/keep"

// prune deletes the members of a set that the input lacks, and then narrows the parent to what is left.
func (r *run) prune(ctx context.Context, set *applySet) error {
	leftovers, err := r.leftovers(ctx, set)
	if err != nil {
		return fmt.Errorf("nothing was pruned: %w", err)
	}
	r.targets = append(r.targets, leftovers...)
	// What lives in a Namespace or under a CRD is decided before them.
	for _, members := range slices.Backward(inPhases(leftovers)) {
		for _, t := range members {
			if reason, err := r.spare(ctx, set, t); err != nil {
				t.err = err
			} else if reason != "" {
				t.action, t.notes = Skipped, []string{"not pruned: " + reason}
			}
		}
	}
	doomed := slices.DeleteFunc(slices.Clone(leftovers), func(t *target) bool { return t.action == Skipped })
	if err := r.remove(ctx, doomed); err != nil {
		return err
	}
	if r.releaseReplicas(ctx, doomed); !r.allWell(ctx) || r.DryRun {
		return nil
	}
	return r.record(ctx, set, set.scopeOf(slices.DeleteFunc(slices.Clone(r.targets), func(t *target) bool {
		return t.source == nil && t.action != Skipped
	})))
}

// releaseReplicas applies again what a pruned HPA had scaled, since the count is now the manifest's.
func (r *run) releaseReplicas(ctx context.Context, pruned []*target) {
	hpas := slices.DeleteFunc(slices.Clone(pruned), func(t *target) bool { return !t.is(api.HPAs.GroupKind()) || t.action != Deleted })
	for _, t := range r.targets {
		scaled := func(hpa *target) bool { return hpa.Namespace == t.Namespace && t.isScaledBy(hpa.before) }
		if t.source == nil || t.action == Created || ctx.Err() != nil || !slices.ContainsFunc(hpas, scaled) {
			continue
		}
		first := t.outcome
		t.outcome = outcome{}
		err := r.converge(ctx, t)
		switch {
		case !t.changed:
			t.outcome = first
		case first.changed:
			t.action, t.notes, t.before = first.action, first.notes, first.before
		}
		if err != nil {
			t.fail(explain(err))
		}
	}
}

// leftovers returns what earlier runs of the set applied and the input lacks.
func (r *run) leftovers(ctx context.Context, set *applySet) ([]*target, error) {
	collections, err := r.collections(set)
	if err != nil {
		return nil, err
	}
	found := make([][]*api.Object, len(collections))
	if err := parallel.Each(collections, parallel.Requests, func(i int, collection api.Ref) (err error) {
		found[i], err = r.client.List(ctx, collection, url.Values{"labelSelector": {partOfLabel + "=" + set.id}})
		return err
	}); err != nil {
		return nil, err
	}
	wanted := sets.New[any]()
	for _, t := range r.targets {
		wanted.Insert(identityOf(t.Ref))
		if t.live != nil {
			wanted.Insert(t.live.GetUID()) // one object can be served under two groups
		}
	}
	var leftovers []*target
	for i, collection := range collections {
		for _, object := range found[i] {
			ref := collection.In(object.GetNamespace(), object.GetName())
			// Controllers copy labels, so only our own entry shows that we applied an object.
			ours := fields.OwnersOf(object).Where(func(o fields.Owner) bool { return o.Manager == api.FieldManager }).Touch(membership)
			// One that an interrupted run has deleted is still to be waited for.
			if ours && (object.GetDeletionTimestamp() == nil || r.Wait) && !wanted.HasAny(identityOf(ref), object.GetUID()) {
				leftovers = append(leftovers, &target{Ref: ref, served: true, live: object})
			}
		}
	}
	return leftovers, nil
}

// collections returns the lists in which a set's members can be.
func (r *run) collections(set *applySet) ([]api.Ref, error) {
	var collections []api.Ref
	for _, name := range sets.List(set.scope.kinds) {
		kind := schema.ParseGroupKind(name)
		versions := r.catalog.Versions(kind)
		switch {
		case len(versions) == 0 && r.catalog.Unavailable(kind.Group):
			return nil, fmt.Errorf("the aggregated API %s does not answer", kind.Group)
		case len(versions) == 0: // its CRD has gone, or has come with this run
		case versions[0].Namespaced:
			for _, namespace := range append(sets.List(set.scope.namespaces), set.Namespace) {
				collections = append(collections, versions[0].In(namespace, ""))
			}
		default:
			collections = append(collections, versions[0].In("", ""))
		}
	}
	return collections, nil
}

// spare returns why a leftover stays, or "".
func (r *run) spare(ctx context.Context, set *applySet, t *target) (string, error) {
	if t.live.GetDeletionTimestamp() != nil {
		return "", nil
	}
	if t.live.GetAnnotations()[keepAnnotation] == "true" {
		return "it is annotated " + keepAnnotation, nil
	}
	holds := func(ref api.Ref) bool {
		return (t.is(kinds.Namespace) && ref.Namespace == t.Name) || (t.is(kinds.CRD) && ref.Plural+"."+ref.Group == t.Name)
	}
	if holds(set.Ref) {
		return "it holds the ApplySet's parent", nil
	}
	for _, other := range r.targets {
		if (other.source != nil || other.action == Skipped) && holds(other.Ref) {
			return fmt.Sprintf("it would take %s with it", other.Ref), nil
		}
	}
	err := r.guardData(ctx, t, "deleting")
	if errors.Is(err, errDataLoss) {
		return err.Error(), nil
	}
	return "", err
}
