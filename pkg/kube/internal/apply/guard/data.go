package guard

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply/observe"
	"github.com/hstage/hstage/pkg/kube/internal/apply/target"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
	"github.com/hstage/hstage/pkg/kube/internal/remedy"
)

func dataLoss(format string, args ...any) error {
	return remedy.Set(remedy.AllowDataLoss, "permits that").For(fmt.Errorf(format, args...))
}

// ErrUnknown is in the error of a check that got no answer.
var ErrUnknown = errors.New("is unknown")

func unknown(cause error, format string, args ...any) error {
	return fmt.Errorf("whether %s %w: %w", fmt.Sprintf(format, args...), ErrUnknown, cause)
}

// HoldsData reports whether deleting an object of this kind destroys what no manifest can bring back.
func HoldsData(o observe.Object) bool {
	return o.Is(kinds.Namespace, kinds.CRD, kinds.PersistentVolume, kinds.PersistentVolumeClaim)
}

// Data refuses to delete an object that holds data, or that would take a claim with it. deed is
// "deleting" or "recreating".
func Data(ctx context.Context, cluster observe.Cluster, o observe.Object, deed string) error {
	if HoldsData(o) {
		return dataLoss("%s it would lose what it holds", deed)
	}
	if templates := deletedTemplates(o); len(templates) > 0 {
		return dataLoss("%s it would delete the PersistentVolumeClaim %s of each Pod", deed, templates[0].Name)
	}
	return Unlisted(ctx, cluster, o, deed, nil)
}

// Unlisted refuses to delete an object if claims, or a CRD's objects, would go with it that are not listed.
func Unlisted(ctx context.Context, cluster observe.Cluster, o observe.Object, deed string, listed sets.Set[types.UID]) error {
	kind, namespace := kinds.PersistentVolumeClaim, o.Namespace
	switch defined := target.Defines(o.Live); {
	case o.Is(kinds.Namespace):
		namespace = o.Name
	case len(defined) > 0:
		kind = defined[0].GroupKind()
	case o.Is(kinds.CRD):
		return dataLoss("%s it would delete any objects that it has, and no version is served to list them", deed)
	}
	candidates, err := cluster.List(ctx, kind, namespace, "")
	if apierrors.IsForbidden(err) {
		if kinds.BuiltIn(o.Group) && !HoldsData(o) && len(deletedTemplates(o)) == 0 {
			return nil // Kubernetes gives this kind no claims
		}
		return dataLoss("%s it may delete a %s, which this user may not list", deed, kind.Kind)
	}
	if err != nil {
		return unknown(err, "a %s would go with it", kind.Kind)
	}
	var lost []string
	for _, candidate := range candidates {
		if listed.Has(candidate.GetUID()) || candidate.GetDeletionTimestamp() != nil {
			continue
		}
		if goes, err := goesWith(ctx, cluster, o, candidate); err != nil {
			return unknown(err, "it owns the %s %s", kind.Kind, candidate.GetName())
		} else if goes {
			lost = append(lost, strings.TrimPrefix(path.Join(candidate.GetNamespace(), candidate.GetName()), namespace+"/"))
		}
	}
	if len(lost) > 0 {
		return dataLoss("%s it would delete the %s %s", deed, kind.Kind, Few(20, lost))
	}
	return nil
}

// deletedTemplates returns a StatefulSet's claim templates, if its policy deletes their claims with it.
func deletedTemplates(o observe.Object) []corev1.PersistentVolumeClaim {
	policy, _, _ := unstructured.NestedString(o.Live.Object, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted")
	if !o.Is(kinds.StatefulSet) || policy != string(appsv1.DeletePersistentVolumeClaimRetentionPolicyType) {
		return nil
	}
	return api.As[appsv1.StatefulSet](o.Live).Spec.VolumeClaimTemplates
}

func goesWith(ctx context.Context, cluster observe.Cluster, o observe.Object, other *api.Object) (bool, error) {
	fromTemplate := func(template corev1.PersistentVolumeClaim) bool { return ordinal(template.Name+"-"+o.Name, other) >= 0 }
	if o.Is(kinds.Namespace, kinds.CRD) || slices.ContainsFunc(deletedTemplates(o), fromTemplate) { // a claim may not carry its owner yet
		return true, nil
	}
	if owner := metav1.GetControllerOf(other); owner != nil && owner.Kind == kinds.Pod.Kind {
		return false, nil // an ephemeral volume, which goes whenever its Pod does
	}
	return descends(ctx, cluster, other, sets.New(o.Live.GetUID()), sets.New[types.UID]())
}

// descends reports whether one of the ancestors owns the object, directly or through others.
func descends(ctx context.Context, cluster observe.Cluster, object *api.Object, ancestors, visited sets.Set[types.UID]) (bool, error) {
	for _, ref := range object.GetOwnerReferences() {
		if ancestors.Has(ref.UID) {
			return true, nil
		}
		if visited.Has(ref.UID) {
			continue
		}
		visited.Insert(ref.UID)
		owner, err := cluster.Owner(ctx, object, ref)
		if err != nil && !apierrors.IsForbidden(err) {
			return false, err
		}
		if owner == nil {
			continue
		}
		if found, err := descends(ctx, cluster, owner, ancestors, visited); found || err != nil {
			return found, err
		}
	}
	return false, nil
}

// Few lists the first few of some things, and counts the rest.
func Few[T any](shown int, things []T) string {
	var names []string
	for _, thing := range things[:min(shown, len(things))] {
		names = append(names, fmt.Sprint(thing))
	}
	if len(things) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(things)-shown)
	}
	return strings.Join(names, ", ")
}
