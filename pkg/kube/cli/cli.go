// Package cli is the command line of kubectl-hstage.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/klog/v2"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/hstage/hstage/pkg/console"
	"github.com/hstage/hstage/pkg/kube/internal/module"
	"github.com/hstage/hstage/pkg/kube/internal/stageplan"
	"github.com/hstage/hstage/pkg/parallel"
	"github.com/hstage/hstage/pkg/stage"
	"github.com/hstage/hstage/pkg/suggest"
	"github.com/hstage/hstage/pkg/version"
)

func init() {
	klog.SetLogger(logr.Discard()) // client-go logs what it also returns as an error
}

// Run runs the command line in args, which starts with the program's name, and returns the exit code.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	s := &streams{stdin: stdin, stderr: stderr}
	return s.withKubectlsCodes(args, console.Run(stdout, stderr, func(stdout io.Writer) int { return runCommand(ctx, args, s, stdout) }))
}

func runCommand(ctx context.Context, args []string, s *streams, stdout io.Writer) int {
	s.stdout = stdout
	root := rootCommand(s, cluster{genericclioptions.NewConfigFlags(true)})
	if len(args) > 0 && strings.TrimSuffix(filepath.Base(args[0]), ".exe") == linkName {
		root.Annotations[cobra.CommandDisplayNameAnnotation] = linkName
	}
	args = asCompletion(args)
	if len(args) == 2 && args[1] == "--ansible-doc" {
		if err := module.Definition.WriteDoc(stdout); err != nil {
			return console.Fail(s.stderr, err)
		}
		return 0
	}
	if len(args) == 2 && !isCommand(root, args[1]) && module.IsArgsFile(args[1]) {
		return module.Run(ctx, args[1], s.stdin, stdout)
	}
	root.SetArgs(append([]string{}, args[min(1, len(args)):]...)) // cobra takes nil for os.Args
	command, _, _ := root.Find(args[min(1, len(args)):])
	err := parallel.Safely(func() error { return root.ExecuteContext(ctx) })
	if errors.Is(err, errChanged) {
		return 2
	}
	if err == nil {
		return 0
	}
	if !s.printedJSON && command.Annotations[reportsJSON] != "" && asksForJSON(args) {
		var document any = newDocument(nil, err)
		switch command.Annotations[reportsJSON] {
		case reportsStage:
			document = newStageDocument(stageplan.Report{Report: stage.NewReport("")}, err)
		case reportsStages:
			document = failedStagesDocument(err)
		}
		_ = s.printJSON(document)
	}
	for line := range strings.Lines(err.Error()) {
		console.Fail(s.stderr, errors.New(strings.TrimSuffix(line, "\n")))
	}
	return 1
}

// linkName is that of a link to this program, which runs it without kubectl.
const linkName = "hstage"

// errChanged asks for exit code 2, which is no failure.
var errChanged = errors.New("something changed")

// streams are where a command reads and prints.
type streams struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	printedJSON    bool
	differs        bool // for diff --exit-code
}

func rootCommand(s *streams, c cluster) *cobra.Command {
	root := &cobra.Command{
		Use:         "kubectl-hstage",
		Annotations: map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl hstage"},
		Short:       "Build a stage on Hetzner Cloud, apply manifests by per-kind strategy, and set up the cluster autoscaler",
		Example: templates.Examples(`
			# See what stage.yaml would change and cost, then build it
			kubectl hstage plan
			kubectl hstage up

			# See what manifests would change, then apply them
			kubectl hstage diff -f shop/
			kubectl hstage apply -f shop/ --wait

			# See which strategy each kind gets
			kubectl hstage strategies`),
		Version:       version.String(),
		Args:          noArguments,
		RunE:          func(command *cobra.Command, _ []string) error { return command.Help() },
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.CompletionOptions.DisableDefaultCmd = true // kubectl completes its plugins
	root.SetVersionTemplate("kubectl-hstage {{.Version}}\n")
	root.SetUsageFunc(usage)
	root.SetFlagErrorFunc(flagError)
	root.SetIn(s.stdin)
	root.SetOut(s.stdout)
	root.SetErr(s.stderr)
	c.flags.AddFlags(root.PersistentFlags())
	root.AddCommand(planCommand(s, c), upCommand(s, c), replaceCommand(s, c), downCommand(s, c), importCommand(s), stagesCommand(s), schemaCommand(s))
	root.AddCommand(applyCommand(s, c), diffCommand(s, c), deleteCommand(s, c), setsCommand(s, c), strategiesCommand(s), autoscalerCommand(s, c), optionsCommand())
	c.addCompletions(root)
	return root
}

func isCommand(root *cobra.Command, word string) bool {
	return word == "help" || slices.Contains(commandNames(root), word)
}

func commandNames(parent *cobra.Command) []string {
	var names []string
	for _, command := range parent.Commands() {
		names = append(names, command.Name())
	}
	return names
}

// noArguments is the Args of a command that takes flags only.
func noArguments(command *cobra.Command, args []string) error {
	switch {
	case len(args) == 0:
		return nil
	case command.HasSubCommands():
		return fmt.Errorf("unknown command %q%s", args[0], cmp.Or(suggest.Hint(args[0], commandNames(command)), seeHelp(command)))
	case command.Flags().ShorthandLookup("f") != nil:
		return fmt.Errorf("unexpected argument %q; each file needs its own -f", args[0])
	default:
		return fmt.Errorf("unexpected argument %q%s", args[0], seeHelp(command))
	}
}

func flagError(command *cobra.Command, err error) error {
	return fmt.Errorf("%w%s", console.FlagError(err), cmp.Or(console.FlagHint(err, command.Flags()), seeHelp(command)))
}

func seeHelp(command *cobra.Command) string { return "; see " + command.CommandPath() + " --help" }
