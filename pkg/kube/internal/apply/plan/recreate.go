package plan

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hstage/hstage/pkg/kube/internal/apply/guard"
	"github.com/hstage/hstage/pkg/kube/internal/apply/keep"
	"github.com/hstage/hstage/pkg/kube/internal/apply/observe"
	"github.com/hstage/hstage/pkg/kube/internal/apply/refusal"
	"github.com/hstage/hstage/pkg/kube/internal/apply/write"
	"github.com/hstage/hstage/pkg/kube/internal/fields"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
	"github.com/hstage/hstage/pkg/kube/internal/ready"
	"github.com/hstage/hstage/pkg/kube/internal/remedy"
	"github.com/hstage/hstage/pkg/kube/internal/secret"
	"github.com/hstage/hstage/pkg/kube/internal/strategy"
)

// afterRefusal handles an update that the server has refused. Its wording cannot tell an immutable
// field from a typo; whether it would accept the manifest as a new object can.
func afterRefusal(ctx context.Context, cluster observe.Cluster, rules keep.Rules, refused *refusedUpdate, options Options) (Step, error) {
	if refusal.ByPolicy(refused) && !refusal.Immutable(refused) {
		return Step{}, refused // deleting the object would be a way around the policy
	}
	next, reason := rules.Successor(refused.merged), immutableReason(rules.Object, refused)
	err := guard.Probe(ctx, cluster, rules.Object, next.Body)
	switch {
	case apierrors.IsInvalid(err) || apierrors.IsBadRequest(err):
		return Step{}, err
	case err != nil && !refusal.Immutable(refused):
		return Step{}, refused
	case rules.Choice.Strategy != strategy.ForceReplace && (!options.RerunFailed || failure(rules.Object) == ""):
		return Step{}, guard.HowToRecreate(rules.Object, options.AllowDataLoss).For(errors.New(reason))
	}
	return recreate(ctx, cluster, rules, next, reason, err, options)
}

// unlessItHasFailed replaces a step that would leave a failed Job or Pod as it is, and report success.
func unlessItHasFailed(ctx context.Context, cluster observe.Cluster, rules keep.Rules, s Step, options Options) (Step, error) {
	reason := failure(rules.Object)
	if reason == "" {
		return s, nil
	}
	err := errors.New("it has failed, and it will not become ready: " + reason)
	switch {
	case rules.Choice.Strategy == strategy.Nothing && !rules.Choice.ByTable():
		return Step{}, err
	case !options.RerunFailed:
		return Step{}, remedy.Set(remedy.RerunFailed, "would run it again").For(err)
	}
	next := rules.Successor(merge(rules))
	return recreate(ctx, cluster, rules, next, "it had failed", guard.Probe(ctx, cluster, rules.Object, next.Body), options)
}

// failure says how an object that runs once has failed, if it has.
func failure(o observe.Object) string {
	if !o.RunsOnce() {
		return ""
	}
	if status := ready.Of(o.Live, o.Resource); status.State == ready.Failed {
		return status.Reason
	}
	return ""
}

// recreate takes the result of guard.Probe as probed.
func recreate(ctx context.Context, cluster observe.Cluster, rules keep.Rules, next keep.Successor, reason string, probed error, options Options) (Step, error) {
	if probed != nil {
		return Step{}, fmt.Errorf("%s, and the server would refuse a new one: %w", reason, probed)
	}
	extra, err := guard.Recreate(ctx, cluster, rules.Object, next.Body, options.AllowDataLoss)
	if err != nil {
		return Step{}, fmt.Errorf("%s, but %w", reason, err)
	}
	s := change(rules.Object, Recreated, next.Result)
	s.Notes, s.Grow, s.Pods = append([]string{reason}, extra.Notes...), extra.Grow, extra.Pods
	// A StatefulSet's Pods run on, and so no retention policy deletes its claims.
	s.Delete = write.Delete{Ref: rules.Ref, UID: rules.Live.GetUID(), Orphan: rules.Is(kinds.StatefulSet)}
	s.Write = write.Create{Ref: rules.Ref, Body: next.Body}
	s.Own = &write.Own{Ref: rules.Ref, Want: rules.WithHeld(), Carried: next.Carried, IfUnrecorded: next.Carried == nil}
	if _, err := cluster.Try(ctx, s.Delete); err != nil {
		return Step{}, fmt.Errorf("%s, but it cannot be deleted: %w", reason, err)
	}
	return s, nil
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
func immutableReason(o observe.Object, refused *refusedUpdate) string {
	named := refusal.Fields(refused)
	if mutable, coarse := mutableSpec[o.GroupKind()]; coarse && slices.Equal(named, []string{"spec"}) {
		have, _ := o.Live.Object["spec"].(map[string]any)
		want, _ := o.Want.Object["spec"].(map[string]any)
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
	case len(named) == 0 || !refusal.Immutable(refused): // such as a claim that may not shrink, or a CRD's own rule
		return "it cannot be changed in place (" + refusal.Explain(refused, secret.Values{}, o.Want, o.Live) + ")"
	case len(named) == 1:
		return named[0] + " is immutable"
	default:
		return strings.Join(named, " and ") + " are immutable"
	}
}
