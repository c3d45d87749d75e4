package module

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hstage/hstage/pkg/ansible"
	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource"
)

// A writer is a module that changes one resource of a kind, or a part of it.
type writer[T, Result any] struct {
	name, summary string
	spec          ansible.Spec
	kind          hetzner.Kind[T]
	plan          planner
	// result describes the resource, and returns nil if that lacks the task's part.
	result func(*call, *hetzner.View, *T) *Result
	// outlasts says that there is a result under state: absent too.
	outlasts bool
	// foretells says that in check mode the result is as the plan would leave it.
	foretells bool
}

// A planner does no I/O, and may be called again during the run. See converge.Resource.
type planner func(*call, *converge.View) (converge.Plan, error)

var resourceRemedies = map[converge.Remedy]string{
	resource.UnprotectFirst: "lift that in a task of its own, with delete_protection: false",
	resource.Recreate:       "to get that, delete it in a task of its own",
}

func (w writer[T, Result]) module() module {
	w.spec.Options = append(w.spec.Options, withDefault("present", text("state", "Whether it is to exist.", "absent", "present")))
	inCheckMode := "as it is now; a preview returns a new one too."
	if w.foretells {
		inCheckMode = "as it would be."
	}
	m := document[Result](w.name, w.summary, "As it is after the task, or null if there is none. In check mode, "+inCheckMode, w.spec)
	m.Description = append(m.Description, "All that can be known beforehand is checked before the first write. Supports check mode and diff.")
	m.Returns = append(m.Returns, changesReturn, failureReturn)
	return module{m, w.run}
}

type planned struct {
	title string
	plan  func(*converge.View) (converge.Plan, error)
}

func (p planned) String() string                               { return p.title }
func (p planned) Plan(v *converge.View) (converge.Plan, error) { return p.plan(v) }

func (w writer[T, Result]) run(ctx context.Context, c *call) (ansible.Result, error) {
	if err := c.connect(ctx, hetzner.New); err != nil {
		return ansible.Result{}, err
	}
	task := planned{w.name, func(v *converge.View) (converge.Plan, error) { return w.plan(c, v) }}
	run, err := converge.Prepare(ctx, c.client, []converge.Resource{task}, converge.Options{Timeout: c.timeout, Progress: c.progress(converge.Resource.String)})
	if err == nil {
		c.creating = run.Outcomes[0].Plan.Address.IsPlanned()
		err = c.carryOut(ctx, run)
	}
	if err != nil {
		return ansible.Result{Fields: withFailure(map[string]any{}, err)}, err
	}
	o := run.Outcomes[0]
	described := w.describe(ctx, c, run)
	for _, warning := range o.Warnings {
		c.Warn(converge.Explain(warning, resourceRemedies))
	}
	result := ansible.Result{Changed: len(o.Changes) > 0, Fields: withFailure(map[string]any{"hcloud_" + w.name: described, "changes": append([]string{}, o.Changes...)}, o.Err)}
	if result.Changed && o.Err == nil {
		result.Diffs = []ansible.Diff{{Before: orEmpty(o.Plan.Before), After: orEmpty(o.Plan.After)}}
	}
	return result, failureOf(o, resourceRemedies)
}

// describe returns the result as it is now, or else as a preview would leave it.
func (w writer[T, Result]) describe(ctx context.Context, c *call, run *converge.Run) (described *Result) {
	o, now := run.Outcomes[0], converge.Current(ctx, run, w.kind)[0]
	if after, known := o.Plan.Record.(*T); known && w.foretells && c.CheckMode && o.Err == nil {
		now = after
	}
	try := func(record *T) {
		if record != nil && described == nil {
			o.Err = cmp.Or(o.Err, o.Project.Read(ctx, func(v *hetzner.View) { described = w.result(c, v, record) }))
		}
	}
	if w.outlasts || !c.absent() {
		try(now)
		try(previewed[T](c, o))
	}
	return described
}

// identified returns the table of a module for a whole resource.
func identified(options ...ansible.Option) ansible.Spec {
	return ansible.Spec{RequiredOneOf: [][]string{{"id", "name"}}, Options: slices.Concat([]ansible.Option{
		number("id", "Its id. An unknown one fails, unless `state` is `absent`."),
		text("name", "Its name, which finds it unless `id` is given. Null or empty matches nothing."),
	}, options, []ansible.Option{{Name: "labels", Type: ansible.Dict, Doc: "Exactly these labels, beside hstage's own. Omitted, they are left alone."}})}
}

var (
	protectionOption = flag("delete_protection", "Protect it against deletion. Omitted, that is left alone.")
	nameIfPresent    = []ansible.Requirement{{Option: "state", Value: "present", Needs: "name"}}
)

// whole plans a resource that goes by id or name. A new one needs its name and the given options, and has is nil for it.
func whole[T any](kind hetzner.Kind[T], needs []string, plan func(c *call, v *converge.View, want resource.Identity, has *T) (converge.Plan, error)) planner {
	return func(c *call, v *converge.View) (converge.Plan, error) {
		labels, err := parseLabels(c.Dict("labels"), c.Warn)
		if err != nil {
			return converge.Plan{}, err
		}
		want := resource.Identity{Name: c.String("name"), Labels: labels, Absent: c.absent()}
		if kind.Fields(new(T)).Protected != nil {
			want.Protected = given(c.Args, "delete_protection", c.Bool)
		}
		c.readServerEarly(v)
		has, err := identify(c, v.View, kind)
		switch {
		case !v.Complete(), has == nil && want.Absent:
			return converge.Plan{}, nil
		case has != nil:
			want.ID, _ = kind.Identify(has)
		default:
			err = cmp.Or(err, c.need(append([]string{"name"}, needs...)...))
		}
		if err != nil {
			return converge.Plan{}, err
		}
		return plan(c, v, want, has)
	}
}

// identify returns the task's resource, or nil. An unknown id is an error too.
func identify[T any](c *call, v *hetzner.View, kind hetzner.Kind[T]) (*T, error) {
	if !c.Given("id") || c.creating {
		return kind.Named(v, c.String("name")), nil
	}
	if has := kind.WithID(v, c.Int("id")); has != nil {
		return has, nil
	}
	return nil, kind.Missing(strconv.FormatInt(c.Int("id"), 10))
}

// keepName is for the kinds that the official modules never rename.
func keepName[T any](c *call, kind hetzner.Kind[T], want resource.Identity, has *T) resource.Identity {
	if e := kind.Entry(has); e != nil && want.Name != "" && want.Name != e.Name && !want.Absent {
		c.Warn(fmt.Sprintf("%s keeps its name: beside id, name is not used", e))
		want.Name = ""
	}
	return want
}

func always(resource.Holder) bool { return true }

// find returns what an option names, or nil. It takes one request, whether that is a name or an id.
func find[T any](c *call, v *converge.View, kind hetzner.Kind[T], option string) (*T, error) {
	if hetzner.ParseID(c.ref(option)) != 0 {
		kind.Preload(v.View)
	}
	return converge.Find(v, kind, c.ref(option))
}

// readServerEarly has the task's server, if it names one, read beside its resource and not after that.
func (c *call) readServerEarly(v *converge.View) {
	if c.Named("server") {
		_, _ = c.namedServer(v) // whoever needs it asks again
	}
}

// partOf plans a part of the resource that an option names.
func partOf[T any](kind hetzner.Kind[T], option string, plan func(*call, *converge.View, *T) (converge.Plan, error)) planner {
	return func(c *call, v *converge.View) (converge.Plan, error) {
		c.readServerEarly(v)
		owner, err := find(c, v, kind, option)
		if owner == nil {
			return converge.Plan{}, err
		}
		p, err := plan(c, v, owner)
		p.Address = converge.Address{Kind: kind.Name, ID: kind.Entry(owner).ID}
		return p, err
	}
}

// named returns what find has found for the plan, for the result.
func named[T any](c *call, v *hetzner.View, kind hetzner.Kind[T], option string) *T {
	if kind.Listed(v) {
		return kind.Pick(kind.All(v, nil), c.ref(option))
	}
	return kind.Named(v, c.ref(option))
}

// nameOf names a resource in a result. One that is gone by now goes by its id.
func nameOf[T any](v *hetzner.View, kind hetzner.Kind[T], id int64) string {
	if e := kind.EntryWithID(v, id); e != nil {
		return e.Name
	}
	return strconv.FormatInt(id, 10)
}

// failureOf adds to an outcome's error its remedy, and what was done all the same.
func failureOf(o *converge.Outcome, words map[converge.Remedy]string) error {
	if o.Err == nil {
		return nil
	}
	parts := []string{converge.Explain(o.Err, words)}
	for _, err := range o.Unrecovered {
		parts = append(parts, err.Error())
	}
	if len(o.Changes) > 0 {
		parts = append(parts, "done in this run: "+strings.Join(o.Changes, ", "))
	}
	return errors.New(strings.Join(parts, "; "))
}
