package target

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
)

// Use is an object's reference to another.
type Use struct {
	ID
	Optional bool // its Pods start without it
	ByNode   bool // the node reads it, to pull an image or mount a volume
}

// referenceKeys tells what a key in a spec refers to. Its value is a name, an entry with a name, or a
// list of such entries. Custom kinds mostly copy these keys from the Pod's.
var referenceKeys = map[string]schema.GroupKind{
	"configMap": kinds.ConfigMap, "configMapRef": kinds.ConfigMap, "configMapKeyRef": kinds.ConfigMap,
	"secret": kinds.Secret, "secretRef": kinds.Secret, "secretKeyRef": kinds.Secret, "secretName": kinds.Secret,
	"imagePullSecrets": kinds.Secret, "nodePublishSecretRef": kinds.Secret,
	"serviceAccountName": kinds.ServiceAccount, "claimName": kinds.PersistentVolumeClaim,
	"priorityClassName": kinds.PriorityClass, "runtimeClassName": kinds.RuntimeClass,
	"storageClassName": kinds.StorageClass, "ingressClassName": kinds.IngressClass,
}

var clusterWide = []schema.GroupKind{kinds.PriorityClass, kinds.RuntimeClass, kinds.StorageClass, kinds.IngressClass}

// CanBeUsed reports whether Uses finds references to a kind.
func CanBeUsed(kind schema.GroupKind) bool {
	return slices.Contains(slices.Collect(maps.Values(referenceKeys)), kind)
}

// Uses returns the objects that an object refers to by name.
func Uses(object *api.Object) []Use {
	if object.GroupVersionKind().GroupKind() == kinds.CRD {
		return nil
	}
	var uses []Use
	var walk func(key string, value any, optional bool)
	walk = func(key string, value any, optional bool) {
		name, namespace := "", ""
		switch value := value.(type) {
		case string:
			name = value
		case []any:
			for _, item := range value {
				walk(key, item, false)
			}
		case map[string]any:
			name, _ = value["name"].(string)
			namespace, _ = value["namespace"].(string)
			optional = value["optional"] == true
			for key, entry := range value {
				walk(key, entry, optional)
			}
		}
		if kind, refers := referenceKeys[key]; refers && name != "" {
			if namespace = cmp.Or(namespace, object.GetNamespace()); slices.Contains(clusterWide, kind) {
				namespace = ""
			}
			uses = append(uses, Use{ID{kind, namespace, name}, optional, key == "imagePullSecrets" || key == "nodePublishSecretRef"})
		}
	}
	for _, key := range []string{"spec", "imagePullSecrets"} {
		walk(key, object.Object[key], false)
	}
	return uses
}
