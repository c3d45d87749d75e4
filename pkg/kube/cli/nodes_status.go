package cli

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/hstage/hstage/pkg/console"
	"github.com/hstage/hstage/pkg/kube/internal/nodes/status"
)

func nodesStatusCommand(s *streams, c cluster) *cobra.Command {
	flags := autoscalerFlags{cluster: c}
	var output string
	var detailedExitCode bool
	command := &cobra.Command{
		Use:   "status",
		Short: "Show the pools and their cost, what is wrong, and why Pods are pending",
		Example: templates.Examples(`
			# One screen; it writes nothing
			kubectl hstage autoscaler status

			# For an alert: exit 2 if there is a trouble
			kubectl hstage autoscaler status --detailed-exitcode`),
		RunE: func(command *cobra.Command, _ []string) error {
			if output != "" && output != "json" {
				return fmt.Errorf("unknown output format %q; -o takes json", output)
			}
			report, err := status.Read(command.Context(), flags.sources())
			if output == "json" {
				err = cmp.Or(s.printJSON(struct {
					*status.Report
					Error string `json:"error,omitempty"`
				}{report, errorText(err)}), err)
			} else if report != nil {
				printStatus(s, report)
			}
			if err == nil && detailedExitCode && len(report.Troubles) > 0 {
				return errChanged
			}
			return err
		},
	}
	flags.addTo(command)
	command.Flags().BoolVar(&detailedExitCode, "detailed-exitcode", false, "exit 2 if there is a trouble")
	command.Flags().StringVarP(&output, "output", "o", "", "the `FORMAT` json prints one document, on failure too")
	return command
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return console.Message(err)
}

func printStatus(s *streams, report *status.Report) {
	for _, warning := range report.Warnings {
		fmt.Fprintln(s.stderr, "warning:", warning)
	}
	autoscaler := report.Autoscaler
	line := strings.TrimSpace("autoscaler "+autoscaler.Version) + " in " + autoscaler.Namespace + ": " + string(autoscaler.State)
	if autoscaler.Reported != nil {
		line += ", reported " + duration.HumanDuration(max(0, time.Since(*autoscaler.Reported))) + " ago"
	}
	fmt.Fprintf(s.stdout, "%s\n\n", line)
	printPools(s.stdout, report)

	paint := painter(s.stdout)
	for _, trouble := range report.Troubles {
		fmt.Fprintf(s.stdout, "\n%s %s %s\n  cause: %s\n  next:  %s\n", paint(red, string(trouble.Kind)+":"), trouble.Subject, trouble.Message, trouble.Cause, trouble.Next)
	}
	for _, pool := range report.Outdated {
		fmt.Fprintf(s.stdout, "\n%s pool %s\n", paint(yellow, "outdated:"), pool.Name)
		for _, server := range pool.Servers {
			fmt.Fprintf(s.stdout, "  %s %s\n", server.Name, console.Line(strings.Join(server.Reasons, ", and ")))
		}
		fmt.Fprintf(s.stdout, "  next:  %s\n", console.Line(pool.Next))
	}
	// The replicas of one workload share an entry.
	var reasons []string
	names := map[string][]string{}
	for _, pod := range report.PendingPods {
		reason := whyPending(pod)
		if names[reason] == nil {
			reasons = append(reasons, reason)
		}
		names[reason] = append(names[reason], pod.Namespace+"/"+pod.Name)
	}
	for _, reason := range reasons {
		fmt.Fprintf(s.stdout, "\n%s %s\n%s", paint(yellow, "pending:"), strings.Join(names[reason], ", "), reason)
	}
	if len(report.Troubles)+len(reasons) == 0 && autoscaler.State == status.Running {
		fmt.Fprintln(s.stdout, "\nno trouble, and no pending Pod")
	}
}

func printPools(out io.Writer, report *status.Report) {
	var table console.Table
	table.Add("POOL", "TYPE", "LOCATION", "SIZE", "MIN", "MAX", "READY", report.Currency+"/MONTH", "AT MAX", "")
	row := func(name string, servers status.Servers, least, most string, atMax fmt.Stringer, activity string) {
		ready := "?"
		if servers.Ready != nil {
			ready = strconv.Itoa(*servers.Ready)
		}
		table.Add(name, servers.ServerType, servers.Location, strconv.Itoa(servers.Size), least, most, ready, servers.MonthlyCost.String(), atMax.String(), activity)
	}
	for _, pool := range report.Pools {
		row(pool.Name, pool.Servers, strconv.Itoa(pool.Min), strconv.Itoa(pool.Max), pool.MonthlyCostAtMax, pool.Activity)
	}
	for _, removed := range report.RemovedPools {
		row(removed.Group, removed, "-", "-", removed.MonthlyCost, "not in the file")
	}
	table.Add("total", "", "", "", "", "", "", report.MonthlyCost.String(), report.MonthlyCostAtMax.String(), "before VAT")
	fmt.Fprint(out, &table)
}

func whyPending(pod status.PendingPod) string {
	var lines []string
	switch {
	case pod.Ignored != "":
		lines = []string{"the autoscaler ignores it: " + pod.Ignored}
	case len(pod.Pools) > 0:
		lines = []string{"pool " + strings.Join(pod.Pools, " or ") + " would take it"}
	default:
		for _, refusal := range pod.Refusals {
			lines = append(lines, "not "+refusal.Pool+": "+refusal.Message)
		}
	}
	if pod.Event != "" {
		lines = append(lines, "the autoscaler says: "+pod.Event)
	}
	return "  " + strings.Join(lines, "\n  ") + "\n"
}
