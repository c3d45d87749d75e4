package manifest

import (
	"encoding/base64"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hstage/hstage/pkg/kube/internal/kinds"
)

// serverMetadata comes with `kubectl get -o yaml`, and makes the server refuse the object.
var serverMetadata = []string{
	"creationTimestamp", "deletionGracePeriodSeconds", "deletionTimestamp", "generation",
	"managedFields", "resourceVersion", "selfLink", "uid",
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
	case kinds.APIService:
		dropPlaceholderCA(o.Object, "spec")
	case kinds.CRD:
		dropPlaceholderCA(o.Object, "spec", "conversion", "webhook", "clientConfig")
	case kinds.MutatingWebhook, kinds.ValidatingWebhook:
		webhooks, _ := o.Object["webhooks"].([]any)
		for _, webhook := range webhooks {
			if webhook, ok := webhook.(map[string]any); ok {
				dropPlaceholderCA(webhook, "clientConfig")
			}
		}
	}
	dropNulls(o.Object)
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

// dropPlaceholderCA keeps an empty caBundle, or the customary encoded newline, from wiping an injected one.
func dropPlaceholderCA(object map[string]any, path ...string) {
	value, _, _ := unstructured.NestedFieldNoCopy(object, path...)
	if holder, ok := value.(map[string]any); ok && (holder["caBundle"] == "" || holder["caBundle"] == "Cg==") {
		delete(holder, "caBundle")
	}
}

func isBase64(text string) bool {
	_, err := base64.StdEncoding.DecodeString(text)
	return err == nil
}

func sortedKeys(entries map[string]any) []string { return slices.Sorted(maps.Keys(entries)) }
