package hetzner

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/hstage/hstage/pkg/parallel"
)

// Project is what has been read of a Hetzner project. It reads each thing once, and is safe for concurrent use.
type Project struct {
	client *Client
	// Bulk makes a lookup by id or name list its whole kind, which is cheaper when there are many.
	Bulk bool

	mu    sync.Mutex
	known map[string]any
}

// NewProject returns a Project that has read nothing yet.
func NewProject(client *Client) *Project { return &Project{client: client, known: map[string]any{}} }

// View answers lookups without I/O. What has not been read is nil for now, and is read before the next call of look.
type View struct {
	*Project
	unread map[string]fetch
	misses int
}

type fetch = func(context.Context, *Client) (any, error)

// Read calls look, reads concurrently all that it looked up in vain, and repeats that until look has found
// everything. So only the last call of look counts.
func (p *Project) Read(ctx context.Context, look func(*View)) error {
	for {
		v := &View{Project: p, unread: map[string]fetch{}}
		if look(v); len(v.unread) == 0 {
			return nil
		}
		group, ctx := parallel.NewGroup(ctx)
		for _, key := range slices.Sorted(maps.Keys(v.unread)) {
			group.Go(func() error {
				value, err := v.unread[key](ctx, p.client)
				if err == nil {
					p.keep(key, value)
				}
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
}

func (p *Project) keep(key string, value any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.known[key] = value
}

// Watch returns a function that reports whether all lookups since have been answered.
func (v *View) Watch() (answered func() bool) {
	before := v.misses
	return func() bool { return v.misses == before }
}

// Lookup returns what read gives. Lookups with the same key share one call of it.
func Lookup[T any](v *View, key string, read func(context.Context, *Client) (T, error)) T {
	v.mu.Lock()
	value, known := v.known[key]
	v.mu.Unlock()
	if !known {
		v.misses++
		v.unread[key] = func(ctx context.Context, c *Client) (any, error) { return read(ctx, c) }
	}
	typed, _ := value.(T)
	return typed
}

// All returns the resources that match filter, which may be nil, in order of id. The caller must not change the list.
func (k Kind[T]) All(v *View, filter url.Values) []*T {
	filter = withoutEmpty(filter)
	return Lookup(v, k.listKey(filter), func(ctx context.Context, c *Client) ([]*T, error) {
		items, err := k.List(ctx, c, filter)
		if err != nil {
			return nil, fmt.Errorf("listing the %ss: %w", strings.ReplaceAll(k.Name, "_", " "), err)
		}
		return items, nil
	})
}

// Preload has the whole kind read, so that the lookups after it cost no request of their own.
func (k Kind[T]) Preload(v *View) { k.All(v, nil) }

// WithID returns the resource with that id, or nil.
func (k Kind[T]) WithID(v *View, id int64) *T {
	if id <= 0 {
		return nil
	}
	if k.Listed(v) && k.Name != Images.Name { // a project may have thousands of backups
		all := k.All(v, nil)
		if at, found := slices.BinarySearchFunc(all, id, func(item *T, id int64) int { return cmp.Compare(*k.Fields(item).ID, id) }); found {
			return all[at]
		}
		return nil
	}
	return Lookup(v, k.idKey(id), func(ctx context.Context, c *Client) (*T, error) { return k.ByID(ctx, c, id) })
}

// Named returns the resource with exactly that name, or nil. An empty name matches nothing.
// Images share names across architectures: use All for those.
func (k Kind[T]) Named(v *View, name string) *T {
	if name == "" {
		return nil
	}
	if k.Listed(v) {
		return k.byName(v)[name]
	}
	return Lookup(v, k.Name+" named "+name, func(ctx context.Context, c *Client) (*T, error) {
		item, err := k.ByName(ctx, c, name)
		if item != nil {
			k.Keep(v.Project, item)
		}
		return item, err
	})
}

// Listed reports whether lookups of this kind are answered from its whole list.
func (k Kind[T]) Listed(v *View) bool { return v.Bulk || v.asked(k.listKey(nil)) }

// asked reports whether a lookup has been answered, or will be in this round.
func (v *View) asked(key string) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	_, known := v.known[key]
	return known || v.unread[key] != nil
}

func (k Kind[T]) listKey(filter url.Values) string { return k.Name + "?" + filter.Encode() }

// Keep adds a record that came with another reply, so that WithID need not read it.
func (k Kind[T]) Keep(p *Project, item *T) {
	id, _ := k.Identify(item)
	p.keep(k.idKey(id), item)
}

func (k Kind[T]) idKey(id int64) string { return fmt.Sprint(k.Name, "/", id) }

// byName indexes the whole list, once that has been read.
func (k Kind[T]) byName(v *View) map[string]*T {
	all, key := k.All(v, nil), k.Name+" by name"
	v.mu.Lock()
	defer v.mu.Unlock()
	index, known := v.known[key].(map[string]*T)
	if !known && all != nil {
		index = make(map[string]*T, len(all))
		for _, item := range slices.Backward(all) {
			index[*k.Fields(item).Name] = item
		}
		v.known[key] = index
	}
	return index
}

// withoutEmpty drops the values that filter nothing.
func withoutEmpty(filter url.Values) url.Values {
	kept := url.Values{}
	for key, values := range filter {
		for _, value := range values {
			if value != "" {
				kept.Add(key, value)
			}
		}
	}
	return kept
}
