package hetzner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strconv"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/suggest"
)

// Kind is a kind of resource that can be listed and looked up.
type Kind[T any] struct {
	Name   string // as the API spells one of them, such as "ssh_key"
	Fields func(*T) Fields

	fetch func(ctx context.Context, c *Client, query url.Values) ([]*T, *hcloud.Response, error)
	byID  func(ctx context.Context, c *Client, id int64) (*T, error)
}

// Fields points at what the records of all kinds have. Labels and Protected are nil for a kind without them.
type Fields struct {
	ID        *int64
	Name      *string
	Labels    *map[string]string
	Protected *bool
}

// Identify returns a record's id and name.
func (k Kind[T]) Identify(item *T) (id int64, name string) {
	f := k.Fields(item)
	return *f.ID, *f.Name
}

var errWrongReply = errors.New("the reply is not the Hetzner Cloud API's; check the endpoint")

func newKind[Reply, Item, T any](name string, convert func(Item) *T, items func(Reply) []Item, fields func(*T) Fields) Kind[T] {
	path := "/" + name + "s"
	kind := Kind[T]{Name: name, Fields: fields}
	kind.fetch = func(ctx context.Context, c *Client, query url.Values) ([]*T, *hcloud.Response, error) {
		var reply Reply
		resp, err := c.Get(ctx, path+"?"+query.Encode(), &reply)
		if hcloud.IsError(err, hcloud.ErrorCodeNotFound) {
			return nil, nil, fmt.Errorf("GET %s: %w; check that the endpoint ends in /v1", path, err)
		}
		if err != nil {
			return nil, nil, err
		}
		if items(reply) == nil {
			return nil, nil, fmt.Errorf("GET %s: %w", path, errWrongReply)
		}
		found := make([]*T, 0, len(items(reply)))
		for _, item := range items(reply) {
			found = append(found, convert(item))
		}
		return found, resp, nil
	}
	kind.byID = func(ctx context.Context, c *Client, id int64) (*T, error) {
		var reply map[string]*Item
		if _, err := c.Get(ctx, fmt.Sprintf("%s/%d", path, id), &reply); err != nil {
			return nil, err
		}
		if reply[name] == nil {
			return nil, fmt.Errorf("GET %s/%d: %w", path, id, errWrongReply)
		}
		return convert(*reply[name]), nil
	}
	return kind
}

// ByID returns the resource with that id, or nil.
func (k Kind[T]) ByID(ctx context.Context, c *Client, id int64) (*T, error) {
	if id <= 0 {
		return nil, nil
	}
	if record, known := c.Overlay[k.Name][id]; known || IsPlaceholder(id) {
		item, _ := record.(*T)
		return item, nil
	}
	found, err := k.byID(ctx, c, id)
	if hcloud.IsError(err, hcloud.ErrorCodeNotFound) {
		return nil, nil
	}
	return found, err
}

// ByName returns the resource with exactly that name, or nil. An empty name matches nothing.
// Images share names across architectures: List those.
func (k Kind[T]) ByName(ctx context.Context, c *Client, name string) (*T, error) {
	if name == "" {
		return nil, nil
	}
	query := url.Values{"name": {name}}
	items, _, err := k.fetch(ctx, c, query)
	if err != nil {
		return nil, err
	}
	for _, item := range k.overlaid(c.Overlay, items, query) {
		if _, itemName := k.Identify(item); itemName == name {
			return item, nil
		}
	}
	return nil, nil
}

// Pick returns the item that ref names or, failing that, numbers. It returns nil if none matches.
func (k Kind[T]) Pick(items []*T, ref string) *T {
	var numbered *T
	number := ParseID(ref)
	for _, item := range items {
		id, name := k.Identify(item)
		if name == ref && ref != "" {
			return item
		}
		if id == number {
			numbered = item
		}
	}
	return numbered
}

// Missing is the not_found error for ref, in the words that playbooks match on. If one of known has a
// name near ref, it names that too.
func (k Kind[T]) Missing(ref string, known ...*T) error {
	names := make([]string, len(known))
	for i, item := range known {
		_, names[i] = k.Identify(item)
	}
	return Refuse(hcloud.ErrorCodeNotFound, "resource (%s) does not exist: %s%s", k.Name, cmp.Or(ref, "(an empty name)"), suggest.Hint(ref, names))
}

// RefersTo reports whether ref is that id or that name.
func RefersTo(ref string, id int64, name string) bool {
	return ref != "" && (ref == name || ParseID(ref) == id)
}

// ParseID returns the id that ref spells, or 0.
func ParseID(ref string) int64 {
	id, err := strconv.ParseInt(ref, 10, 64)
	if err != nil || id < 0 {
		return 0
	}
	return id
}
