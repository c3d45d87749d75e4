package keep

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply/applyset"
	"github.com/hstage/hstage/pkg/kube/internal/apply/observe"
	"github.com/hstage/hstage/pkg/kube/internal/fields"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
	"github.com/hstage/hstage/pkg/kube/internal/strategy"
)

// RestartAnnotation is how `kubectl rollout restart` restarts Pods.
const RestartAnnotation = "kubectl.kubernetes.io/restartedAt"

// RestartedForAnnotation is how hstage restarts Pods whose config has changed.
const RestartedForAnnotation = "hstage/restarted-for"

// Fields that may keep their live value.
var (
	Replicas    = fields.At("spec", "replicas")
	RestartedAt = fields.At("spec", "template", "metadata", "annotations", RestartAnnotation)
	// Package restart writes these two: the first on a ConfigMap or a Secret, the second on what reads it.
	Restarts     = fields.At("metadata", "annotations", "hstage/restarts")
	RestartedFor = fields.At("spec", "template", "metadata", "annotations", RestartedForAnnotation)
)

// held returns the fields that keep their live value, whatever the manifest says.
func held(ctx context.Context, cluster observe.Cluster, o observe.Object, owners fields.Owners, options Options) (paths []fields.Path, err error) {
	for _, path := range []fields.Path{RestartedAt, RestartedFor, Restarts} { // dropping one would restart Pods, or forget to
		if path.In(o.Live.Object) && !path.In(o.Want.Object) {
			paths = append(paths, path)
		}
	}
	// No run takes an object out of a set unasked, and an object that is never written joins none.
	set, isMember := applyset.Membership.Value(o.Live.Object)
	wantedSet, joins := applyset.Membership.Value(o.Want.Object)
	if set != wantedSet && ((isMember && (!joins || !options.Adopt)) || o.Choice.Strategy == strategy.Nothing) {
		paths = append(paths, applyset.Membership)
	}
	if o.Is(kinds.Secret) { // an empty value is a placeholder, as for a certificate that a controller issues
		data, _ := o.Want.Object["data"].(map[string]any)
		for key, value := range data {
			if path := fields.At("data", key); value == "" && owners.Where(fields.Owner.Controller).Touch(path) {
				paths = append(paths, path)
			}
		}
	}
	keeps, err := keepsReplicas(ctx, cluster, o, owners, options.HPAs)
	if keeps {
		paths = append(paths, Replicas)
	}
	return paths, err
}

// holding returns want with the held fields repeated where we own them, since an apply would drop them,
// and left out where we do not.
func holding(want, live *api.Object, held []fields.Path, owners fields.Owners) *api.Object {
	if len(held) == 0 {
		return want
	}
	want = want.DeepCopy()
	for _, path := range held {
		unstructured.RemoveNestedField(want.Object, path.Names()...)
		ours := func(o fields.Owner) bool { // a patch of ours moves an object to another set, and it must stay prunable
			return o.Us() || o.Manager == api.FieldManager && path.Under(applyset.Membership)
		}
		if owners.Where(ours).Touch(path) {
			copyField(path, live, want)
		}
		parent := path[:len(path)-1].Names()
		if entries, found, _ := unstructured.NestedMap(want.Object, parent...); found && len(entries) == 0 {
			unstructured.RemoveNestedField(want.Object, parent...)
		}
	}
	return want
}

func copyField(path fields.Path, from, to *api.Object) {
	if value, found := path.Value(from.Object); found {
		_ = unstructured.SetNestedField(to.Object, value, path.Names()...) // a manifest of another shape is refused anyway
	}
}
