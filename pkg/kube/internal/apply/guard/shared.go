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
type SharedError struct{ Name, ID string } // of that stage's set

func (e SharedError) Error() string { return "the stage " + e.Name + " has it too" }

// Shared refuses to delete a member of a set that another stage has too.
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
	for _, parent := range parents {
		if id := parent.GetLabels()[applyset.IDLabel]; id != set.ID && applyset.Needs(parent, member) {
			return SharedError{parent.GetName(), id}
		}
	}
	return nil
}
