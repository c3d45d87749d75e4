package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
	"github.com/hstage/hstage/pkg/kube/internal/ready"
)

// holdsData reports whether deleting an object of the target's kind destroys what no manifest can bring back.
func holdsData(t *target) bool {
	return slices.Contains([]schema.GroupKind{kinds.Namespace, kinds.CRD, kinds.PersistentVolume, kinds.PersistentVolumeClaim}, t.GroupKind())
}

// guardRecreate returns why the live object must not be deleted, if there is a reason.
func (r *run) guardRecreate(ctx context.Context, t *target, p *plan) (err error) {
	careful := func(reason string) error {
		if !t.choice.Careful {
			return nil
		}
		return fmt.Errorf("%s; %s anyway", reason, recreateHint(t, r.AllowDataLoss))
	}
	switch {
	case t.is(kinds.StatefulSet):
		if p.stranded, err = r.strandedPods(ctx, t); len(p.stranded) > 0 {
			err = careful(fmt.Sprintf("the new selector would strand its Pods, such as %s", p.stranded[0].GetName()))
			p.notes = append(p.notes, podsReplaced)
		}
	case t.is(kinds.Job) && ready.Of(t.live, t.Resource).State == ready.Pending:
		err = careful("it is still running")
	case (t.is(kinds.RoleBinding) || t.is(kinds.ClusterRoleBinding)) && t.choice.Careful:
		var binds bool
		if binds, err = r.bindsUser(ctx, t.live); binds {
			err = careful("it binds the user of this run, who might lose the right to create it again")
		}
	}
	if err == nil && !t.is(kinds.StatefulSet) {
		err = r.guardData(ctx, t, "recreating")
	}
	if err != nil {
		return err
	}
	if _, err := r.client.Delete(ctx, t.Ref, t.live.GetUID(), dependentsOf(t), api.DryRun); err != nil {
		return fmt.Errorf("it cannot be deleted: %w", err)
	}
	return nil
}

var errDataLoss = errors.New("--allow-data-loss permits that")

// guardData refuses to delete an object that holds data, or that owns a claim, unless the user allows it.
func (r *run) guardData(ctx context.Context, t *target, deed string) error {
	if r.AllowDataLoss {
		return nil
	}
	if holdsData(t) {
		return fmt.Errorf("%s it would lose what it holds; %w", deed, errDataLoss)
	}
	claim, err := r.dependentClaim(ctx, t)
	if claim != "" {
		return fmt.Errorf("%s it would delete the PersistentVolumeClaim %s; %w", deed, claim, errDataLoss)
	}
	return err
}

// dependentClaim returns a claim that the garbage collector would delete along with the target.
func (r *run) dependentClaim(ctx context.Context, t *target) (string, error) {
	if t.is(kinds.StatefulSet) { // the claims may not carry their owner yet
		if set := api.As[appsv1.StatefulSet](t.live).Spec; len(set.VolumeClaimTemplates) > 0 && set.PersistentVolumeClaimRetentionPolicy != nil &&
			set.PersistentVolumeClaimRetentionPolicy.WhenDeleted == appsv1.DeletePersistentVolumeClaimRetentionPolicyType {
			return set.VolumeClaimTemplates[0].Name + " of each Pod", nil
		}
	}
	claims, err := r.claims.in(ctx, r.client, t.Namespace)
	if apierrors.IsForbidden(err) {
		return "", nil // a user who may see no claim could otherwise recreate nothing
	}
	visited := map[types.UID]bool{}
	for _, claim := range claims {
		if owned, err := r.descends(ctx, claim, t.live.GetUID(), visited); err != nil {
			return "", fmt.Errorf("whether it owns the PersistentVolumeClaim %s is unknown: %w", claim.GetName(), err)
		} else if owned {
			return claim.GetName(), nil
		}
	}
	return "", err
}

// descends reports whether ancestor owns object, directly or through others.
func (r *run) descends(ctx context.Context, object *api.Object, ancestor types.UID, visited map[types.UID]bool) (bool, error) {
	for _, ref := range object.GetOwnerReferences() {
		if ref.UID == ancestor {
			return true, nil
		}
		versions := r.catalog.Versions(schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind())
		if visited[ref.UID] || len(versions) == 0 {
			continue
		}
		visited[ref.UID] = true
		owner, err := r.client.Get(ctx, versions[0].In(object.GetNamespace(), ref.Name))
		if err != nil && !apierrors.IsForbidden(err) { // as for the claims themselves
			return false, err
		}
		if owner == nil {
			continue
		}
		if found, err := r.descends(ctx, owner, ancestor, visited); found || err != nil {
			return found, err
		}
	}
	return false, nil
}

// strandedPods returns the Pods of a live StatefulSet that the manifest's selector does not match.
// They would keep their names, and the new StatefulSet would stay at no replicas without a word.
func (r *run) strandedPods(ctx context.Context, t *target) ([]*api.Object, error) {
	old, wanted := api.As[appsv1.StatefulSet](t.live).Spec.Selector, api.As[appsv1.StatefulSet](t.want).Spec.Selector
	selector, err := metav1.LabelSelectorAsSelector(wanted)
	if err != nil || metav1.FormatLabelSelector(old) == metav1.FormatLabelSelector(wanted) {
		return nil, err
	}
	pods, err := r.client.List(ctx, api.Pods.In(t.Namespace, ""), nil)
	if err != nil {
		return nil, fmt.Errorf("whether the new selector matches its Pods is unknown: %w", err)
	}
	return slices.DeleteFunc(pods, func(pod *api.Object) bool {
		return !metav1.IsControlledBy(pod, t.live) || selector.Matches(labels.Set(pod.GetLabels()))
	}), nil
}

// bindsUser reports whether the run's own user is a subject of a binding.
func (r *run) bindsUser(ctx context.Context, binding *api.Object) (bool, error) {
	question := new(api.Object)
	question.SetGroupVersionKind(api.SelfReviews.GroupVersionKind)
	answer, err := r.client.Create(ctx, api.SelfReviews.In("", ""), question, api.DryRun)
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) { // a cluster before 1.28, or one that does not tell
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("whether it binds the user of this run is unknown: %w", err)
	}
	user := api.As[authenticationv1.SelfSubjectReview](answer).Status.UserInfo
	if slices.Contains(user.Groups, "system:masters") { // needs no binding
		return false, nil
	}
	return slices.ContainsFunc(api.As[rbacv1.RoleBinding](binding).Subjects, func(s rbacv1.Subject) bool {
		switch s.Kind {
		case rbacv1.GroupKind:
			return slices.Contains(user.Groups, s.Name)
		case rbacv1.ServiceAccountKind:
			return user.Username == "system:serviceaccount:"+cmp.Or(s.Namespace, binding.GetNamespace())+":"+s.Name
		default:
			return user.Username == s.Name
		}
	}), nil
}
