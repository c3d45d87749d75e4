package local

import (
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/fields"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
)

// immutable are the fields that the server does not change in place.
var immutable = map[schema.GroupKind][]string{
	kinds.ClusterRoleBinding: {"roleRef"},
	kinds.CSIDriver:          {"spec.attachRequired", "spec.volumeLifecycleModes"},
	kinds.DaemonSet:          {"spec.selector"},
	kinds.Deployment:         {"spec.selector"},
	kinds.IngressClass:       {"spec.controller"},
	kinds.Job: {
		"spec.backoffLimitPerIndex", "spec.completionMode", "spec.completions", "spec.managedBy", "spec.podFailurePolicy",
		"spec.selector", "spec.successPolicy", "spec.template",
	},
	kinds.PersistentVolumeClaim: {"spec.accessModes", "spec.dataSource", "spec.selector", "spec.storageClassName", "spec.volumeMode"},
	kinds.PriorityClass:         {"preemptionPolicy", "value"},
	kinds.ReplicaSet:            {"spec.selector"},
	kinds.RoleBinding:           {"roleRef"},
	kinds.RuntimeClass:          {"handler"},
	kinds.Secret:                {"type"},
	kinds.Service:               {"spec.clusterIP"},
	kinds.StatefulSet:           {"spec.podManagementPolicy", "spec.selector", "spec.serviceName", "spec.volumeClaimTemplates"},
	kinds.StorageClass:          {"parameters", "provisioner", "reclaimPolicy", "volumeBindingMode"},
}

// checkImmutable returns the refusal that the server would give for a change from live to after, or nil.
func checkImmutable(ref api.Ref, live, after *api.Object) error {
	names := immutable[ref.GroupKind()]
	if live.Object["immutable"] == true { // a ConfigMap or a Secret
		names = append(slices.Clip(names), "binaryData", "data", "immutable")
	}
	changed := fields.Changes(live, after, ref.Resource)
	var causes field.ErrorList
	for _, name := range names {
		if slices.ContainsFunc(changed, func(path string) bool { return strings.HasPrefix(path+".", name+".") }) {
			causes = append(causes, field.Forbidden(field.NewPath(name), "field is immutable"))
		}
	}
	if len(causes) == 0 {
		return nil
	}
	return apierrors.NewInvalid(ref.GroupKind(), ref.Name, causes)
}
