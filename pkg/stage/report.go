package stage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/convert"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/hetzner/price"
	"github.com/hstage/hstage/pkg/resource"
)

// Action is what became of a resource, or in a plan what would.
type Action string

// The actions.
const (
	Created   Action = "created"
	Updated   Action = "updated"
	Deleted   Action = "deleted"
	Unchanged Action = "unchanged"
	Skipped   Action = "skipped"
	Failed    Action = "failed"
)

// Report is what a plan would do, or what a run has done. Its JSON is an interface.
type Report struct {
	Changed   bool       `json:"changed"`
	Stage     string     `json:"stage"`
	Plan      string     `json:"plan"`
	Objects   []struct{} `json:"objects"` // on the cluster
	Resources []Row      `json:"resources"`
	Cost      Totals     `json:"cost"`
	// Expires says when, if the plan or the run changes that: "48h after the run", "at" a time, or "no longer".
	Expires string `json:"expires,omitempty"`

	Warnings []string `json:"-"`
	// Differs says that something of the stage's is not as in the file, or was not. It may be skipped.
	Differs bool `json:"-"`
}

// NewReport returns a report with no resources.
func NewReport(stage string) Report {
	return Report{Stage: stage, Objects: []struct{}{}, Resources: []Row{}, Cost: Totals{Before: price.Unknown.String(), After: price.Unknown.String()}}
}

// Row is one resource.
type Row struct {
	Kind    string   `json:"kind"`
	Name    string   `json:"name"`
	Action  Action   `json:"action"`
	Changes []string `json:"changes"`
	Message string   `json:"message"`
	Addresses

	// What the plan says, in a run's report too.
	Effect        converge.Effect `json:"-"`
	Diffs         []Diff          `json:"-"`
	Before, After price.Cost      `json:"-"`
}

// Diff is a resource before and after one of its plans, as plain data. It is nil where it does not exist.
type Diff struct{ Before, After any }

// Stops reports whether the plan stops a server that stays.
func (r Row) Stops() bool { return r.Effect&converge.Stops != 0 && !r.Deletes() }

// Disrupts reports whether the plan takes something that stays out of service, as a stop does too.
func (r Row) Disrupts() bool { return r.Effect&converge.Disrupts != 0 && !r.Deletes() }

// Wipes reports whether the plan gives a server a new disk.
func (r Row) Wipes() bool { return r.Effect&converge.Wipes != 0 }

// Deletes reports whether the plan deletes the resource.
func (r Row) Deletes() bool { return r.Effect&converge.Deletes != 0 }

// Names returns those of the rows for which is holds.
func (r Report) Names(is func(Row) bool) (names []string) {
	for _, row := range r.Resources {
		if is(row) {
			names = append(names, row.Name)
		}
	}
	return names
}

// shown reports whether an item gets a row: under --target, only those that were planned do.
func (p *Plan) shown(it *item) bool {
	return p.parts[it] != nil || it.untouched != "" && p.survey.isTarget(it)
}

func (p *Plan) describePlan() {
	p.Plan, p.hasSteps = p.id(), map[*converge.Outcome]bool{}
	p.run.Predict()
	p.planned = map[*item]Row{}
	for _, it := range p.survey.items {
		row := Row{Before: p.costOf(recordOf(it.have)), Addresses: addressesOf(it.have)}
		after := recordOf(it.have)
		for _, o := range p.parts[it] {
			for _, step := range o.Plan.Steps {
				row.Effect, p.hasSteps[o] = row.Effect|step.Effect, true
			}
			if p.hasSteps[o] && (o.Plan.Record != nil || o.Plan.Ends()) {
				after = o.Plan.Record
			}
			if o.Changes != nil {
				row.Diffs = append(row.Diffs, Diff{o.Plan.Before, o.Plan.After})
			}
		}
		row.After = p.costOf(after)
		p.planned[it] = row
	}
	p.Report = p.describe(p.planned)
	for _, o := range p.run.Outcomes {
		o.Changes, o.Warnings = nil, nil
	}
}

// describeFailure lists what keeps the plan from being made, and what it would have skipped.
func (p *Plan) describeFailure() {
	for _, it := range p.survey.items {
		row := Row{Kind: it.kind, Name: it.name, Action: Failed, Changes: []string{}, Addresses: addressesOf(it.have), Before: p.costOf(recordOf(it.have))}
		if problems := p.problemsOf(it); len(problems) > 0 {
			row.Message = p.survey.explain(problems[0].Err)
		} else if p.survey.losesClustersData(it) && !p.survey.AllowDataLoss {
			row.Action, row.Message = Skipped, "the cluster made it; "+p.monthly(row.Before)
		} else {
			continue
		}
		p.Resources = append(p.Resources, row)
	}
}

// describeRun reads what the run has left, since a failed step may have got anywhere.
func (p *Plan) describeRun(ctx context.Context, interruption error) (Report, error) {
	var failures []error
	p.interrupted = interruption != nil
	for _, o := range p.run.Outcomes {
		if interruption != nil && errors.Is(o.Err, interruption) && o.Changes == nil {
			o.Err, o.Halted = nil, true
		}
		if o.Err != nil {
			failures = append(failures, fmt.Errorf("%s: %s", o.Resource, p.failureOf(o)))
		}
	}
	rows, project := map[*item]Row{}, hetzner.NewProject(p.client)
	project.Bulk = true
	readErr := project.Read(ctx, func(v *hetzner.View) {
		for it, row := range p.planned {
			if slices.ContainsFunc(p.parts[it], func(o *converge.Outcome) bool { return p.hasSteps[o] }) {
				now := kinds[it.kind].EntryWithID(v, p.run.IDOf(p.parts[it][0]))
				row.After, row.Addresses = p.costOf(recordOf(now)), addressesOf(now)
			}
			rows[it] = row
		}
	})
	report := p.describe(rows)
	if readErr != nil {
		report.Cost.After = price.Unknown.String()
		report.Warnings = append(report.Warnings, "the new ids, addresses and cost could not be read: "+readErr.Error())
	}
	if interruption != nil && (failures != nil || slices.ContainsFunc(p.run.Outcomes, func(o *converge.Outcome) bool { return o.Halted })) {
		failures = append(failures, fmt.Errorf("%w; the same command finishes the run, but its plan has a new id", interruption))
	}
	return report, errors.Join(failures...)
}

func (p *Plan) failureOf(o *converge.Outcome) string {
	return strings.Join(append([]string{p.survey.explain(o.Err)}, convert.Each(o.Unrecovered, error.Error)...), "; ")
}

// describe completes the rows from the outcomes.
func (p *Plan) describe(rows map[*item]Row) Report {
	report := NewReport(p.Stage)
	var before, after price.Cost
	for _, it := range p.survey.items {
		row := rows[it]
		if !it.foreign {
			before, after = before.Plus(row.Before), after.Plus(row.After)
		}
		if p.shown(it) {
			report.Resources = append(report.Resources, p.complete(&report, it, row))
		}
	}
	report.Plan, report.Cost = p.Plan, Totals{Currency: p.prices.Currency, Before: before.String(), After: after.String()}
	return report
}

func (p *Plan) complete(report *Report, it *item, row Row) Row {
	row.Kind, row.Name, row.Changes = it.kind, it.name, []string{}
	skipped, failure, outdated := []string{it.untouched}, "", false
	if it.held() && it.kind != sshKeys && !it.foreign {
		skipped = append(skipped, onHold)
	}
	for _, o := range p.parts[it] {
		row.Changes = append(row.Changes, o.Changes...)
		for _, warning := range o.Warnings {
			text := p.survey.explain(warning)
			switch {
			case resource.Recreate.In(warning) && it.kind == servers:
				cause, _, _ := strings.Cut(warning.Error(), "; ")
				skipped, report.Differs, outdated = append(skipped, cause), true, true
			case resource.Recreate.In(warning), AllowDataLoss.In(warning), leftAlone.In(warning):
				skipped, report.Differs = append(skipped, text), true
			case !slices.Contains(report.Warnings, text):
				report.Warnings = append(report.Warnings, text)
			}
		}
		switch {
		case o.Err != nil:
			failure = cmp.Or(failure, p.failureOf(o))
		case o.Halted && p.interrupted:
			skipped = append(skipped, "not finished, because the run was interrupted")
		case o.Halted:
			skipped = append(skipped, "not finished, because something before it failed")
		}
	}
	if outdated && it.want != nil {
		skipped = append(skipped, "to make it anew, run `"+p.survey.file.Command("replace "+it.want.Entry+" --outdated")+"`")
	}
	skipped = slices.DeleteFunc(distinct(skipped), func(text string) bool { return text == "" })
	row.Action = actionOf(row.Changes, failure != "", len(skipped) > 0)
	if it.want == nil && row.Action == Skipped && !row.Before.IsZero() {
		skipped = append(skipped, p.monthly(row.Before))
	}
	if it.note != "" && row.Action != Unchanged {
		skipped = append(skipped, it.note)
	}
	row.Message = cmp.Or(failure, strings.Join(skipped, "; "))
	report.Changed = report.Changed || len(row.Changes) > 0
	report.Differs = report.Differs || report.Changed || it.untouched != "" && !it.foreign
	return row
}

func distinct(texts []string) (kept []string) {
	for _, text := range texts {
		if !slices.Contains(kept, text) {
			kept = append(kept, text)
		}
	}
	return kept
}

func actionOf(changes []string, failed, skipped bool) Action {
	switch {
	case failed:
		return Failed
	case slices.Contains(changes, "create"):
		return Created
	case slices.Contains(changes, "delete"):
		return Deleted
	case len(changes) > 0:
		return Updated
	case skipped:
		return Skipped
	}
	return Unchanged
}

func recordOf(e *hetzner.Entry) any { return cmp.Or(e, &hetzner.Entry{}).Record }
