package applyset

import (
	"crypto/sha256"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/hstage/hstage/pkg/convert"
	"github.com/hstage/hstage/pkg/kube/internal/api"
)

// NeedsAnnotation lists, on a stage's parent, the objects of its manifests, in whichever set they are.
// Previews have the same cluster-wide objects, and one would otherwise take them down with it.
const NeedsAnnotation = "hstage/needs"

// shortName is a hash, so that a long list fits into an annotation.
func shortName(ref api.Ref) string {
	sum := sha256.Sum256([]byte(ref.GroupKind().String() + "/" + ref.FullName()))
	return base64.RawURLEncoding.EncodeToString(sum[:6])
}

// NeedsOf returns the annotation's value for some objects.
func NeedsOf(refs []api.Ref) string {
	names := slices.Compact(slices.Sorted(slices.Values(convert.Each(refs, shortName))))
	return strings.Join(names[:min(len(names), maxListed)], ",")
}

// Needs reports whether a parent lists an object.
func Needs(parent *api.Object, ref api.Ref) bool {
	return strings.Contains(parent.GetAnnotations()[NeedsAnnotation], shortName(ref))
}
