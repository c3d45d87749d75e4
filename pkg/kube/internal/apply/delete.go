package apply

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hstage/hstage/internal/console"
	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
	"github.com/hstage/hstage/pkg/kube/internal/manifest"
)

// Delete removes objects, in the reverse of the order in which Run applies them. It returns as Run does.
func Delete(ctx context.Context, client *api.Client, objects []manifest.Object, options Options) (Report, error) {
	r := newRun(client, options)
	if err := r.resolve(ctx, objects, r.locateAnyVersion); err != nil {
		return refuse(ctx, err)
	}
	err := r.observe(ctx, r.targets)
	if err == nil {
		err = r.remove(ctx, r.targets)
	}
	return r.finish(ctx, err)
}

// locateAnyVersion finds the resource of an object to delete. A custom kind that the cluster lacks
// has gone with its CRD.
func (r *run) locateAnyVersion(t *target, defined definitions) error {
	err := r.locate(t, defined)
	if versions := r.catalog.Versions(t.GroupKind()); !t.served && len(versions) > 0 {
		t.Resource, t.served = versions[0], true
		return nil
	}
	if err != nil && !kinds.BuiltIn(t.Group) {
		t.note(fmt.Sprintf("the cluster has no kind %s", t.GroupKind()))
		return nil
	}
	return err
}

// remove deletes targets that have been observed.
func (r *run) remove(ctx context.Context, targets []*target) error {
	deadline := time.Now().Add(r.Timeout)
	for current, members := range slices.Backward(inPhases(targets)) {
		slices.Reverse(members)
		if err := r.each(ctx, members, r.delete); err != nil {
			return err
		}
		if r.Wait && !r.DryRun {
			if err := r.awaitAllGone(ctx, members, deadline); err != nil {
				return err
			}
		}
		if phase(current) == customPhase && slices.ContainsFunc(members, mayNeedItsOperator) {
			return nil // deleting the operator now would leave its finalizers for ever
		}
	}
	for _, t := range targets {
		if t.live != nil && t.action != Failed && !r.DryRun && (len(t.live.GetFinalizers()) > 0 || t.action == Unchanged) {
			t.note(holder(t.live))
		}
	}
	return nil
}

func mayNeedItsOperator(t *target) bool {
	return t.action == Failed && (t.live == nil || len(t.live.GetFinalizers()) > 0 || t.changed)
}

func (r *run) delete(ctx context.Context, t *target) error {
	switch {
	case t.Name == "":
		t.action, t.notes = Skipped, []string{"it has only a generateName, so nothing says which to delete"}
	case t.live == nil:
		t.action = Unchanged
	case t.live.GetDeletionTimestamp() != nil:
		t.action, t.notes = Unchanged, []string{"already being deleted"}
	default:
		ctx, release := console.Linger(ctx, api.WriteGrace)
		defer release()
		left, err := r.client.Delete(ctx, t.Ref, t.live.GetUID(), metav1.DeletePropagationBackground, r.mode())
		deleted := outcome{action: Deleted, changed: true, before: t.live, notes: t.notes}
		if err != nil {
			return doubting(deleted, err)
		}
		t.outcome, t.live = deleted, left
	}
	return nil
}

// awaitAllGone waits for the targets that are being deleted, and fails those that outlast the deadline.
func (r *run) awaitAllGone(ctx context.Context, targets []*target, deadline time.Time) error {
	going := slices.DeleteFunc(slices.Clone(targets), func(t *target) bool { return t.live == nil || t.action == Failed || t.action == "" })
	gone, err := api.Poll(ctx, time.Until(deadline), func() (bool, error) {
		refs := make([]api.Ref, len(going))
		for i, t := range going {
			refs[i] = t.Ref
		}
		seen, err := r.client.Observe(ctx, refs)
		for i, t := range going {
			if now := seen[i].Object; now != nil && now.GetUID() == t.live.GetUID() {
				t.live = now
			} else if seen[i].Err == nil && err == nil {
				t.live = nil
			}
		}
		if going = slices.DeleteFunc(going, func(t *target) bool { return t.live == nil }); len(going) > 0 {
			r.waiting(fmt.Sprintf("%s%s to go: %s", going[0].Ref, andMore(len(going)-1), holder(going[0].live)))
		}
		return len(going) == 0, err
	})
	if err != nil || gone {
		return err
	}
	for _, t := range going {
		t.fail(fmt.Sprintf("still there after %s: %s", r.Timeout, holder(t.live)))
	}
	return nil
}
