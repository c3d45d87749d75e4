package guard

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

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
type ContentsError struct{ Set string }

func (e ContentsError) Error() string {
	return "it would take an object of the set " + e.Set + " with it"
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
	var reason error
	for _, parent := range parents {
		switch id := parent.GetLabels()[applyset.IDLabel]; {
		case id == set.ID:
		case applyset.Needs(parent, member.Ref):
			return SharedError{api.Secrets.In(parent.GetNamespace(), parent.GetName()), id}
		case holdsObjectsOf(member, parent, set):
			reason = ContentsError{parent.GetName()}
		}
	}
	return reason
}

// holdsObjectsOf reports whether a Namespace or a CRD of a set would take objects of another set with it.
func holdsObjectsOf(member observe.Object, otherParent *api.Object, set applyset.Set) bool {
	scope := applyset.ScopeOn(otherParent)
	switch defined := target.Defines(member.Live); {
	case len(defined) > 0:
		return scope.Kinds.Has(defined[0].GroupKind().String())
	case !member.Is(kinds.Namespace):
		return false
	case member.Name == otherParent.GetNamespace(): // two sets with their parents there would wait for each other
		return member.Name != set.Namespace
	}
	return scope.Namespaces.Has(member.Name)
}
