// Package diff shows the change to an object as YAML, with the values of Secrets masked.
package diff

import (
	"maps"
	"reflect"
	"slices"

	"github.com/aymanbagabas/go-udiff"
	"sigs.k8s.io/yaml"

	"github.com/hstage/hstage/pkg/console"
	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/fields"
	"github.com/hstage/hstage/pkg/kube/internal/secret"
)

// Unified returns a unified diff between two states of the object called name. Nil is no object.
func Unified(name string, before, after map[string]any, secrets secret.Values) string {
	was, now := Sides(before, after, secrets)
	return udiff.Unified(name+" (live)", name+" (wanted)", was, now)
}

// HandEdits is Unified for an object without and with what people have added to it.
func HandEdits(name string, without, with map[string]any, secrets secret.Values) string {
	was, now := Sides(without, with, secrets)
	return udiff.Unified(name+" (wanted)", name+" (with hand edits)", was, now)
}

// Sides returns both states as YAML. secrets has the values of other objects that this one may repeat.
func Sides(before, after map[string]any, secrets secret.Values) (was, now string) {
	return render(side(before, after, " (before)", secrets)), render(side(after, before, " (after)", secrets))
}

// YAML shows objects as kubectl does: one by itself, and any other number as a List.
func YAML(objects []map[string]any, secrets secret.Values) string {
	items := make([]map[string]any, len(objects))
	for i, object := range objects {
		if live := (&api.Object{Object: object}); secret.Is(live) { // or its uid and the like would be masked too
			object = fields.Content(live, api.Secrets)
		}
		items[i] = side(object, nil, "", secrets)
	}
	if len(items) == 1 {
		return render(items[0])
	}
	return render(map[string]any{"apiVersion": "v1", "kind": "List", "items": items})
}

func side(content, other map[string]any, mark string, secrets secret.Values) map[string]any {
	if !secret.Is(&api.Object{Object: content}) && !secret.Is(&api.Object{Object: other}) {
		return withoutValues(content, other, mark, secrets)
	}
	own := secret.Of(&api.Object{Object: content}, &api.Object{Object: other})
	return masked(content, other, mark, func(text string) string { return secrets.InContent(own.InContent(text)) })
}

func render(content map[string]any) string {
	if content == nil {
		return ""
	}
	text, err := console.JSON(content, "")
	if err == nil {
		text, err = yaml.JSONToYAML(text)
	}
	if err != nil {
		return "# the object cannot be shown as YAML\n"
	}
	return string(text)
}

// masked hides all of a Secret but the parts known to be harmless, since a stringData that is misspelt
// or indented too far holds secrets too. A value that differs on the other side carries mark.
func masked(content, other map[string]any, mark string, scrub func(string) string) map[string]any {
	if !secret.Is(&api.Object{Object: content}) {
		return content
	}
	shown := maskExcept(content, other, mark, "apiVersion", "kind", "metadata", "type", "immutable")
	metadata, _ := content["metadata"].(map[string]any)
	others, _ := other["metadata"].(map[string]any)
	metadata = maskExcept(metadata, others, mark, "name", "generateName", "namespace", "labels", "annotations", "finalizers", "ownerReferences")
	// Some tools keep a copy of the whole object in an annotation.
	if annotations, ok := metadata["annotations"].(map[string]any); ok {
		annotations = maps.Clone(annotations)
		for key, value := range annotations {
			if text, _ := value.(string); scrub(text) != text {
				annotations[key] = secret.Mask
			}
		}
		metadata["annotations"] = annotations
	}
	shown["metadata"] = metadata
	return shown
}

func maskExcept(entries, others map[string]any, mark string, harmless ...string) map[string]any {
	shown := maps.Clone(entries)
	for key, value := range entries {
		if !slices.Contains(harmless, key) {
			shown[key] = mask(value, others[key], mark)
		}
	}
	return shown
}

func mask(value, other any, mark string) any {
	if entries, ok := value.(map[string]any); ok {
		others, _ := other.(map[string]any)
		return maskExcept(entries, others, mark)
	}
	if other == nil || reflect.DeepEqual(value, other) {
		return secret.Mask
	}
	return secret.Mask + mark
}
