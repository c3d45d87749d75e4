package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply"
)

// kubectlFlags are those of kubectl apply and delete that mean the same here.
type kubectlFlags struct {
	selector, fieldManager, validate, cascade string
	gracePeriod                               int64
	overwrite                                 bool
	prunes                                    func() bool
	verbosity                                 int
}

// addTo adds those that a command which deletes has.
func (f *kubectlFlags) addTo(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVarP(&f.selector, "selector", "l", "", "take only the objects of the input whose labels match `SELECTOR`")
	flags.StringVar(&f.cascade, "cascade", "background", "what a deletion does to dependents, as `MODE`: background, foreground or orphan")
	flags.Lookup("cascade").NoOptDefVal = "background"
	flags.Int64Var(&f.gracePeriod, "grace-period", -1, "the `SECONDS` that a deleted Pod gets to stop; negative leaves its own")
	addVerbosity(command, &f.verbosity)
	f.overwrite, f.prunes = true, func() bool { prune, _ := flags.GetBool("prune"); return prune }
	command.SetFlagErrorFunc(otherKubectlFlag)
}

// addToApply also adds those for writing.
func (f *kubectlFlags) addToApply(command *cobra.Command) {
	f.addTo(command)
	flags := command.Flags()
	flags.StringVar(&f.fieldManager, "field-manager", "", "write under this `NAME` in place of "+api.FieldManager)
	flags.StringVar(&f.validate, "validate", "strict", "what an unknown field does, as `MODE`: strict fails; warn and ignore drop it")
	flags.Lookup("validate").NoOptDefVal = "strict"
	flags.Bool("server-side", false, "accepted for kubectl's sake; every apply is server-side")
	flags.BoolVar(&f.overwrite, "overwrite", true, "the same as --force-conflicts")
}

// fill comes after the other flags have filled the options.
func (f *kubectlFlags) fill(options *apply.Options) (settings api.Settings, err error) {
	switch prunes := options.ApplySet != "" || f.prunes(); {
	case prunes && f.selector != "":
		return settings, errors.New("-l does not go with --prune or --applyset, as the members that it leaves out would be deleted; give that part a set of its own with --prune --applyset NAME")
	case prunes && f.fieldManager != "":
		return settings, errors.New("--field-manager does not go with --prune, which tells a set's members by the manager " + api.FieldManager)
	case f.selector != "":
		if options.Selector, err = labels.Parse(f.selector); err != nil {
			return settings, fmt.Errorf("-l %q: %w", f.selector, err)
		}
	}
	options.FailOnConflict = options.FailOnConflict || !f.overwrite
	if settings, err = api.NewSettings(f.fieldManager, f.validate, f.cascade, f.gracePeriod); err != nil {
		return settings, fmt.Errorf("--%w", err)
	}
	return settings, nil
}

const (
	nameInInput  = "hstage takes only the objects of -f or -k, or with delete those of --applyset NAME; -l chooses among the former"
	pipeTheYAML  = "use -o json or -o yaml, and pass that to jq or yq"
	noEquivalent = "it has no meaning here, so leave it out"
)

// instead has, for each other flag of kubectl apply, diff and delete, what to use.
var instead = map[string]string{
	"apply --force":  "to recreate an object whose immutable field changes, use --strategy-for KIND=create_or_force_replace",
	"delete --force": "--grace-period=1 stops a Pod at once, and --allow-data-loss deletes what a guard keeps",
	"apply --all":    "--prune --applyset NAME prunes all that has left the set",
	"diff --force":   "use --strategy-for KIND=create_or_force_replace",

	"--all": nameInInput, "--all-namespaces": nameInInput, "-A": nameInInput, "--field-selector": nameInInput,
	"--prune-allowlist": "--prune --applyset NAME knows the kinds of the set",
	"--prune-whitelist": "--prune --applyset NAME knows the kinds of the set",
	"--now":             "use --grace-period=1",
	"--interactive":     "run with --dry-run first",
	"-i":                "run with --dry-run first",
	"--raw":             "use kubectl delete --raw",
	"--subresource":     "hstage writes whole objects; use kubectl apply --subresource",
	"--record":          "set the annotation kubernetes.io/change-cause in the manifest",
	"--template":        pipeTheYAML, "--allow-missing-template-keys": pipeTheYAML,
	"--show-managed-fields": "use kubectl get --show-managed-fields",
	"--warnings-as-errors":  "warnings go to stderr, each on a line that starts with warning:",
	"--vmodule":             "use -v=6",
	"--openapi-patch":       noEquivalent, "--concurrency": noEquivalent, "--kuberc": noEquivalent, "--match-server-version": noEquivalent,
	"--profile": noEquivalent, "--profile-output": noEquivalent, "--log-flush-frequency": noEquivalent,
}

func otherKubectlFlag(command *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		flag := "--" + unknown.GetSpecifiedName()
		if unknown.GetSpecifiedShortnames() != "" {
			flag = flag[1:]
		}
		if flag == "--atomic" && command.Name() == "apply" {
			return errors.New("--atomic is Helm's flag; use --rollback-on-failure")
		}
		for _, key := range []string{command.Name() + " " + flag, flag} {
			if advice := instead[key]; advice != "" {
				return fmt.Errorf("%s is kubectl's own flag; %s", flag, advice)
			}
		}
	}
	return flagError(command, err)
}
