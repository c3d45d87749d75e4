// Package resource plans what the kinds at Hetzner have in common: finding one, its name, labels and protection,
// creating it and deleting it. Each package below it adds what is particular to one kind.
package resource

import (
	"maps"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
)

// What a user can do about an error or a warning of any kind.
const (
	Recreate       converge.Remedy = "make it anew"
	UnprotectFirst converge.Remedy = "lift the protection in an earlier run"
)

// Identity is the part of a Spec that all kinds have. In any Spec, a reference is a name or an id, and
// an empty or nil value leaves that part of an existing resource alone.
type Identity struct {
	ID        int64 // 0 finds it by Name
	Name      string
	Labels    map[string]string // hstage's own stay beside these
	Protected *bool
	Absent    bool

	// MayRelease reports whether a deletion may take the resource from a holder. If it is nil, none may.
	MayRelease func(Holder) bool
}

// A Planner adds one kind's steps and problems to a Draft.
type Planner[T any] interface {
	// Create calls Draft.Create, unless it finds a problem.
	Create(*Draft[T])
	// Update plans what an existing resource lacks, and what a new one still lacks after Create.
	Update(*Draft[T])
	// Release plans what must come before the deletion.
	Release(*Draft[T])
	// Outline describes a record for a diff.
	Outline(*Draft[T], *T) any
}

// Plan plans one resource. It starts from what earlier plans of the run leave, so a resource may be planned in parts.
func Plan[T any](v *converge.View, kind hetzner.Kind[T], want Identity, planner Planner[T]) (converge.Plan, error) {
	d := &Draft[T]{View: v, kind: kind, want: want}
	before := d.find()
	d.Partial = true
	switch {
	case !v.Complete(), before == nil && want.Absent:
		return d.Plan, nil
	case before == nil && v.Failed(kind.Name, d.Address.ID):
		return d.Plan, converge.ErrBlocked
	case before == nil && want.ID != 0:
		return d.Plan, hetzner.Refuse(hcloud.ErrorCodeNotFound, "%s %d does not exist", hetzner.Words(kind.Name), want.ID)
	case before == nil:
		d.checkName()
		planner.Create(d)
	default:
		d.Now, d.Existed = new(*before), true
	}
	if d.Now != nil && want.Absent {
		d.planDeletion(planner)
	} else if d.Now != nil {
		d.planIdentity()
		d.planProtection(false)
		planner.Update(d)
		d.planProtection(true)
		d.Record = d.Now
	}
	// An outline names other resources, and a plan with nothing to do should not have to read them.
	if before != nil && d.Steps != nil {
		d.Before = planner.Outline(d, before)
	}
	if d.Record != nil && d.Steps != nil {
		d.After = planner.Outline(d, d.Now)
	}
	return d.Plan, d.problems.Err()
}

// find sets the Address, and returns the resource or nil.
func (d *Draft[T]) find() *T {
	id := d.want.ID
	if id == 0 {
		id = converge.PlannedID(d.kind.Name, d.want.Name)
		if named := d.kind.Named(d.View.View, d.want.Name); named != nil {
			id, _ = d.kind.Identify(named)
		}
	}
	d.Address = converge.Address{Kind: d.kind.Name, ID: id}
	return converge.Await(d.View, d.kind, id)
}

func (d *Draft[T]) checkName() {
	const limit = 128
	if name := d.want.Name; name == "" || len(name) > limit {
		d.Invalid("name", "the name %q must have 1 to %d characters", name, limit)
	}
	d.Claims = append(d.Claims, converge.Claim{What: "the name of " + hetzner.Title(d.kind.Name, d.want.Name), Key: "name", Code: hcloud.ErrorCodeUniquenessError})
}

func (d *Draft[T]) planIdentity() {
	var change update[T]
	now := d.kind.Fields(d.Now)
	if name := d.want.Name; name != "" && name != *now.Name {
		d.checkName()
		if owner := d.kind.Entry(d.kind.Named(d.View.View, name)); owner != nil {
			d.Problem("name", hetzner.Refuse(hcloud.ErrorCodeUniquenessError, "%s cannot be renamed: %s exists", d.Entry(), owner))
		}
		change.name, *now.Name = name, name
	}
	if labels := hetzner.KeepOwnLabels(d.want.Labels, *now.Labels); d.want.Labels != nil && !maps.Equal(labels, *now.Labels) {
		change.relabel = func(has map[string]string) map[string]string { return hetzner.KeepOwnLabels(d.want.Labels, has) }
		*now.Labels = labels
	}
	if change.name != "" || change.relabel != nil {
		change.target = d.target()
		d.Steps = append(d.Steps, converge.Step{Change: change})
	}
}

// planProtection is called twice, since protection is lifted before other changes and set after them.
func (d *Draft[T]) planProtection(on bool) {
	protected := d.kind.Fields(d.Now).Protected
	if d.want.Protected == nil || protected == nil || *d.want.Protected != on || *protected == on {
		return
	}
	text := "lift protection"
	if *protected = on; on {
		text = "protect"
	}
	d.Add(Action[T]{
		Text: text, Name: "change_protection", Body: func() any { return map[string]bool{"delete": on} },
		Done: func(r *T) bool { return d.kind.Entry(r).Protected == on },
	})
}
