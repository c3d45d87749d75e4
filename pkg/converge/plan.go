// Package converge plans changes to a Hetzner project and carries them out. It knows no kind of resource.
//
// Prepare asks each Resource for its Plan, and checks the plans against each other. Run.Execute takes their
// steps: it owns the order, concurrency, locks, retries, lost replies and recovery.
package converge

import (
	"context"
	"errors"
	"hash/fnv"
	"slices"
)

// Address identifies a resource.
type Address struct {
	Kind string // as the API spells one of them, such as "server"
	ID   int64  // a PlannedID if it does not exist yet
}

// IsPlanned reports whether the resource does not exist yet.
func (a Address) IsPlanned() bool { return a.ID < 0 }

// PlannedID stands for the id of a resource that a plan creates. It is negative, and differs between kinds.
// IDs.Of turns it into the real one.
func PlannedID(kind, name string) int64 {
	hash := fnv.New64a()
	hash.Write([]byte(kind + "/" + name))
	return -1 - int64(hash.Sum64()>>2)
}

// Unknown stands in a diff for a value that Hetzner will choose.
const Unknown = "(chosen by Hetzner)"

// A Resource is one thing that the user wants.
type Resource interface {
	// String names it in a message, as in `server "web"`.
	String() string
	// Plan does no I/O. It is called again until the View has answered all its lookups, and only that call
	// counts. With an error it still returns the Address, if it knows it.
	Plan(*View) (Plan, error)
}

// Plan is what to do to one resource. Check mode, the diff and the real run all read it.
type Plan struct {
	Address  Address
	Steps    []Step // in order; none when there is nothing to do
	Warnings []error

	// Before and After are plain data for a diff, and nil where the resource does not exist.
	Before, After any
	// Record is the resource as the steps leave it, in hcloud-go's type for Address.Kind. Later plans find it in
	// place of what was read.
	Record any
	// Replaces has the ids of those of the same kind that the steps delete, such as the one that this is made in place of.
	Replaces []int64
	Claims   []Claim
	// Partial says that the resource may have other plans in the run.
	Partial bool
	// Secret is text that is sent to Hetzner, and is masked where a failed action quotes it.
	Secret string

	// Turns matter if the plan takes the resource out of service.
	Turns Turns
	// LeftOff says that an interrupted run has left the resource out of service. It goes before any other that disrupts.
	LeftOff bool
	// Remaining is planned in place of the resource if the project has moved under the run. It may be nil.
	Remaining Resource
}

// Turns name a group of resources, and say how many of them may be out of service at a time: at least one.
type Turns struct {
	Group  string
	Serial int
}

// Changes lists what the user will be told was done.
func (p Plan) Changes() []string {
	var changes []string
	for _, step := range p.Steps {
		if !step.Hidden && !step.Conditional {
			changes = append(changes, step.String())
		}
	}
	return changes
}

// Has reports whether a step has any of these effects.
func (p Plan) Has(effects Effect) bool {
	return slices.ContainsFunc(p.Steps, func(s Step) bool { return s.Effect&effects != 0 })
}

// Ends reports whether the plan deletes the resource.
func (p Plan) Ends() bool { return p.Has(Deletes) }

// Effect is a set of harms that need the user's consent. The zero value is harmless.
type Effect uint8

// The effects.
const (
	Disrupts Effect = 1 << iota // takes the resource out of service
	Stops                       // a server; it disrupts too
	Deletes
	LosesData // beyond the resource itself
	Wipes     // gives a server a new disk, so that it is a new machine to a cluster
)

// Step is a Change, and how the executor treats it.
type Step struct {
	Change
	Effect Effect
	Detail string // replaces String in progress and errors, if set

	Hidden      bool // our own bookkeeping, which is never reported
	Conditional bool // needed only if Hetzner leaves it so; reported if it is made
	Outside     bool // it acts on something other than Hetzner, such as a cluster
	CheckFirst  bool // harmful to repeat, so Done is asked before the send, as it is for a step that disrupts

	// Recover is taken if the step fails, with a deadline of its own. Its errors are shown as they are.
	Recover []Step
}

// A Change is what a user would name as one, such as "resize to cx33". It may take several writes.
type Change interface {
	String() string
	Make(context.Context, *Job) (Result, error)
}

// Do returns a step that is not a write to Hetzner, or that reports for itself.
func Do(name string, effect Effect, do func(context.Context, *Job) error) Step {
	return Step{Change: function{name, do}, Effect: effect}
}

type function struct {
	name string
	do   func(context.Context, *Job) error
}

func (f function) String() string { return f.name }

func (f function) Make(ctx context.Context, j *Job) (Result, error) {
	if err := f.do(ctx, j); err != nil {
		return Unchanged, err
	}
	return Changed, nil
}

// Result is what became of a Change. Of several writes, the greatest counts.
type Result int

// The results.
const (
	Unchanged   Result = iota // it was refused, or not needed
	Unconfirmed               // it may have been made, or in part
	Changed
	ReplyLost // it was made, and what Hetzner answered is not known
)

// ErrMoved is how a Change says that the project is no longer as its plan found it. The resource is planned again.
var ErrMoved = errors.New("the project has changed since it was read")

// Busy is the error of a plan that cannot be made while Hetzner works on the resource. The engine waits, and asks again.
type Busy struct{ Reason string }

func (b Busy) Error() string { return b.Reason }
