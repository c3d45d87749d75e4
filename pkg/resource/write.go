package resource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
)

// target is the resource that a write goes to.
type target[T any] struct {
	kind hetzner.Kind[T]
	id   int64 // a converge.PlannedID if the run creates it
}

func (t target[T]) Locks() converge.Address { return converge.Address{Kind: t.kind.Name, ID: t.id} }

func (t target[T]) in(v *hetzner.View, ids *converge.IDs) *T { return t.kind.WithID(v, ids.Of(t.id)) }

func (t target[T]) send(ctx context.Context, j *converge.Job, method, path string, body any) (converge.Sent, error) {
	actions, _, err := t.kind.Write(ctx, j.Client, method, fmt.Sprint("/", j.IDs.Of(t.id), path), body)
	return converge.Sent{Actions: actions}, err
}

// Look returns a resource as the job knows it, or ErrMoved if it is gone.
func Look[T any](ctx context.Context, j *converge.Job, kind hetzner.Kind[T], id int64) (record *T, err error) {
	if err = j.Look(ctx, func(v *hetzner.View) { record = kind.WithID(v, j.IDs.Of(id)) }); err == nil && record == nil {
		err = fmt.Errorf("%w: the %s was deleted", converge.ErrMoved, hetzner.Words(kind.Name))
	}
	return record, err
}

// Action is one call below /actions of a resource. Its functions are called when the step is taken.
type Action[T any] struct {
	Text string     // as the user would name it
	Name string     // as the API does; "" is a PUT of the resource itself
	Body func() any // may be nil
	Done func(*T) bool

	Server     int64 // the server that Hetzner locks meanwhile, if any
	Effect     converge.Effect
	CheckFirst bool
}

// On returns the action as a change of one resource.
func (a Action[T]) On(kind hetzner.Kind[T], id int64) converge.Change {
	return request[T]{target[T]{kind, id}, a}
}

type request[T any] struct {
	target[T]
	action Action[T]
}

func (r request[T]) String() string { return r.action.Text }

func (r request[T]) Make(ctx context.Context, j *converge.Job) (converge.Result, error) {
	result, err := j.Write(ctx, r)
	if hetzner.HasCode(err, hcloud.ErrorCodeNotFound) {
		err = fmt.Errorf("%w: %w", converge.ErrMoved, err)
	}
	return result, err
}

func (r request[T]) Locks() converge.Address {
	return cmp.Or(serverAddress(r.action.Server), r.target.Locks())
}

func serverAddress(id int64) converge.Address {
	if id == 0 {
		return converge.Address{}
	}
	return converge.Address{Kind: hetzner.Servers.Name, ID: id}
}

func (r request[T]) Done(v *hetzner.View, ids *converge.IDs) bool {
	record := r.in(v, ids)
	return record != nil && r.action.Done(record)
}

func (r request[T]) Send(ctx context.Context, j *converge.Job) (converge.Sent, error) {
	var body any
	if r.action.Body != nil {
		body = r.action.Body()
	}
	if r.action.Name == "" {
		return r.send(ctx, j, http.MethodPut, "", body)
	}
	return r.send(ctx, j, http.MethodPost, "/actions/"+r.action.Name, body)
}

// update sets the name, the labels or both. It starts from the labels as they are then, since a PUT replaces all.
type update[T any] struct {
	target[T]
	name    string
	relabel func(has map[string]string) map[string]string
}

type updateBody struct {
	Name   string             `json:"name,omitempty"`
	Labels *map[string]string `json:"labels,omitempty"`
}

func (u update[T]) String() string {
	var parts []string
	if u.name != "" {
		parts = append(parts, "rename to "+u.name)
	}
	if u.relabel != nil {
		parts = append(parts, "set labels")
	}
	return strings.Join(parts, " and ")
}

func (u update[T]) Make(ctx context.Context, j *converge.Job) (converge.Result, error) {
	record, err := Look(ctx, j, u.kind, u.id)
	if err != nil {
		return converge.Unchanged, err
	}
	body := updateBody{Name: u.name}
	if u.relabel != nil {
		body.Labels = new(u.relabel(u.kind.Entry(record).Labels))
	}
	done := func(record *T) bool {
		e := u.kind.Entry(record)
		return cmp.Or(u.name, e.Name) == e.Name && (u.relabel == nil || maps.Equal(u.relabel(e.Labels), e.Labels))
	}
	if done(record) {
		return converge.Unchanged, nil
	}
	return Action[T]{Body: func() any { return body }, Done: done}.On(u.kind, u.id).Make(ctx, j)
}

// Creation is the request that makes a resource.
type Creation struct {
	Body   func() any
	Server int64                    // the server that Hetzner locks meanwhile, if any
	Exists func(*hetzner.View) bool // by default it goes by the name, which is unique
	// Post replaces Body, for what is not made by a POST to its kind. It returns what hetzner.Kind.Write does.
	Post func(context.Context, *hetzner.Client) ([]*hcloud.Action, int64, error)
}

// Create returns the change that makes a plan's resource.
func Create[T any](kind hetzner.Kind[T], name string, c Creation) converge.Change {
	if c.Post == nil {
		c.Post = func(ctx context.Context, client *hetzner.Client) ([]*hcloud.Action, int64, error) {
			return kind.Write(ctx, client, http.MethodPost, "", c.Body())
		}
	}
	return create[T]{kind, name, c}
}

type create[T any] struct {
	kind hetzner.Kind[T]
	name string
	Creation
}

func (create[T]) String() string { return "create" }

// Make returns ErrMoved for a resource that exists but may lack something, so that a new plan finishes it.
func (c create[T]) Make(ctx context.Context, j *converge.Job) (converge.Result, error) {
	result, err := j.Write(ctx, c)
	if result == converge.Unconfirmed && hetzner.ActionFailed(err) {
		exists := false
		if lookErr := j.Look(ctx, func(v *hetzner.View) { exists = c.Done(v, j.IDs) }); lookErr != nil {
			return result, errors.Join(err, lookErr)
		}
		if !exists {
			return converge.Unchanged, err // Hetzner has taken it back
		}
		return converge.Changed, converge.ErrMoved
	}
	if err == nil && result != converge.Changed {
		err = converge.ErrMoved
	}
	return result, err
}

func (c create[T]) Locks() converge.Address { return serverAddress(c.Server) }

func (c create[T]) Done(v *hetzner.View, _ *converge.IDs) bool {
	if c.Exists != nil {
		return c.Exists(v)
	}
	return c.kind.Named(v, c.name) != nil
}

func (c create[T]) Send(ctx context.Context, j *converge.Job) (converge.Sent, error) {
	actions, id, err := c.Post(ctx, j.Client)
	return converge.Sent{Actions: actions, ID: id, Partial: true}, err
}
