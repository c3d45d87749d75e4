package manifest

import (
	"errors"
	"reflect"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/json"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/hstage/hstage/pkg/kube/internal/wave"
)

// CheckOffline finds what a cluster would refuse, as far as Kubernetes' own Go types tell: an unknown kind or
// field, a value of the wrong type, a bad wave or hook, and an object that is defined twice. It knows no custom kind.
func CheckOffline(objects []Object) error {
	strict := json.NewSerializerWithOptions(json.DefaultMetaFactory, scheme.Scheme, scheme.Scheme, json.SerializerOptions{Strict: true})
	var errs []error
	seen := map[[4]string]Object{}
	for _, o := range objects {
		order, err := wave.Read(o.GetAnnotations(), false)
		if err != nil {
			errs = append(errs, o.Position.Errorf("%w", err))
		}
		if order.LeftOut != "" {
			continue
		}
		kind := o.GroupVersionKind()
		id := [4]string{kind.Group, kind.Kind, o.GetNamespace(), o.GetName()}
		if twin, twice := seen[id]; twice && o.GetName() != "" && !reflect.DeepEqual(twin.Object, o.Object) {
			errs = append(errs, o.Position.Errorf("%s %s is also defined, differently, at %s", kind.Kind, o.GetName(), twin.Position))
		} else {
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
