// Package guard has the checks before an object is deleted, be it to recreate it or for good. A check
// that gets no answer lets nothing be deleted.
package guard

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply/observe"
	"github.com/hstage/hstage/pkg/kube/internal/apply/write"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
	"github.com/hstage/hstage/pkg/kube/internal/ready"
	"github.com/hstage/hstage/pkg/kube/internal/remedy"
	"github.com/hstage/hstage/pkg/kube/internal/strategy"
)

// Extra is what has to be done besides the delete and the create of a recreate.
type Extra struct {
	Grow  []write.Request // claims, before the delete
	Pods  []write.Request // to delete before the create, as the new object would not adopt them
	Notes []string
}

// Recreate returns why the live object must not be replaced with body, if there is a reason.
func Recreate(ctx context.Context, cluster observe.Cluster, o observe.Object, body *api.Object, allowDataLoss bool) (extra Extra, err error) {
	switch {
	case o.Is(kinds.StatefulSet): // its Pods and claims outlive it
		return statefulSet(ctx, cluster, o, body, allowDataLoss)
	case o.Is(kinds.Job) && o.Choice.ByTable():
		err = job(ctx, cluster, o)
	case o.Is(kinds.RoleBinding, kinds.ClusterRoleBinding) && o.Choice.ByTable():
		err = binding(ctx, cluster, o)
	}
	if err == nil && !allowDataLoss {
		err = Data(ctx, cluster, o, "recreating")
	}
	return Extra{}, err
}

// HowToRecreate returns the remedy with which the user asks for a recreate.
func HowToRecreate(o observe.Object, allowDataLoss bool) remedy.Remedy {
	how := remedy.Setting{Option: remedy.Strategy, Kind: o.Kind, Value: string(strategy.ForceReplace)}
	if o.Want.GetAnnotations()[strategy.Annotation] != "" { // it beats every option
		how = remedy.Setting{Option: remedy.Annotation, Value: strategy.Annotation + ": " + how.Value}
	}
	if HoldsData(o) && !allowDataLoss {
		return remedy.Remedy{Settings: []remedy.Setting{how, {Option: remedy.AllowDataLoss}}, Effect: "would recreate it, and lose what it holds"}
	}
	return remedy.Remedy{Settings: []remedy.Setting{how}, Effect: "would recreate it"}
}

// unlessAsked refuses a recreate that only a table has chosen.
func unlessAsked(o observe.Object, format string, args ...any) error {
	if !o.Choice.ByTable() {
		return nil
	}
	how := HowToRecreate(o, true)
	how.Effect += " anyway"
	return how.For(fmt.Errorf(format, args...))
}

// job refuses to stop a Job that may be doing work.
func job(ctx context.Context, cluster observe.Cluster, o observe.Object) error {
	if ready.Of(o.Live, o.Resource).State != ready.Pending {
		return nil
	}
	live := api.As[batchv1.Job](o.Live)
	pods, err := cluster.List(ctx, kinds.Pod, o.Namespace, metav1.FormatLabelSelector(live.Spec.Selector))
	if err != nil && !apierrors.IsForbidden(err) {
		return unknown(err, "its Pods have started")
	}
	// Until its controller has set a start time, having no Pod shows nothing.
	if err != nil || live.Status.Succeeded > 0 || (len(pods) == 0 && (live.Status.StartTime == nil || live.Status.Active > 0)) ||
		slices.ContainsFunc(pods, mayHaveStarted) {
		return unlessAsked(o, "it is still running")
	}
	return nil
}

// mayHaveStarted is false only if the scheduler or the node says that the Pod still waits for its work to begin.
func mayHaveStarted(pod *api.Object) bool {
	status := api.As[corev1.Pod](pod).Status
	waits := slices.ContainsFunc(status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse
	})
	for i, c := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses) {
		switch prepared := i < len(status.InitContainerStatuses) && c.State.Terminated != nil && c.State.Terminated.ExitCode == 0; {
		case c.State.Waiting != nil && c.LastTerminationState.Terminated == nil:
			waits = true
		case !prepared:
			return true
		}
	}
	return !waits
}

// binding refuses to delete a binding of the run's own user.
func binding(ctx context.Context, cluster observe.Cluster, o observe.Object) error {
	question := new(api.Object)
	question.SetGroupVersionKind(api.SelfReviews.GroupVersionKind)
	answer, err := cluster.Try(ctx, write.Post{Ref: api.SelfReviews.In("", ""), Body: question})
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) { // a cluster before 1.28, or one that does not tell
		return nil
	}
	if err != nil {
		return unknown(err, "it binds the user of this run")
	}
	user := api.As[authenticationv1.SelfSubjectReview](answer).Status.UserInfo
	isUser := func(s rbacv1.Subject) bool {
		switch s.Kind {
		case rbacv1.GroupKind:
			return slices.Contains(user.Groups, s.Name)
		case rbacv1.ServiceAccountKind:
			return user.Username == "system:serviceaccount:"+cmp.Or(s.Namespace, o.Namespace)+":"+s.Name
		default:
			return user.Username == s.Name
		}
	}
	if slices.Contains(user.Groups, "system:masters") || !slices.ContainsFunc(api.As[rbacv1.RoleBinding](o.Live).Subjects, isUser) {
		return nil
	}
	return unlessAsked(o, "it binds the user of this run, who might lose the right to create it again")
}
