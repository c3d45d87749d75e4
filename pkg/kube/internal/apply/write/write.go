// Package write has the requests that change a cluster. A plan tries one as a dry run and keeps it, and
// the executor sends that same value.
package write

import (
	"context"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply/refusal"
	"github.com/hstage/hstage/pkg/kube/internal/apply/target"
	"github.com/hstage/hstage/pkg/kube/internal/fields"
)

// Request is one change to one object.
type Request interface {
	// Send returns the object as it is afterwards.
	Send(context.Context, *api.Client, api.Mode) (*api.Object, error)
}

// Apply is a server-side apply that wins conflicts.
type Apply struct {
	api.Ref
	Body *api.Object
}

func (a Apply) Send(ctx context.Context, client *api.Client, mode api.Mode) (*api.Object, error) {
	return withoutRefusedNulls(client, a.Body, func(body *api.Object) (*api.Object, error) { return client.Apply(ctx, a.Ref, body, mode) })
}

// Post is a plain create, which fails if the object exists.
type Post struct {
	api.Ref
	Body *api.Object
}

func (p Post) Send(ctx context.Context, client *api.Client, mode api.Mode) (*api.Object, error) {
	return withoutRefusedNulls(client, p.Body, func(body *api.Object) (*api.Object, error) { return client.Create(ctx, p.Ref, body, mode) })
}

// Create uses server-side apply where it can, which makes the fields ours from the start.
type Create struct {
	api.Ref
	Body *api.Object
}

func (c Create) Send(ctx context.Context, client *api.Client, mode api.Mode) (*api.Object, error) {
	if c.Name == "" {
		return Post(c).Send(ctx, client, mode)
	}
	// The server records no owners on an object until it has one, and a manifest may hold only a name. An
	// empty generateName is no content, but is ours, so that later a hand edit can be told from a controller's.
	tracked := target.ShallowCopy(c.Body)
	if fields.NothingToOwn(tracked) {
		_ = unstructured.SetNestedField(tracked.Object, "", "metadata", "generateName") // it has metadata
	}
	created, err := Apply{c.Ref, tracked}.Send(ctx, client, mode)
	if !refusal.DuplicateKeys(err) {
		return created, err
	}
	created, err = Post(c).Send(ctx, client, mode)
	if err != nil && mode == api.ForReal && api.Transient(err) && ctx.Err() == nil { // it may have happened
		if found, _ := client.Get(ctx, c.Ref); found != nil {
			return found, nil
		}
		return Post(c).Send(ctx, client, mode)
	}
	return created, err
}

// Overwrite does what a PUT of Body would, under its resourceVersion, but needs only the right to patch.
type Overwrite struct {
	api.Ref
	Live, Body *api.Object
}

type patchOperation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

func (o Overwrite) Send(ctx context.Context, client *api.Client, mode api.Mode) (*api.Object, error) {
	pointer := func(key string) string { return "/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(key) }
	return withoutRefusedNulls(client, o.Body, func(body *api.Object) (*api.Object, error) {
		var patch []patchOperation
		for _, key := range slices.Sorted(maps.Keys(body.Object)) {
			patch = append(patch, patchOperation{"add", pointer(key), body.Object[key]})
		}
		for key := range o.Live.Object {
			if _, stays := body.Object[key]; !stays { // added first, so that a key that has gone meanwhile is no error
				patch = append(patch, patchOperation{"add", pointer(key), ""}, patchOperation{"remove", pointer(key), nil})
			}
		}
		return client.Patch(ctx, o.Ref, types.JSONPatchType, patch, mode)
	})
}

// Set gives one field a value. Nil removes it.
type Set struct {
	api.Ref
	Path  fields.Path
	Value any
}

func (s Set) Send(ctx context.Context, client *api.Client, mode api.Mode) (*api.Object, error) {
	patch := map[string]any{}
	_ = unstructured.SetNestedField(patch, s.Value, s.Path.Names()...) // nothing is in the way in an empty map
	return client.Patch(ctx, s.Ref, types.MergePatchType, patch, mode)
}

// Delete deletes the object with this UID. Send returns nil once it has gone.
type Delete struct {
	api.Ref
	UID     types.UID
	Version string // if set, the object must not have changed since
	Orphan  bool   // leave what it owns
}

func (d Delete) Send(ctx context.Context, client *api.Client, mode api.Mode) (*api.Object, error) {
	dependents := metav1.DeletePropagationBackground
	if d.Orphan {
		dependents = metav1.DeletePropagationOrphan
	}
	return client.Delete(ctx, d.Ref, d.UID, d.Version, dependents, mode)
}
