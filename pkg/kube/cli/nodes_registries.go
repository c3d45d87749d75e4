package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/spf13/cobra"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/hstage/hstage/internal/console"
	"github.com/hstage/hstage/internal/remote"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/spec"
	"github.com/hstage/hstage/pkg/kube/internal/nodes/fleet"
	"github.com/hstage/hstage/pkg/kube/internal/nodes/registries"
)

func (a *app) nodesRegistriesCommand() *cobra.Command {
	var flags autoscalerFlags
	var run runFlags
	command := &cobra.Command{
		Use:   "registries",
		Short: "Bring k3s' registries.yaml up to date on the existing nodes, one at a time, over SSH",
		Example: templates.Examples(`
			# See which nodes differ
			kubectl hstage autoscaler registries --dry-run

			# Give new nodes the settings, and then those that exist
			kubectl hstage autoscaler apply
			kubectl hstage autoscaler registries`),
		RunE: func(command *cobra.Command, _ []string) error {
			if _, err := run.options(); err != nil {
				return err
			}
			results, err := a.rollOut(command.Context(), flags, run)
			if len(results) > 0 || err == nil {
				a.printRollout(results, bool(run.dryRun))
			}
			if err == nil && run.detailedExitCode && slices.ContainsFunc(results, func(r registries.Result) bool { return r.Outcome == registries.Updated }) {
				return errChanged
			}
			return err
		},
	}
	flags.addTo(command)
	addDryRun(command, &run)
	addDetailedExitCode(command, &run.detailedExitCode)
	command.Flags().DurationVar(&run.timeout, "timeout", 2*time.Minute, "how long a node's agent may take to come back")
	return command
}

func addDryRun(command *cobra.Command, run *runFlags) {
	command.Flags().VarPF(&run.dryRun, "dry-run", "", "write nothing, and report what a real run would do").NoOptDefVal = "true"
}

func (a *app) rollOut(ctx context.Context, flags autoscalerFlags, run runFlags) ([]registries.Result, error) {
	file, err := a.loadAutoscaler(ctx, flags)
	if err != nil {
		return nil, err
	}
	content, err := console.Await(ctx, file.Registries)
	if err != nil {
		return nil, err
	}
	if content == "" {
		return nil, fmt.Errorf("%s has no registry settings; set k3s.registries or k3s.registries_file, to `mirrors: {}` if the nodes are to have none", file.Name())
	}
	nodes, err := listNodes(ctx, flags, file)
	if err != nil || len(nodes) == 0 {
		return nil, err
	}
	client, err := sshClient(ctx, file.SSH, bool(run.dryRun))
	if err != nil {
		return nil, err
	}
	defer client.Close()
	rollout := registries.Rollout{SSH: client, Content: content, Timeout: run.timeout, DryRun: bool(run.dryRun), Updating: func(node registries.Node, number, total int) {
		fmt.Fprintf(a.stderr, "updating %s (%d of %d)\n", console.Line(node.Name), number, total)
	}}
	return rollout.Run(ctx, nodes)
}

func listNodes(ctx context.Context, flags autoscalerFlags, file *spec.File) ([]registries.Node, error) {
	cloud, err := flags.hetzner(ctx)
	if err != nil {
		return nil, err
	}
	defer cloud.Close()
	servers, err := fleet.Read(ctx, cloud, file)
	if err != nil {
		return nil, err
	}
	var nodes []registries.Node
	for _, server := range servers.Members {
		// The alias is stored in users' files, and so can never change.
		node := registries.Node{Name: server.Name, Host: remote.Host{Address: servers.Address(server), Alias: fmt.Sprintf("hcloud-%d", server.ID)}}
		if server.Status == hcloud.ServerStatusOff {
			node.Away = errors.New("the server is off")
		}
		if server.Status != hcloud.ServerStatusDeleting {
			nodes = append(nodes, node)
		}
	}
	for _, server := range servers.Arriving { // its user data may have the old file
		nodes = append(nodes, registries.Node{Name: server.Name, Away: errors.New("the server is still being made; run this again in a minute")})
	}
	return nodes, nil
}

func sshClient(ctx context.Context, settings spec.SSH, dryRun bool) (*remote.Client, error) {
	trust := remote.AcceptNew
	if settings.HostKeyChecking == "strict" {
		trust = remote.Strict
	} else if dryRun {
		trust = remote.AcceptOnce
	}
	path, err := knownHostsPath(settings)
	if err != nil {
		return nil, err
	}
	known, err := remote.OpenKnownHosts(path, trust)
	if err != nil {
		return nil, err
	}
	bastion := settings.Bastion
	return remote.New(ctx, remote.Options{
		Login:   remote.Login{User: settings.User, Port: settings.Port, KeyFile: settings.KeyFile},
		Bastion: bastion.Host, BastionLogin: remote.Login{User: bastion.User, Port: bastion.Port, KeyFile: bastion.KeyFile},
		KnownHosts: known,
	})
}

func knownHostsPath(settings spec.SSH) (string, error) {
	if settings.KnownHostsFile != "" {
		return settings.KnownHostsFile, nil
	}
	state := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(state) {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", errors.New("there is no home folder to remember host keys in; set ssh.known_hosts_file")
		}
		state = filepath.Join(home, ".local", "state")
	}
	return filepath.Join(state, "hstage", "known_hosts"), nil
}

var outcomeColours = map[registries.Outcome]colour{
	registries.Updated: yellow, registries.Restored: red, registries.Failed: red, registries.Unreachable: red, registries.Skipped: cyan,
}

func (a *app) printRollout(results []registries.Result, dryRun bool) {
	var rows [][]string
	counts := map[registries.Outcome]int{}
	for _, result := range results {
		if counts[result.Outcome]++; result.Outcome != registries.Unchanged {
			rows = append(rows, []string{string(result.Outcome), result.Name, result.Difference})
		}
	}
	var table strings.Builder
	printTable(&table, rows)
	paint := painter(a.stdout)
	for line := range strings.Lines(table.String()) {
		outcome, rest, _ := strings.Cut(line, " ")
		fmt.Fprint(a.stdout, paint(outcomeColours[registries.Outcome(outcome)], outcome), " ", rest)
	}
	var parts []string
	for _, outcome := range registries.Outcomes {
		if counts[outcome] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[outcome], outcome))
		}
	}
	summary := strings.Join(parts, ", ")
	if len(results) == 0 {
		summary = "the pools have no servers"
	} else if dryRun {
		summary += " (dry run)"
	}
	fmt.Fprintln(a.stdout, summary)
}
