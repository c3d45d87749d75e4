package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply"
	"github.com/hstage/hstage/pkg/kube/internal/manifest"
	"github.com/hstage/hstage/pkg/kube/internal/remedy"
	"github.com/hstage/hstage/pkg/kube/internal/strategy"
)

// inputFlags say where the manifests are, and how they are sent.
type inputFlags struct {
	manifest.Input
	kubectl  kubectlFlags
	settings api.Settings
}

// prepare carries out kubectl's flags, once the others have filled the options.
func (f *inputFlags) prepare(s *streams, c cluster, options *apply.Options) (err error) {
	s.logRequests(c, f.kubectl.verbosity)
	f.settings, err = f.kubectl.fill(options)
	return err
}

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
	adopt          bool
	takeOverFrom   []string
	allowDataLoss  bool
	forceConflicts bool
	rerunFailed    bool
	noHooks        bool
	restart        bool
	rollback       bool
}

func (f *strategyFlags) addTo(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.strategy, "strategy", strategy.Default.Name, "the `NAME` of a table (default, classic) or of one strategy for every kind")
	flags.StringSliceVar(&f.overrides, "strategy-for", nil, "the strategy for one kind, as `KIND=STRATEGY`; may be repeated")
	flags.BoolVar(&f.prune, "prune", false, "delete what an earlier run of the --applyset applied and this input lacks")
	flags.StringVar(&f.applySet, "applyset", "", "the `NAME` of the set for --prune, and of its parent Secret")
	flags.BoolVar(&f.adopt, "adopt", false, "move objects that are in another set into the --applyset")
	flags.StringSliceVar(&f.takeOverFrom, "take-over-from", nil, "also remove what this field `MANAGER`, such as helm, set and the manifest lacks; may be repeated")
	flags.BoolVar(&f.allowDataLoss, "allow-data-loss", false, "permit a recreate or a prune that deletes data, or leaves it behind")
	flags.BoolVar(&f.forceConflicts, "force-conflicts", true, "take a field that someone else owns; false fails the object")
	flags.BoolVar(&f.rerunFailed, "rerun-failed", false, "recreate a Job or a Pod that has failed")
	flags.BoolVar(&f.noHooks, "no-hooks", false, "skip the hooks of Helm and Argo CD")
	flags.BoolVar(&f.restart, "restart-on-config", false, "restart the workloads that read a ConfigMap or a Secret which changes")
	flags.BoolVar(&f.rollback, "rollback-on-failure", false, "wait, and if the run fails, put back what it changed")
}

func (f *strategyFlags) fill(options *apply.Options) (err error) {
	if f.prune != (f.applySet != "") {
		return errors.New("--prune and --applyset NAME go together")
	}
	if f.adopt && !f.prune {
		return errors.New("--adopt needs --prune and --applyset NAME")
	}
	options.ApplySet, options.Adopt, options.TakeOverFrom = f.applySet, f.adopt, f.takeOverFrom
	options.AllowDataLoss, options.FailOnConflict, options.RerunFailed = f.allowDataLoss, !f.forceConflicts, f.rerunFailed
	options.NoHooks, options.RestartOnConfig, options.Rollback = f.noHooks, f.restart, f.rollback
	if options.Policy, err = strategy.NewPolicy(f.strategy); err != nil {
		return err
	}
	for _, text := range f.overrides {
		override, err := strategy.ParseOverride(text)
		if err != nil {
			return fmt.Errorf("--strategy-for %w", err)
		}
		options.Policy.Overrides = append(options.Policy.Overrides, override)
	}
	return nil
}

// asFlag words the engine's remedies for the command line.
func asFlag(setting remedy.Setting) string {
	return map[remedy.Option]string{
		remedy.Adopt:           "--adopt",
		remedy.AllowDataLoss:   "--allow-data-loss",
		remedy.DefaultTable:    "--strategy " + strategy.Default.Name,
		remedy.ForceConflicts:  "--force-conflicts=true",
		remedy.Recursive:       "-R",
		remedy.RerunFailed:     "--rerun-failed",
		remedy.RestartOnConfig: "--restart-on-config",
		remedy.Strategy:        "--strategy-for " + setting.Kind + "=" + setting.Value,
		remedy.TakeOverFrom:    "--take-over-from " + setting.Value,
	}[setting.Option]
}

// runFlags belong to every command that writes through the engine.
type runFlags struct {
	dryRun           dryRunFlag
	wait             bool
	timeout          time.Duration
	detailedExitCode bool
	output           string
	formats          []string // besides json
}

// addTo takes the end of --wait's description: what the objects then are.
func (f *runFlags) addTo(command *cobra.Command, waitsUntil string) {
	flags := command.Flags()
	flags.VarPF(&f.dryRun, "dry-run", "", "write nothing, and report what a real run would do").NoOptDefVal = "true"
	flags.BoolVar(&f.wait, "wait", false, "wait until the objects are "+waitsUntil)
	flags.DurationVar(&f.timeout, "timeout", apply.DefaultTimeout, "how long to wait")
	usage := "the `FORMAT` json prints one document, on failure too"
	if len(f.formats) > 0 {
		usage += "; as in kubectl: " + strings.Join(f.formats, ", ")
	}
	addOutput(command, &f.output, usage, append([]string{"json"}, f.formats...))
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
	if err := checkFormat(f.output, append([]string{"json"}, f.formats...)); err != nil {
		return apply.Options{}, err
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
