package guard

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply/keep"
	"github.com/hstage/hstage/pkg/kube/internal/apply/observe"
	"github.com/hstage/hstage/pkg/kube/internal/apply/refusal"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
	"github.com/hstage/hstage/pkg/kube/internal/strategy"
)

// Resume makes the create of a StatefulSet finish a recreate that was cut off after its delete. Only
// the Pods still tell what it would have carried over: with too few replicas they would be stopped,
// and a retention policy may then delete their claims. It returns what to create.
func Resume(ctx context.Context, cluster observe.Cluster, o observe.Object, options keep.Options) (*api.Object, Extra, error) {
	orphans, err := orphansOf(ctx, cluster, o)
	if len(orphans) == 0 {
		return o.Want, Extra{}, err
	}
	rules, err := keep.For(ctx, cluster, observe.Object{Target: o.Target, Live: asItsPodsShow(o, orphans)}, options)
	if err != nil {
		return nil, Extra{}, err
	}
	body := rules.WithHeld()
	switch stranded := unselected(body, orphans); {
	case len(stranded) == 0:
		return body, Extra{Notes: []string{"it adopts the Pods of an earlier one"}}, nil
	case o.Choice.Strategy == strategy.ForceReplace && !o.Choice.ByTable():
		return body, Extra{Pods: deletions(stranded), Notes: []string{podsReplaced}}, Probe(ctx, cluster, o, body)
	default:
		note := fmt.Sprintf("the Pod %s of an earlier one is in its way, as the selector does not match it", stranded[0].GetName())
		return body, Extra{Notes: []string{note}}, nil
	}
}

// orphansOf returns the Pods that an earlier StatefulSet of the same name has left, or is about to.
func orphansOf(ctx context.Context, cluster observe.Cluster, o observe.Object) (orphans []*api.Object, _ error) {
	pods, err := cluster.List(ctx, kinds.Pod, o.Namespace, appsv1.StatefulSetPodNameLabel)
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("looking for the Pods of an earlier one: %w", err)
	}
	adopted := false
	for _, pod := range pods {
		switch {
		case ordinal(o.Name, pod) < 0 || pod.GetDeletionTimestamp() != nil:
		case metav1.GetControllerOf(pod) == nil:
			orphans = append(orphans, pod)
		case o.Live == nil || !metav1.IsControlledBy(pod, o.Live):
			adopted = true
		case slices.Contains(o.Live.GetFinalizers(), metav1.FinalizerOrphanDependents):
			orphans = append(orphans, pod)
		}
	}
	if !adopted {
		return orphans, nil
	}
	now, err := cluster.Get(ctx, o.Ref) // another run may have finished the recreate since we looked
	if now != nil && (o.Live == nil || now.GetUID() != o.Live.GetUID()) {
		err = refusal.ErrMoved
	}
	if err != nil {
		return nil, err
	}
	return orphans, nil
}

// asItsPodsShow returns the manifest with the replica count and the last restart that the Pods have.
func asItsPodsShow(o observe.Object, pods []*api.Object) *api.Object {
	start, _, _ := unstructured.NestedInt64(o.Want.Object, "spec", "ordinals", "start")
	count, restart := int64(1), ""
	for _, pod := range pods {
		count, restart = max(count, ordinal(o.Name, pod)-start+1), max(restart, pod.GetAnnotations()[keep.RestartAnnotation])
	}
	set := o.Want.DeepCopy()
	_ = unstructured.SetNestedField(set.Object, count, keep.Replicas.Names()...) // a manifest of another shape is refused anyway
	if restart != "" {
		_ = unstructured.SetNestedField(set.Object, restart, keep.RestartedAt.Names()...)
	}
	newest := slices.MaxFunc(pods, func(a, b *api.Object) int { return a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time) })
	if tokens := newest.GetAnnotations()[keep.RestartedForAnnotation]; tokens != "" {
		_ = unstructured.SetNestedField(set.Object, tokens, keep.RestartedFor.Names()...)
	}
	return set
}
