package apply

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hstage/hstage/internal/console"
	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/fields"
)

// deletionPatience is how long a run without --wait waits for a deletion that someone else began.
const deletionPatience = time.Minute

// execute carries out a plan, and records its outcome once the object's content is as planned.
func (r *run) execute(ctx context.Context, t *target, p plan) error {
	if r.DryRun || (p.write == noWrite && !p.settle) {
		t.outcome = p.outcome
		return nil
	}
	if p.write == create && t.live != nil {
		if err := r.awaitOthersDeletion(ctx, t); err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if p.write == recreate {
		return r.recreate(ctx, t, p)
	}

	ctx, release := console.Linger(ctx, api.WriteGrace)
	defer release()
	written, err := r.send(ctx, t, p)
	if err != nil {
		return doubting(p.outcome, err)
	}
	if written.GetDeletionTimestamp() != nil { // the server accepts writes to an object that is about to go
		return errMoved
	}
	t.live, t.outcome = written, p.outcome
	if t.Name == "" {
		t.Name = written.GetName()
	}
	if p.settle {
		return r.settle(ctx, t, p.want)
	}
	return nil
}

func (r *run) send(ctx context.Context, t *target, p plan) (*api.Object, error) {
	switch p.write {
	case create:
		if err := r.deleteStranded(ctx, p); err != nil {
			return nil, err
		}
		return r.create(ctx, t, p.body, api.ForReal)
	case serverSideApply:
		return r.serverSideApply(ctx, t, p.body, api.ForReal)
	case overwrite:
		return r.overwrite(ctx, t, p.body, api.ForReal)
	default:
		return t.live, nil
	}
}

// create uses server-side apply where it can, which makes the fields ours from the start.
func (r *run) create(ctx context.Context, t *target, body *api.Object, mode api.Mode) (*api.Object, error) {
	if t.Name != "" {
		if created, err := r.serverSideApply(ctx, t, body, mode); !duplicateKeys(err) {
			return created, err
		}
	}
	created, err := r.client.Create(ctx, t.Ref, body, mode)
	if err != nil && t.Name != "" && mode == api.ForReal && api.Transient(err) { // it may have happened
		if found, _ := r.client.Get(ctx, t.Ref); found != nil {
			return found, nil
		}
		return r.client.Create(ctx, t.Ref, body, mode)
	}
	return created, err
}

type patchOperation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

// overwrite does what a PUT would, under the same resourceVersion, but needs only the right to patch.
func (r *run) overwrite(ctx context.Context, t *target, body *api.Object, mode api.Mode) (*api.Object, error) {
	pointer := func(key string) string { return "/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(key) }
	var patch []patchOperation
	for _, key := range slices.Sorted(maps.Keys(body.Object)) {
		patch = append(patch, patchOperation{"add", pointer(key), body.Object[key]})
	}
	for key := range t.live.Object {
		if _, stays := body.Object[key]; !stays { // added first, so that a key that has gone meanwhile is no error
			patch = append(patch, patchOperation{"add", pointer(key), ""}, patchOperation{"remove", pointer(key), nil})
		}
	}
	return r.client.Patch(ctx, t.Ref, types.JSONPatchType, patch, mode)
}

// settle rewrites managedFields, and no content, so that the fields of want are ours as if we had
// always applied them. It also drops kubectl's copy of the manifest, which for a Secret holds its values.
func (r *run) settle(ctx context.Context, t *target, want *api.Object) (err error) {
	for range maxReplans {
		applied, applyErr := r.serverSideApply(ctx, t, want, api.DryRun)
		if mergeRefused(applyErr) {
			return nil // no apply will ever own these fields; our other entry stands for them
		}
		if applyErr != nil {
			return fmt.Errorf("taking over its fields: %w", applyErr)
		}
		entries, _ := fields.OwnersOf(applied).Settled()
		patch := map[string]any{"metadata": map[string]any{
			"resourceVersion": applied.GetResourceVersion(),
			"managedFields":   entries,
			"annotations":     map[string]any{corev1.LastAppliedConfigAnnotation: nil},
		}}
		if _, err = r.client.Patch(ctx, t.Ref, types.MergePatchType, patch, api.ForReal); !apierrors.IsConflict(err) {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("taking over its fields: %w", err)
	}
	return nil
}

func (r *run) awaitOthersDeletion(ctx context.Context, t *target) error {
	patience := r.Timeout
	if !r.Wait {
		patience = min(patience, deletionPatience)
	}
	if err := r.awaitGone(ctx, t.Ref, t.live, patience); err != nil {
		return fmt.Errorf("the old one is being deleted: %w", err)
	}
	t.live = nil
	return nil
}
