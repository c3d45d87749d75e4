package guard

import (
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
type ContentsError struct {
	Object api.Ref
	Set    string
}

func (e ContentsError) Error() string {
	return fmt.Sprintf("it holds %s, of the set %s", e.Object, e.Set)
}

// Shared refuses to delete a member of a set that another stage has too, or that holds another set's objects.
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
		if err := contents(ctx, cluster, member, parent); err != nil {
			return err
		}
	}
	return nil
}

// contents refuses to delete a Namespace or a CRD with an object that another set has or needs.
func contents(ctx context.Context, cluster observe.Cluster, member observe.Object, parent *api.Object) error {
	scope, namespace := applyset.ScopeOn(parent), ""
	switch defined := target.Defines(member.Live); {
	case len(defined) > 0:
		scope.Kinds = scope.Kinds.Intersection(sets.New(defined[0].GroupKind().String()))
	case member.Is(kinds.Namespace) && (scope.Namespaces.Has(member.Name) || member.Name == parent.GetNamespace()):
		namespace = member.Name
	default:
		return nil
	}
	for _, kind := range sets.List(scope.Kinds) {
		objects, err := cluster.List(ctx, schema.ParseGroupKind(kind), namespace, applyset.PartOfLabel)
		if err != nil {
			return unknown(err, "it holds an object of the set %s", parent.GetName())
		}
		for _, object := range objects {
			ref := api.Resource{GroupVersionKind: object.GroupVersionKind(), Namespaced: true}.In(object.GetNamespace(), object.GetName())
			isTheirs := object.GetLabels()[applyset.PartOfLabel] == parent.GetLabels()[applyset.IDLabel] || applyset.Needs(parent, ref)
			if isTheirs && (namespace == "" || object.GetNamespace() == namespace) && object.GetDeletionTimestamp() == nil {
				return ContentsError{ref, parent.GetName()}
			}
		}
	}
	return nil
}
