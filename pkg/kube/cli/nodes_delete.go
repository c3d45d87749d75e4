package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/hstage/hstage/pkg/hetzner/price"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/hstage/hstage/pkg/console"
	"github.com/hstage/hstage/pkg/kube/internal/apply"
	"github.com/hstage/hstage/pkg/kube/internal/nodes/teardown"
)

type deleteFlags struct {
	autoscalerFlags
	run           runFlags
	nodes, yes    bool
	allowDataLoss bool
}

func nodesDeleteCommand(s *streams, c cluster) *cobra.Command {
	flags := deleteFlags{autoscalerFlags: autoscalerFlags{cluster: c}}
	command := &cobra.Command{
		Use:         "delete",
		Short:       "Remove the autoscaler and, with --nodes, drain and delete its servers",
		Annotations: map[string]string{reportsJSON: "true"},
		Example: templates.Examples(`
			# Remove the autoscaler, and see which servers you still pay for
			kubectl hstage autoscaler delete

			# Remove those too: look first, then do it without being asked
			kubectl hstage autoscaler delete --nodes --dry-run
			kubectl hstage autoscaler delete --nodes --yes`),
		RunE: func(command *cobra.Command, _ []string) error {
			options, err := flags.run.options()
			if err != nil {
				return err
			}
			var report *teardown.Report
			err = s.report(flags.run, options, func(options apply.Options) (apply.Report, error) {
				if report, err = tearDown(command.Context(), s, flags, options); report == nil {
					return apply.Report{}, err
				}
				return report.Report, err
			})
			if report != nil {
				printRemaining(s, report, flags)
			}
			return err
		},
	}
	flags.addTo(command)
	addDryRun(command, &flags.run)
	addDetailedExitCode(command, &flags.run.detailedExitCode)
	command.Flags().BoolVar(&flags.nodes, "nodes", false, "also drain the pools' nodes, and delete their servers")
	command.Flags().BoolVarP(&flags.yes, "yes", "y", false, "do not ask before deleting servers")
	command.Flags().BoolVar(&flags.allowDataLoss, "allow-data-loss", false, "also delete servers that hold a local volume")
	command.Flags().DurationVar(&flags.run.timeout, "timeout", apply.DefaultTimeout, "how long the autoscaler may take to stop, a node to drain, and a server to go")
	command.Flags().StringVarP(&flags.run.output, "output", "o", "", "the `FORMAT` json prints one document, on failure too")
	return command
}

func tearDown(ctx context.Context, s *streams, flags deleteFlags, options apply.Options) (*teardown.Report, error) {
	t := teardown.Teardown{WithNodes: flags.nodes, AllowDataLoss: flags.allowDataLoss, DryRun: options.DryRun, Timeout: options.Timeout}
	var err error
	if t.File, err = flags.load(ctx); err != nil {
		return nil, err
	}
	if t.Cluster, t.Typed, err = flags.cluster.connectTyped(ctx); err != nil {
		return nil, err
	}
	if t.Hetzner, err = flags.hetzner(ctx); err != nil {
		return nil, err
	}
	defer t.Hetzner.Close()

	var showing sync.Mutex
	t.Waiting = func(what string) {
		showing.Lock()
		defer showing.Unlock()
		options.Progress(apply.Progress{Waiting: what})
	}
	asked := 0
	t.Confirm = func(ctx context.Context, machines []teardown.Machine, prices price.List) error {
		if asked++; flags.yes {
			return nil
		}
		return confirm(ctx, s, machines, prices, asked > 1)
	}
	return t.Run(ctx)
}

// confirm is called again for servers that the autoscaler made before it stopped.
func confirm(ctx context.Context, s *streams, machines []teardown.Machine, prices price.List, again bool) error {
	heading, outcome := "This removes the autoscaler, and drains and deletes:", "nothing was changed"
	if again {
		heading, outcome = "\nBefore it stopped, the autoscaler also made:", "the autoscaler is removed, and no server was touched"
	} else if len(machines) == 0 {
		heading = "This removes the autoscaler; its pools have no servers."
	}
	return confirmMachines(ctx, s, heading, "--nodes", outcome, machines, prices)
}

// confirmMachines lists them, and asks. asker is what the user has typed, and outcome what holds without a yes.
func confirmMachines(ctx context.Context, s *streams, heading, asker, outcome string, machines []teardown.Machine, prices price.List) error {
	fmt.Fprintln(s.stderr, heading)
	var table console.Table
	for _, machine := range machines {
		row := []string{"", machine.Name(), "", "", "", "only the Node is left"}
		if machine.Server != nil {
			row = append(serverRow(machine.Server, prices), describePods(machine))
		}
		if len(machine.Volumes) > 0 {
			row = append(row, "loses the local volume "+strings.Join(machine.Volumes, ", "))
		}
		table.Add(row...)
	}
	fmt.Fprint(s.stderr, &table)
	if !console.IsTerminal(s.stdin) {
		return errors.New(asker + " needs a confirmation, and there is no terminal; " + outcome + ", and --yes goes ahead")
	}
	if !s.ask(ctx, "Go ahead?") {
		return errors.New("not confirmed; " + outcome)
	}
	return nil
}

func serverRow(server *hcloud.Server, prices price.List) []string {
	return []string{"", server.Name, server.ServerType.Name, server.Location.Name, fmt.Sprintf("%s %s", prices.OfServers(server), prices.Currency)}
}

func describePods(machine teardown.Machine) string {
	if machine.Node == nil {
		return "has no Node in this cluster"
	}
	var bare []string
	for _, pod := range machine.Pods {
		if metav1.GetControllerOf(&pod) == nil {
			bare = append(bare, pod.Namespace+"/"+pod.Name)
		}
	}
	text := countOf(len(machine.Pods), "Pod")
	if len(bare) > 0 {
		text += "; nothing will restart " + strings.Join(bare, ", ")
	}
	return text
}

func printRemaining(s *streams, report *teardown.Report, flags deleteFlags) {
	out := s.stdout
	if flags.run.output == "json" {
		out = s.stderr
	} else if len(report.Results) == 0 {
		fmt.Fprintln(out, "nothing was deleted")
	}
	advice := "; --nodes deletes them"
	if flags.nodes {
		advice = ""
	}
	printServers(out, "still in the pools", advice, report.Remaining, report.Prices)
	printServers(out, "of another node group or network", "; this file does not cover them", report.Untouched, report.Prices)
	if len(report.Remaining) == 0 && flags.run.output != "json" {
		fmt.Fprintln(out, "no server remains in the pools")
	}
}

func printServers(out io.Writer, which, advice string, servers []*hcloud.Server, prices price.List) {
	if len(servers) == 0 {
		return
	}
	fmt.Fprintf(out, "\n%s %s, at %s %s a month before VAT%s:\n", countOf(len(servers), "server"), which, prices.OfServers(servers...), console.Line(prices.Currency), advice)
	var table console.Table
	for _, server := range servers {
		table.Add(serverRow(server, prices)...)
	}
	fmt.Fprint(out, &table)
}
