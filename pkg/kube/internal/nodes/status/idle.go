package status

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/resource"

	"github.com/hstage/hstage/pkg/kube/internal/nodes/fleet"
)

const (
	safeToEvict        = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	safeToEvictVolumes = safeToEvict + "-local-volumes"
	scaleDownDisabled  = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
)

// examineIdleness names a Pod that keeps a node which the autoscaler would otherwise remove.
func (a *analysis) examineIdleness(node *corev1.Node) {
	threshold, err := strconv.ParseFloat(a.flag("scale-down-utilization-threshold"), 64)
	if err != nil {
		threshold = 0.5
	}
	used := utilization(node, a.podsOn[node.Name])
	if used >= threshold || node.Annotations[scaleDownDisabled] == "true" || !a.enabled("scale-down-enabled") {
		return
	}
	var names []string
	var cause, next string
	for _, pod := range a.podsOn[node.Name] {
		if why, remedy := a.whyItStays(pod); why != "" {
			if names = append(names, pod.Namespace+"/"+pod.Name); cause == "" {
				cause, next = names[0]+" "+why, remedy
			}
		}
	}
	if len(names) > 0 {
		a.trouble(IdleNode, node.Name, fmt.Sprintf("is %.0f%% requested, and stays for %s", 100*used, strings.Join(names, ", ")), cause, next)
	}
}

// utilization is the larger of the shares of CPU and memory that Pods request.
func utilization(node *corev1.Node, pods []*corev1.Pod) float64 {
	requested := map[corev1.ResourceName]float64{}
	for _, pod := range pods {
		for name, amount := range resource.PodRequests(pod, resource.PodResourcesOptions{}) {
			requested[name] += amount.AsApproximateFloat64()
		}
	}
	var most float64
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		if has := node.Status.Allocatable[name]; !has.IsZero() {
			most = max(most, requested[name]/has.AsApproximateFloat64())
		}
	}
	return most
}

// whyItStays follows the autoscaler's rules, in its order. It returns "" for a Pod that may be moved.
func (a *analysis) whyItStays(pod *corev1.Pod) (why, remedy string) {
	const annotate = "if it may be moved, annotate it " + safeToEvict + "=true"
	budgets := a.budgetsOf(pod)
	spent := slices.IndexFunc(budgets, func(b policyv1.PodDisruptionBudget) bool { return b.Status.DisruptionsAllowed < 1 })
	switch volume := localVolume(pod); {
	case fleet.BelongsToNode(pod), pod.DeletionTimestamp != nil, pod.Annotations[safeToEvict] == "true":
		return "", ""
	case metav1.GetControllerOf(pod) == nil:
		return "has no controller that would start it elsewhere", annotate
	case pod.Namespace == metav1.NamespaceSystem && len(budgets) == 0 && a.enabled("skip-nodes-with-system-pods"):
		return "is in kube-system and has no disruption budget", "give it a PodDisruptionBudget, or keep it on a control plane"
	case pod.Annotations[safeToEvict] == "false":
		return "is annotated safe-to-evict=false", "wait for it to end, or remove the annotation " + safeToEvict
	case volume != "" && a.enabled("skip-nodes-with-local-storage"):
		return "keeps data on the node, in the volume " + volume, annotate
	case spent >= 0:
		return "is under the disruption budget " + budgets[spent].Name + ", which allows no eviction", "add a replica, or loosen the budget"
	}
	return "", ""
}

func localVolume(pod *corev1.Pod) string {
	expendable := strings.Split(pod.Annotations[safeToEvictVolumes], ",")
	for _, volume := range pod.Spec.Volumes {
		onDisk := volume.HostPath != nil || volume.EmptyDir != nil && volume.EmptyDir.Medium != corev1.StorageMediumMemory
		if onDisk && !slices.Contains(expendable, volume.Name) {
			return volume.Name
		}
	}
	return ""
}

func (a *analysis) budgetsOf(pod *corev1.Pod) (budgets []policyv1.PodDisruptionBudget) {
	for _, budget := range a.Cluster.Budgets {
		if budget.Namespace != pod.Namespace {
			continue
		}
		if selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector); err == nil && selector.Matches(labels.Set(pod.Labels)) {
			budgets = append(budgets, budget)
		}
	}
	return budgets
}
