package stage

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/resource"
)

// Consent is what a user allows beyond creating, and changing in place.
type Consent struct {
	Stop, Delete bool
	NoDrain      bool // a server may be a Node, and is stopped or deleted all the same
}

// The parts of a Consent, for a front end to word.
const (
	AllowStop    converge.Remedy = "allow a stop"
	AllowDelete  converge.Remedy = "allow a deletion"
	SkipDraining converge.Remedy = "go on without draining"
)

// Missing returns the consent that the plan still needs, each with what it is for.
func (p *Plan) Missing(given Consent, words map[converge.Remedy]string) (missing []string) {
	if names := p.Names(Row.Disrupts); names != nil && !given.Stop {
		missing = append(missing, fmt.Sprintf("%s to stop or interrupt %s", words[AllowStop], resource.List(names)))
	}
	if names := p.Names(Row.Deletes); names != nil && !given.Delete {
		missing = append(missing, fmt.Sprintf("%s to delete %s", words[AllowDelete], resource.List(names)))
	}
	return missing
}

// CheckDraining refuses to stop or delete servers that may be Nodes, since nothing here drains them.
func (p *Plan) CheckDraining(given Consent) error {
	names := p.Names(func(row Row) bool { return row.Kind == servers && (row.Stops() || row.Deletes()) })
	if names == nil || given.NoDrain || !p.survey.file.HasCluster() {
		return nil
	}
	return SkipDraining.For(fmt.Errorf("the file has a kubernetes key, and the plan stops or deletes %s, which this cannot drain; nothing was changed", resource.List(names)))
}

// Confirm plans again after a user has taken time to answer, and fails unless the plan is still the same.
func (p *Plan) Confirm(ctx context.Context) error {
	now, err := Make(ctx, p.client, p.survey.file, p.survey.Options)
	switch {
	case err != nil:
		return err
	case now.Plan != p.Plan:
		return errors.New("the project has changed since the plan was shown, so nothing was changed; run this again")
	}
	return nil
}

// Refused returns the plan's report as it stands when the plan is not run.
func (p *Plan) Refused() Report {
	report := p.Report
	report.Changed, report.Cost.After, report.Resources = false, report.Cost.Before, slices.Clone(report.Resources)
	for i, row := range report.Resources {
		if len(row.Changes) > 0 {
			row.Action, row.Changes, row.Message = Skipped, []string{}, "the plan was not run"
			report.Resources[i] = row
		}
	}
	return report
}
