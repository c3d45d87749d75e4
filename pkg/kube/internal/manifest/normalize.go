package manifest

import (
	"encoding/base64"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hstage/hstage/pkg/kube/internal/kinds"
)

// serverMetadata comes with `kubectl get -o yaml`, and makes the server refuse the object.
var serverMetadata = []string{
	"creationTimestamp", "deletionGracePeriodSeconds", "deletionTimestamp", "generation",
	"managedFields", "resourceVersion", "selfLink", "uid",
}

// placeholder is how a template says "not set" in a field that the cluster fills in. Applying it would
// wipe an injected CA bundle, give up a node port or a bound volume, or add a port once more.
type placeholder struct {
	path   []string
	values []any
}

var (
	empty = []any{"", int64(0)}
	noCA  = []any{"", "Cg=="} // by custom an encoded newline
)

var placeholders = map[schema.GroupKind][]placeholder{
	kinds.APIService:            {{[]string{"spec", "caBundle"}, noCA}},
	kinds.CRD:                   {{[]string{"spec", "conversion", "webhook", "clientConfig", "caBundle"}, noCA}},
	kinds.MutatingWebhook:       {{[]string{"webhooks", "*", "clientConfig", "caBundle"}, noCA}},
	kinds.ValidatingWebhook:     {{[]string{"webhooks", "*", "clientConfig", "caBundle"}, noCA}},
	kinds.PersistentVolumeClaim: {{[]string{"spec", "volumeName"}, empty}},
	kinds.Pod:                   {{[]string{"spec", "nodeName"}, empty}, {[]string{"spec", "priorityClassName"}, empty}},
	kinds.Service: {
		{[]string{"spec", "clusterIP"}, empty},
		{[]string{"spec", "healthCheckNodePort"}, empty},
		{[]string{"spec", "ports", "*", "nodePort"}, empty},
		{[]string{"spec", "ports", "*", "protocol"}, empty},
	},
}

var inTemplate = []string{"spec", "template", "spec"}

// podSpecs says where the built-in kinds that describe a Pod do so.
var podSpecs = map[string][]string{
	"Pod": {"spec"}, "PodTemplate": {"template", "spec"}, "CronJob": {"spec", "jobTemplate", "spec", "template", "spec"},
	"DaemonSet": inTemplate, "Deployment": inTemplate, "Job": inTemplate, "ReplicaSet": inTemplate,
	"ReplicationController": inTemplate, "StatefulSet": inTemplate,
}

func normalize(o *unstructured.Unstructured) {
	metadata := o.Object["metadata"].(map[string]any) // it has a name
	for _, key := range serverMetadata {
		delete(metadata, key)
	}
	if annotations, ok := metadata["annotations"].(map[string]any); ok {
		delete(annotations, corev1.LastAppliedConfigAnnotation)
		delete(annotations, "deployment.kubernetes.io/revision")
	}
	dropNulls(metadata)
	for _, key := range []string{"labels", "annotations"} {
		if entries, _ := metadata[key].(map[string]any); len(entries) == 0 {
			delete(metadata, key)
		}
	}

	kind := o.GroupVersionKind().GroupKind()
	if !kinds.BuiltIn(kind.Group) {
		return // in a custom object a null can mean something
	}
	switch kind {
	case kinds.ConfigMap:
		nullsToEmptyText(o.Object["data"])
	case kinds.Secret:
		nullsToEmptyText(o.Object["data"])
		nullsToEmptyText(o.Object["stringData"])
		foldStringData(o.Object)
	case kinds.ClusterRole:
		if o.Object["aggregationRule"] != nil {
			delete(o.Object, "rules") // a controller fills them; writing any denies requests until it has
		}
	}
	for _, p := range placeholders[kind] {
		drop(o.Object, p.path, p.values)
	}
	if path, ok := podSpecs[kind.Kind]; ok {
		spec, _, _ := unstructured.NestedFieldNoCopy(o.Object, path...)
		normalizePod(spec)
	}
	dropNulls(o.Object)
}

func normalizePod(value any) {
	spec, _ := value.(map[string]any)
	for _, containers := range []string{"containers", "initContainers"} {
		drop(spec, []string{containers, "*", "ports", "*", "protocol"}, empty)
	}
	// The server fills in the newer name, which then wins over any change to the older one.
	if account, old := spec["serviceAccount"]; old {
		if name := spec["serviceAccountName"]; name == nil || name == "" {
			spec["serviceAccountName"] = account
		}
		delete(spec, "serviceAccount")
	}
	drop(spec, []string{"serviceAccountName"}, empty)
}

func dropNulls(value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			if child == nil {
				delete(value, key)
			} else if key != "openAPIV3Schema" { // a schema's defaults are custom content
				dropNulls(child)
			}
		}
	case []any:
		for _, item := range value {
			dropNulls(item)
		}
	}
}

// nullsToEmptyText keeps a key that was written without a value.
func nullsToEmptyText(value any) {
	entries, _ := value.(map[string]any)
	for key, entry := range entries {
		if entry == nil {
			entries[key] = ""
		}
	}
}

// foldStringData does what the server would, but so that we own the keys of data: otherwise a
// removed key would stay.
func foldStringData(secret map[string]any) {
	data, _ := secret["data"].(map[string]any)
	if data == nil {
		data = map[string]any{}
	}
	for key, encoded := range data {
		raw, _ := base64.StdEncoding.DecodeString(encoded.(string)) // may be wrapped over several lines
		data[key] = base64.StdEncoding.EncodeToString(raw)
	}
	plain, _ := secret["stringData"].(map[string]any)
	for key, text := range plain {
		data[key] = base64.StdEncoding.EncodeToString([]byte(text.(string)))
	}
	delete(secret, "stringData")
	delete(secret, "data")
	if len(data) > 0 {
		secret["data"] = data
	}
}

// drop removes the field at path if it has one of values. The step "*" stands for each item of a list.
func drop(node any, path []string, values []any) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			if path[0] == "*" {
				drop(item, path[1:], values)
			}
		}
	case map[string]any:
		if len(path) > 1 {
			drop(node[path[0]], path[1:], values)
		} else if slices.Contains(values, node[path[0]]) {
			delete(node, path[0])
		}
	}
}

func isBase64(text string) bool {
	_, err := base64.StdEncoding.DecodeString(text)
	return err == nil
}

func sortedKeys(entries map[string]any) []string { return slices.Sorted(maps.Keys(entries)) }
