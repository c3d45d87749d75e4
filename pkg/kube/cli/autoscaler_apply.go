package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/spf13/cobra"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/hstage/hstage/pkg/console"
	"github.com/hstage/hstage/pkg/kube/internal/apply"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/check"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/gather"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/install"
)

// allowFlags permit what apply otherwise refuses. check and diff take them too, to show what apply would do.
type allowFlags struct{ install.Allow }

func (f *allowFlags) addTo(command *cobra.Command) {
	flags := command.Flags()
	flags.BoolVar(&f.CreateTokenSecret, "create-token-secret", false, "let apply make the Secret with the Hetzner token from yours, if it is missing")
	flags.BoolVar(&f.DropSettings, "drop-settings", false, "let a takeover drop the settings that the file lacks")
	flags.Func("rotate-tokens", "let apply replace the cluster's tokens with yours; `WHICH` is k3s, hetzner or both", func(which string) error {
		if which != "k3s" && which != "hetzner" && which != "both" {
			return errors.New("it takes k3s, hetzner or both")
		}
		f.NewK3sToken, f.NewHetznerToken = f.NewK3sToken || which != "hetzner", f.NewHetznerToken || which != "k3s"
		return nil
	})
	flags.Lookup("rotate-tokens").NoOptDefVal = "both"
}

func autoscalerApplyCommand(s *streams, c cluster) *cobra.Command {
	flags := autoscalerFlags{cluster: c}
	var run runFlags
	var allow allowFlags
	command := &cobra.Command{
		Use:   "apply",
		Short: "Check, then set the autoscaler up or take over kube-hetzner's",
		Example: templates.Examples(`
			# Set it up, and wait until it runs
			kubectl hstage autoscaler apply --wait

			# In a cluster that has no Secret with the Hetzner token yet
			kubectl hstage autoscaler apply --create-token-secret

			# Replace the installed k3s token with the one in K3S_TOKEN
			kubectl hstage autoscaler apply --rotate-tokens=k3s`),
		RunE: func(command *cobra.Command, _ []string) error {
			options, err := run.options()
			if err != nil {
				return err
			}
			return s.report(run, options, func(options apply.Options) (apply.Report, error) {
				plan, err := planAutoscaler(command.Context(), s, flags, allow, run.output == "json")
				if err != nil {
					return apply.Report{}, err
				}
				return install.Apply(command.Context(), plan, options)
			})
		},
	}
	flags.addTo(command)
	run.addTo(command, "applied, and the autoscaler has reported that it works")
	allow.addTo(command)
	return command
}

func autoscalerDiffCommand(s *streams, c cluster) *cobra.Command {
	flags := autoscalerFlags{cluster: c}
	var allow allowFlags
	var detailedExitCode, showSecrets bool
	command := &cobra.Command{
		Use:   "diff",
		Short: "Show what apply would change, with the user data decoded and its secrets masked",
		Example: templates.Examples(`
			# In CI: exit 2 if the cluster differs from the file
			kubectl hstage autoscaler diff --detailed-exitcode`),
		RunE: func(command *cobra.Command, _ []string) error {
			plan, err := planAutoscaler(command.Context(), s, flags, allow, false)
			if err != nil {
				return err
			}
			report, err := install.Apply(command.Context(), plan, apply.Options{DryRun: true})
			s.printDiff(report)
			return exitStatus(report, errors.Join(err, printConfigDiff(s, plan, showSecrets)), detailedExitCode)
		},
	}
	flags.addTo(command)
	addDetailedExitCode(command, &detailedExitCode)
	command.Flags().BoolVar(&showSecrets, "show-secrets", false, "print the user data with its commands, files and tokens")
	allow.addTo(command)
	return command
}

// planAutoscaler checks, and prints the findings. With inError it returns the errors among them instead,
// for a JSON document to carry.
func planAutoscaler(ctx context.Context, s *streams, flags autoscalerFlags, allow allowFlags, inError bool) (install.Plan, error) {
	facts, err := gather.Read(ctx, flags.sources(), gather.ToInstall)
	if err != nil {
		return install.Plan{}, err
	}
	plan, report := install.Check(facts, allow.Allow)
	err = checkError(report)
	if count := report.Count(check.Error); inError && count > 0 {
		err = report.Err()
		report.Findings = report.Findings[count:]
	}
	printFindings(s.stderr, report)
	return plan, err
}

// printConfigDiff shows what the masked Secret hides.
func printConfigDiff(s *streams, plan install.Plan, showSecrets bool) error {
	changes, err := plan.ConfigChanges(showSecrets)
	if err != nil {
		return err
	}
	paint := painter(s.stdout)
	for i, change := range changes {
		if i == 0 {
			fmt.Fprintln(s.stdout, paint(bold, "# The autoscaler's config, decoded"))
		}
		name := "config " + change.Name
		for line := range strings.Lines(console.Text(udiff.Unified(name+" (live)", name+" (wanted)", change.Before, change.After))) {
			fmt.Fprintln(s.stdout, paint(diffColours[line[0]], strings.TrimSuffix(line, "\n")))
		}
	}
	return nil
}
