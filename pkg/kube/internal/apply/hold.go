package apply

import (
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/fields"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
	"github.com/hstage/hstage/pkg/kube/internal/strategy"
)

const restartAnnotation = "kubectl.kubernetes.io/restartedAt"

var (
	replicas    = fields.At("spec", "replicas")
	restartedAt = fields.At("spec", "template", "metadata", "annotations", restartAnnotation)
	membership  = fields.At("metadata", "labels", partOfLabel)
)

// hold returns the manifest as it is applied to the live object, and the fields that keep their live
// value whatever the manifest says. Such a field is repeated where we own it, since an apply would
// drop it, and left out where we do not.
func (r *run) hold(ctx context.Context, t *target) (want *api.Object, held []fields.Path, err error) {
	if restartedAt.In(t.live.Object) && !restartedAt.In(t.want.Object) { // dropping it would restart the Pods
		held = append(held, restartedAt)
	}
	// A run without a set takes no object out of one, and an object that is never written joins none.
	if (membership.In(t.live.Object) && !membership.In(t.want.Object)) || (r.ApplySet != "" && t.choice.Strategy == strategy.Nothing) {
		held = append(held, membership)
	}
	if scaled, err := r.scaledByOthers(ctx, t); err != nil {
		return nil, nil, err
	} else if scaled {
		held = append(held, replicas)
	}
	if len(held) == 0 {
		return t.want, nil, nil
	}
	want = t.want.DeepCopy()
	ours := fields.OwnersOf(t.live).Where(fields.Owner.Us)
	for _, path := range held {
		unstructured.RemoveNestedField(want.Object, names(path)...)
		if ours.Touch(path) {
			carry(path, t.live, want)
		}
	}
	if len(want.GetLabels()) == 0 {
		want.SetLabels(nil)
	}
	return want, held, nil
}

// carrying returns the manifest for a new object that succeeds old.
func carrying(want, old *api.Object, held []fields.Path) *api.Object {
	body := want.DeepCopy()
	for _, path := range held {
		carry(path, old, body)
	}
	return body
}

func carry(path fields.Path, from, to *api.Object) {
	if value, found := path.Value(from.Object); found {
		_ = unstructured.SetNestedField(to.Object, value, names(path)...) // a manifest of another shape is refused anyway
	}
}

func names(path fields.Path) []string {
	names := make([]string, len(path))
	for i, step := range path {
		names[i] = strings.TrimPrefix(step, "f:")
	}
	return names
}

// scaledByOthers reports whether the replica count is not the manifest's to change. It asks the cluster
// only if the count is at stake.
func (r *run) scaledByOthers(ctx context.Context, t *target) (bool, error) {
	have, scalable := replicas.Value(t.live.Object)
	wanted, stated := replicas.Value(t.want.Object)
	owners := fields.OwnersOf(t.live)
	switch {
	case !scalable || !t.Namespaced || (stated && fields.Covers(have, wanted)):
		return false, nil
	case !stated && t.choice.Careful && t.is(kinds.StatefulSet):
		return true, nil // going back to one replica would stop Pods, and may delete their claims
	case !stated && !owners.Where(fields.Owner.Mine).Touch(replicas) && !t.replaces():
		return false, nil
	}
	hpas, err := r.hpas.in(ctx, r.client, t.Namespace)
	if apierrors.IsForbidden(err) { // an HPA scales in the controller manager's name
		if owners.Where(func(o fields.Owner) bool { return o.Kubernetes() && o.Subresource == "scale" }).Touch(replicas) {
			return true, nil
		}
	} else if err != nil {
		return false, err
	}
	for _, other := range r.targets {
		switch {
		case !other.is(api.HPAs.GroupKind()) || other.Namespace != t.Namespace:
		case other.source != nil:
			hpas = append(slices.Clip(hpas), other.want)
		case other.action == Deleted:
			hpas = slices.DeleteFunc(slices.Clone(hpas), func(hpa *api.Object) bool { return hpa.GetName() == other.Name })
		}
	}
	return slices.ContainsFunc(hpas, t.isScaledBy), nil
}

func (t *target) isScaledBy(hpa *api.Object) bool {
	ref, _, _ := unstructured.NestedStringMap(hpa.Object, "spec", "scaleTargetRef")
	group := schema.FromAPIVersionAndKind(ref["apiVersion"], ref["kind"]).Group
	return ref["kind"] == t.Kind && ref["name"] == t.Name && (group == t.Group || group == "")
}
