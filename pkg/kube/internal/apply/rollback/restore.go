package rollback

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply/execute"
	"github.com/hstage/hstage/pkg/kube/internal/apply/guard"
	"github.com/hstage/hstage/pkg/kube/internal/apply/observe"
	"github.com/hstage/hstage/pkg/kube/internal/apply/plan"
	"github.com/hstage/hstage/pkg/kube/internal/apply/wait"
	"github.com/hstage/hstage/pkg/kube/internal/apply/write"
	"github.com/hstage/hstage/pkg/kube/internal/fields"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
)

// revert undoes an update. It writes only the fields that the run changed, so that what a controller has
// written since, such as a replica count, stays.
func revert(ctx context.Context, client *api.Client, s plan.Step) error {
	if s.After == nil { // a delete that did not happen
		return nil
	}
	after, afterErr := json.Marshal(fields.Content(s.After, s.Resource))
	before, beforeErr := json.Marshal(fields.Content(s.Before, s.Resource))
	patch, patchErr := jsonpatch.CreateMergePatch(after, before)
	if err := errors.Join(afterErr, beforeErr, patchErr); err != nil {
		return err
	}
	now, err := client.Patch(ctx, s.Ref, types.MergePatchType, json.RawMessage(patch), api.ForReal)
	if err != nil {
		return err
	}
	return restoreOwners(ctx, client, s.Ref, now, s.Before)
}

// restore brings back an object that the run has deleted or recreated.
func restore(ctx context.Context, env execute.Env, cluster observe.Cluster, now observe.Object, before *api.Object) error {
	switch {
	case now.RunsOnce():
		return errors.New("the old one would run again")
	case guard.HoldsData(now):
		return errors.New("what the old one held is lost")
	}
	body := &api.Object{Object: fields.Content(before, now.Resource)}
	s := plan.Step{Object: now, Outcome: plan.Outcome{Action: plan.Created}, Write: write.Post{Ref: now.Ref, Body: body}}
	if now.Live != nil && !now.Terminating() {
		extra, err := guard.Recreate(ctx, cluster, now, body, false)
		if err == nil {
			err = guard.Probe(ctx, cluster, now, body)
		}
		if err != nil {
			return err
		}
		if err := awaitAdoption(ctx, env.Client, now); err != nil {
			return err
		}
		s.Action, s.Pods = plan.Recreated, extra.Pods
		s.Delete = write.Delete{Ref: now.Ref, UID: now.Live.GetUID(), Orphan: now.Is(kinds.StatefulSet)}
	}
	s, err := execute.Once(ctx, env, s)
	if err != nil {
		return err
	}
	return restoreOwners(ctx, env.Client, now.Ref, s.Live, before)
}

// awaitAdoption lets a new StatefulSet adopt its Pods. One that it adopted while it was being deleted would go with it.
func awaitAdoption(ctx context.Context, client *api.Client, o observe.Object) error {
	if !o.Is(kinds.StatefulSet) {
		return nil
	}
	_, err := api.Poll(ctx, wait.ControllerLag, func() (bool, error) {
		live, err := client.Get(ctx, o.Ref)
		return live == nil || api.As[appsv1.StatefulSet](live).Status.ObservedGeneration > 0, err
	})
	return err
}

// restoreOwners gives the fields their owners of before the run, so that the old manifests find nothing to do.
// Others who have written since keep their entries.
func restoreOwners(ctx context.Context, client *api.Client, ref api.Ref, now, before *api.Object) error {
	old := fields.OwnersOf(before)
	since := fields.OwnersOf(now).Where(func(o fields.Owner) bool {
		return !o.Mine() && !slices.ContainsFunc(old, func(was fields.Owner) bool {
			return was.Manager == o.Manager && was.Subresource == o.Subresource
		})
	})
	metadata := map[string]any{"managedFields": append(old, since...).Entries()}
	_, err := client.Patch(ctx, ref, types.MergePatchType, map[string]any{"metadata": metadata}, api.ForReal)
	if apierrors.IsNotFound(err) {
		return errors.New("someone has deleted it")
	}
	return err
}
