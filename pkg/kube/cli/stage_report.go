package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hstage/hstage/pkg/console"
	"github.com/hstage/hstage/pkg/stage"
)

// reportsStage is the value of reportsJSON for a command whose document is a stageDocument.
const reportsStage = "stage"

type stageDocument struct {
	stage.Report
	Error string `json:"error,omitempty"`
}

func newStageDocument(report stage.Report, err error) stageDocument {
	if err != nil {
		return stageDocument{report, console.Message(err)}
	}
	return stageDocument{Report: report}
}

// stageOutput prints plans and results in one format.
type stageOutput struct {
	*streams
	format string
}

// finish prints a report, which text spells for a person, and returns the command's error.
func (o stageOutput) finish(report stage.Report, err error, detailed bool, text string) error {
	switch o.format {
	case "json":
		if err := o.printJSON(newStageDocument(report, err)); err != nil {
			return err
		}
	case "markdown":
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
	actionOrder = []stage.Action{stage.Created, stage.Updated, stage.Deleted, stage.Failed, stage.Skipped, stage.Unchanged}
	verbs       = map[stage.Action]string{stage.Created: "create", stage.Updated: "update", stage.Deleted: "delete"}
	verbColours = map[string]colour{
		"create": green, "created": green, "update": yellow, "updated": yellow, "delete": red, "deleted": red, "skipped": cyan, "failed": red,
	}
)

func (o stageOutput) table() *console.Table {
	if o.format != "" {
		return &console.Table{}
	}
	return &console.Table{Paint: paintByWord(o.stdout, verbColours)}
}

// planText has a row for each resource that is not unchanged, with the fields that differ under it.
func (o stageOutput) planText(plan stage.Report, withID bool) string {
	table := o.table()
	var below [][]string
	for _, r := range plan.Resources {
		switch r.Action {
		case stage.Unchanged, stage.Failed: // the reason for a failure is in the error
		case stage.Skipped:
			table.Add(string(r.Action), r.Kind, r.Name, r.Message)
			below = append(below, nil)
		default:
			table.Add(verbs[r.Action], r.Kind, r.Name, effectOf(r), costChange(r))
			fields := r.Fields()
			if r.Message != "" {
				fields = append(fields, r.Message)
			}
			below = append(below, fields)
		}
	}
	var text strings.Builder
	for line := range strings.Lines(table.String()) {
		text.WriteString(line)
		for _, field := range below[0] {
			fmt.Fprintf(&text, "%10s%s\n", "", console.Line(field))
		}
		below = below[1:]
	}
	if plan.Plan != "" {
		fmt.Fprintf(&text, "%s; %s\n", countActions(plan, true), spellTotals(plan.Cost))
	}
	if withID && plan.Changed {
		fmt.Fprintf(&text, "up --expect %s runs exactly this plan\n", plan.Plan)
	}
	return text.String()
}

func effectOf(r stage.Row) string {
	switch {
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

func (o stageOutput) runText(report stage.Report, took time.Duration) string {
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
	return fmt.Sprintf("%s%s in %.1fs; %s\n", table, countActions(report, false), took.Seconds(), spellTotals(report.Cost))
}

func countActions(report stage.Report, planned bool) string {
	var counts []string
	for _, action := range actionOrder {
		word := string(action)
		if planned && verbs[action] != "" {
			word = "to " + verbs[action]
		}
		if count := len(report.Names(func(r stage.Row) bool { return r.Action == action })); count > 0 {
			counts = append(counts, fmt.Sprint(count, " ", word))
		}
	}
	return cmp.Or(strings.Join(counts, ", "), "nothing found")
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

// markdown puts all that comes from the file or the project into a fence, where it stays text. The marks colour the rows.
func markdown(report stage.Report, text string, err error) string {
	marks := map[string]string{"create": "+", "created": "+", "update": "!", "updated": "!", "delete": "-", "deleted": "-", "failed": "-", "error:": "-"}
	for _, warning := range report.Warnings {
		text += "warning: " + console.Line(warning) + "\n"
	}
	if err != nil {
		text += "error: " + strings.ReplaceAll(console.Message(err), "\n", "\nerror: ") + "\n"
	}
	var body strings.Builder
	for line := range strings.Lines(text) {
		first, _, _ := strings.Cut(line, " ")
		fmt.Fprintf(&body, "%1s %s", marks[first], line)
	}
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fmt.Sprintf("### Stage `%s`\n\n%sdiff\n%s%s\n", report.Stage, fence, &body, fence)
}

// stageProgress keeps one live line on a terminal, and elsewhere prints a line for each step.
type stageProgress struct {
	*progress
	mu          sync.Mutex
	done, total int
	working     []string // "name: step", the latest first
}

func (p *stageProgress) show(name, step string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	line := console.Line(name + ": " + step)
	if p.width == 0 {
		if step != "" {
			fmt.Fprintln(p.out, line)
		}
		return
	}
	p.working = slices.DeleteFunc(p.working, func(other string) bool { return strings.HasPrefix(other, console.Line(name)+": ") })
	if step == "" {
		p.done++
	} else {
		p.working = slices.Insert(p.working, 0, line)
	}
	if line = strings.Join(p.working, ", "); p.total > 0 {
		line = fmt.Sprintf("%d of %d done; %s", min(p.done, p.total), p.total, line)
	}
	p.draw(line)
}
