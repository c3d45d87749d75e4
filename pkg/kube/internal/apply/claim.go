package apply

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/fields"
)

// claim notes on a plan whose fields it takes, or refuses it if the user wants no field taken.
func (r *run) claim(t *target, want *api.Object, p *plan) error {
	var conflicts []string
	for _, loss := range fields.Losses(p.before, p.after) {
		var taken, removed []fields.Path
		for _, path := range loss.Paths {
			if path.In(want.Object) {
				taken = append(taken, path)
			} else {
				removed = append(removed, path)
			}
		}
		if len(taken) > 0 {
			p.notes = append(p.notes, fmt.Sprintf("took %s from %s", listPaths(taken), loss.Owner))
		}
		if len(removed) > 0 {
			p.notes = append(p.notes, fmt.Sprintf("removed %s, set by %s", listPaths(removed), loss.Owner))
		}
		if p.write == overwrite && !t.replaces() {
			taken = append(taken, removed...) // they stood in the manifest's way
		}
		if len(taken) > 0 {
			conflicts = append(conflicts, fmt.Sprintf("%s with %s", listPaths(taken), loss.Owner))
		}
	}
	if r.FailOnConflict && len(conflicts) > 0 {
		return fmt.Errorf("conflict over %s; without --force-conflicts=false the manifest wins", strings.Join(conflicts, ", and over "))
	}
	return nil
}

func takeoverNote(owners fields.Owners) []string {
	var names []string
	for _, owner := range owners.Where(fields.Owner.Predecessor) {
		if owner.Manager != api.FieldManager && !slices.Contains(names, owner.Manager) {
			names = append(names, owner.Manager)
		}
	}
	if len(names) == 0 {
		return []string{"took over its fields"}
	}
	return []string{"took over from " + strings.Join(names, " and ")}
}

func listPaths(paths []fields.Path) string {
	const shown = 3
	var names []string
	for _, path := range paths[:min(shown, len(paths))] {
		names = append(names, path.String())
	}
	if len(paths) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(paths)-shown)
	}
	return strings.Join(names, ", ")
}
