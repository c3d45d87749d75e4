package module

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"time"

	"github.com/hstage/hstage/pkg/ansible"
	"github.com/hstage/hstage/pkg/convert"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource/server"
)

// A reader is an info module.
type reader[T, Result any] struct {
	kind    hetzner.Kind[T]
	options []ansible.Option // beside id and name
	result  func(*call, *hetzner.View, *T) *Result
	// choose replaces the choice by name or label_selector. It may be nil.
	choose func(*call, *hetzner.View) []*T
}

var selectorOption = []ansible.Option{text("label_selector", "Only those whose labels match.")}

func (r reader[T, Result]) module() module {
	spec := table(slices.Concat([]ansible.Option{
		number("id", "Only the one with this id. An unknown one fails."),
		text("name", "Only the one with this name. Each option counts only if none before it is given."),
	}, r.options)...)
	return module{document[[]Result](r.kind.Name+"_info", "List Hetzner Cloud "+hetzner.Words(r.kind.Name)+"s", "Those that match, in order of id.", spec), r.run}
}

func (r reader[T, Result]) run(ctx context.Context, c *call) (ansible.Result, error) {
	c.CheckMode = true // so that it sees a preview, whatever the task says
	if err := c.connect(ctx, hetzner.New); err != nil {
		return ansible.Result{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	var missing error
	var results []*Result
	project := hetzner.NewProject(c.client)
	err := project.Read(ctx, func(v *hetzner.View) {
		var found []*T
		found, missing = r.find(c, v)
		project.Bulk, results = len(found) > 1, []*Result{} // for the names of other kinds
		for _, record := range found {
			results = append(results, r.result(c, v, record))
		}
		project.Bulk = false
	})
	if err = cmp.Or(err, missing); err != nil {
		return ansible.Result{Fields: withFailure(map[string]any{}, err)}, err
	}
	return ansible.Result{Fields: map[string]any{"hcloud_" + r.kind.Name + "_info": results}}, nil
}

func (r reader[T, Result]) find(c *call, v *hetzner.View) ([]*T, error) {
	if r.choose != nil && !c.Given("id") {
		return r.choose(c, v), nil
	}
	if !c.Given("id") && !c.Given("name") {
		filter := url.Values{}
		if r.kind.Fields(new(T)).Labels != nil {
			filter.Set("label_selector", c.String("label_selector"))
		}
		return r.kind.All(v, filter), nil
	}
	one, err := identify(c, v, r.kind)
	return only(one), err
}

// only returns a list of one, or none for nil.
func only[T any](one *T) []*T {
	if one == nil {
		return nil
	}
	return []*T{one}
}

// each converts a list for a result, in which an empty one is not null.
func each[From, To any](items []From, one func(From) To) []To {
	return append([]To{}, convert.Each(items, one)...)
}

// isoTime spells a time as Python does.
func isoTime(t time.Time) *string {
	if t.IsZero() {
		return nil
	}
	return new(t.Format("2006-01-02T15:04:05-07:00"))
}

// head is what the result for any kind with labels begins with.
type head struct {
	ID     int64             `json:"id" doc:"The id."`
	Name   string            `json:"name" doc:"The name."`
	Labels map[string]string `json:"labels" doc:"The labels."`
}

// protectedHead is head for a kind that can be protected.
type protectedHead struct {
	head
	DeleteProtection bool `json:"delete_protection" doc:"Whether it is protected against deletion."`
}

func headOf[T any](kind hetzner.Kind[T], record *T) protectedHead {
	e := kind.Entry(record)
	return protectedHead{head{e.ID, e.Name, server.UserLabels(e.Labels)}, e.Protected}
}
