// Package target turns the input's objects into what a run works on: each with its resource, its
// namespace, its strategy and its place in the order.
package target

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
	"github.com/hstage/hstage/pkg/kube/internal/manifest"
	"github.com/hstage/hstage/pkg/kube/internal/strategy"
	"github.com/hstage/hstage/pkg/kube/internal/wave"
)

// Target is one object of a run.
type Target struct {
	api.Ref
	Source  *manifest.Object // nil for one to prune
	Want    *api.Object
	Choice  strategy.Choice
	Phase   Phase
	Wave    wave.Wave
	Hook    *wave.Hook // nil for any other object
	Run     *wave.Run  // set by the plan, for a hook that runs
	Served  bool       // the cluster had its resource when the run began
	LeftOut string     // why it is not to be applied, if so
	Err     error      // why its live state is unknown
}

// ID tells objects apart, whatever their version.
type ID struct {
	Kind            schema.GroupKind
	Namespace, Name string
}

// IDOf returns the ID of a reference.
func IDOf(ref api.Ref) ID { return ID{ref.GroupKind(), ref.Namespace, ref.Name} }

func (t Target) ID() ID { return IDOf(t.Ref) }

// Is reports whether the target is of one of the kinds.
func (t Target) Is(kinds ...schema.GroupKind) bool { return slices.Contains(kinds, t.GroupKind()) }

// Parents returns the Namespace and the CRD that an object would live in, and would be deleted with.
func Parents(ref api.Ref) (namespace, crd ID) {
	return ID{Kind: kinds.Namespace, Name: ref.Namespace}, ID{Kind: kinds.CRD, Name: ref.Plural + "." + ref.Group}
}

// ShallowCopy returns an object whose top level and metadata may be changed.
func ShallowCopy(object *api.Object) *api.Object {
	content := maps.Clone(object.Object)
	metadata, _ := content["metadata"].(map[string]any)
	content["metadata"] = maps.Clone(metadata)
	return &api.Object{Object: content}
}
