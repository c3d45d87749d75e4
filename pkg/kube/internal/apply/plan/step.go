package plan

import (
	"fmt"
	"slices"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply/keep"
	"github.com/hstage/hstage/pkg/kube/internal/apply/observe"
	"github.com/hstage/hstage/pkg/kube/internal/apply/write"
)

// Action is what a run does to an object.
type Action string

// The actions.
const (
	Created   Action = "created"
	Updated   Action = "updated"
	Recreated Action = "recreated"
	Deleted   Action = "deleted"
	Unchanged Action = "unchanged"
	Skipped   Action = "skipped"
	Failed    Action = "failed"
)

// Outcome is what is reported of an object.
type Outcome struct {
	Action        Action
	Notes         []string
	Reason        error // why it failed or was skipped
	Changed       bool
	Differs       bool // it is skipped, though it is not as its manifest has it
	Before, After *api.Object
}

// Step takes one object to its manifest, or deletes it. Its requests are sent in the order of the fields.
type Step struct {
	observe.Object
	Outcome

	Grow   []write.Request // a StatefulSet's claims
	Delete write.Request
	Pods   []write.Request // those that a new StatefulSet would not adopt
	Write  write.Request
	Own    *write.Own

	// Provisional means that the step depends on another of the run, and is planned again after that.
	Provisional bool
	// Deferred means that a webhook of the input has not answered, so the step comes after the rest of its wave.
	Deferred bool
	// Done means that the Outcome has happened, and Live is the object afterwards.
	Done bool

	rules *keep.Rules // for an object that exists, whatever the server has said of it
}

func change(o observe.Object, action Action, after *api.Object) Step {
	return Step{Object: o, Outcome: Outcome{Action: action, Changed: true, Before: o.Live, After: after}}
}

func noChange(o observe.Object, action Action, notes ...string) Step {
	return Step{Object: o, Outcome: Outcome{Action: action, Notes: notes}}
}

// Writes reports whether the step has anything to send.
func (s Step) Writes() bool {
	return s.Delete != nil || s.Write != nil || s.Own != nil || s.Provisional
}

// Fresh reports whether the step makes its object anew.
func (s Step) Fresh() bool { return s.Action == Created || s.Action == Recreated }

// Note returns the step with one more remark.
func (s Step) Note(text string) Step {
	if text != "" {
		s.Notes = append(slices.Clip(s.Notes), text)
	}
	return s
}

// Skip returns the step that leaves the object as it is.
func (s Step) Skip(reason error) Step {
	return Step{Object: s.Object, Outcome: Outcome{Action: Skipped, Reason: reason}, Done: true}
}

// Fail returns the step as a failure. A change that was made is still reported.
func (s Step) Fail(reason error) Step {
	failed := Step{Object: s.Object, Outcome: Outcome{Action: Failed, Reason: reason}, Done: s.Done, rules: s.rules}
	if s.Done && s.Changed {
		failed.Reason = fmt.Errorf("%s, but %w", s.Action, reason)
		failed.Changed, failed.Before, failed.After = true, s.Before, s.After
	}
	return failed
}

// Then returns the two steps for one object as one.
func (s Step) Then(next Step) Step {
	switch {
	case next.Action == Failed && !next.Changed:
		return s.Fail(next.Reason)
	case !next.Changed:
		return s
	case s.Changed && next.Action != Failed:
		next.Action, next.Notes, next.Before = s.Action, s.Notes, s.Before
	}
	return next
}

func failed(s Step) bool { return s.Action == Failed }
