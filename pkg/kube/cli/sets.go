package cli

import (
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/hstage/hstage/pkg/console"
	"github.com/hstage/hstage/pkg/kube/internal/apply"
)

func setsCommand(s *streams, c cluster) *cobra.Command {
	var everywhere bool
	var output string
	var verbosity int
	formats := []string{"json"}
	command := &cobra.Command{
		Use:   "sets",
		Short: "List the sets that apply --prune keeps, with their size and last change",
		Example: templates.Examples(`
			# List the sets of every namespace
			kubectl hstage sets -A`),
		Args: noArguments,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := checkFormat(output, formats); err != nil {
				return err
			}
			s.logRequests(c, verbosity)
			client, err := c.connect(command.Context())
			if err != nil {
				return err
			}
			namespace, none := client.Namespace, "no sets in the namespace "+client.Namespace+"; -A looks in all"
			if everywhere {
				namespace, none = metav1.NamespaceAll, "no sets"
			}
			switch sets, err := apply.Sets(command.Context(), client, namespace); {
			case err != nil:
				return err
			case output == "json":
				return s.printJSON(map[string]any{"sets": sets})
			case len(sets) == 0:
				fmt.Fprintln(s.stderr, none)
			default:
				s.printSets(sets)
			}
			return nil
		},
	}
	command.Flags().BoolVarP(&everywhere, "all-namespaces", "A", false, "list the sets of every namespace")
	addOutput(command, &output, "the `FORMAT` json prints one document", formats)
	addVerbosity(command, &verbosity)
	return command
}

func (s *streams) printSets(sets []apply.SetInfo) {
	var table console.Table
	table.Add("NAMESPACE", "NAME", "OBJECTS", "CHANGED")
	for _, set := range sets {
		table.Add(set.Namespace, set.Name, strconv.Itoa(set.Objects), set.Changed.Format(time.RFC3339))
	}
	fmt.Fprint(s.stdout, table.String())
}
