package local

import (
	"context"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hstage/hstage/pkg/kube/internal/api"
)

// schemas reads those of custom kinds, each group and version once. It uses the OpenAPI document, which
// every user may read, and not the CRD.
type schemas struct {
	client    *api.Client
	documents sync.Map // by schema.GroupVersion
}

// of returns nil if the server publishes no schema for the kind.
func (s *schemas) of(ctx context.Context, kind schema.GroupVersionKind) (object, error) {
	read, _ := s.documents.LoadOrStore(kind.GroupVersion(), sync.OnceValues(func() (object, error) {
		return s.client.Schemas(ctx, kind.GroupVersion())
	}))
	all, err := read.(func() (object, error))()
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return nil, nil
	}
	for _, one := range all {
		one, _ := one.(object)
		described, _ := one["x-kubernetes-group-version-kind"].([]any)
		if slices.ContainsFunc(described, func(entry any) bool { named, _ := entry.(object); return named["kind"] == kind.Kind }) {
			return one, nil
		}
	}
	return nil, err
}

// fillFromSchema drops the nulls that a schema does not allow, and then sets its defaults.
func fillFromSchema(value any, schema object) {
	switch value := value.(type) {
	case object:
		properties, _ := schema["properties"].(object)
		for key, child := range value {
			property, declared := properties[key].(object)
			if !declared {
				property, declared = schema["additionalProperties"].(object)
			}
			switch {
			case child != nil && declared:
				fillFromSchema(child, property)
			case child == nil && property["nullable"] != true && (declared || (schema != nil && schema["x-kubernetes-preserve-unknown-fields"] != true)):
				delete(value, key)
			}
		}
		for key, property := range properties {
			property, _ := property.(object)
			if _, stated := value[key]; !stated && property["default"] != nil {
				value[key] = runtime.DeepCopyJSONValue(property["default"])
				fillFromSchema(value[key], property)
			}
		}
	case []any:
		items, _ := schema["items"].(object)
		for _, child := range value {
			fillFromSchema(child, items)
		}
	}
}
