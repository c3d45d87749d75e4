package hetzner

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/parallel"
)

// Each pass over a list that keeps changing takes another page size, so that its pages end
// elsewhere than those of the passes before.
var pageSizes = []int{50, 47, 43, 41, 37, 31}

// List returns every resource that matches query (which may be nil), in order of id. One that exists
// throughout the call is there exactly once, whatever is created or deleted meanwhile.
//
// One page costs one request. More cost three round trips: the first page, all others at once, and a
// look at whether the list has moved.
func (k Kind[T]) List(ctx context.Context, c *Client, query url.Values) ([]*T, error) {
	items, err := k.list(ctx, c, query)
	if err != nil {
		return nil, err
	}
	return k.overlaid(c.Overlay, items, query), nil
}

func (k Kind[T]) list(ctx context.Context, c *Client, query url.Values) ([]*T, error) {
	l := lister[T]{kind: k, client: c, query: withoutEmpty(query)}
	var all []page[T]
	for _, size := range pageSizes {
		pages, err := l.pass(ctx, size)
		if err != nil {
			return nil, err
		}
		if all = append(all, pages...); coverAllIDs(all) {
			return l.merge(all), nil
		}
		if same, err := l.unchangedSince(ctx, pages); err != nil {
			return nil, err
		} else if same {
			return l.merge(pages), nil
		}
	}
	return nil, fmt.Errorf("the list of %ss changed throughout %d readings; try again", k.Name, len(pageSizes))
}

type lister[T any] struct {
	kind   Kind[T]
	client *Client
	query  url.Values
}

// A page is a snapshot of all that has an id from low to high.
type page[T any] struct {
	hcloud.Pagination
	items     []*T
	low, high int64
}

func (l lister[T]) id(item *T) int64 {
	id, _ := l.kind.Identify(item)
	return id
}

// page reads newest first, so that the first page shows any creation.
func (l lister[T]) page(ctx context.Context, number, size int) (page[T], error) {
	query := url.Values{"page": {strconv.Itoa(number)}, "per_page": {strconv.Itoa(size)}, "sort": {"id:desc"}}
	if strings.HasSuffix(l.kind.Name, "_type") || l.kind.Name == "iso" {
		query.Del("sort") // the API has no order for these
	}
	maps.Copy(query, l.query)
	items, resp, err := l.kind.fetch(ctx, l.client, query)
	if err != nil {
		return page[T]{}, err
	}
	p := page[T]{items: items, low: math.MaxInt64}
	if resp.Meta.Pagination != nil {
		p.Pagination = *resp.Meta.Pagination
	}
	for _, item := range items {
		p.low, p.high = min(p.low, l.id(item)), max(p.high, l.id(item))
	}
	if number == 1 {
		p.high = math.MaxInt64
	}
	if p.NextPage == 0 && p.LastPage <= number {
		p.low = 0
	}
	return p, nil
}

const maxPages = 10_000

func (l lister[T]) pass(ctx context.Context, size int) ([]page[T], error) {
	first, err := l.page(ctx, 1, size)
	if err != nil {
		return nil, err
	}
	pages := make([]page[T], min(max(first.LastPage, 1), maxPages))
	pages[0] = first
	group, groupCtx := parallel.NewGroup(ctx)
	for i := 1; i < len(pages); i++ {
		group.Go(func() (err error) {
			pages[i], err = l.page(groupCtx, i+1, size)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	// The list has grown, or the API did not say how long it is.
	for pages[len(pages)-1].low != 0 {
		if len(pages) >= maxPages {
			return nil, fmt.Errorf("the list of %ss has more than %d pages", l.kind.Name, maxPages)
		}
		next, err := l.page(ctx, len(pages)+1, size)
		if err != nil {
			return nil, err
		}
		pages = append(pages, next)
	}
	return pages, nil
}

// unchangedSince reports whether the list was the same throughout a pass: if the newest item is still the
// newest then nothing was created, and then an equal count means that nothing was deleted.
func (l lister[T]) unchangedSince(ctx context.Context, pages []page[T]) (bool, error) {
	first := pages[0]
	if len(l.merge(pages)) != first.TotalEntries ||
		slices.ContainsFunc(pages, func(p page[T]) bool { return p.TotalEntries != first.TotalEntries }) {
		return false, nil
	}
	now, err := l.page(ctx, 1, 1)
	if err != nil || len(now.items) == 0 || len(first.items) == 0 {
		return false, err
	}
	return now.TotalEntries == first.TotalEntries && l.id(now.items[0]) == l.id(first.items[0]), nil
}

// coverAllIDs reports whether the pages overlap so that no id lies between two of them.
func coverAllIDs[T any](pages []page[T]) bool {
	var covered int64
	for _, p := range slices.SortedFunc(slices.Values(pages), func(a, b page[T]) int { return cmp.Compare(a.low, b.low) }) {
		if p.low > covered {
			break
		}
		covered = max(covered, p.high)
	}
	return covered == math.MaxInt64
}

func (l lister[T]) merge(pages []page[T]) []*T {
	byID := map[int64]*T{}
	for _, p := range pages {
		for _, item := range p.items {
			byID[l.id(item)] = item
		}
	}
	return slices.SortedFunc(maps.Values(byID), func(a, b *T) int { return cmp.Compare(l.id(a), l.id(b)) })
}
