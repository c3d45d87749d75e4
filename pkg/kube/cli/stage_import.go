package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/hstage/hstage/pkg/console"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/stage/importer"
)

func importCommand(s *streams) *cobra.Command {
	var opts importer.Options
	var selector string
	command := &cobra.Command{
		Use:   "import",
		Short: "Print a stage file for what exists in a Hetzner project",
		Example: templates.Examples(`
			# Describe what is labelled stage=dev or named dev-*, then take it over, which changes only labels
			hstage import --stage dev >stage.yaml
			hstage up --adopt

			# Choose by other labels
			hstage import --stage prod -l env=production`),
		Args: noArguments,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			if opts.Stage == "" {
				return errors.New("name the stage to import, as with --stage dev")
			}
			if command.Flags().Changed("selector") {
				if opts.Selector, err = hetzner.ParseSelector(selector); err != nil {
					return fmt.Errorf("--selector: %w", err)
				}
			}
			client, err := connectToRead(command, opts.Context)
			if err != nil {
				return err
			}
			defer client.Close()
			result, err := importer.Import(command.Context(), client, opts)
			s.printWarnings(result.Warnings)
			fmt.Fprint(s.stdout, result.Text)
			return err
		},
	}
	command.Flags().StringVar(&opts.Stage, "stage", "", "the stage's `NAME`")
	command.Flags().StringVarP(&selector, "selector", "l", "", "take what matches this label `SELECTOR`, not what has the stage's label or name")
	command.Flags().StringVar(&opts.Context, "hcloud-context", "", "take the token from this `CONTEXT` of the hcloud CLI, and name it in the file")
	return command
}

// connectToRead returns a client for a command that only reads, and so may use the hcloud CLI's active context.
func connectToRead(command *cobra.Command, hcloudContext string) (*hetzner.Client, error) {
	if command.Flags().Changed("hcloud-context") && hcloudContext == "" {
		return nil, errors.New("--hcloud-context is empty; give it a value, or leave it out")
	}
	return console.Await(command.Context(), func() (*hetzner.Client, error) {
		return hetzner.New(hetzner.Options{Context: hcloudContext, UseActiveContext: true})
	})
}
