package teardown

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/nodes/fleet"
)

// kubeletLag is how long past its grace period a Pod is waited for. By then its containers have been
// killed, and only a finalizer or a dead kubelet keeps it.
const kubeletLag = 10 * time.Second

func (t *Teardown) cordon(ctx context.Context, m Machine) error {
	if m.Server == nil || m.Node == nil {
		return nil
	}
	_, err := t.Cluster.Patch(ctx, nodes.In("", m.Node.Name), types.MergePatchType, map[string]any{
		"metadata": map[string]any{"annotations": map[string]any{drainedAnnotation: fleet.Group(m.Server)}},
		"spec":     map[string]any{"unschedulable": true},
	}, api.Mode(t.DryRun))
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("cordoning the Node %s: %w", m.Node.Name, err)
	}
	return nil
}

// drain is not kubectl's, which sleeps through Ctrl-C and gives up at the first broken connection.
// A dry run returns what would hold it up.
func (t *Teardown) drain(ctx context.Context, m Machine) (note string, err error) {
	if m.Node == nil {
		return "", nil
	}
	var obstacle string
	drained, err := api.Poll(ctx, t.Timeout, func() (_ bool, err error) {
		if obstacle != "" {
			t.Waiting(m.Node.Name + " to drain: " + obstacle)
		}
		obstacle, err = t.evictAll(ctx, m.Node)
		return obstacle == "" || t.DryRun, err
	})
	switch {
	case err != nil:
		return "", fmt.Errorf("draining it: %w", err)
	case !drained:
		return "", fmt.Errorf("not drained after %s: %s; it is kept, cordoned, until you run this again", t.Timeout, obstacle)
	case obstacle != "":
		return "would wait: " + obstacle, nil
	}
	return "", nil
}

// evictAll tries each Pod once, and returns what is still in the way.
func (t *Teardown) evictAll(ctx context.Context, node *corev1.Node) (string, error) {
	var pods *corev1.PodList
	if err := api.Retry(ctx, func() (err error) {
		pods, err = t.Typed.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: fleet.Unfinished + ",spec.nodeName=" + node.Name})
		return err
	}); err != nil {
		return "", err
	}
	var refused, stopping string
	for _, pod := range pods.Items {
		name, end := pod.Namespace+"/"+pod.Name, pod.DeletionTimestamp
		if fleet.BelongsToNode(&pod) || end != nil && (!fleet.Ready(node) || time.Since(end.Time) > kubeletLag) {
			continue
		}
		if end == nil {
			refusal, err := t.evict(ctx, &pod)
			if err != nil {
				return "", fmt.Errorf("evicting %s: %w", name, err)
			}
			if refusal != "" {
				refused = cmp.Or(refused, name+" may not be evicted ("+refusal+")")
			}
		}
		if !t.DryRun {
			stopping = cmp.Or(stopping, name+" is stopping")
		}
	}
	return cmp.Or(refused, stopping), nil
}

// evict returns the reason if the answer is "not now".
func (t *Teardown) evict(ctx context.Context, pod *corev1.Pod) (refusal string, err error) {
	eviction := &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		DeleteOptions: &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID))},
	}
	err = api.Retry(ctx, func() error {
		// client-go would wait out a budget's Retry-After ten times, past any --timeout.
		request := t.Typed.PolicyV1().RESTClient().Post().AbsPath("/api/v1").Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").MaxRetries(0)
		if t.DryRun {
			request.Param("dryRun", metav1.DryRunAll)
		}
		err := request.Body(eviction).Do(ctx).Error()
		if cause, found := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause); found {
			refusal = cause.Message
		} else if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
			refusal = "its namespace is being deleted"
		} else if !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) { // a conflict is a successor, which the next round meets
			return err
		}
		return nil
	})
	return refusal, err
}
