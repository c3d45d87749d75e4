package stage

import (
	"fmt"
	"slices"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/resource"
)

// Consent is what a user allows beyond creating, and changing in place.
type Consent struct{ Stop, Delete bool }

// The parts of a Consent, for a front end to word.
const (
	AllowStop   converge.Remedy = "allow a stop"
	AllowDelete converge.Remedy = "allow a deletion"
)

// Missing returns the consent that a plan still needs, each with what it is for.
func (r Report) Missing(given Consent, words map[converge.Remedy]string, alsoDeleted ...string) (missing []string) {
	if names := r.Names(Row.Disrupts); names != nil && !given.Stop {
		missing = append(missing, fmt.Sprintf("%s to stop or interrupt %s", words[AllowStop], resource.List(names)))
	}
	if names := append(r.Names(Row.Deletes), alsoDeleted...); names != nil && !given.Delete {
		missing = append(missing, fmt.Sprintf("%s to delete %s", words[AllowDelete], resource.List(names)))
	}
	return missing
}

// StoppedOrDeleted returns the servers that a plan stops or deletes, any of which may be a Node.
func (r Report) StoppedOrDeleted() []string {
	return r.Names(func(row Row) bool { return row.Kind == servers && (row.Stops() || row.Deletes() || row.Wipes()) })
}

// Refused returns a plan's report as it stands when the plan is not run.
func (r Report) Refused() Report {
	r.Expires = ""
	r.Changed, r.Cost.After, r.Resources = false, r.Cost.Before, slices.Clone(r.Resources)
	for i, row := range r.Resources {
		if len(row.Changes) > 0 {
			row.Action, row.Changes, row.Message = Skipped, []string{}, "the plan was not run"
			r.Resources[i] = row
		}
	}
	return r
}
