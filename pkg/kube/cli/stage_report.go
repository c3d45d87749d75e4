package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"github.com/hstage/hstage/pkg/console"
	"github.com/hstage/hstage/pkg/kube/internal/apply"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/spec"
	"github.com/hstage/hstage/pkg/kube/internal/diff"
	"github.com/hstage/hstage/pkg/kube/internal/stageplan"
	"github.com/hstage/hstage/pkg/stage"
)

// reportsStage is the value of reportsJSON for a command whose document is a stageDocument.
const reportsStage = "stage"

type stageDocument struct {
	stage.Report
	Objects   []documentObject `json:"objects"`
	NoCluster string           `json:"no_cluster,omitempty"`
	Error     string           `json:"error,omitempty"`
}

func newStageDocument(report stageplan.Report, err error) stageDocument {
	d := newDocument(report.Cluster.Results, err)
	return stageDocument{report.Report, d.Objects, console.Line(report.NoCluster), d.Error}
}

// stageOutput prints plans and results in one format.
type stageOutput struct {
	*streams
	format    string
	documents *[]stageDocument // if set, takes each report, whose JSON is then not printed
}

// finish prints a report, which text spells for a person, and returns the command's error.
func (o stageOutput) finish(report stageplan.Report, err error, detailed bool, text string) error {
	if o.documents != nil {
		*o.documents = append(*o.documents, newStageDocument(report, err))
	}
	switch {
	case o.format == "json" && o.documents == nil:
		if err := o.printJSON(newStageDocument(report, err)); err != nil {
			return err
		}
	case o.format == "json":
	case o.format == "markdown":
		fmt.Fprint(o.stdout, markdown(report, text, err))
	default:
		fmt.Fprint(o.stdout, text)
	}
	if err == nil && detailed && report.Differs {
		return errChanged
	}
	return err
}

var (
	verbs       = map[string]string{"created": "create", "updated": "update", "recreated": "recreate", "deleted": "delete"}
	verbColours = map[string]colour{
		"create": green, "created": green, "update": yellow, "updated": yellow, "recreate": yellow, "recreated": yellow, "delete": red, "deleted": red, "skipped": cyan, "failed": red,
	}
)

func (o stageOutput) table() *console.Table {
	if o.format != "" {
		return &console.Table{}
	}
	return &console.Table{Paint: paintByWord(o.stdout, verbColours)}
}

// planText has a row for each resource that is not unchanged, with the fields that differ under it.
func (o stageOutput) planText(plan stageplan.Report, withID bool) string {
	table := o.table()
	var below [][]string
	for _, r := range plan.Resources {
		switch r.Action {
		case stage.Unchanged, stage.Failed: // the reason for a failure is in the error
		case stage.Skipped:
			table.Add(string(r.Action), r.Kind, r.Name, r.Message)
			below = append(below, nil)
		default:
			table.Add(verbs[string(r.Action)], r.Kind, r.Name, effectOf(r), costChange(r))
			fields := r.Fields()
			if fields == nil && r.Action == stage.Updated {
				fields = []string{strings.Join(r.Changes, ", ")}
			}
			if r.Message != "" {
				fields = append(fields, r.Message)
			}
			below = append(below, fields)
		}
	}
	for _, r := range plan.Cluster.Results {
		if r.Action != apply.Unchanged && r.Action != apply.Failed {
			table.Add(cmp.Or(verbs[string(r.Action)], string(r.Action)), r.Kind, r.FullName(), r.Message)
			below = append(below, changedLines(r, plan))
		}
	}
	var text strings.Builder
	for line := range strings.Lines(table.String()) {
		text.WriteString(line)
		for _, field := range below[0] {
			fmt.Fprintf(&text, "%10s%s\n", "", strings.ReplaceAll(console.Text(field), "\n", " "))
		}
		below = below[1:]
	}
	if plan.Plan != "" {
		fmt.Fprintf(&text, "%s%s\n", countActions(plan, true), spellCost(plan))
	}
	if plan.Expires != "" {
		fmt.Fprintln(&text, "the stage expires", plan.Expires)
	}
	if plan.NoCluster != "" {
		fmt.Fprintln(&text, console.Line(plan.NoCluster))
	}
	if withID && plan.Changed && plan.Plan != "" {
		fmt.Fprintf(&text, "up --expect %s runs exactly this plan\n", plan.Plan)
	}
	return text.String()
}

// changedLines returns the diff of an object that stays, with the values of Secrets masked.
func changedLines(r apply.Result, plan stageplan.Report) (lines []string) {
	switch {
	case r.Before == nil || r.After == nil:
	case r.Kind == "Secret" && r.Name == spec.ConfigSecret && plan.AutoscalerConfig != nil:
		for _, change := range plan.AutoscalerConfig {
			lines = append(append(lines, change.Name+":"), hunks(udiff.Unified("", "", change.Before, change.After))...)
		}
	default:
		lines = hunks(diff.Unified("", r.Before, r.After, plan.Cluster.Secrets))
	}
	return lines
}

// hunks returns the lines of a unified diff, without names and positions.
func hunks(unified string) []string {
	lines := strings.Split(strings.TrimSuffix(unified, "\n"), "\n")
	lines = lines[min(3, len(lines)):] // the two names, and the first position
	for i, line := range lines {
		if strings.HasPrefix(line, "@@") {
			lines[i] = "..."
		}
	}
	return lines
}

func effectOf(r stage.Row) string {
	switch drains := slices.Contains(r.Changes, "drain"); {
	case r.Wipes() && drains:
		return "drains and rebuilds it"
	case r.Wipes():
		return "rebuilds it"
	case drains && r.Stops():
		return "drains and stops it"
	case drains:
		return "drains it"
	case r.Stops():
		return "stops it"
	case r.Disrupts():
		return "interrupts it"
	}
	return ""
}

func costChange(r stage.Row) string {
	change := r.After.Minus(r.Before)
	switch text := change.String(); {
	case change.IsZero(), text == "unknown" && r.Action == stage.Updated && r.Before.String() == r.After.String():
		return ""
	case text == "unknown":
		return "cost unknown"
	case strings.HasPrefix(text, "-"):
		return text
	default:
		return "+" + text
	}
}

func (o stageOutput) runText(report stageplan.Report, took time.Duration) string {
	table := o.table()
	for _, r := range report.Resources {
		var notes []string
		switch {
		case r.Action == stage.Created:
			notes = append([]string{r.IPv4}, r.PrivateIPs...)
		case r.Action == stage.Failed && len(r.Changes) > 0:
			notes = []string{"after: " + strings.Join(r.Changes, ", ")}
		case r.Action == stage.Updated:
			notes = []string{strings.Join(r.Changes, ", ")}
		}
		if r.Action != stage.Failed && r.Action != stage.Deleted {
			notes = append(notes, r.Message)
		}
		if r.Action != stage.Unchanged {
			table.Add(string(r.Action), r.Kind, r.Name, strings.Join(slices.DeleteFunc(notes, func(note string) bool { return note == "" }), "  "))
		}
	}
	addResults(table, report.Cluster.Results)
	text := fmt.Sprintf("%s%s in %.1fs%s\n", table, countActions(report, false), took.Seconds(), spellCost(report))
	if report.Expires != "" {
		text += "the stage expires " + report.Expires + "\n"
	}
	if report.NoCluster != "" {
		text += console.Line(report.NoCluster) + "\n"
	}
	return text
}

func countActions(report stageplan.Report, planned bool) string {
	counts := map[string]int{}
	for _, r := range report.Resources {
		counts[string(r.Action)]++
	}
	for _, r := range report.Cluster.Results {
		counts[string(r.Action)]++
	}
	var parts []string
	for _, word := range []string{"created", "updated", "recreated", "deleted", "failed", "skipped", "unchanged"} {
		count := counts[word]
		if planned && verbs[word] != "" {
			word = "to " + verbs[word]
		}
		if count > 0 {
			parts = append(parts, fmt.Sprint(count, " ", word))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "nothing found")
}

func spellCost(report stageplan.Report) string {
	cost := report.Cost
	if cost.Currency == "" && len(report.Resources) == 0 { // Hetzner was not asked
		return ""
	}
	if cost.Pools == nil {
		return "; " + spellTotals(cost)
	}
	return console.Line(fmt.Sprintf("; %s; the autoscaler's pools add %s to %s", spellTotals(cost), cost.Pools.Min, cost.Pools.Max))
}

func spellTotals(cost stage.Totals) string {
	switch {
	case cost.Currency == "" || cost.Before == "unknown" && cost.After == "unknown":
		return "the cost is unknown"
	case cost.Before == cost.After:
		return console.Line(fmt.Sprintf("%s %s a month before VAT", cost.Currency, cost.After))
	}
	return console.Line(fmt.Sprintf("%s %s -> %s a month before VAT", cost.Currency, cost.Before, cost.After))
}
