package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hstage/hstage/pkg/console"
	"github.com/hstage/hstage/pkg/kube/internal/apply"
	"github.com/hstage/hstage/pkg/kube/internal/diff"
)

func addOutput(command *cobra.Command, format *string, usage string, known []string) {
	command.Flags().StringVarP(format, "output", "o", "", usage)
	_ = command.RegisterFlagCompletionFunc("output", oneOf(known...)) // the flag exists, and has none yet
}

func checkFormat(format string, known []string) error {
	if format == "" || slices.Contains(known, format) {
		return nil
	}
	last := len(known) - 1
	return fmt.Errorf("unknown output format %q; -o takes %s", format, strings.TrimPrefix(strings.Join(known[:last], ", ")+" or "+known[last], " or "))
}

// printNames prints, as kubectl does, the objects that a run has applied or deleted.
func (s *streams) printNames(report apply.Report) {
	for _, r := range report.Results {
		if (r.Action == apply.Deleted && !r.RolledBack) || isApplied(r) {
			fmt.Fprintln(s.stdout, console.Line(strings.ToLower(r.GroupKind().String())+"/"+r.Name))
		}
	}
}

func (s *streams) printObjects(report apply.Report) {
	var objects []map[string]any
	for _, r := range report.Results {
		if isApplied(r) {
			objects = append(objects, r.Object())
		}
	}
	fmt.Fprint(s.stdout, diff.YAML(objects, report.Secrets))
}

func isApplied(r apply.Result) bool {
	return r.Action != apply.Failed && r.Action != apply.Skipped && !r.RolledBack && r.Object() != nil
}
