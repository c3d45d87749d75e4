// Package drain evicts a Node's Pods. kubectl's own drain sleeps through Ctrl-C, and gives up at the first broken connection.
package drain

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/nodes/fleet"
)

// kubeletLag is how long past its grace period a Pod is waited for. By then its containers have been
// killed, and only a finalizer or a dead kubelet keeps it.
const kubeletLag = 10 * time.Second

// Try evicts each Pod of a cordoned Node once, and returns what is still in the way, or "".
func Try(ctx context.Context, client kubernetes.Interface, node *corev1.Node, dryRun bool) (string, error) {
	var pods *corev1.PodList
	if err := api.Retry(ctx, func() (err error) {
		pods, err = client.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: fleet.Unfinished + ",spec.nodeName=" + node.Name})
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
			refusal, err := evict(ctx, client, &pod, dryRun)
			if err != nil {
				return "", fmt.Errorf("evicting %s: %w", name, err)
			}
			if refusal != "" {
				refused = cmp.Or(refused, name+" may not be evicted ("+refusal+")")
			}
		}
		if !dryRun {
			stopping = cmp.Or(stopping, name+" is stopping")
		}
	}
	return cmp.Or(refused, stopping), nil
}

// evict returns the reason if the answer is "not now".
func evict(ctx context.Context, client kubernetes.Interface, pod *corev1.Pod, dryRun bool) (refusal string, err error) {
	eviction := &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		DeleteOptions: &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID))},
	}
	err = api.Retry(ctx, func() error {
		// client-go would wait out a budget's Retry-After ten times, past any --timeout.
		request := client.PolicyV1().RESTClient().Post().AbsPath("/api/v1").Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").MaxRetries(0)
		if dryRun {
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
