package apply

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
)

// phase is a set of objects that are written concurrently. Deleting goes through them backwards.
type phase int

const (
	definitionPhase phase = iota // what other objects live in
	foundationPhase              // what a Pod or a binding is refused without, or reads as it starts
	workloadPhase                // every other built-in kind
	customPhase                  // deleted while the operator that holds their finalizers still runs
	admissionPhase               // would judge the bundle's objects before its own Pod runs
)

var phaseKinds = map[phase][]schema.GroupKind{
	definitionPhase: {kinds.Namespace, kinds.CRD},
	foundationPhase: {
		kinds.ServiceAccount, kinds.Secret, kinds.ConfigMap, kinds.Role, kinds.ClusterRole, kinds.ResourceQuota,
		kinds.LimitRange, kinds.PriorityClass, kinds.RuntimeClass, kinds.StorageClass, kinds.IngressClass,
	},
	admissionPhase: {
		kinds.APIService, kinds.MutatingWebhook, kinds.ValidatingWebhook, kinds.MutatingAdmissionPolicy,
		kinds.MutatingAdmissionPolicyBinding, kinds.ValidatingAdmissionPolicy, kinds.ValidatingAdmissionPolicyBinding,
	},
}

func (t *target) phase() phase {
	if isTokenSecret(t.want) {
		return workloadPhase // a controller deletes it if its ServiceAccount is not there yet
	}
	for phase, members := range phaseKinds {
		if slices.Contains(members, t.GroupKind()) {
			return phase
		}
	}
	if kinds.BuiltIn(t.Group) {
		return workloadPhase
	}
	return customPhase
}

func inPhases(targets []*target) [][]*target {
	phases := make([][]*target, admissionPhase+1)
	for _, t := range targets {
		phase := t.phase()
		phases[phase] = append(phases[phase], t)
	}
	return phases
}

func isTokenSecret(object *api.Object) bool {
	return object != nil && object.GroupVersionKind().GroupKind() == kinds.Secret && object.Object["type"] == string(corev1.SecretTypeServiceAccountToken)
}
