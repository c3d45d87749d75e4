package cli

import (
	"time"

	"github.com/spf13/cobra"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/hstage/hstage/pkg/kube/internal/stageplan"
	"github.com/hstage/hstage/pkg/stage"
	"github.com/hstage/hstage/pkg/stage/file"
)

// stageFlags are those of plan, up, replace and down.
type stageFlags struct {
	stageplan.Options
	cluster                    cluster
	allow                      allowFlags
	file, stage, hcloudContext string
	output, expect             string
	vars                       []string
	expired                    bool
	detailedExitCode           bool
	dryRun                     dryRunFlag
	consent                    stage.Consent
	yes                        bool
}

// stageCommand returns a command with the flags that they all have.
func stageCommand(s *streams, flags *stageFlags, command *cobra.Command) *cobra.Command {
	command.Args, command.Annotations = noArguments, map[string]string{reportsJSON: reportsStage}
	command.RunE = func(command *cobra.Command, _ []string) error { return runStage(command, s, flags) }
	set := command.Flags()
	set.StringVarP(&flags.file, "filename", "f", file.DefaultName, "the stage `FILE`")
	set.StringVar(&flags.stage, "stage", "", "the stage's `NAME`; by default the file's own")
	set.StringArrayVar(&flags.vars, "var", nil, "a variable of the file, as `NAME=VALUE`; may be repeated")
	set.StringVar(&flags.hcloudContext, "hcloud-context", "", "take the token from this `CONTEXT` of the hcloud CLI, whatever the file says")
	set.BoolVar(&flags.AllowDataLoss, "allow-data-loss", false, "also delete volumes, declared IPs and backups, which are otherwise skipped")
	set.StringVarP(&flags.output, "output", "o", "", "the `FORMAT` json prints one document, on failure too; markdown suits a pull request")
	if flags.Replace == nil {
		set.StringVar((*string)(&flags.Only), "only", "", "limit the run to one `PART`: cloud or cluster")
	}
	set.DurationVar(&flags.Timeout, "timeout", time.Hour, "how long the work on one resource may take; if given, also a wait for objects, which is otherwise 5m")
	addDetailedExitCode(command, &flags.detailedExitCode)
	return command
}

func (f *stageFlags) addPlanFlags(command *cobra.Command) {
	set := command.Flags()
	set.BoolVar(&f.NoDrain, "no-drain", false, "for a cluster that is broken: stop and delete its Nodes' servers without draining, or waiting for Ready")
	f.allow.addTo(command)
	set.StringSliceVar(&f.Targets, "target", nil, "limit the run to this `KEY` of the file's cloud part and what it needs; may be repeated")
	set.BoolVar(&f.Adopt, "adopt", false, "take over what has a wanted name and belongs to no stage file, and objects of other sets")
}

func (f *stageFlags) addDryRunAndYes(command *cobra.Command) {
	command.Flags().VarPF(&f.dryRun, "dry-run", "", "write nothing, and show the plan").NoOptDefVal = "true"
	command.Flags().BoolVarP(&f.yes, "yes", "y", false, "do not ask")
}

func planCommand(s *streams, c cluster) *cobra.Command {
	flags := &stageFlags{cluster: c, dryRun: true}
	command := stageCommand(s, flags, &cobra.Command{
		Use:   "plan",
		Short: "Show what up would do to a stage, and what it would then cost",
		Example: templates.Examples(`
			# Plan stage.yaml, with the token in HCLOUD_TOKEN
			hstage plan

			# Look for drift in CI: the exit code is 2 if there is any
			hstage plan --stage prod --detailed-exitcode -o markdown`),
	})
	flags.addPlanFlags(command)
	return command
}

func upCommand(s *streams, c cluster) *cobra.Command {
	flags := &stageFlags{cluster: c}
	command := stageCommand(s, flags, &cobra.Command{
		Use:   "up",
		Short: "Make a Hetzner project and its cluster match a stage file",
		Example: templates.Examples(`
			# Show the plan, and ask
			hstage up

			# Without a terminal: create and change, but stop and delete nothing
			hstage up --yes

			# Before there is a cluster
			hstage up --only cloud

			# Run exactly the plan that was reviewed
			hstage up --stage prod --expect 3f9c2a71`),
	})
	flags.addPlanFlags(command)
	set := command.Flags()
	set.BoolVarP(&flags.yes, "yes", "y", false, "create and change in place without asking")
	set.BoolVar(&flags.consent.Stop, "allow-stop", false, "with --yes, also stop servers, and take them off networks and volumes")
	set.BoolVar(&flags.consent.Delete, "allow-delete", false, "with --yes, also delete what the file no longer has")
	set.StringVar(&flags.expect, "expect", "", "run only the plan with this `ID`; it stands for --yes, --allow-stop and --allow-delete")
	set.BoolVar(&flags.Wait, "wait", false, "wait until the cluster's objects are ready; Hetzner's resources are always waited for")
	return command
}

func downCommand(s *streams, c cluster) *cobra.Command {
	flags := &stageFlags{cluster: c, consent: stage.Consent{Stop: true, Delete: true}}
	flags.Down = true
	command := stageCommand(s, flags, &cobra.Command{
		Use:   "down",
		Short: "Delete a stage from its cluster and its Hetzner project",
		Example: templates.Examples(`
			# See what would go
			hstage down --dry-run

			# Delete all but its volumes, declared IPs and servers with backups
			hstage down --yes

			# Delete those too, where there is no stage file
			hstage down --stage pr-17 --yes --allow-data-loss

			# Each night: the previews that have expired
			hstage down --expired --yes --allow-data-loss`),
	})
	flags.addDryRunAndYes(command)
	command.Flags().BoolVar(&flags.expired, "expired", false, "take down each stage whose ttl has run out, and no other")
	command.Flags().BoolVar(&flags.Wait, "wait", false, "wait until the cluster's objects have gone, before the servers go")
	return command
}

func schemaCommand(s *streams) *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the stage file's JSON Schema, for editors",
		Example: templates.Examples(`
			# Then start stage.yaml with: # yaml-language-server: $schema=stage.schema.json
			hstage schema >stage.schema.json`),
		Args: noArguments,
		RunE: func(*cobra.Command, []string) error {
			text, err := file.Schema()
			if err == nil {
				_, err = s.stdout.Write(text)
			}
			return err
		},
	}
}
