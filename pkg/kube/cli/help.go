package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hstage/hstage/pkg/console"
)

const helpWidth = 100

// usage is cobra's help without the connection flags, which would bury a command's own.
func usage(command *cobra.Command) error {
	var text strings.Builder
	if command.HasAvailableSubCommands() {
		fmt.Fprintf(&text, "Usage:\n  %s COMMAND [flags]\n\nCommands:\n", command.CommandPath())
		var table console.Table
		for _, sub := range command.Commands() {
			if sub.IsAvailableCommand() {
				table.Add("", sub.Name(), sub.Short)
			}
		}
		text.WriteString(table.String())
	} else {
		fmt.Fprintf(&text, "Usage:\n  %s\n", command.UseLine())
	}
	if command.HasExample() {
		fmt.Fprintf(&text, "\nExamples:\n%s\n", strings.ReplaceAll(command.Example, "\n  \n", "\n\n"))
	}
	own := pflag.NewFlagSet("", pflag.ContinueOnError)
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		if command.Root().PersistentFlags().Lookup(flag.Name) != flag {
			own.AddFlag(flag)
		}
	})
	fmt.Fprintf(&text, "\nFlags:\n%s", own.FlagUsagesWrapped(helpWidth))
	if command.Annotations[reportsJSON] != reportsStage {
		text.WriteString("\nkubectl's connection flags work too, such as --context and -n; `kubectl hstage options` lists them.\n")
	}
	_, err := fmt.Fprint(command.OutOrStdout(), text.String())
	return err
}

func optionsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "options",
		Short: "List the connection flags that every command takes",
		Args:  noArguments,
		RunE: func(command *cobra.Command, _ []string) error {
			_, err := fmt.Fprint(command.OutOrStdout(), command.Root().PersistentFlags().FlagUsagesWrapped(helpWidth))
			return err
		},
	}
}
