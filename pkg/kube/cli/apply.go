package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply"
	"github.com/hstage/hstage/pkg/kube/internal/manifest"
	"github.com/hstage/hstage/pkg/kube/internal/remedy"
)

func applyCommand(s *streams, c cluster) *cobra.Command {
	var input inputFlags
	var strategies strategyFlags
	flags := runFlags{formats: []string{"name", "yaml"}}
	command := &cobra.Command{
		Use:   "apply (-f PATH | -k DIR)",
		Short: "Bring the cluster to the manifests, each object by the strategy for its kind",
		Example: templates.Examples(`
			# Apply a folder, and wait until all of it is ready
			kubectl hstage apply -f shop/ --wait

			# Ask first: exit 2 if anything would change
			kubectl hstage apply -k overlays/prod --dry-run --detailed-exitcode

			# Ship a chart: run its hooks, restart what reads changed config, and undo a failure
			helm template shop ./chart | kubectl hstage apply -f - --restart-on-config --rollback-on-failure

			# Make ConfigMaps exactly their manifests, and delete what has left the folder
			kubectl hstage apply -f shop/ --strategy-for ConfigMap=create_or_replace --prune --applyset shop`),
		Args: noArguments,
		RunE: func(command *cobra.Command, _ []string) error {
			options, err := flags.options()
			strategiesErr := strategies.fill(&options)
			if err := cmp.Or(err, input.prepare(s, c, &options), strategiesErr); err != nil {
				return err
			}
			return s.report(flags, options, func(options apply.Options) (apply.Report, error) {
				return onInput(command.Context(), s, c, input, apply.Run, options)
			})
		},
	}
	input.addTo(command)
	input.kubectl.addToApply(command)
	strategies.addTo(command)
	flags.addTo(command, "ready, and Jobs complete")
	return command
}

func deleteCommand(s *streams, c cluster) *cobra.Command {
	var input inputFlags
	flags := runFlags{formats: []string{"name"}}
	var applySet string
	var allowDataLoss, ignoreNotFound bool
	command := &cobra.Command{
		Use:   "delete (-f PATH | -k DIR | --applyset NAME)",
		Short: "Delete the objects of manifests or of a set, in the reverse of apply's order",
		Example: templates.Examples(`
			# See what would go
			kubectl hstage delete -f shop/ --dry-run

			# Delete it, and wait until it has gone
			kubectl hstage delete -f shop/ --wait

			# Delete a set, without its manifests
			kubectl hstage delete --applyset shop`),
		Args: noArguments,
		RunE: func(command *cobra.Command, _ []string) error {
			options, err := flags.options()
			options.ApplySet, options.AllowDataLoss, options.MustExist = applySet, allowDataLoss, !ignoreNotFound
			if err := cmp.Or(err, input.prepare(s, c, &options)); err != nil {
				return err
			}
			return s.report(flags, options, func(options apply.Options) (apply.Report, error) {
				if applySet != "" {
					return deleteSet(command.Context(), c, input, options)
				}
				report, err := onInput(command.Context(), s, c, input, apply.Delete, options)
				return report.InDeletionOrder(), err
			})
		},
	}
	input.addTo(command)
	input.kubectl.addTo(command)
	flags.addTo(command, "gone")
	command.Flags().StringVar(&applySet, "applyset", "", "delete the members of the set `NAME`, with the guards of a prune, and then its parent")
	command.Flags().BoolVar(&ignoreNotFound, "ignore-not-found", true, "count an object that does not exist as unchanged; false fails it")
	command.Flags().BoolVar(&allowDataLoss, "allow-data-loss", false, "also delete what is annotated to be kept, and claims and custom objects that the input does not list")
	return command
}

func deleteSet(ctx context.Context, c cluster, input inputFlags, options apply.Options) (apply.Report, error) {
	if input.check() == nil {
		return apply.Report{}, errors.New("--applyset deletes the whole set, so it does not go with -f or -k")
	}
	client, err := c.connect(ctx)
	if err != nil {
		return apply.Report{}, err
	}
	client.Settings = input.settings
	report, err := apply.UninstallSet(ctx, client, options)
	return report.Worded(asFlag), remedy.Word(err, asFlag)
}

// onInput reads the input and runs a verb on it.
func onInput(ctx context.Context, s *streams, c cluster, input inputFlags, verb apply.Verb, options apply.Options) (apply.Report, error) {
	if err := input.check(); err != nil {
		return apply.Report{}, err
	}
	client, connectErr := c.connect(ctx)
	if connectErr == nil {
		client.Settings = input.settings
		defer prefetch(ctx, client)()
	}
	input.Stdin = s.stdin
	objects, err := manifest.Load(ctx, input.Input)
	if err := cmp.Or(err, connectErr); err != nil {
		return apply.Report{}, remedy.Word(err, asFlag)
	}
	report, err := verb(ctx, client, objects, options)
	return report.Worded(asFlag), remedy.Word(err, asFlag)
}

// prefetch asks the cluster what it serves while the input is being parsed.
func prefetch(ctx context.Context, client *api.Client) context.CancelFunc {
	ctx, cancel := context.WithCancel(ctx)
	if client.Config.ExecProvider == nil { // a login helper may want the terminal, or the stdin that we are reading
		go client.Catalog(ctx) //nolint:errcheck // the verb asks again, and gets the same answer
	}
	return cancel
}
