package manifest

import (
	"errors"
	"reflect"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/json"
	"k8s.io/client-go/kubernetes/scheme"
)

// CheckOffline finds what a cluster would refuse, as far as Kubernetes' own Go types tell: an unknown kind or
// field, a value of the wrong type, and an object that is defined twice. It knows no custom kind.
func CheckOffline(objects []Object) error {
	strict := json.NewSerializerWithOptions(json.DefaultMetaFactory, scheme.Scheme, scheme.Scheme, json.SerializerOptions{Strict: true})
	var errs []error
	seen := map[[4]string]Object{}
	for _, o := range objects {
		kind := o.GroupVersionKind()
		id := [4]string{kind.Group, kind.Kind, o.GetNamespace(), o.GetName()}
		if twin, twice := seen[id]; twice && o.GetName() != "" && !isHook(o) && !reflect.DeepEqual(twin.Object, o.Object) {
			errs = append(errs, o.Position.Errorf("%s %s is also defined, differently, at %s", kind.Kind, o.GetName(), twin.Position))
		} else if !isHook(o) {
			seen[id] = o
		}
		if !scheme.Scheme.IsGroupRegistered(kind.Group) {
			continue
		}
		text, err := o.MarshalJSON()
		if err == nil {
			_, _, err = strict.Decode(text, nil, nil)
		}
		switch {
		case runtime.IsNotRegisteredError(err):
			errs = append(errs, o.Position.Errorf("Kubernetes has no kind %s in %s", kind.Kind, o.GetAPIVersion()))
		case err != nil && kind.Kind == "Secret": // a misplaced value may be a key
			errs = append(errs, o.Position.Errorf("Secret %s has an unknown field, or a value that is not text or not base64", o.GetName()))
		case err != nil:
			errs = append(errs, o.Position.Errorf("%s %s: %w", kind.Kind, o.GetName(), err))
		}
	}
	return errors.Join(errs...)
}

// isHook reports whether an object may share its name with another of its chart.
func isHook(o Object) bool {
	annotations := o.GetAnnotations()
	return annotations["helm.sh/hook"]+annotations["argocd.argoproj.io/hook"] != ""
}
