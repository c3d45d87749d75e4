package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/hstage/hstage/pkg/console"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/hetzner/price"
	"github.com/hstage/hstage/pkg/kube/internal/apply"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/spec"
	"github.com/hstage/hstage/pkg/kube/internal/nodes/replace"
	"github.com/hstage/hstage/pkg/kube/internal/nodes/teardown"
	"github.com/hstage/hstage/pkg/stage"
	"github.com/hstage/hstage/pkg/stage/file"
)

func replaceCommand(s *streams, c cluster) *cobra.Command {
	flags := &stageFlags{cluster: c, consent: stage.Consent{Stop: true, Delete: true}}
	flags.Replace = &stage.Replace{}
	command := stageCommand(s, flags, &cobra.Command{
		Use:   "replace (KEY | SERVER | POOL)",
		Short: "Make servers anew, a few at a time, with the file's image, user data and location",
		Example: templates.Examples(`
			# See which members of a group differ from the file, and renew them
			hstage replace worker --outdated --dry-run
			hstage replace worker --outdated

			# One server, whether it differs or not
			hstage replace dev-worker-2

			# An autoscaler's pool, without a stage file
			hstage replace small -f autoscaler.yaml`),
	})
	command.Args = func(_ *cobra.Command, args []string) error {
		if len(args) != 1 || strings.TrimSpace(args[0]) == "" {
			return errors.New("name one group, server or pool" + seeHelp(command))
		}
		flags.Replace.Target = args[0]
		return nil
	}
	command.RunE = func(command *cobra.Command, _ []string) error {
		if err := flags.check(command); err != nil {
			return err
		}
		if pools, pool, err := flags.findPool(command.Context()); err != nil {
			return err
		} else if pools != nil {
			return replacePool(command, s, flags, pools, pool)
		}
		return runStage(command, s, flags)
	}
	set := command.Flags()
	set.BoolVar(&flags.Replace.Outdated, "outdated", false, "only those whose image, user data, location or, in a pool, type or k3s differs")
	set.BoolVar(&flags.NoDrain, "no-drain", false, "for a cluster that is broken: neither drain a group's Nodes, nor delete them, nor wait for them")
	set.Lookup("allow-data-loss").Usage = "also replace a server that holds a local volume, or move one that has backups"
	flags.addDryRunAndYes(command)
	return command
}

// findPool returns the autoscaler's file if the target is one of its pools, or else nil.
func (f *stageFlags) findPool(ctx context.Context) (*spec.File, spec.Pool, error) {
	target := f.Replace.Target
	pools, err := console.Await(ctx, func() (*spec.File, error) { return spec.Load(f.file, f.stage, f.vars...) })
	if pools == nil {
		return nil, spec.Pool{}, nil // the stage's own plan reports the cause, if it matters
	}
	at := slices.IndexFunc(pools.Pools, func(pool spec.Pool) bool { return pool.Name == target || pools.Group(pool) == target })
	_, isGroup := cmp.Or(pools.Stage(), &file.File{}).Servers[target]
	switch {
	case at >= 0 && isGroup:
		return nil, spec.Pool{}, fmt.Errorf("%s is a group of servers and a pool; name a member, or the node group %s", target, pools.Group(pools.Pools[at]))
	case at >= 0:
		return pools, pools.Pools[at], err
	case pools.Stage() == nil:
		return nil, spec.Pool{}, cmp.Or(err, fmt.Errorf("%s has no pool %q", f.file, target))
	}
	return nil, spec.Pool{}, nil
}

func replacePool(command *cobra.Command, s *streams, flags *stageFlags, pools *spec.File, pool spec.Pool) error {
	ctx := command.Context()
	if flags.output == "markdown" || flags.NoDrain {
		return errors.New("-o markdown and --no-drain are not for a pool")
	}
	project := hetzner.Options{Context: flags.hcloudContext}
	if of := pools.Stage(); of != nil {
		if err := flags.cluster.choose(of.Kubernetes.Context); err != nil {
			return err
		}
		project = of.ProjectOptions(project)
	}
	run := runFlags{output: flags.output, detailedExitCode: flags.detailedExitCode}
	return s.report(run, apply.Options{DryRun: bool(flags.dryRun)}, func(options apply.Options) (report apply.Report, err error) {
		t := &teardown.Teardown{File: pools, AllowDataLoss: flags.AllowDataLoss, DryRun: options.DryRun, Timeout: flags.Timeout}
		if t.Cluster, t.Typed, err = flags.cluster.connectTyped(ctx); err != nil {
			return report, err
		}
		if t.Hetzner, err = console.Await(ctx, func() (*hetzner.Client, error) { return hetzner.New(project) }); err != nil {
			return report, err
		}
		defer t.Hetzner.Close()
		t.Waiting = func(what string) { options.Progress(apply.Progress{Waiting: what}) }
		t.Confirm = func(ctx context.Context, machines []teardown.Machine, prices price.List) error {
			if flags.yes {
				return nil
			}
			return confirmMachines(ctx, s, "This drains and deletes, one at a time:", "replace", "nothing was changed", machines, prices)
		}
		if report, err = replace.Pool(ctx, t, pool, flags.Replace.Outdated); err == nil && len(report.Results) == 0 && flags.output == "" {
			fmt.Fprintln(s.stdout, "nothing to replace")
		}
		return report, err
	})
}
