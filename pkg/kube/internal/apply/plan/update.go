package plan

import (
	"cmp"
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply/keep"
	"github.com/hstage/hstage/pkg/kube/internal/apply/local"
	"github.com/hstage/hstage/pkg/kube/internal/apply/observe"
	"github.com/hstage/hstage/pkg/kube/internal/apply/refusal"
	"github.com/hstage/hstage/pkg/kube/internal/apply/target"
	"github.com/hstage/hstage/pkg/kube/internal/apply/write"
	"github.com/hstage/hstage/pkg/kube/internal/fields"
)

// refusedUpdate is a change that the server will not make in place.
type refusedUpdate struct {
	error
	merged *api.Object // what it was asked to make of the object
}

func (r *refusedUpdate) Unwrap() error { return r.error }

func nothingLeaves(rules keep.Rules) bool {
	return !rules.EndsHeadless() && (!rules.Shared() || len(rules.Leaving(rules.Live))+len(rules.Ownerless(nil)) == 0)
}

// inPlace plans an update that keeps the object's uid, by the cheapest means that is enough: a local
// proof; a server-side apply; or a merge of our own, where an apply would leave a field, lose an empty list or
// be refused. A dry run is compared by content, since controllers change resourceVersion at any moment.
func inPlace(ctx context.Context, cluster observe.Cluster, rules keep.Rules) (Step, error) {
	want, live := rules.Applied, rules.Live
	inherited := slices.ContainsFunc(rules.Owners, fields.Owner.Predecessor) || rules.Owners.HasKubectlsManifest(live)
	if !inherited && fields.ProvesNoOp(want, live) && nothingLeaves(rules) {
		return noChange(rules.Object, Unchanged), nil
	}
	if rules.EndsHeadless() {
		return Step{}, refuseAddress(rules)
	}

	applied, err := cluster.Try(ctx, write.Apply{Ref: rules.Ref, Body: want})
	if errors.Is(err, local.ErrNoApply) {
		return locally(ctx, cluster, rules)
	}
	if refusal.OfMerge(err) {
		return withoutServersMerge(ctx, cluster, rules, refusal.DroppedVersion(err))
	}
	if err != nil {
		return Step{}, err
	}
	if err := stillCurrent(ctx, cluster, rules.Object, applied); err != nil {
		return Step{}, err
	}
	s := change(rules.Object, Updated, applied)
	s.Write = write.Apply{Ref: rules.Ref, Body: underVersionIfHeld(rules)}
	if merged := betterMerge(rules, applied); merged != nil {
		if s, err = overwrite(ctx, cluster, rules, merged); err != nil {
			return Step{}, err
		}
	}
	if fields.SameContent(live, s.After, rules.Resource) {
		s = noChange(rules.Object, Unchanged)
	}
	return withOwnership(rules, s, applied, inherited), nil
}

// underVersionIfHeld makes sure that a replica count which we only repeat is still the live one.
func underVersionIfHeld(rules keep.Rules) *api.Object {
	if !rules.Holds(keep.Replicas) || !keep.Replicas.In(rules.Applied.Object) {
		return rules.Applied
	}
	body := target.ShallowCopy(rules.Applied)
	body.SetResourceVersion(rules.Live.GetResourceVersion())
	return body
}

// stillCurrent makes sure that a dry run was made on the state that we observed, since any difference
// is about to be called ours.
func stillCurrent(ctx context.Context, cluster observe.Cluster, o observe.Object, applied *api.Object) error {
	if applied.GetResourceVersion() == o.Live.GetResourceVersion() || fields.SameContent(o.Live, applied, o.Resource) {
		return nil
	}
	now, err := cluster.Get(ctx, o.Ref)
	if err == nil && (now == nil || now.GetUID() != o.Live.GetUID() || !fields.SameContent(o.Live, now, o.Resource)) {
		return refusal.ErrMoved
	}
	return err
}

// betterMerge returns our own merge if the server's has kept what must go, or lost what must stay.
func betterMerge(rules keep.Rules, applied *api.Object) *api.Object {
	owners, basis := fields.OwnersOf(applied), rules.Live
	if len(rules.Owners) == 0 { // only an apply makes the server list what is there
		basis = applied
	}
	// What is ours after the apply is in the manifest, by a default of a list's key that we do not know.
	leaving := slices.DeleteFunc(rules.Leaving(basis), owners.Where(fields.Owner.Us).Touch)
	ownerless := rules.Ownerless(leaving)
	stays := func(path fields.Path) bool { return owners.Touch(path) || path.IsEmptyList(applied) }
	if !slices.ContainsFunc(leaving, stays) && len(ownerless) == 0 && !fields.LosesEmpty(rules.Applied, rules.Live, applied) {
		return nil
	}
	return fields.Merge(rules.Applied, rules.Live, append(leaving, ownerless...), slices.Concat(rules.Owners, owners))
}

func merge(rules keep.Rules) *api.Object {
	leaving := rules.Leaving(rules.Live)
	return fields.Merge(rules.Applied, rules.Live, append(leaving, rules.Ownerless(leaving)...), rules.Owners)
}

// withoutServersMerge plans for an object to which the server cannot apply the manifest.
func withoutServersMerge(ctx context.Context, cluster observe.Cluster, rules keep.Rules, droppedVersion bool) (Step, error) {
	merged := merge(rules)
	if droppedVersion { // nothing can convert the old entries any more
		owners := slices.Clone(rules.Owners)
		for i := range owners {
			owners[i].APIVersion = merged.GetAPIVersion()
		}
		_ = unstructured.SetNestedSlice(merged.Object, owners.Entries(), "metadata", "managedFields") // it has metadata
	}
	s, err := overwrite(ctx, cluster, rules, merged)
	switch {
	case err != nil || !fields.SameContent(rules.Live, s.After, rules.Resource):
		return s, err
	case droppedVersion:
		s.Outcome = Outcome{Action: Unchanged, Notes: []string{"took over its fields from a version that its CRD has dropped"}}
		return s, nil
	default:
		return noChange(rules.Object, Unchanged), nil
	}
}

// maxRounds bounds the rounds of making room in a merged object. Each takes out one part.
const maxRounds = 20

// overwrite tries a merged object, and takes out of it what others have set against the manifest.
func overwrite(ctx context.Context, cluster observe.Cluster, rules keep.Rules, merged *api.Object) (Step, error) {
	var first error
	request := write.Overwrite{Ref: rules.Ref, Live: rules.Live, Body: merged.DeepCopy()}
	makeRoom := func(field string) bool { return fields.MakeRoom(request.Body, rules.Applied, field) }
	for range maxRounds {
		after, err := cluster.Try(ctx, request)
		if !apierrors.IsInvalid(err) {
			s := change(rules.Object, Updated, after)
			s.Write, s.Own = request, own(rules)
			return s, err
		}
		if first = cmp.Or(first, err); refusal.Immutable(err) || !slices.ContainsFunc(refusal.Fields(err), makeRoom) {
			break
		}
	}
	return Step{}, &refusedUpdate{first, merged}
}

// refuseAddress is the refusal that the server would give if it did not keep a clusterIP that is left out.
func refuseAddress(rules keep.Rules) error {
	merged := merge(rules)
	unstructured.RemoveNestedField(merged.Object, "spec", "clusterIP")
	unstructured.RemoveNestedField(merged.Object, "spec", "clusterIPs")
	cause := field.Invalid(field.NewPath("spec", "clusterIP"), corev1.ClusterIPNone, "field is immutable")
	return &refusedUpdate{apierrors.NewInvalid(rules.GroupKind(), rules.Name, field.ErrorList{cause}), merged}
}
