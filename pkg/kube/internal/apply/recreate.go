package apply

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hstage/hstage/internal/console"
	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/fields"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
	"github.com/hstage/hstage/pkg/kube/internal/strategy"
)

// planRecreate handles an update that the server has refused. Its wording cannot tell an immutable
// field from a typo; whether it would accept the manifest as a new object can.
func (r *run) planRecreate(ctx context.Context, t *target, refused *refusedUpdate, held []fields.Path) (plan, error) {
	if deniedByPolicy(refused) && !saysImmutable(refused) {
		return plan{}, refused // deleting the object would be a way around the policy
	}
	body := carrying(t.want, t.live, held)
	reason := immutableReason(t, refused)
	err := r.probe(ctx, t, body)
	switch {
	case apierrors.IsInvalid(err) || apierrors.IsBadRequest(err):
		return plan{}, err
	case err != nil && !saysImmutable(refused):
		return plan{}, refused
	case t.choice.Strategy != strategy.ForceReplace:
		return plan{}, fmt.Errorf("%s; %s", reason, recreateHint(t, r.AllowDataLoss))
	case err != nil:
		return plan{}, fmt.Errorf("%s, and the server would refuse a new one: %w", reason, err)
	}
	fields.RestoreDefaults(refused.merged, t.live)
	p := change(Recreated, recreate, body, t.live, refused.merged)
	p.notes = []string{reason}
	if err := r.guardRecreate(ctx, t, &p); err != nil {
		return plan{}, fmt.Errorf("%s, but %w", reason, err)
	}
	return p, nil
}

func recreateHint(t *target, allowDataLoss bool) string {
	how := fmt.Sprintf("--strategy-for %s=%s", t.Kind, strategy.ForceReplace)
	if t.want.GetAnnotations()[strategy.Annotation] != "" {
		how = fmt.Sprintf("the annotation %s: %s (which beats --strategy)", strategy.Annotation, strategy.ForceReplace)
	}
	if holdsData(t) && !allowDataLoss {
		return how + " with --allow-data-loss would recreate it, and lose what it holds"
	}
	return how + " would recreate it"
}

// mutableSpec lists what may change, for the kinds whose refusal names no more than "spec".
var mutableSpec = map[schema.GroupKind][]string{
	kinds.StatefulSet: {
		"replicas", "ordinals", "template", "updateStrategy", "revisionHistoryLimit",
		"persistentVolumeClaimRetentionPolicy", "minReadySeconds",
	},
	kinds.PersistentVolumeClaim: {"resources", "volumeAttributesClassName"},
	kinds.Pod:                   {"activeDeadlineSeconds"},
}

// immutableReason names the fields that are in the way.
func immutableReason(t *target, refused *refusedUpdate) string {
	named := invalidFields(refused)
	if mutable, coarse := mutableSpec[t.GroupKind()]; coarse && slices.Equal(named, []string{"spec"}) {
		have, _ := t.live.Object["spec"].(map[string]any)
		want, _ := t.want.Object["spec"].(map[string]any)
		var finer []string
		for _, key := range slices.Sorted(maps.Keys(want)) {
			if !slices.Contains(mutable, key) && !fields.Covers(have[key], want[key]) {
				finer = append(finer, "spec."+key)
			}
		}
		if len(finer) > 0 {
			named = finer
		}
	}
	switch {
	case len(named) == 0 || !saysImmutable(refused): // such as a claim that may not shrink, or a CRD's own rule
		return "it cannot be changed in place (" + explain(refused, t.want, t.live) + ")"
	case len(named) == 1:
		return named[0] + " is immutable"
	default:
		return strings.Join(named, " and ") + " are immutable"
	}
}

func dependentsOf(t *target) metav1.DeletionPropagation {
	if t.is(kinds.StatefulSet) {
		return metav1.DeletePropagationOrphan // its Pods run on, and no retention policy deletes its claims
	}
	return metav1.DeletePropagationBackground
}

// recreateGrace is how long a recreate goes on after Ctrl-C, since the old object may be gone already.
const recreateGrace = time.Minute

func (r *run) recreate(ctx context.Context, t *target, p plan) error {
	ctx, release := console.Linger(ctx, recreateGrace)
	defer release()
	left, err := r.client.Delete(ctx, t.Ref, t.live.GetUID(), dependentsOf(t), api.ForReal)
	deleted := outcome{action: Deleted, changed: true, before: t.live}
	if err != nil {
		return doubting(deleted, err)
	}
	t.outcome = deleted
	t.live = nil
	if err := r.createAfter(ctx, t, left, p); err != nil {
		return fmt.Errorf("not created again: %w; run again to create it", err)
	}
	t.outcome = p.outcome
	return nil
}

func (r *run) createAfter(ctx context.Context, t *target, old *api.Object, p plan) error {
	if err := r.awaitGone(ctx, t.Ref, old, max(r.Timeout, controllerLag)); err != nil {
		return err
	}
	if err := r.deleteStranded(ctx, p); err != nil {
		return err
	}
	// The probe has passed, so what is in the way now is a quota or a port that is about to be released.
	var err error
	_, _ = api.Poll(ctx, controllerLag, func() (bool, error) {
		t.live, err = r.create(ctx, t, p.body, api.ForReal)
		return !taken(err), nil
	})
	return err
}
