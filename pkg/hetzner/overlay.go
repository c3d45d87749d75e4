package hetzner

import (
	"cmp"
	"net/url"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
)

// Overlay holds records that every lookup finds in place of Hetzner's, by kind and id. Nil is a deleted one.
type Overlay map[string]map[int64]any

// FirstPlaceholder is the least id of a resource that exists only in an Overlay. It is far above Hetzner's
// ids, and leaves room below 2^53, so that any reader of JSON keeps such an id whole.
const FirstPlaceholder = 9_000_000_000_000_000

// IsPlaceholder reports whether an id is none of Hetzner's.
func IsPlaceholder(id int64) bool { return id >= FirstPlaceholder }

// Previews reports whether lookups go through an Overlay.
func (p *Project) Previews() bool { return p.client.Overlay != nil }

// overlaid returns Hetzner's answer to query as the overlay leaves it, in order of id.
func (k Kind[T]) overlaid(overlay Overlay, items []*T, query url.Values) []*T {
	records := overlay[k.Name]
	if len(records) == 0 {
		return items
	}
	items = slices.DeleteFunc(items, func(item *T) bool {
		_, replaced := records[*k.Fields(item).ID]
		return replaced
	})
	selector, _ := ParseSelector(query.Get("label_selector")) // Hetzner has accepted it
	for _, record := range records {
		item, _ := record.(*T)
		if e := k.Entry(item); e != nil && cmp.Or(query.Get("name"), e.Name) == e.Name && selector.Matches(e.Labels) && passesImageFilters(item, query) {
			items = append(items, item)
		}
	}
	slices.SortFunc(items, func(a, b *T) int { return cmp.Compare(*k.Fields(a).ID, *k.Fields(b).ID) })
	return items
}

// passesImageFilters is true of any other kind.
func passesImageFilters(record any, query url.Values) bool {
	passes := func(key, value string) bool { return query.Get(key) == "" || slices.Contains(query[key], value) }
	image, isImage := record.(*hcloud.Image)
	return !isImage || passes("type", string(image.Type)) && passes("architecture", string(image.Architecture))
}
