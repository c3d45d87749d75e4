package converge

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/parallel"
)

// Current returns each resource of a run as it is now, or nil. All must be of one kind. It reads only those that
// were written to. Where that fails, the Outcome gets the error and the record is the one that the plan saw.
func Current[T any](ctx context.Context, r *Run, kind hetzner.Kind[T]) []*T {
	written := slices.DeleteFunc(slices.Clone(r.Outcomes), func(o *Outcome) bool { return o.latest == nil || o.deleted() })
	patience := afterInterrupt // the failure matters more than the records
	if slices.ContainsFunc(written, func(o *Outcome) bool { return o.Err == nil }) {
		patience = cmp.Or(r.Timeout, time.Hour)
	}
	ctx, cancel := overtime(ctx, patience)
	defer cancel()
	listErr := listIfCheaper(ctx, r.client, kind, written)

	records := make([]*T, len(r.Outcomes))
	current := func(i int, o *Outcome) error {
		read := func(project *hetzner.Project, id int64) error {
			return project.Read(ctx, func(v *hetzner.View) { records[i] = kind.WithID(v, id) })
		}
		if o.deleted() {
			return nil
		}
		if o.latest == nil {
			return read(o.Project, o.Plan.Address.ID)
		}
		err := listErr
		if err == nil {
			err = read(o.latest, r.ids.Of(o.Plan.Address.ID))
		}
		if err != nil {
			o.Err = cmp.Or(o.Err, fmt.Errorf("reading the %s afterwards: %w", kind.Name, err))
			return read(o.Project, o.Plan.Address.ID)
		}
		if records[i] == nil && o.Plan.After != nil {
			o.Err = cmp.Or(o.Err, hetzner.Refuse(hcloud.ErrorCodeNotFound, "the %s was deleted meanwhile", kind.Name))
		}
		return nil
	}
	_ = parallel.Each(r.Outcomes, parallel.Requests, func(i int, o *Outcome) error {
		err := parallel.Safely(func() error { return current(i, o) })
		o.Err = cmp.Or(o.Err, err)
		return nil
	})
	return records
}

// Predicted returns a list of one kind as the run's plans would leave it.
func Predicted[T any](r *Run, kind hetzner.Kind[T], items []*T) []*T {
	items = slices.Clone(items)
	for _, o := range r.Outcomes {
		record, _ := o.Plan.Record.(*T)
		if o.Plan.Address.Kind != kind.Name || len(o.Plan.Steps) == 0 || record == nil && !o.Plan.Ends() {
			continue
		}
		items = slices.DeleteFunc(items, func(item *T) bool { return *kind.Fields(item).ID == o.Plan.Address.ID })
		if record != nil {
			items = append(items, record)
		}
	}
	return items
}

func (o *Outcome) deleted() bool { return o.latest != nil && o.Err == nil && o.Plan.Ends() }

// listIfCheaper answers the outcomes from one listing, where that takes fewer requests than reading each.
func listIfCheaper[T any](ctx context.Context, client *hetzner.Client, kind hetzner.Kind[T], written []*Outcome) error {
	const fixedCost, perPage = 2, 50
	if len(written) <= fixedCost {
		return nil
	}
	var count int
	list := func(v *hetzner.View) { count = len(kind.All(v, nil)) }
	if err := written[0].Project.Read(ctx, list); err != nil || len(written) <= fixedCost+count/perPage {
		return err
	}
	listing := hetzner.NewProject(client)
	for _, o := range written {
		o.latest = listing
	}
	return listing.Read(ctx, list)
}
