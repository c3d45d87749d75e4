package resource

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
)

// Draft is a plan while a Planner adds to it.
type Draft[T any] struct {
	converge.Plan
	View *converge.View
	// Now is the resource as the steps so far leave it. It shares its lists with what was read: replace them, and never change them.
	Now *T
	// Existed says that the plan does not create the resource.
	Existed bool
	// LosesData says that a deletion takes more than the resource itself.
	LosesData bool

	kind     hetzner.Kind[T]
	want     Identity
	problems converge.Problems
}

// Entry describes Now.
func (d *Draft[T]) Entry() *hetzner.Entry { return d.kind.Entry(d.Now) }

// ID returns the real id for one that may be planned. It is for an Action's Body and Done.
func (d *Draft[T]) ID(id int64) int64 { return d.View.IDs.Of(id) }

// Problem notes why the plan cannot be made, unless err is nil. key is the option that it is about.
func (d *Draft[T]) Problem(key string, err error) { d.problems.Add(key, err) }

// Invalid notes a value that Hetzner would refuse.
func (d *Draft[T]) Invalid(key, format string, args ...any) {
	d.Problem(key, hetzner.Invalid(key, format, args...))
}

// Warn adds a warning.
func (d *Draft[T]) Warn(format string, args ...any) {
	d.Warnings = append(d.Warnings, fmt.Errorf(format, args...))
}

// WarnIfOther warns if an option that only a new resource can get is given, and differs.
func (d *Draft[T]) WarnIfOther(key, has, wanted string) {
	if wanted != "" && wanted != has {
		d.Warnings = append(d.Warnings, Recreate.For(fmt.Errorf("%s has the %s %s, not %s, and that cannot be changed", d.Entry(), key, has, wanted)))
	}
}

// WarnIfElsewhere is WarnIfOther for a location, which may go by its id.
func (d *Draft[T]) WarnIfElsewhere(key string, has *hcloud.Location, wanted string) {
	if has != nil && !hetzner.RefersTo(wanted, has.ID, has.Name) {
		d.WarnIfOther(key, has.Name, wanted)
	}
}

// Location looks up where a new resource is to be. It returns nil if that is not known.
func (d *Draft[T]) Location(key, ref string) *hcloud.Location {
	location, err := converge.One(d.View, hetzner.Locations, ref)
	if d.Problem(key, err); ref == "" {
		d.Invalid(key, "%s is missing", key)
	}
	return location
}

// LocationName spells a location, which is nil where Hetzner will choose it.
func LocationName(location *hcloud.Location) string {
	if location == nil {
		return converge.Unknown
	}
	return location.Name
}

// ServerName names a server for a step or a diff, and returns "" for nil.
func (d *Draft[T]) ServerName(server *hcloud.Server) string {
	if server == nil {
		return ""
	}
	if known := converge.After(d.View, hetzner.Servers, server.ID); known != nil {
		return known.Name
	}
	if deleted := hetzner.Servers.WithID(d.View.View, server.ID); deleted != nil {
		return deleted.Name
	}
	return fmt.Sprint(server.ID)
}

// Add adds a step.
func (d *Draft[T]) Add(a Action[T]) {
	d.Steps = append(d.Steps, converge.Step{Change: a.On(d.kind, d.Address.ID), Effect: a.Effect, CheckFirst: a.CheckFirst})
}

// Create adds the step that makes record, and gives that its id, name and labels.
func (d *Draft[T]) Create(record *T, c Creation) {
	f := d.kind.Fields(record)
	*f.ID, *f.Name, *f.Labels = d.Address.ID, d.want.Name, hetzner.KeepOwnLabels(d.want.Labels, *f.Labels)
	d.Now = record
	d.Steps = append(d.Steps, converge.Step{Change: Create(d.kind, d.want.Name, c)})
}

// Replace adds the step that deletes the resource, so that Create can make it anew with its name and labels.
func (d *Draft[T]) Replace() {
	d.Steps = append(d.Steps, converge.Step{Change: Delete(d.kind, d.Address.ID)})
	d.want.Name, d.want.Labels = d.Entry().Name, d.Entry().Labels
	d.Replaces, d.Address.ID = []int64{d.Address.ID}, converge.PlannedID(d.kind.Name, d.want.Name)
}

// EditOwnLabels adds a step that is not reported.
func (d *Draft[T]) EditOwnLabels(edit func(labels map[string]string)) {
	relabel := func(has map[string]string) map[string]string {
		labels := hetzner.KeepOwnLabels(has, nil)
		edit(labels)
		return labels
	}
	if now := d.kind.Fields(d.Now).Labels; !maps.Equal(relabel(*now), *now) {
		*now = relabel(*now)
		d.Steps = append(d.Steps, converge.Step{Change: update[T]{target: d.target(), relabel: relabel}, Hidden: true})
	}
}

func (d *Draft[T]) target() target[T] { return target[T]{d.kind, d.Address.ID} }

// Outline is what a diff shows of any kind.
type Outline struct {
	Name      string            `json:"name"`
	Labels    map[string]string `json:"labels"`
	Protected bool              `json:"delete_protection"`
}

// Outline describes what a record has in common with those of other kinds.
func (d *Draft[T]) Outline(record *T) Outline {
	e := d.kind.Entry(record)
	return Outline{e.Name, e.Labels, e.Protected}
}

// Texts spells each item, for a diff or for comparing as sets. The result is sorted, and has each text once.
func Texts[T any](items []T, spell func(T) string) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = spell(item)
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}

// List joins names for a message, and counts those beyond the first few.
func List(names []string) string {
	const shown = 5
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
