package applyset

import (
	"crypto/sha256"
	"encoding/base64"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply/target"
)

// NeedsAnnotation lists, on a stage's parent, the objects of its manifests, in whichever set they are.
// Previews have the same cluster-wide objects, and one would otherwise take them down with it.
const NeedsAnnotation = "hstage/needs"

// shortName is a hash, so that a long list fits into an annotation.
func shortName(text string) string {
	sum := sha256.Sum256([]byte(text))
	return base64.RawURLEncoding.EncodeToString(sum[:6])
}

func entryFor(ref api.Ref) string { return shortName(ref.GroupKind().String() + "/" + ref.FullName()) }

// entryForContents stands for the objects in a Namespace, or of a CRD.
func entryForContents(id target.ID) string {
	return shortName("in/" + id.Kind.String() + "/" + id.Name)
}

// NeedsOf returns the annotation's value for some objects.
func NeedsOf(refs []api.Ref) string {
	names := sets.New[string]()
	for _, ref := range refs {
		namespace, crd := target.Parents(ref)
		names.Insert(entryFor(ref), entryForContents(namespace), entryForContents(crd))
	}
	return strings.Join(sets.List(names)[:min(len(names), maxListed)], ",")
}

// NeedsContents reports whether a parent lists an object that would be deleted with this one.
func NeedsContents(parent *api.Object, ref api.Ref) bool {
	return strings.Contains(parent.GetAnnotations()[NeedsAnnotation], entryForContents(target.IDOf(ref)))
}

// Needs reports whether a parent lists an object.
func Needs(parent *api.Object, ref api.Ref) bool {
	return strings.Contains(parent.GetAnnotations()[NeedsAnnotation], entryFor(ref))
}
