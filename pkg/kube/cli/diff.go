package cli

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/hstage/hstage/pkg/kube/internal/apply"
)

// diffFlags say how a diff is shown.
type diffFlags struct {
	output                                      string
	stat, handEdits, exitCode, detailedExitCode bool
}

var diffFormats = []string{"json", "markdown"}

func diffCommand(s *streams, c cluster) *cobra.Command {
	var input inputFlags
	var strategies strategyFlags
	var flags diffFlags
	command := &cobra.Command{
		Use:         "diff (-f PATH | -k DIR)",
		Short:       "Show what apply would change, with the values of Secrets masked",
		Annotations: map[string]string{reportsJSON: "true"},
		Example: templates.Examples(`
			# Show the changes
			kubectl hstage diff -f shop/

			# Write them for a pull request
			kubectl hstage diff -f shop/ -o markdown

			# In CI: exit 2 if the cluster has drifted, also by what people have added
			kubectl hstage diff -k overlays/prod --hand-edits --detailed-exitcode`),
		Args: noArguments,
		RunE: func(command *cobra.Command, _ []string) error {
			options := apply.Options{DryRun: true}
			strategiesErr := strategies.fill(&options)
			if err := cmp.Or(flags.check(), input.prepare(s, c, &options), strategiesErr); err != nil {
				return err
			}
			report, err := onInput(command.Context(), s, c, input, apply.Run, options)
			preview := newPreview(report, flags.handEdits)
			switch err = cmp.Or(s.printPreview(preview, flags, err), err); {
			case err != nil || !preview.differs():
				return err
			case flags.exitCode:
				s.differs = true
			case flags.detailedExitCode:
				return errChanged
			}
			return nil
		},
	}
	input.addTo(command)
	input.kubectl.addToApply(command)
	strategies.addTo(command)
	addOutput(command, &flags.output, "the `FORMAT` json prints one document, on failure too; markdown suits a pull request", diffFormats)
	command.Flags().BoolVar(&flags.stat, "stat", false, "count the lines that change in each object, in place of showing them")
	command.Flags().BoolVar(&flags.handEdits, "hand-edits", false, "also show what people have added, which an apply leaves")
	command.Flags().BoolVar(&flags.exitCode, "exit-code", false, "exit as kubectl diff does: 1 for differences, and 2 for an error")
	addDetailedExitCode(command, &flags.detailedExitCode)
	return command
}

func (f diffFlags) check() error {
	if f.exitCode && f.detailedExitCode {
		return errors.New("--exit-code and --detailed-exitcode give exit 2 different meanings; use one of them")
	}
	return checkFormat(f.output, diffFormats)
}

// withKubectlsCodes carries out diff --exit-code. It looks at the words themselves, since parsing stops at a bad flag.
func (s *streams) withKubectlsCodes(args []string, code int) int {
	asked := slices.Contains(args, "diff") && slices.ContainsFunc(args, func(arg string) bool {
		value, isFlag := strings.CutPrefix(strings.ToLower(arg), "--exit-code")
		return isFlag && slices.Contains([]string{"", "=true", "=t", "=1"}, value)
	})
	switch {
	case asked && code != 0:
		return 2
	case s.differs:
		return 1
	default:
		return code
	}
}
