package ready

import (
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
)

var (
	disruptionBudget      = schema.GroupKind{Group: "policy", Kind: "PodDisruptionBudget"}
	ingress               = schema.GroupKind{Group: "networking.k8s.io", Kind: "Ingress"}
	replicationController = schema.GroupKind{Kind: "ReplicationController"}
)

// builtIn covers the kinds on which kstatus is too hopeful, too quick to give up, or would wait for ever.
var builtIn = map[schema.GroupKind]func(*api.Object) Status{
	kinds.APIService:            func(o *api.Object) Status { return byCondition(o, "Available") },
	kinds.CRD:                   crdStatus,
	kinds.DaemonSet:             daemonSetStatus,
	kinds.Deployment:            deploymentStatus,
	disruptionBudget:            budgetStatus,
	api.HPAs.GroupKind():        autoscalerStatus,
	ingress:                     ingressStatus,
	kinds.Job:                   jobStatus,
	kinds.PersistentVolume:      volumeStatus,
	kinds.PersistentVolumeClaim: claimStatus,
	kinds.Pod:                   podStatus,
	replicationController:       replicationStatus,
	kinds.Service:               serviceStatus,
	kinds.StatefulSet:           statefulSetStatus,
}

func byKstatus(object *api.Object) Status {
	result, err := status.Compute(object)
	switch {
	case err != nil:
		return Status{Pending, "its status cannot be read: " + err.Error()}
	case result.Status == status.CurrentStatus:
		return isReady
	case result.Status == status.FailedStatus:
		return Status{Failed, result.Message}
	default: // kstatus says that also of old Pods which go on running because the new ones are not ready
		return Status{Pending, strings.Replace(result.Message, "Pending termination:", "old Pods left:", 1)}
	}
}

func crdStatus(object *api.Object) Status {
	if c := conditionOf(object, "NamesAccepted"); c.is("False") {
		return Status{Failed, "its names were not accepted: " + c.Message}
	}
	return byCondition(object, "Established")
}

func deploymentStatus(object *api.Object) Status {
	if api.As[appsv1.Deployment](object).Spec.Paused {
		return Status{Ready, "paused, so not waited for"}
	}
	return byKstatus(object)
}

func statefulSetStatus(object *api.Object) Status {
	set := api.As[appsv1.StatefulSet](object)
	want := int32(1)
	if set.Spec.Replicas != nil {
		want = *set.Spec.Replicas
	}
	available := isReady
	if set.Spec.MinReadySeconds > 0 {
		available = byCount("Available", set.Status.AvailableReplicas, want)
	}
	if status := firstUnready(byCount("Ready", set.Status.ReadyReplicas, want), available, byKstatus(object)); status != isReady {
		return status
	}
	return leftOld(set.Status.UpdatedReplicas, want)
}

func daemonSetStatus(object *api.Object) Status {
	set := api.As[appsv1.DaemonSet](object)
	if set.Spec.UpdateStrategy.Type != appsv1.OnDeleteDaemonSetStrategyType || set.Status.ObservedGeneration != set.Generation {
		return byKstatus(object)
	}
	if status := byCount("Available", set.Status.NumberAvailable, set.Status.DesiredNumberScheduled); status != isReady {
		return status
	}
	return leftOld(set.Status.UpdatedNumberScheduled, set.Status.DesiredNumberScheduled)
}

// leftOld is a workload that is ready, though OnDelete or a partition may keep Pods from its new template.
func leftOld(updated, all int32) Status {
	if updated >= all {
		return isReady
	}
	return Status{Ready, fmt.Sprintf("its update strategy leaves %d of %d Pods at an older template", all-updated, all)}
}

func replicationStatus(object *api.Object) Status {
	want, _ := fields(object.Object).number("spec.replicas")
	available, _ := fields(object.Object).number("status.availableReplicas")
	return firstUnready(byGeneration(object), byCount("Available", available, want))
}

func jobStatus(object *api.Object) Status {
	if c := conditionOf(object, "Failed"); c.is("True") {
		return Status{Failed, withDetail(c.Reason, c.Message)}
	}
	if conditionOf(object, "Complete").is("True") {
		return isReady
	}
	job := api.As[batchv1.Job](object)
	if job.Spec.Suspend != nil && *job.Spec.Suspend {
		return Status{Ready, "suspended, so not waited for"}
	}
	return Status{Pending, fmt.Sprintf("not complete: %d active, %d succeeded, %d failed", job.Status.Active, job.Status.Succeeded, job.Status.Failed)}
}

func podStatus(object *api.Object) Status {
	switch phase := api.As[corev1.Pod](object).Status.Phase; {
	case phase == corev1.PodFailed:
		return Status{Failed, "it ended in failure"}
	case phase == corev1.PodSucceeded:
		return isReady
	case conditionOf(object, "Ready").is("True"):
		return byGeneration(object)
	default:
		return Status{Pending, "its phase is " + string(phase)}
	}
}

func serviceStatus(object *api.Object) Status {
	if api.As[corev1.Service](object).Spec.Type == corev1.ServiceTypeLoadBalancer && !hasAddress(object) {
		return Status{Pending, "its load balancer has no address"}
	}
	return isReady
}

// ingressStatus cannot insist on an address, since many controllers publish none.
func ingressStatus(object *api.Object) Status {
	if !hasAddress(object) {
		return Status{Ready, "it has no address, and no Ingress of its class shows that one will come"}
	}
	return isReady
}

func hasAddress(object *api.Object) bool {
	return len(fields(object.Object).list("status.loadBalancer.ingress")) > 0
}

func claimStatus(object *api.Object) Status {
	claim := api.As[corev1.PersistentVolumeClaim](object)
	have, want := claim.Status.Capacity.Storage(), claim.Spec.Resources.Requests.Storage()
	switch {
	case claim.Status.Phase == corev1.ClaimLost:
		return Status{Failed, "its volume is lost"}
	case claim.Status.Phase != corev1.ClaimBound:
		return byKstatus(object)
	case conditionOf(object, "Resizing").is("True"):
		return Status{Pending, fmt.Sprintf("it is growing from %s to %s", have, want)}
	case !have.IsZero() && have.Cmp(*want) < 0: // the rest may need a Pod to start
		return Status{Ready, fmt.Sprintf("bound, with %s of %s so far", have, want)}
	default:
		return isReady
	}
}

func volumeStatus(object *api.Object) Status {
	if volume := api.As[corev1.PersistentVolume](object); volume.Status.Phase == corev1.VolumeFailed {
		return Status{Pending, withDetail("its phase is Failed", volume.Status.Message)}
	}
	return isReady
}

// budgetStatus does not ask that a disruption be allowed: a budget for a single Pod never allows one.
func budgetStatus(object *api.Object) Status {
	if c := conditionOf(object, "DisruptionAllowed"); c.Reason == "SyncFailed" {
		return Status{Pending, c.String()}
	}
	return byGeneration(object)
}

// autoscalerStatus does not wait for metrics, which come minutes after the first Pod, or with the first request.
func autoscalerStatus(object *api.Object) Status {
	able, active := conditionOf(object, "AbleToScale"), conditionOf(object, "ScalingActive")
	switch {
	case able.is("False"):
		return Status{Pending, able.String()}
	case active.Reason == "InvalidSelector" || active.Reason == "AmbiguousSelector":
		return Status{Pending, active.String()}
	case active.is("False"):
		return Status{Ready, active.String()}
	default:
		return isReady
	}
}
