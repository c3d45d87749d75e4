package apply

import (
	"context"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	podresource "k8s.io/component-helpers/resource"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
)

// probe returns nil if the server would create body once the target's live object is gone. Validation
// and admission come before storage, so "already exists" from a dry run means that all else is right.
func (r *run) probe(ctx context.Context, t *target, body *api.Object) error {
	if t.is(kinds.Service) {
		body = withoutAllocationsOf(t.live, body)
	}
	_, err := r.client.Create(ctx, t.Ref, body, api.DryRun)
	if apierrors.IsAlreadyExists(err) || (overQuota(err) && fitsOnceGone(t, err)) {
		return nil
	}
	return err
}

// withoutAllocationsOf leaves out the ports and addresses that the old Service holds. The server
// allocates before it validates, so refusing them would hide any real fault.
func withoutAllocationsOf(old, service *api.Object) *api.Object {
	have := api.As[corev1.Service](old).Spec
	held := []any{int64(have.HealthCheckNodePort)}
	for _, port := range have.Ports {
		held = append(held, int64(port.NodePort))
	}
	service = service.DeepCopy()
	spec, _ := service.Object["spec"].(map[string]any)
	if spec["type"] == string(corev1.ServiceTypeNodePort) || spec["type"] == string(corev1.ServiceTypeLoadBalancer) {
		ports, _ := spec["ports"].([]any)
		for _, port := range ports {
			if port, ok := port.(map[string]any); ok && slices.Contains(held, port["nodePort"]) {
				delete(port, "nodePort")
			}
		}
		if slices.Contains(held, spec["healthCheckNodePort"]) {
			delete(spec, "healthCheckNodePort")
		}
	}
	if have.ClusterIP != corev1.ClusterIPNone && spec["clusterIP"] == have.ClusterIP {
		unstructured.RemoveNestedField(service.Object, "spec", "clusterIP")
		unstructured.RemoveNestedField(service.Object, "spec", "clusterIPs")
	}
	return service
}

var quotaFigures = regexp.MustCompile(`exceeded quota: \S+, requested: (\S+), used: (\S+), limited: (\S+)`)

func overQuota(err error) bool {
	return apierrors.IsForbidden(err) && quotaFigures.MatchString(err.Error())
}

// fitsOnceGone does a quota refusal's sum again, without the share of the target's live object.
func fitsOnceGone(t *target, err error) bool {
	figures := quotaFigures.FindStringSubmatch(err.Error())
	used, limited := quantities(figures[2]), quantities(figures[3])
	for name, total := range quantities(figures[1]) {
		total.Add(used[name])
		total.Sub(share(t, name))
		if total.Cmp(limited[name]) > 0 {
			return false
		}
	}
	return true
}

func quantities(list string) map[string]resource.Quantity {
	parsed := map[string]resource.Quantity{}
	for pair := range strings.SplitSeq(list, ",") {
		name, amount, _ := strings.Cut(pair, "=")
		parsed[name], _ = resource.ParseQuantity(amount)
	}
	return parsed
}

// share returns how much the target's live object uses of what a quota calls name. What it cannot tell is nothing.
func share(t *target, name string) resource.Quantity {
	count := func(n int) resource.Quantity { return *resource.NewQuantity(int64(n), resource.DecimalSI) }
	switch {
	case strings.HasPrefix(name, "count/") || name == t.Plural:
		return count(1)
	case t.is(kinds.Service):
		spec := api.As[corev1.Service](t.live).Spec
		if name == string(corev1.ResourceServicesLoadBalancers) && spec.Type == corev1.ServiceTypeLoadBalancer {
			return count(1)
		}
		if name == string(corev1.ResourceServicesNodePorts) {
			return count(len(slices.DeleteFunc(spec.Ports, func(port corev1.ServicePort) bool { return port.NodePort == 0 })))
		}
	case t.is(kinds.PersistentVolumeClaim):
		spec := api.As[corev1.PersistentVolumeClaim](t.live).Spec
		if spec.StorageClassName != nil {
			name = strings.TrimPrefix(name, *spec.StorageClassName+".storageclass.storage.k8s.io/")
		}
		return map[string]resource.Quantity{t.Plural: count(1), "requests.storage": *spec.Resources.Requests.Storage()}[name]
	case t.is(kinds.Pod):
		pod := api.As[corev1.Pod](t.live)
		if pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
			break
		}
		if limit, isLimit := strings.CutPrefix(name, "limits."); isLimit {
			return podresource.PodLimits(pod, podresource.PodResourcesOptions{})[corev1.ResourceName(limit)]
		}
		return podresource.PodRequests(pod, podresource.PodResourcesOptions{})[corev1.ResourceName(strings.TrimPrefix(name, "requests."))]
	}
	return resource.Quantity{}
}
