package converge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/parallel"
)

// Options say how a Run goes. The zero value has no time limit.
type Options struct {
	// Timeout is for planning and the work on one resource, not counting its wait for other resources.
	Timeout time.Duration
	// Recheck plans a resource again just before any step that needs consent.
	Recheck bool
	// Progress is told each step as it begins. It is called concurrently.
	Progress func(resource Resource, step string)
	// Finished is told each resource that Execute has worked on.
	Finished func(*Outcome)
}

// Run is the plans of some resources, and what became of them.
type Run struct {
	Outcomes []*Outcome // one for each resource, in order

	Options
	client *hetzner.Client
	spent  time.Duration // on planning
	ids    IDs
	locks  locks
}

// Outcome is what became of one resource.
type Outcome struct {
	Resource Resource
	Plan     Plan
	Project  *hetzner.Project // as it was read for the plan

	Changes  []string // what was done, in order
	Warnings []error  // the plan's, and those that came up while it ran
	Password string   // a new root password
	Halted   bool     // it was not begun, because another resource failed

	Err         error
	Unrecovered []error // what could not be put back after Err

	needs  []*Outcome
	latest *hetzner.Project // what is known since its last write; nil if it was not begun
}

// Prepare reads the project and plans each resource. One that refers to another must come after it. A plan
// that cannot be made is its Outcome's error; the error returned means that the project could not be read.
func Prepare(ctx context.Context, client *hetzner.Client, resources []Resource, opts Options) (*Run, error) {
	return prepare(ctx, client, func(*hetzner.View) []Resource { return resources }, opts, false)
}

// PrepareFrom is Prepare for resources that depend on what the project holds. If it has had to wait for
// something that is Busy, it reads the project anew and asks again.
func PrepareFrom(ctx context.Context, client *hetzner.Client, list func(*hetzner.View) []Resource, opts Options) (*Run, error) {
	return prepare(ctx, client, list, opts, true)
}

func prepare(ctx context.Context, client *hetzner.Client, list func(*hetzner.View) []Resource, opts Options, again bool) (*Run, error) {
	r := &Run{Options: opts, client: client}
	start := time.Now()
	ctx, cancel := r.limit(ctx)
	defer cancel()
	for {
		var resources []Resource
		project := hetzner.NewProject(client)
		if err := project.Read(ctx, func(v *hetzner.View) { resources = list(v) }); err != nil {
			return nil, err
		}
		r.Outcomes = nil
		for _, resource := range resources {
			r.Outcomes = append(r.Outcomes, &Outcome{Resource: resource})
		}
		settled, err := r.plan(ctx, project, r.Outcomes)
		if err != nil {
			return nil, err
		}
		if !settled || !again {
			checkClaims(r.Outcomes)
			r.spent = time.Since(start)
			return r, nil
		}
	}
}

// Failed reports whether any resource has an error.
func (r *Run) Failed() bool {
	return slices.ContainsFunc(r.Outcomes, func(o *Outcome) bool { return o.Err != nil })
}

// IDOf returns the id of an outcome's resource. It is a PlannedID if that is not known to exist.
func (r *Run) IDOf(o *Outcome) int64 { return r.ids.Of(o.Plan.Address.ID) }

// limit returns a context that ends when the part of Timeout that planning has left is spent.
func (r *Run) limit(ctx context.Context) (context.Context, context.CancelFunc) {
	if r.Timeout == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, r.Timeout-r.spent, fmt.Errorf("the timeout of %s has passed", Seconds(r.Timeout)))
}

// Seconds spells a duration as a user gave it.
func Seconds(d time.Duration) string {
	if d == time.Second {
		return "1 second"
	}
	return fmt.Sprintf("%d seconds", d/time.Second)
}

func (r *Run) progress(resource Resource, step string) {
	if r.Progress != nil {
		r.Progress(resource, step)
	}
}

// plan gives each outcome its Plan or its Err. Those that are Busy are waited for, and planned from a new
// reading; settled says that this happened.
func (r *Run) plan(ctx context.Context, first *hetzner.Project, all []*Outcome) (settled bool, err error) {
	pending, waiting, project := all, false, first
	err = hetzner.Poll(ctx, func() (bool, error) {
		if waiting {
			project = hetzner.NewProject(r.client)
		}
		project.Bulk = len(pending) > 1
		for _, o := range pending {
			o.Project = project
		}
		if err := project.Read(ctx, func(v *hetzner.View) { r.planAll(v, all) }); err != nil {
			return false, err
		}
		pending = slices.DeleteFunc(slices.Clone(pending), func(o *Outcome) bool { return !errors.As(o.Err, new(Busy)) })
		announce := !waiting
		waiting = true
		return len(pending) == 0, parallel.Each(pending, maxJobs, func(_ int, o *Outcome) error {
			if announce {
				r.progress(o.Resource, "wait for a change that is under way")
			}
			return r.client.WaitIdle(ctx, o.Plan.Address.Kind, o.Plan.Address.ID)
		})
	})
	if err == nil || !waiting {
		return project != first, err
	}
	for _, o := range pending {
		if busy, ok := errors.AsType[Busy](o.Err); ok {
			o.Err = fmt.Errorf("%s: %w", busy.Reason, err)
		} else {
			o.Err = err
		}
	}
	return false, nil
}

// planAll plans in order those that are read through v. If plans claim something within a place, it plans
// them a second time, so that each can keep clear of what a later one claims.
func (r *Run) planAll(v *hetzner.View, all []*Outcome) {
	first := map[string][]string{}
	r.planEach(v, all, nil, first)
	if len(first) > 0 && len(all) > 1 {
		r.planEach(v, all, first, first)
	}
}

func (r *Run) planEach(v *hetzner.View, all []*Outcome, claimed, claiming map[string][]string) {
	before := &earlier{plans: map[Address][]*Outcome{}, created: map[string][]int64{}}
	for _, o := range all {
		if o.Project == v.Project {
			view := &View{View: v, Complete: v.Watch(), IDs: &r.ids, earlier: before, claimed: claimed}
			var plan Plan
			err := parallel.Safely(func() (err error) { plan, err = o.Resource.Plan(view); return err })
			if !view.Complete() {
				// Later plans must not look in vain for what this one will create.
				before.add(&Outcome{Plan: Plan{Address: plan.Address}, Err: ErrBlocked})
				continue
			}
			o.Plan, o.Err, o.needs = plan, err, view.needs
		}
		before.add(o)
		for _, claim := range o.Plan.Claims {
			if claim.Within != "" {
				claiming[claim.Within] = append(claiming[claim.Within], claim.What)
			}
		}
	}
}
