package sim

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/hstage/hstage/pkg/hetzner/sim/internal/label"
)

const (
	defaultPerPage = 25
	maxPerPage     = 50
)

// listing says how a kind is listed, besides by name and label selector.
type listing[T record] struct {
	sorts   []string
	filters map[string]filter[T] // by query parameter
	visible func(c *call, item T) bool
}

// filter keeps the records whose value is among those asked for.
type filter[T record] struct {
	value   func(T) string
	allowed []string // nil allows any
}

var usualSorts = []string{"id", "name", "created"}

func (l listing[T]) reply(c *call, key string, all []T) (object, error) {
	items, err := l.choose(c, all)
	if err != nil {
		return nil, err
	}
	page, pageErr := c.positive("page", 1)
	perPage, perPageErr := c.positive("per_page", defaultPerPage)
	if err := cmp.Or(pageErr, perPageErr, l.sort(items, c.request.Query["sort"])); err != nil {
		return nil, err
	}
	perPage = min(perPage, maxPerPage)
	last := max(1, (len(items)+perPage-1)/perPage)

	views := []any{}
	if page <= last {
		for _, item := range items[(page-1)*perPage : min(page*perPage, len(items))] {
			views = append(views, item.view(c))
		}
	}
	meta := pagination{Page: page, PerPage: perPage, Previous: optional(page - 1)}
	if page < last {
		meta.Next = new(page + 1)
	}
	if !c.opts.UnknownLastPage {
		meta.Last, meta.Total = &last, new(len(items))
	}
	return object{key: views, "meta": object{"pagination": meta}}, nil
}

type pagination struct {
	Page     int  `json:"page"`
	PerPage  int  `json:"per_page"`
	Previous *int `json:"previous_page"`
	Next     *int `json:"next_page"`
	Last     *int `json:"last_page"`
	Total    *int `json:"total_entries"`
}

func (c *call) positive(parameter string, fallback int) (int, error) {
	if !c.request.Query.Has(parameter) {
		return fallback, nil
	}
	n, err := strconv.Atoi(c.request.Query.Get(parameter))
	if err != nil || n < 1 {
		return 0, invalid(parameter, "must be a number from 1")
	}
	return n, nil
}

func (c *call) selector(field, text string) (label.Selector, error) {
	selector, err := label.Parse(text, c.opts.NegationNeedsLabel)
	if err != nil {
		return selector, invalid(field, "%v", err)
	}
	return selector, nil
}

// choose returns a new slice of the records that the query asks for.
func (l listing[T]) choose(c *call, all []T) ([]T, error) {
	query := c.request.Query
	selector, err := c.selector("label_selector", query.Get("label_selector"))
	if err != nil {
		return nil, err
	}
	name := query.Get("name")
	if name == "" && query.Has("name") && c.opts.EmptyNameMatchesNothing {
		return nil, nil
	}
	items := make([]T, 0, len(all))
	for _, item := range all {
		e := item.base()
		if (name == "" || e.Name == name) && selector.Matches(e.Labels) && (l.visible == nil || l.visible(c, item)) {
			items = append(items, item)
		}
	}
	for parameter, f := range l.filters {
		wanted := query[parameter]
		for _, value := range wanted {
			if err := oneOf(parameter, value, f.allowed...); err != nil && f.allowed != nil {
				return nil, err
			}
		}
		if wanted != nil {
			items = slices.DeleteFunc(items, func(item T) bool { return !slices.Contains(wanted, f.value(item)) })
		}
	}
	return items, nil
}

func (l listing[T]) sort(items []T, keys []string) error {
	if l.sorts == nil {
		return nil
	}
	for _, key := range slices.Backward(keys) {
		field, direction, directed := strings.Cut(key, ":")
		if !slices.Contains(l.sorts, field) || (directed && direction != "asc" && direction != "desc") {
			return invalid("sort", "cannot sort by %q", key)
		}
		if len(keys) == 1 && field == "id" { // tables are in this order already
			if direction == "desc" {
				slices.Reverse(items)
			}
			break
		}
		slices.SortStableFunc(items, func(a, b T) int {
			if direction == "desc" {
				a, b = b, a
			}
			return comparisons[field](a, b)
		})
	}
	return nil
}

var comparisons = map[string]func(a, b record) int{
	"id":      func(a, b record) int { return cmp.Compare(a.base().ID, b.base().ID) },
	"name":    func(a, b record) int { return cmp.Compare(a.base().Name, b.base().Name) },
	"created": func(a, b record) int { return a.base().Created.Compare(b.base().Created) },
	// Only actions sort by these.
	"command":  func(a, b record) int { return cmp.Compare(a.(*action).Command, b.(*action).Command) },
	"status":   func(a, b record) int { return cmp.Compare(a.(*action).Status, b.(*action).Status) },
	"started":  func(a, b record) int { return a.(*action).Started.Compare(b.(*action).Started) },
	"finished": func(a, b record) int { return a.(*action).ends.Compare(b.(*action).ends) },
}
