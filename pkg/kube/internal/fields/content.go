package fields

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
)

var bookkeeping = []string{"creationTimestamp", "generation", "managedFields", "resourceVersion", "selfLink", "uid"}

// Content returns an object without what the server and kubectl note on it for themselves. Below
// metadata it shares memory with the object.
func Content(object *api.Object, resource api.Resource) map[string]any {
	if object == nil {
		return nil
	}
	content := maps.Clone(object.Object)
	if resource.HasStatus {
		delete(content, "status")
	}
	metadata := maps.Clone(Set(content).child("metadata"))
	for _, key := range bookkeeping {
		delete(metadata, key)
	}
	annotations := maps.Clone(metadata.child("annotations"))
	delete(annotations, corev1.LastAppliedConfigAnnotation)
	delete(metadata, "annotations")
	if len(annotations) > 0 {
		metadata["annotations"] = map[string]any(annotations)
	}
	content["metadata"] = map[string]any(metadata)
	return content
}

// SameContent reports whether two states of an object, both as the server gave them, say the same.
func SameContent(a, b *api.Object, resource api.Resource) bool {
	return equal(Content(a, resource), Content(b, resource), kinds.BuiltIn(resource.Group))
}

// Changes returns the paths, such as spec.ports.0.name, at which SameContent finds a difference, sorted.
func Changes(a, b *api.Object, resource api.Resource) []string {
	paths := changes("", Content(a, resource), Content(b, resource), kinds.BuiltIn(resource.Group))
	slices.Sort(paths)
	return paths
}

func changes(path string, a, b any, structs bool) (paths []string) {
	if equal(a, b, structs) {
		return nil
	}
	was, now := parts(a), parts(b)
	for key := range sets.KeySet(was).Union(sets.KeySet(now)) {
		paths = append(paths, changes(path+key+".", was[key], now[key], structs && key != schemaKey)...)
	}
	if len(paths) == 0 {
		return []string{strings.TrimSuffix(path, ".")}
	}
	return paths
}

// parts returns the entries of a map, or the items of a list by their index.
func parts(value any) map[string]any {
	items, isList := value.([]any)
	entries, _ := value.(map[string]any)
	if isList {
		entries = make(map[string]any, len(items))
	}
	for i, item := range items {
		entries[strconv.Itoa(i)] = item
	}
	return entries
}

// schemaKey holds a CRD's schema, whose defaults are custom content: there an empty list means something.
const schemaKey = "openAPIV3Schema"

// equal compares decoded JSON. For structs, a missing value, null and an empty list are alike: which
// of them the server shows depends on whether the object has been through storage.
func equal(a, b any, structs bool) bool {
	if structs && blank(a) && blank(b) {
		return true
	}
	switch a := a.(type) {
	case map[string]any:
		b, ok := b.(map[string]any)
		if !ok || (!structs && len(a) != len(b)) {
			return false
		}
		for key, value := range b {
			if _, shared := a[key]; !shared && (!structs || !blank(value)) {
				return false
			}
		}
		for key, value := range a {
			if !equal(value, b[key], structs && key != schemaKey) {
				return false
			}
		}
		return true
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, func(x, y any) bool { return equal(x, y, structs) })
	default:
		return a == b
	}
}

func blank(value any) bool {
	items, isList := value.([]any)
	return value == nil || (isList && len(items) == 0)
}

// Covers reports whether have holds all that want does, whatever it holds besides.
func Covers(have, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		have, _ := have.(map[string]any)
		for key, value := range want {
			if !Covers(have[key], value) {
				return false
			}
		}
		return true
	case []any:
		have, _ := have.([]any)
		return !slices.ContainsFunc(want, func(item any) bool {
			return !slices.ContainsFunc(have, func(other any) bool { return Covers(other, item) })
		})
	default:
		return want == have || (have == nil && Zero(want))
	}
}

// Zero reports whether a value is one that a Go struct may leave out.
func Zero(value any) bool {
	entries, isMap := value.(map[string]any)
	return blank(value) || (isMap && len(entries) == 0) || value == "" || value == false || value == int64(0)
}
