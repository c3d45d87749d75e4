// Package manifest reads Kubernetes objects from files, folders, URLs and kustomizations, and keeps
// the place that each came from.
package manifest

import (
	"errors"
	"strings"

	"go.yaml.in/yaml/v4"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/hstage/hstage/pkg/kube/internal/kinds"
	"github.com/hstage/hstage/pkg/yamlsyntax"
)

// Object is one object of the input, in the form in which it is sent: without what only the server
// may set, and with a Secret's stringData moved into data.
type Object struct {
	unstructured.Unstructured
	Position yamlsyntax.Position
}

// objects turns a document into its object, or into its items if it is a list of objects.
func (d document) objects(root *yaml.Node) ([]Object, error) {
	value, err := d.value(root, 0)
	if err != nil {
		return nil, err
	}
	typeAsItem(value, d.list)
	return d.flatten(root, value)
}

// typeAsItem gives an item of a RoleList and its like the type that it comes without.
func typeAsItem(value any, list map[string]any) {
	kind, _ := list["kind"].(string)
	if item, ok := value.(map[string]any); ok && len(kind) > len("List") && item["kind"] == nil && item["apiVersion"] == nil {
		item["kind"], item["apiVersion"] = strings.TrimSuffix(kind, "List"), list["apiVersion"]
	}
}

func (d document) flatten(node *yaml.Node, value any) ([]Object, error) {
	content, ok := value.(map[string]any)
	if !ok {
		return nil, d.at(node).Errorf("not a Kubernetes object: a mapping with apiVersion, kind and metadata is expected")
	}
	kind, _ := content["kind"].(string)
	// The SOPS operator's own kind is applied in its encrypted form.
	if sops, _ := content["sops"].(map[string]any); sops["mac"] != nil && kind != "SopsSecret" {
		return nil, d.at(node).Errorf("this is still encrypted with SOPS; decrypt it first, as in: sops -d FILE | kubectl hstage apply -f -")
	}
	listed, hasItems := content["items"]
	items, isList := listed.([]any)
	if !strings.HasSuffix(kind, "List") || !hasItems || (!isList && listed != nil) {
		object := Object{Unstructured: unstructured.Unstructured{Object: content}, Position: d.at(node)}
		if err := d.check(node, object); err != nil {
			return nil, err
		}
		normalize(&object.Unstructured)
		return []Object{object}, nil
	}
	var objects []Object
	itemNodes := find(node, "items").Content
	for i, item := range items {
		typeAsItem(item, content)
		itemNode := node
		if len(itemNodes) == len(items) {
			itemNode = itemNodes[i]
		}
		inner, err := d.flatten(itemNode, item)
		if err != nil {
			return nil, err
		}
		objects = append(objects, inner...)
	}
	return objects, nil
}

func (d document) check(node *yaml.Node, o Object) error {
	for key := range o.Object {
		if strings.ContainsFunc(key, yamlsyntax.IsInvisible) { // as where files were joined
			return o.Position.Errorf("the key %q has an invisible character; remove it", key)
		}
	}
	for _, path := range [][]string{{"apiVersion"}, {"kind"}, {"metadata", "name"}, {"metadata", "generateName"}, {"metadata", "namespace"}} {
		value, _, _ := unstructured.NestedFieldNoCopy(o.Object, path...)
		if _, isText := value.(string); value != nil && !isText {
			return d.at(find(node, path...)).Errorf("%s must be text; put it in quotes", strings.Join(path, "."))
		}
	}
	version, err := schema.ParseGroupVersion(o.GetAPIVersion())
	switch {
	case o.GetKind() == "" && o.Object["Pulled"] != nil:
		return o.Position.Errorf("this is Helm's message about pulling a chart, and no object; remove it, or render a chart that `helm pull` has saved")
	case o.GetKind() == "":
		return o.Position.Errorf("the object has no kind")
	case o.GetAPIVersion() == "":
		return o.Position.Errorf("the %s has no apiVersion", o.GetKind())
	case err != nil || version.Version == "":
		return d.at(find(node, "apiVersion")).Errorf("apiVersion %q is neither VERSION nor GROUP/VERSION", o.GetAPIVersion())
	case version.Group == "kustomize.config.k8s.io":
		return o.Position.Errorf("a %s is no object to apply; give its folder to -k", o.GetKind())
	case o.GetName() == "" && o.GetGenerateName() == "":
		return o.Position.Errorf("the %s has no metadata.name", o.GetKind())
	}
	for _, key := range []string{"name", "namespace"} {
		name, _, _ := unstructured.NestedString(o.Object, "metadata", key)
		if reasons := rest.IsValidPathSegmentName(name); len(reasons) > 0 {
			return d.at(find(node, "metadata", key)).Errorf("metadata.%s %q %s", key, name, reasons[0])
		}
	}
	return errors.Join(d.checkTextMaps(node, o), d.checkOwnAnnotations(node, o))
}

// checkTextMaps finds `version: 1.30` and its like, with their line. The server's own refusal would
// quote the value, in a Secret too.
func (d document) checkTextMaps(node *yaml.Node, o Object) error {
	paths := [][]string{{"metadata", "labels"}, {"metadata", "annotations"}}
	kind := o.GroupVersionKind().GroupKind()
	if kind == kinds.Secret || kind == kinds.ConfigMap {
		paths = append(paths, []string{"data"}, []string{"stringData"})
	}
	for _, path := range paths {
		value, _, _ := unstructured.NestedFieldNoCopy(o.Object, path...)
		entries, isMap := value.(map[string]any)
		if value != nil && !isMap {
			return d.at(find(node, path...)).Errorf("%s must be a mapping of keys to text", strings.Join(path, "."))
		}
		for _, key := range sortedKeys(entries) {
			if kind == kinds.Secret && path[0] != "metadata" && strings.ContainsAny(key, ":=") { // not quoted: it holds the value
				return d.at(find(find(node, path...), key)).Errorf("%s has an entry that is not written as KEY: VALUE, with a space", path[0])
			}
			text, isText := entries[key].(string)
			problem := ""
			if entries[key] != nil && !isText {
				problem = "must be text; put it in quotes"
			} else if kind == kinds.Secret && path[0] == "data" && !isBase64(text) {
				problem = "is not base64; plain text goes under stringData"
			}
			if problem != "" {
				return d.at(find(find(node, path...), key)).Errorf("%s.%s %s", strings.Join(path, "."), key, problem)
			}
		}
	}
	return nil
}

// find returns the value at path, or the nearest node above it that is written out.
func find(node *yaml.Node, path ...string) *yaml.Node {
	if len(path) == 0 || node.Kind != yaml.MappingNode {
		return node
	}
	for i := 0; i < len(node.Content); i += 2 {
		if node.Content[i].Value == path[0] {
			return find(node.Content[i+1], path[1:]...)
		}
	}
	return node
}
