package guard

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply/applyset"
	"github.com/hstage/hstage/pkg/kube/internal/apply/observe"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
)

// SharedError is the reason for keeping an object that another stage's manifests have too.
type SharedError struct {
	Parent api.Ref // of that stage's set
	ID     string
}

func (e SharedError) Error() string { return "the stage " + e.Parent.Name + " has it too" }

// ContentsError is the reason for keeping a Namespace or a CRD in which another stage has objects.
type ContentsError struct{ Stage string }

func (e ContentsError) Error() string {
	return "it would take an object of the stage " + e.Stage + " with it"
}

// Shared refuses to delete a member of a set that another stage has too, or has objects in.
func Shared(ctx context.Context, cluster observe.Cluster, member api.Ref, set applyset.Set, allowDataLoss bool) error {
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
		// A set does not wait for the others in its own namespace. It leaves the namespace to them.
		isCommonHome := member.GroupKind() == kinds.Namespace && member.Name == set.Namespace && parent.GetNamespace() == set.Namespace
		switch id := parent.GetLabels()[applyset.IDLabel]; {
		case id == set.ID:
		case applyset.Needs(parent, member):
			return SharedError{api.Secrets.In(parent.GetNamespace(), parent.GetName()), id}
		case applyset.NeedsContents(parent, member) && !isCommonHome:
			reason = ContentsError{parent.GetName()}
		}
	}
	return reason
}
