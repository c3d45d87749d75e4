package apply

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/manifest"
	"github.com/hstage/hstage/pkg/kube/internal/strategy"
)

// Action is what a run did to an object, or what a dry run would do.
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

// Actions lists the actions in the order of a summary.
var Actions = []Action{Created, Updated, Recreated, Deleted, Unchanged, Skipped, Failed}

// Result is the outcome for one object.
type Result struct {
	api.Ref
	// Source is the object of the input, and nil for one that was pruned.
	Source   *manifest.Object
	Strategy strategy.Strategy
	Action   Action
	Message  string
	// Changed can be true of a failure too, such as an update that never became ready.
	Changed bool
	// Before and After are the content on both sides of a change, nil for no object. They hold the
	// values of Secrets: show them through package diff.
	Before, After map[string]any

	phase phase
}

// Report is the outcome of a run: the input's objects in its order, and then the pruned ones.
type Report struct {
	Results  []Result
	Warnings []string // from the server, each once
}

// Changed reports whether the run changed anything, or a dry run would.
func (r Report) Changed() bool {
	return slices.ContainsFunc(r.Results, func(result Result) bool { return result.Changed })
}

// InDeletionOrder returns the report with its results in the order in which Delete takes them.
func (r Report) InDeletionOrder() Report {
	r.Results = slices.Clone(r.Results)
	slices.SortStableFunc(r.Results, func(a, b Result) int { return int(a.phase - b.phase) })
	slices.Reverse(r.Results)
	return r
}

// Summary counts the actions: "1 created, 9 unchanged".
func (r Report) Summary() string {
	counts := map[Action]int{}
	for _, result := range r.Results {
		counts[result.Action]++
	}
	var parts []string
	for _, action := range Actions {
		if counts[action] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[action], action))
		}
	}
	return strings.Join(parts, ", ")
}

// failures returns an error with a line for each object that failed, or nil.
func (r Report) failures() error {
	var errs []error
	for _, result := range r.Results {
		if result.Action != Failed {
			continue
		}
		err := fmt.Errorf("%s: %s", result.Ref, result.Message)
		if result.Source != nil {
			err = result.Source.Position.Errorf("%w", err)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// Progress is where a run stands.
type Progress struct {
	Done, Total int
	Waiting     string // what for, if anything
}
