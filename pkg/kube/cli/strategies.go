package cli

import (
	"fmt"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/hstage/hstage/pkg/kube/internal/strategy"
)

func (a *app) strategiesCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "strategies",
		Short: "Print the strategy that each table gives each kind, and why",
		Example: templates.Examples(`
			# What happens to a changed Job?
			kubectl hstage strategies | grep Job`),
		Args: noArguments,
		RunE: func(*cobra.Command, []string) error {
			out := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
			for i, table := range []strategy.Table{strategy.Default, strategy.Classic} {
				if i > 0 {
					fmt.Fprintln(out)
				}
				fmt.Fprintf(out, "--strategy %s: %s\n", table.Name, table.Summary)
				for _, rule := range table.Rules {
					var printed []string // a kind may be in two groups
					for _, kind := range rule.Kinds {
						if !slices.Contains(printed, kind.Kind) {
							printed = append(printed, kind.Kind)
							fmt.Fprintf(out, "  %s\t%s\t%s\n", kind.Kind, rule.Strategy, rule.Reason)
						}
					}
				}
				fmt.Fprintf(out, "  any other kind\t%s\n", table.Otherwise)
			}
			return out.Flush()
		},
	}
}
