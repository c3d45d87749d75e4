package applyset

import (
	"encoding/json"

	"github.com/hstage/hstage/pkg/kube/internal/api"
)

// SharesAnnotation lists, on a stage's parent, the objects of its manifests that are or may become another set's.
// Previews have the same cluster-wide objects, and one would otherwise take them down with it.
const SharesAnnotation = "hstage/shares"

// ShareName returns an object's entry in that list.
func ShareName(ref api.Ref) string { return ref.GroupKind().String() + "/" + ref.FullName() }

// Shares returns a parent's list.
func Shares(parent *api.Object) (names []string) {
	_ = json.Unmarshal([]byte(parent.GetAnnotations()[SharesAnnotation]), &names) // most have none
	return names
}
