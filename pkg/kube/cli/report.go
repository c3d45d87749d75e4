package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/hstage/hstage/pkg/console"
	"github.com/hstage/hstage/pkg/kube/internal/apply"
)

// report does work with live progress, prints what it reports, and returns the command's error.
func (s *streams) report(flags runFlags, options apply.Options, work func(apply.Options) (apply.Report, error)) error {
	start := time.Now()
	progress := newProgress(s.stderr)
	options.Progress = progress.show
	report, err := work(options)
	progress.clear()

	s.printWarnings(report.Warnings)
	switch {
	case flags.output == "json":
		if err := s.printJSON(newDocument(report.Results, err)); err != nil {
			return err
		}
	case len(report.Results) == 0:
	case flags.output == "name":
		s.printNames(report)
	case flags.output == "yaml":
		s.printObjects(report)
	default:
		s.printResults(report.Results)
		suffix := ""
		if options.DryRun {
			suffix = " (dry run)"
		}
		fmt.Fprintf(s.stdout, "%s in %.1fs%s\n", report.Summary(), time.Since(start).Seconds(), suffix)
	}
	return exitStatus(report, err, flags.detailedExitCode)
}

func exitStatus(report apply.Report, err error, detailed bool) error {
	if err == nil && detailed && report.Changed() {
		return errChanged
	}
	return err
}

func (s *streams) printWarnings(warnings []string) {
	for _, warning := range warnings {
		fmt.Fprintln(s.stderr, "warning:", console.Line(warning))
	}
}

// ask reports whether the user answers yes.
func (s *streams) ask(ctx context.Context, question string) bool {
	fmt.Fprint(s.stderr, question, " [y/N] ")
	answer, err := console.Await(ctx, func() (string, error) { return bufio.NewReader(s.stdin).ReadString('\n') })
	word := strings.ToLower(strings.TrimSpace(answer))
	if err != nil { // Ctrl-C or the end of the input, with no line break
		fmt.Fprintln(s.stderr)
	}
	return word == "y" || word == "yes"
}

// printResults prints a line for each object with something to say. The reason for a failure is in
// the error, which comes last.
func (s *streams) printResults(results []apply.Result) {
	table := console.Table{FirstWidth: len(apply.Recreated), Paint: paintByWord(s.stdout, actionColours)}
	addResults(&table, results)
	fmt.Fprint(s.stdout, table.String())
}

func addResults(table *console.Table, results []apply.Result) {
	for _, r := range results {
		if r.Message != "" && r.Action != apply.Failed {
			table.Add(string(r.Action), r.Kind, r.FullName(), r.Message)
		} else if r.Action != apply.Unchanged {
			table.Add(string(r.Action), r.Kind, r.FullName())
		}
	}
}

type colour string

const (
	bold   colour = "1"
	red    colour = "31"
	green  colour = "32"
	yellow colour = "33"
	cyan   colour = "36"
)

var actionColours = map[apply.Action]colour{
	apply.Created: green, apply.Updated: yellow, apply.Recreated: yellow, apply.Deleted: red, apply.Skipped: cyan, apply.Failed: red,
}

// painter returns a function that colours text if w may be coloured.
func painter(w io.Writer) func(colour, string) string {
	allowed := console.Colour(w)
	return func(c colour, text string) string {
		if !allowed || c == "" {
			return text
		}
		return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
	}
}

// paintByWord returns a function that colours a table's cell by the word in it.
func paintByWord[Word ~string](w io.Writer, colours map[Word]colour) func(string) string {
	paint := painter(w)
	return func(cell string) string { return paint(colours[Word(strings.TrimSpace(cell))], cell) }
}

// reportsJSON annotates a command whose -o json prints a document.
const reportsJSON = "hstage/reports-json"

// document is the output of -o json.
type document struct {
	Changed bool             `json:"changed"`
	Objects []documentObject `json:"objects"`
	Error   string           `json:"error,omitempty"`
}

type documentObject struct {
	APIVersion string       `json:"apiVersion"`
	Kind       string       `json:"kind"`
	Namespace  string       `json:"namespace"`
	Name       string       `json:"name"`
	Strategy   string       `json:"strategy"`
	Action     apply.Action `json:"action"`
	Message    string       `json:"message"`
}

func newDocument(results []apply.Result, err error) document {
	d := document{Changed: apply.Report{Results: results}.Changed(), Objects: make([]documentObject, len(results))}
	for i, r := range results {
		d.Objects[i] = documentObject{r.GroupVersion().String(), r.Kind, r.Namespace, r.Name, string(r.Strategy), r.Action, console.Text(r.Message)}
	}
	if err != nil {
		d.Error = console.Message(err)
	}
	return d
}

func (s *streams) printJSON(value any) error {
	s.printedJSON = true
	text, err := console.JSON(value, "  ")
	if err == nil {
		_, err = s.stdout.Write(text)
	}
	return err
}

// asksForJSON looks at the words themselves, since parsing stops at a bad flag.
func asksForJSON(args []string) bool {
	line := " " + strings.Join(args, " ") + " "
	return slices.ContainsFunc([]string{"-o json", "-ojson", "-o=json", "--output json", "--output=json"}, func(spelling string) bool {
		return strings.Contains(line, " "+spelling+" ")
	})
}
