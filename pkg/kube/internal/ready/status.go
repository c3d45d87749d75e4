package ready

import (
	"cmp"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
)

// State is how far an object has come.
type State int

// The states.
const (
	Pending State = iota
	Ready
	Failed // and will not recover
	// Silent is a custom object on which no controller has reported. Perhaps none ever does.
	Silent
)

// Status is a State with its reason. A ready object has one only where it was not waited for.
type Status struct {
	State  State
	Reason string
}

// rules cover the kinds on which kstatus is too hopeful or too quick to give up.
var rules = map[schema.GroupKind]func(*api.Object) Status{
	kinds.APIService:  func(o *api.Object) Status { return byCondition(o, "Available") },
	kinds.CRD:         crdStatus,
	kinds.Deployment:  deploymentStatus,
	kinds.Job:         jobStatus,
	kinds.Pod:         podStatus,
	kinds.Service:     serviceStatus,
	kinds.StatefulSet: statefulSetStatus,
}

// Of judges an object by its own fields.
func Of(object *api.Object, resource api.Resource) Status {
	if rule, ok := rules[resource.GroupKind()]; ok {
		return rule(object)
	}
	if reported, _ := object.Object["status"].(map[string]any); len(reported) == 0 && resource.HasStatus && !kinds.BuiltIn(resource.Group) {
		return Status{Silent, "no controller has reported a status"}
	}
	return generic(object)
}

func generic(object *api.Object) Status {
	result, err := status.Compute(object)
	switch {
	case err != nil:
		return Status{Pending, "its status cannot be read: " + err.Error()}
	case result.Status == status.CurrentStatus:
		return Status{State: Ready}
	case result.Status == status.FailedStatus:
		return Status{Failed, result.Message}
	default:
		return Status{Pending, result.Message}
	}
}

func condition(object *api.Object, name string) metav1.Condition {
	conditions := api.As[struct {
		Status struct {
			Conditions []metav1.Condition `json:"conditions"`
		} `json:"status"`
	}](object).Status.Conditions
	for _, c := range conditions {
		if c.Type == name {
			return c
		}
	}
	return metav1.Condition{}
}

func byCondition(object *api.Object, name string) Status {
	c := condition(object, name)
	if c.Status == metav1.ConditionTrue {
		return Status{State: Ready}
	}
	return Status{Pending, cmp.Or(c.Message, "its condition "+name+" is not true")}
}

func crdStatus(object *api.Object) Status {
	if c := condition(object, "NamesAccepted"); c.Status == metav1.ConditionFalse {
		return Status{Failed, "its names were not accepted: " + c.Message}
	}
	return byCondition(object, "Established")
}

func deploymentStatus(object *api.Object) Status {
	if api.As[appsv1.Deployment](object).Spec.Paused {
		return Status{Ready, "paused, so not waited for"}
	}
	return generic(object)
}

func jobStatus(object *api.Object) Status {
	if c := condition(object, "Failed"); c.Status == metav1.ConditionTrue {
		return Status{Failed, c.Reason + ": " + c.Message}
	}
	if condition(object, "Complete").Status == metav1.ConditionTrue {
		return Status{State: Ready}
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
	case phase == corev1.PodSucceeded || condition(object, "Ready").Status == metav1.ConditionTrue:
		return Status{State: Ready}
	default:
		return Status{Pending, "its phase is " + string(phase)}
	}
}

func serviceStatus(object *api.Object) Status {
	if service := api.As[corev1.Service](object); service.Spec.Type == corev1.ServiceTypeLoadBalancer && len(service.Status.LoadBalancer.Ingress) == 0 {
		return Status{Pending, "its load balancer has no address"}
	}
	return Status{State: Ready}
}

func statefulSetStatus(object *api.Object) Status {
	set := api.As[appsv1.StatefulSet](object)
	if set.Spec.Replicas != nil && set.Status.ReadyReplicas < *set.Spec.Replicas {
		return Status{Pending, fmt.Sprintf("Ready: %d/%d", set.Status.ReadyReplicas, *set.Spec.Replicas)}
	}
	return generic(object)
}
