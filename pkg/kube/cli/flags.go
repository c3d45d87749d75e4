package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/hstage/hstage/pkg/kube/internal/apply"
	"github.com/hstage/hstage/pkg/kube/internal/manifest"
	"github.com/hstage/hstage/pkg/kube/internal/strategy"
)

// inputFlags say where the manifests are.
type inputFlags struct{ manifest.Input }

func (f *inputFlags) addTo(command *cobra.Command) {
	flags := command.Flags()
	flags.StringArrayVarP(&f.Paths, "filename", "f", nil, "a file, a folder, a URL, or - for stdin; give a `PATH` as often as needed")
	flags.BoolVarP(&f.Recursive, "recursive", "R", false, "read subfolders too")
	flags.StringVarP(&f.Kustomize, "kustomize", "k", "", "build the kustomization in `DIR`")
}

func (f *inputFlags) check() error {
	if len(f.Paths) == 0 && f.Kustomize == "" {
		return errors.New("no input; give -f PATH or -k DIR")
	}
	return nil
}

// strategyFlags say what may be done to objects that exist.
type strategyFlags struct {
	strategy       string
	overrides      []string
	prune          bool
	applySet       string
	allowDataLoss  bool
	forceConflicts bool
}

func (f *strategyFlags) addTo(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.strategy, "strategy", strategy.Default.Name, "the `NAME` of a table (default, classic) or of one strategy for every kind")
	flags.StringSliceVar(&f.overrides, "strategy-for", nil, "the strategy for one kind, as `KIND=STRATEGY`; may be repeated")
	flags.BoolVar(&f.prune, "prune", false, "delete what an earlier run of the --applyset applied and this input lacks")
	flags.StringVar(&f.applySet, "applyset", "", "the `NAME` of the set for --prune, and of its parent Secret")
	flags.BoolVar(&f.allowDataLoss, "allow-data-loss", false, "let a Namespace, CRD, volume or claim be recreated or pruned")
	flags.BoolVar(&f.forceConflicts, "force-conflicts", true, "take a field that someone else owns; false fails the object")
}

func (f *strategyFlags) fill(options *apply.Options) (err error) {
	if f.prune != (f.applySet != "") {
		return errors.New("--prune and --applyset NAME go together")
	}
	options.ApplySet, options.AllowDataLoss, options.FailOnConflict = f.applySet, f.allowDataLoss, !f.forceConflicts
	options.Policy, err = strategy.NewPolicy(f.strategy, f.overrides)
	return err
}

// runFlags belong to every command that writes through the engine.
type runFlags struct {
	dryRun           dryRunFlag
	wait             bool
	timeout          time.Duration
	detailedExitCode bool
	output           string
}

// addTo takes the end of --wait's description: what the objects then are.
func (f *runFlags) addTo(command *cobra.Command, waitsUntil string) {
	flags := command.Flags()
	flags.VarPF(&f.dryRun, "dry-run", "", "write nothing, and report what a real run would do").NoOptDefVal = "true"
	flags.BoolVar(&f.wait, "wait", false, "wait until the objects are "+waitsUntil)
	flags.DurationVar(&f.timeout, "timeout", apply.DefaultTimeout, "how long to wait")
	flags.StringVarP(&f.output, "output", "o", "", "the `FORMAT` json prints one document, on failure too")
	addDetailedExitCode(command, &f.detailedExitCode)
	if command.Annotations == nil {
		command.Annotations = map[string]string{}
	}
	command.Annotations[reportsJSON] = "true"
}

func addDetailedExitCode(command *cobra.Command, value *bool) {
	command.Flags().BoolVar(value, "detailed-exitcode", false, "exit 2 if something changed, or would")
}

func (f *runFlags) options() (apply.Options, error) {
	if f.output != "" && f.output != "json" {
		return apply.Options{}, fmt.Errorf("unknown output format %q; -o takes json", f.output)
	}
	if f.timeout <= 0 {
		return apply.Options{}, errors.New("--timeout must be above zero, such as 90s or 5m")
	}
	return apply.Options{DryRun: bool(f.dryRun), Wait: f.wait, Timeout: f.timeout}, nil
}

// dryRunFlag is a boolean that also takes kubectl's words.
type dryRunFlag bool

func (d *dryRunFlag) Set(text string) error {
	switch text {
	case "true", "server", "client":
		*d = true
	case "false", "none":
		*d = false
	default:
		return errors.New("it takes no value, or server, client or none")
	}
	return nil
}

func (d *dryRunFlag) String() string   { return fmt.Sprint(bool(*d)) }
func (d *dryRunFlag) Type() string     { return "bool" }
func (d *dryRunFlag) IsBoolFlag() bool { return true }
