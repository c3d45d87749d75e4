package apply

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/strategy"
)

// resume makes the create of a StatefulSet finish a recreate that was cut off after its delete. Only
// the Pods still tell what it would have carried over: with too few replicas they would be stopped,
// and a retention policy may then delete their claims.
func (r *run) resume(ctx context.Context, t *target, p *plan) error {
	pods, err := r.podsInStep(ctx, t)
	if err != nil && !apierrors.IsForbidden(err) {
		return fmt.Errorf("looking for the Pods of an earlier one: %w", err)
	}
	orphans := slices.DeleteFunc(slices.Clone(pods), func(pod *api.Object) bool { return !t.hasOrphan(pod) })
	if len(orphans) == 0 {
		return nil
	}
	former := *t
	former.live = t.asItsPodsShow(orphans)
	_, held, err := r.hold(ctx, &former)
	if err != nil {
		return err
	}
	p.body = carrying(t.want, former.live, held)
	p.after = p.body

	selector, invalid := metav1.LabelSelectorAsSelector(api.As[appsv1.StatefulSet](t.want).Spec.Selector)
	stranded := slices.DeleteFunc(orphans, func(pod *api.Object) bool { return invalid != nil || selector.Matches(labels.Set(pod.GetLabels())) })
	switch {
	case len(stranded) == 0:
		p.notes = append(p.notes, "it adopts the Pods of an earlier one")
	case t.choice.Strategy == strategy.ForceReplace && !t.choice.Careful:
		p.stranded, p.notes = stranded, append(p.notes, podsReplaced)
		return r.probe(ctx, t, p.body)
	default:
		p.notes = append(p.notes, fmt.Sprintf("the Pod %s of an earlier one is in its way, as the selector does not match it", stranded[0].GetName()))
	}
	return nil
}

// podsInStep lists StatefulSets' Pods as of the target's live object. If one of its name has another
// controller, either the list or the object is out of date: another run is recreating it too.
func (r *run) podsInStep(ctx context.Context, t *target) ([]*api.Object, error) {
	pods, err := r.setPods.in(ctx, r.client, t.Namespace)
	if !slices.ContainsFunc(pods, func(pod *api.Object) bool {
		return t.ordinal(pod) >= 0 && metav1.GetControllerOf(pod) != nil && (t.live == nil || !metav1.IsControlledBy(pod, t.live))
	}) {
		return pods, err
	}
	if pods, err = r.client.List(ctx, api.Pods.In(t.Namespace, ""), r.setPods.query); err != nil {
		return nil, err
	}
	now, err := r.client.Get(ctx, t.Ref)
	if now != nil && (t.live == nil || now.GetUID() != t.live.GetUID()) {
		return nil, errMoved
	}
	return pods, err
}

// hasOrphan reports whether an earlier StatefulSet of the target's name has left the Pod, or is about to.
func (t *target) hasOrphan(pod *api.Object) bool {
	if t.ordinal(pod) < 0 || pod.GetDeletionTimestamp() != nil {
		return false
	}
	return metav1.GetControllerOf(pod) == nil ||
		(t.live != nil && metav1.IsControlledBy(pod, t.live) && slices.Contains(t.live.GetFinalizers(), metav1.FinalizerOrphanDependents))
}

// ordinal returns the number in the name of one of the target's Pods, or -1 for another's.
func (t *target) ordinal(pod *api.Object) int64 {
	suffix, ours := strings.CutPrefix(pod.GetName(), t.Name+"-")
	if n, err := strconv.ParseUint(suffix, 10, 31); ours && err == nil {
		return int64(n)
	}
	return -1
}

// asItsPodsShow returns the manifest with the replica count and the last restart that the Pods have.
func (t *target) asItsPodsShow(pods []*api.Object) *api.Object {
	start, _, _ := unstructured.NestedInt64(t.want.Object, "spec", "ordinals", "start")
	count, restart := int64(1), ""
	for _, pod := range pods {
		count, restart = max(count, t.ordinal(pod)-start+1), max(restart, pod.GetAnnotations()[restartAnnotation])
	}
	set := t.want.DeepCopy()
	_ = unstructured.SetNestedField(set.Object, count, names(replicas)...) // a manifest of another shape is refused anyway
	if restart != "" {
		_ = unstructured.SetNestedField(set.Object, restart, names(restartedAt)...)
	}
	return set
}

const podsReplaced = "its Pods are replaced, as the new selector does not match them"

func (r *run) deleteStranded(ctx context.Context, p plan) error {
	for _, pod := range p.stranded {
		ref := api.Pods.In(pod.GetNamespace(), pod.GetName())
		if _, err := r.client.Delete(ctx, ref, pod.GetUID(), metav1.DeletePropagationBackground, api.ForReal); err != nil {
			return err
		}
	}
	return nil
}
