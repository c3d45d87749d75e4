package api

import (
	"cmp"
	"context"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"

	"github.com/hstage/hstage/pkg/console"
)

// Object is an object of any kind. A nil *Object is one that does not exist.
type Object = unstructured.Unstructured

// As converts an object to a typed one. Fields that do not fit are left empty.
func As[T any](object *Object) *T {
	typed := new(T)
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, typed)
	return typed
}

// Mode says whether a write is real.
type Mode bool

// The modes.
const (
	ForReal Mode = false
	DryRun  Mode = true
)

// effect says what a request does to the cluster if it is sent twice, or its reply is lost.
type effect int

const (
	read       effect = iota // a dry run too
	idempotent               // a write that may be sent again
	once
)

func (e effect) in(mode Mode) effect {
	if mode == DryRun {
		return read
	}
	return e
}

// Get returns the object, or nil if it does not exist.
func (c *Client) Get(ctx context.Context, ref Ref) (*Object, error) {
	object, err := c.object(ctx, read, func() *rest.Request { return c.rest.Get().AbsPath(ref.path()) })
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return object, err
}

// List returns all of a collection that the query selects.
func (c *Client) List(ctx context.Context, collection Ref, query url.Values) ([]*Object, error) {
	var all []*Object
	for next := ""; ; {
		items, meta, err := c.page(ctx, collection, query, maxPage, next)
		if err != nil {
			return nil, err
		}
		if all, next = append(all, items...), meta.Continue; next == "" {
			return all, nil
		}
	}
}

// Schemas returns the OpenAPI v3 schemas of a group's version, by their names.
func (c *Client) Schemas(ctx context.Context, version schema.GroupVersion) (map[string]any, error) {
	var document struct {
		Components struct {
			Schemas map[string]any `json:"schemas"`
		} `json:"components"`
	}
	err := c.send(ctx, read, func() *rest.Request { return c.rest.Get().AbsPath("/openapi/v3/apis", version.String()) }, &document)
	return document.Components.Schemas, err
}

// Apply is a server-side apply that wins conflicts.
func (c *Client) Apply(ctx context.Context, ref Ref, object *Object, mode Mode) (*Object, error) {
	return c.write(ctx, idempotent, object.Object, mode, func() *rest.Request {
		return c.rest.Patch(types.ApplyYAMLPatchType).AbsPath(ref.path()).Param("force", "true")
	})
}

// Create posts the object. A real one is not sent again after a fault, since it may have happened.
func (c *Client) Create(ctx context.Context, ref Ref, object *Object, mode Mode) (*Object, error) {
	return c.write(ctx, once, object.Object, mode, func() *rest.Request {
		return c.rest.Post().AbsPath(ref.Collection().path()).SetHeader("Content-Type", runtime.ContentTypeJSON)
	})
}

// Patch sends a JSON merge patch or a JSON patch.
func (c *Client) Patch(ctx context.Context, ref Ref, kind types.PatchType, patch any, mode Mode) (*Object, error) {
	return c.write(ctx, idempotent, patch, mode, func() *rest.Request { return c.rest.Patch(kind).AbsPath(ref.path()) })
}

func (c *Client) write(ctx context.Context, does effect, content any, mode Mode, request func() *rest.Request) (*Object, error) {
	body, err := console.JSON(content, "") // the server parses an apply as YAML
	if err == nil {
		body, err = c.withManagers(body, c.managerAsSent)
	}
	if err != nil {
		return nil, err
	}
	manager, validation := cmp.Or(c.Settings.FieldManager, FieldManager), cmp.Or(c.Settings.Validation, metav1.FieldValidationStrict)
	return c.object(ctx, does.in(mode), func() *rest.Request {
		return inMode(request().Param("fieldManager", manager).Param("fieldValidation", validation).Body(body), mode)
	})
}

func inMode(request *rest.Request, mode Mode) *rest.Request {
	if mode == DryRun {
		return request.Param("dryRun", metav1.DryRunAll)
	}
	return request
}

func (c *Client) object(ctx context.Context, does effect, request func() *rest.Request) (*Object, error) {
	object := new(Object)
	if err := c.send(ctx, does, request, &object.Object); err != nil {
		return nil, err
	}
	return object, nil
}

func (c *Client) send(ctx context.Context, does effect, request func() *rest.Request, reply any) error {
	uncertain := false
	err := try(ctx, does != once, func() error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		ctx := ctx
		if does != read { // only this try: one begun after Ctrl-C could be cut off, with its outcome unknown
			var release func()
			ctx, release = console.Linger(ctx, WriteGrace)
			defer release()
		}
		err := c.decode(request().MaxRetries(0).Do(ctx), reply)
		uncertain = uncertain || (err != nil && does != read && mayHaveActed(err))
		return err
	})
	if err != nil && uncertain {
		return uncertainError{err}
	}
	return err
}

func (c *Client) decode(result rest.Result, reply any) error {
	if err := result.Error(); err != nil {
		return err
	}
	body, _ := result.Raw()
	if body, err := c.withManagers(body, c.ManagerAsRead); err != nil || utiljson.Unmarshal(body, reply) != nil {
		return errTruncated
	}
	return nil
}
