package local

import (
	"encoding/json"
	"reflect"
	"slices"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/fields"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
)

// Stored returns what the server would make of body in place of live, as far as that is known without a
// request. A built-in kind loses its empty values, and gets canonical quantities and its defaults.
func Stored(body, live *api.Object, resource api.Resource) *api.Object {
	stored := body.DeepCopy()
	if !kinds.BuiltIn(resource.Group) || fields.SameContent(body, live, resource) {
		return stored
	}
	if typed := throughStruct(body); typed != nil {
		follow(stored.Object, typed, live.Object)
	} else {
		dropEmpty(stored.Object, live.Object)
	}
	fields.RestoreDefaults(stored, live)
	fillDefaults("."+resource.Kind, stored.Object, live.Object)
	return stored
}

// throughStruct decodes an object into its Go type and encodes it again, as the server does. It returns nil
// for a kind whose type client-go lacks, such as a CRD, and for a value that does not fit.
func throughStruct(object *api.Object) (content map[string]any) {
	typed, err := scheme.Scheme.New(object.GroupVersionKind())
	if err != nil || recode(object.Object, typed) != nil || recode(typed, &content) != nil {
		return nil
	}
	return content
}

func recode(from, to any) error {
	text, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return utiljson.Unmarshal(text, to)
}

// follow gives value the form of typed. A field that the Go type lacks stays: it is a typo, which must show
// as a change, or belongs to another version of Kubernetes.
func follow(value, typed, live any) any {
	switch value := value.(type) {
	case map[string]any:
		typed, _ := typed.(map[string]any)
		live, _ := live.(map[string]any)
		for key, child := range value {
			if known, kept := typed[key]; kept {
				value[key] = follow(child, known, live[key])
			} else if fields.Zero(child) && !reflect.DeepEqual(child, live[key]) {
				delete(value, key)
			}
		}
		for key, always := range typed { // such as resources: {}
			if _, isMap := always.(map[string]any); value[key] == nil && live[key] != nil && (isMap || reflect.DeepEqual(always, live[key])) {
				value[key] = always
			}
		}
		return value
	case []any:
		for i := range value {
			value[i] = follow(value[i], item(typed, i), item(live, i))
		}
		return value
	default:
		if typed == nil {
			return value
		}
		return typed
	}
}

// verbatim are the parts of a CRD in which the server stores empty values too.
var verbatim = []string{"labels", "annotations", "subresources", "default", "example", "enum"}

// dropEmpty removes the empty values that live lacks, for an object without a Go type. In a CRD's schema
// a bound of 0 and additionalProperties: false are not empty.
func dropEmpty(value, live any) {
	switch value := value.(type) {
	case map[string]any:
		live, _ := live.(map[string]any)
		for key, child := range value {
			switch _, stored := live[key]; {
			case slices.Contains(verbatim, key):
			case !stored && fields.Zero(child) && child != int64(0) && key != "additionalProperties":
				delete(value, key)
			default:
				dropEmpty(child, live[key])
			}
		}
	case []any:
		for i := range value {
			dropEmpty(value[i], item(live, i))
		}
	}
}

// item returns an item of what may be a list, or nil.
func item(list any, i int) any {
	if items, _ := list.([]any); i < len(items) {
		return items[i]
	}
	return nil
}
