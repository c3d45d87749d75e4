package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/hstage/hstage/pkg/console"
	"github.com/hstage/hstage/pkg/kube/internal/apply"
	"github.com/hstage/hstage/pkg/kube/internal/diff"
)

func diffCommand(s *streams, c cluster) *cobra.Command {
	var input inputFlags
	var strategies strategyFlags
	var detailedExitCode bool
	command := &cobra.Command{
		Use:   "diff (-f PATH | -k DIR)",
		Short: "Show what apply would change, with the values of Secrets masked",
		Example: templates.Examples(`
			# Show the changes
			kubectl hstage diff -f shop/

			# In CI: exit 2 if the cluster has drifted
			kubectl hstage diff -k overlays/prod --detailed-exitcode`),
		Args: noArguments,
		RunE: func(command *cobra.Command, _ []string) error {
			options := apply.Options{DryRun: true}
			if err := strategies.fill(&options); err != nil {
				return err
			}
			report, err := onInput(command.Context(), s, c, input, apply.Run, options)
			s.printDiff(report)
			return exitStatus(report, err, detailedExitCode)
		},
	}
	input.addTo(command)
	strategies.addTo(command)
	addDetailedExitCode(command, &detailedExitCode)
	return command
}

// printDiff prints a dry run's report as a heading and a unified diff for each object that would change.
func (s *streams) printDiff(report apply.Report) {
	s.printWarnings(report.Warnings)
	paint := painter(s.stdout)
	for _, result := range report.Results {
		if result.Action == apply.Unchanged || result.Action == apply.Failed {
			continue
		}
		heading := strings.TrimSuffix(fmt.Sprintf("# %s would be %s: %s", result.Ref, result.Action, result.Message), ": ")
		fmt.Fprintln(s.stdout, paint(bold, console.Line(heading)))
		for line := range strings.Lines(console.Text(diff.Unified(console.Line(result.String()), result.Before, result.After, report.Secrets))) {
			fmt.Fprintln(s.stdout, paint(diffColours[line[0]], strings.TrimSuffix(line, "\n")))
		}
	}
}

var diffColours = map[byte]colour{'+': green, '-': red, '@': cyan}
