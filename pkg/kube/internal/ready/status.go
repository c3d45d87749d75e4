package ready

import (
	"fmt"
	"slices"
	"strings"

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
	// Silent is an object on which no controller has reported. Perhaps none ever does.
	Silent
)

// Status is a State with its reason. A ready object has one only where it was not waited for.
type Status struct {
	State  State
	Reason string
}

var (
	isReady    = Status{State: Ready}
	unreported = Status{Silent, "no controller has reported a status"}
)

// Of rates an object by its own fields. Wait also looks around it.
func Of(object *api.Object, resource api.Resource) Status {
	kind := resource.GroupKind()
	if object.GetDeletionTimestamp() != nil && kind != kinds.Job { // which its time to live deletes once it has ended
		return Status{Pending, "it is being deleted"}
	}
	if rule, ok := builtIn[kind]; ok {
		return rule(object)
	}
	if kinds.BuiltIn(kind.Group) {
		return byKstatus(object)
	}
	return customStatus(object, resource)
}

// ToEnd is Of, but a Pod that still runs is pending.
func ToEnd(object *api.Object, resource api.Resource) Status {
	status := Of(object, resource)
	if resource.GroupKind() == kinds.Pod && status.State == Ready && fields(object.Object).text("status.phase") != "Succeeded" {
		return Status{Pending, "it is still running"}
	}
	return status
}

// firstUnready returns the first of statuses that is not ready.
func firstUnready(statuses ...Status) Status {
	for _, status := range statuses {
		if status.State != Ready {
			return status
		}
	}
	return isReady
}

// byGeneration is pending while the status describes another spec than the object's.
func byGeneration(object *api.Object) Status {
	content, generation := fields(object.Object), object.GetGeneration()
	observed, ok := content.number("status.observedGeneration")
	_, isText := content.at("status.observedGeneration").(string)
	if !ok || generation == 0 || observed == generation || isText && observed > generation { // a hash that is all digits
		return isReady
	}
	return Status{Pending, fmt.Sprintf("its status is for generation %d, not %d", observed, generation)}
}

// byCount is pending while fewer Pods than wanted are as the label says.
func byCount[N int32 | int64](label string, have, want N) Status {
	if have < want {
		return Status{Pending, fmt.Sprintf("%s: %d/%d", label, have, want)}
	}
	return isReady
}

// withDetail joins the parts of a reason that are not empty.
func withDetail(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
}

func byCondition(object *api.Object, name string) Status {
	switch c := conditionOf(object, name); {
	case c.is("True"):
		return isReady
	case c.Type == "":
		return Status{Pending, "no controller has reported the condition " + name}
	default:
		return Status{Pending, c.String()}
	}
}
