package guard

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply/observe"
	"github.com/hstage/hstage/pkg/kube/internal/ready"
)

// StopHook refuses to stop a hook's Pod that may be doing work.
func StopHook(o observe.Object) error {
	if ready.ToEnd(o.Live, o.Resource).State == ready.Pending && mayHaveStarted(o.Live) {
		return notEnded(o.Ref)
	}
	return nil
}

// GenerateHook refuses to create a hook's Job or Pod while another with its generateName has not ended.
func GenerateHook(ctx context.Context, cluster observe.Cluster, o observe.Object) error {
	others, err := cluster.List(ctx, o.GroupKind(), o.Namespace, "")
	if err != nil && !apierrors.IsForbidden(err) {
		return unknown(err, "an earlier run has left it running")
	}
	for _, other := range others {
		if other.GetGenerateName() == o.Want.GetGenerateName() && metav1.GetControllerOf(other) == nil &&
			ready.ToEnd(other, o.Resource).State == ready.Pending {
			return notEnded(o.In(o.Namespace, other.GetName()))
		}
	}
	return nil
}

func notEnded(ref api.Ref) error {
	return fmt.Errorf("%s, which an earlier run began, has not ended: run again once it has, or delete it", ref)
}
