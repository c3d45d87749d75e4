package hetzner

import (
	"context"
	"fmt"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
)

// Entry is a resource of any kind.
type Entry struct {
	Kind      string
	ID        int64
	Name      string
	Labels    map[string]string
	Protected bool
	Record    any // hcloud-go's type for Kind
}

func (e Entry) String() string { return Title(e.Kind, e.Name) }

// Words spells a kind as a message does.
func Words(kind string) string {
	return strings.NewReplacer("_ip", " IP", "ssh", "SSH", "_", " ").Replace(kind)
}

// Title names a resource in a message, as in `primary IP "api"`.
func Title(kind, name string) string { return fmt.Sprintf("%s %q", Words(kind), name) }

// AnyKind is a Kind, whatever the type of its records.
type AnyKind interface {
	Entries(*View) []*Entry
	EntryWithID(*View, int64) *Entry
	NewEntry() *Entry
	Write(ctx context.Context, c *Client, method, path string, body any) ([]*hcloud.Action, int64, error)
}

// NewEntry returns an entry with an empty record, to decode into.
func (k Kind[T]) NewEntry() *Entry { return k.Entry(new(T)) }

// Entry describes a record, and returns nil for nil.
func (k Kind[T]) Entry(item *T) *Entry {
	if item == nil {
		return nil
	}
	f := k.Fields(item)
	e := &Entry{Kind: k.Name, ID: *f.ID, Name: *f.Name, Protected: f.Protected != nil && *f.Protected, Record: item}
	if f.Labels != nil {
		e.Labels = *f.Labels
	}
	return e
}

// Entries is All, as entries.
func (k Kind[T]) Entries(v *View) (entries []*Entry) {
	for _, item := range k.All(v, nil) {
		entries = append(entries, k.Entry(item))
	}
	return entries
}

// EntryWithID is WithID, as an entry.
func (k Kind[T]) EntryWithID(v *View, id int64) *Entry { return k.Entry(k.WithID(v, id)) }
