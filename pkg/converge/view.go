package converge

import (
	"errors"
	"slices"

	"github.com/hstage/hstage/pkg/hetzner"
)

// View is the project as it was read, plus the Record of each earlier plan. This file's functions see both;
// lookups through the embedded View see only what was read. A plan can wait only for earlier ones, so
// there are no cycles.
type View struct {
	*hetzner.View
	// Complete reports whether all lookups of this resource have been answered so far.
	Complete func() bool
	// IDs will know the real id for a PlannedID by the time that a step which needs it is taken.
	IDs *IDs

	earlier *earlier
	claimed map[string][]string // nil in the first pass
	needs   []*Outcome
}

// earlier holds the plans so far that change something, or have failed.
type earlier struct {
	plans   map[Address][]*Outcome
	created map[string][]int64 // by kind
}

func (e *earlier) add(o *Outcome) {
	address := o.Plan.Address
	if address.ID == 0 || len(o.Plan.Steps) == 0 && o.Err == nil {
		return
	}
	if address.ID < 0 && e.plans[address] == nil {
		e.created[address.Kind] = append(e.created[address.Kind], address.ID)
	}
	e.plans[address] = append(e.plans[address], o)
}

// ErrBlocked is the error of a plan that needs one which has failed. It says nothing new.
var ErrBlocked = errors.New("it needs a resource that could not be planned")

// Claimed returns what any plan of the run, earlier or later, claims within a place.
func (v *View) Claimed(within string) []string { return v.claimed[within] }

// WaitFor makes this plan wait for the earlier ones of a resource, and halts it if one of those fails.
func (v *View) WaitFor(kind string, id int64) {
	for _, o := range v.earlier.plans[Address{kind, id}] {
		if !slices.Contains(v.needs, o) {
			v.needs = append(v.needs, o)
		}
	}
}

// Failed reports whether an earlier plan of a resource could not be made.
func (v *View) Failed(kind string, id int64) bool {
	return slices.ContainsFunc(v.earlier.plans[Address{kind, id}], func(o *Outcome) bool { return o.Err != nil })
}

// Planned returns a resource as the earlier plans leave it, which is nil after a deletion. It reports false
// if none of them says.
func Planned[T any](v *View, kind hetzner.Kind[T], id int64) (*T, bool) {
	for _, o := range slices.Backward(v.earlier.plans[Address{kind.Name, id}]) {
		if record, known := o.Plan.Record.(*T); known || o.Plan.Ends() {
			return record, true
		}
	}
	return nil, false
}

// After returns a resource as it will be once the earlier plans have run, or nil. It does not wait for them.
func After[T any](v *View, kind hetzner.Kind[T], id int64) *T {
	if record, planned := Planned(v, kind, id); planned {
		return record
	}
	return kind.WithID(v.View, id)
}

// Await is After and WaitFor.
func Await[T any](v *View, kind hetzner.Kind[T], id int64) *T {
	v.WaitFor(kind.Name, id)
	return After(v, kind, id)
}

// Holders returns the resources for which holds is true once the earlier plans have run. The plan waits for
// those for which it is true only before.
func Holders[T any](v *View, kind hetzner.Kind[T], holds func(*T) bool) (holders []*T) {
	consider := func(id int64, now *T) {
		after, planned := Planned(v, kind, id)
		if !planned {
			after = now
		}
		if after != nil && holds(after) && (planned || !v.Failed(kind.Name, id)) {
			holders = append(holders, after)
		} else if now != nil && holds(now) {
			v.WaitFor(kind.Name, id)
		}
	}
	for _, item := range kind.All(v.View, nil) {
		id, _ := kind.Identify(item)
		consider(id, item)
	}
	for _, id := range v.earlier.created[kind.Name] {
		consider(id, nil)
	}
	return holders
}

// Find returns what a name or an id will stand for once the earlier plans have run. It does not wait for them.
// The results count only once v is Complete.
func Find[T any](v *View, kind hetzner.Kind[T], ref string) (*T, error) {
	return find(v, kind, ref, nil)
}

// find needs no request for one of known.
func find[T any](v *View, kind hetzner.Kind[T], ref string, known []*T) (*T, error) {
	answered, plannedID := v.Watch(), PlannedID(kind.Name, ref)
	item, _ := Planned(v, kind, plannedID)
	if item == nil && v.Failed(kind.Name, plannedID) {
		v.WaitFor(kind.Name, plannedID)
		return nil, ErrBlocked
	}
	if item == nil && !kind.Listed(v.View) {
		item = kind.Pick(known, ref)
	}
	if item == nil {
		item = kind.Named(v.View, ref)
	}
	if item == nil && answered() {
		item = kind.WithID(v.View, hetzner.ParseID(ref))
	}
	if item != nil {
		id, _ := kind.Identify(item)
		if after, planned := Planned(v, kind, id); planned {
			item = after
		}
	}
	if item == nil && answered() {
		return nil, kind.Missing(ref, kind.All(v.View, nil)...)
	}
	return item, nil
}

// One is Resolve for a single reference; "" is none.
func One[T any](v *View, kind hetzner.Kind[T], ref string) (*T, error) {
	if ref == "" {
		return nil, nil
	}
	found, _, err := Resolve(v, kind, []string{ref})
	if found == nil {
		return nil, err
	}
	return found[0], nil
}

// Resolve finds a resource for each of refs, or none, and those of the held ids that still exist. The plan waits for
// them all. Where the refs name just what is held, that costs one request. The results count only once v is Complete.
func Resolve[T any](v *View, kind hetzner.Kind[T], refs []string, heldIDs ...int64) (wanted, held []*T, err error) {
	answered := v.Watch()
	if len(refs) > 1 || len(heldIDs) > 1 {
		kind.Preload(v.View)
	}
	if !answered() {
		return nil, nil, nil
	}
	for _, id := range heldIDs {
		if item := Await(v, kind, id); item != nil {
			held = append(held, item)
		}
	}
	var problems Problems
	for _, ref := range refs {
		if !answered() {
			break
		}
		item, err := find(v, kind, ref, held)
		if problems.Add("", err); item != nil {
			id, _ := kind.Identify(item)
			v.WaitFor(kind.Name, id)
			wanted = append(wanted, item)
		}
	}
	switch {
	case !answered():
		return nil, nil, nil
	case problems != nil:
		return nil, held, problems
	}
	return wanted, held, nil
}
