package guard

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply/applyset"
	"github.com/hstage/hstage/pkg/kube/internal/apply/observe"
	"github.com/hstage/hstage/pkg/kube/internal/apply/target"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
)

// SharedError is the reason for keeping an object that another stage's manifests have too.
type SharedError struct {
	Parent api.Ref // of that stage's set
	ID     string
}

func (e SharedError) Error() string { return "the stage " + e.Parent.Name + " has it too" }

// ContentsError is the reason for keeping a Namespace or a CRD in which another set has objects.
type ContentsError struct{ error }

// Shared refuses to delete a member of a set that another stage has too, or that another set's objects are in or use.
func Shared(ctx context.Context, cluster observe.Cluster, member observe.Object, set applyset.Set, allowDataLoss bool) error {
	parents, err := cluster.List(ctx, kinds.Secret, "", applyset.IDLabel)
	if apierrors.IsForbidden(err) {
		if member.Namespace == "" && !allowDataLoss {
			return dataLoss("another stage may have it too, and this user may not list the Secrets of all namespaces")
		}
		parents, err = cluster.List(ctx, kinds.Secret, set.Namespace, applyset.IDLabel)
	}
	if err != nil && !apierrors.IsForbidden(err) {
		return unknown(err, "another stage has it too")
	}
	others := slices.DeleteFunc(slices.Clone(parents), func(parent *api.Object) bool { return parent.GetLabels()[applyset.IDLabel] == set.ID })
	for _, parent := range others {
		if applyset.Needs(parent, member.Ref) {
			return SharedError{api.Secrets.In(parent.GetNamespace(), parent.GetName()), parent.GetLabels()[applyset.IDLabel]}
		}
	}
	for _, parent := range others {
		if member.Is(kinds.Namespace) && member.Name == set.Namespace && member.Name == parent.GetNamespace() {
			continue // a set does not wait for those beside its parent, but leaves the namespace to them
		}
		if err := cmp.Or(contents(ctx, cluster, member, parent), usedBy(ctx, cluster, member, set, parent)); err != nil {
			return err
		}
	}
	return nil
}

// contents refuses to delete a Namespace or a CRD with an object that another set has or needs.
func contents(ctx context.Context, cluster observe.Cluster, member observe.Object, parent *api.Object) error {
	holds := func(object *api.Object) error {
		return ContentsError{fmt.Errorf("it holds %s, of the set %s", refOf(object), parent.GetName())}
	}
	scope, namespace := applyset.ScopeOn(parent), ""
	switch defined := target.Defines(member.Live); {
	case len(defined) > 0:
		scope.Kinds = scope.Kinds.Intersection(sets.New(defined[0].GroupKind().String()))
	case member.Is(kinds.Namespace) && member.Name == parent.GetNamespace():
		// Without its parent, a set would lose its objects in every other place too.
		if parent.GetAnnotations()[applyset.NeedsAnnotation] != "" {
			return holds(parent)
		}
	case member.Is(kinds.Namespace) && scope.Namespaces.Has(member.Name):
		namespace = member.Name
	default:
		return nil
	}
	switch objects, err := objectsOf(ctx, cluster, parent, scope.Kinds, namespace); {
	case len(objects) > 0 && member.Is(kinds.Namespace) && objects[0].GetNamespace() != member.Name:
		return holds(parent)
	case len(objects) > 0:
		return holds(objects[0])
	case apierrors.IsForbidden(err):
		return ContentsError{fmt.Errorf("the set %s may need it, and this user may not list that set's objects", parent.GetName())}
	case err != nil:
		return unknown(err, "it holds an object of the set %s", parent.GetName())
	}
	return nil
}

// usedBy refuses to delete what an object of another set refers to. Users searches only workloads.
func usedBy(ctx context.Context, cluster observe.Cluster, member observe.Object, set applyset.Set, parent *api.Object) error {
	scope := applyset.ScopeOn(parent)
	if !target.CanBeUsed(member.GroupKind()) || !scope.Namespaces.Insert("", parent.GetNamespace()).Has(member.Namespace) {
		return nil
	}
	objects, err := objectsOf(ctx, cluster, parent, scope.Kinds, member.Namespace)
	if err != nil && !apierrors.IsForbidden(err) {
		return unknown(err, "an object of the set %s uses it", parent.GetName())
	}
	for _, object := range objects {
		isOurs := object.GetLabels()[applyset.PartOfLabel] == set.ID // Users knows what the plan makes of it
		if !isOurs && len(needed(object, sets.New(member.ID()))) > 0 && !finished(object) {
			return stillUses(object)
		}
	}
	return nil
}

// objectsOf returns what a set has or needs in a namespace, or with "" anywhere. A forbidden list does not end the search.
func objectsOf(ctx context.Context, cluster observe.Cluster, parent *api.Object, among sets.Set[string], namespace string) (found []*api.Object, forbidden error) {
	for _, kind := range sets.List(among) {
		objects, err := cluster.List(ctx, schema.ParseGroupKind(kind), namespace, applyset.PartOfLabel)
		if apierrors.IsForbidden(err) {
			forbidden = err
		} else if err != nil {
			return nil, err
		}
		for _, object := range objects {
			isMember := object.GetLabels()[applyset.PartOfLabel] == parent.GetLabels()[applyset.IDLabel]
			if (isMember || applyset.Needs(parent, refOf(object))) && object.GetDeletionTimestamp() == nil {
				found = append(found, object)
			}
		}
	}
	return found, forbidden
}

func refOf(object *api.Object) api.Ref {
	return api.Resource{GroupVersionKind: object.GroupVersionKind(), Namespaced: true}.In(object.GetNamespace(), object.GetName())
}
