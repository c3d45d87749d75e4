package module

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/hstage/hstage/pkg/ansible"
	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply"
	"github.com/hstage/hstage/pkg/kube/internal/remedy"
	"github.com/hstage/hstage/pkg/kube/internal/strategy"
)

// tables are the module's names for the plugin's tables.
var tables = map[string]string{"default": strategy.Classic.Name, "auto": strategy.Default.Name}

func engineOptions(task *ansible.Task) (options apply.Options, err error) {
	args := task.Args
	options = apply.Options{
		DryRun: task.CheckMode, Wait: args.Bool("wait"), ApplySet: args.String("applyset"), Adopt: args.Bool("adopt"),
		AllowDataLoss: args.Bool("allow_data_loss"), RerunFailed: args.Bool("rerun_failed"), TakeOverFrom: args.Strings("take_over_from"),
		NoHooks: args.Bool("no_hooks"), RestartOnConfig: args.Bool("restart_on_config"), Rollback: args.Bool("rollback_on_failure"),
		FailOnConflict: !args.Bool("overwrite"), MustExist: !args.Bool("ignore_not_found"),
	}
	if args.Bool("prune") != (options.ApplySet != "") && !deletesSet(args) {
		return options, errors.New("prune: true and applyset go together")
	}
	selector := strings.Join(args.Strings("selector"), ",")
	if options.ApplySet != "" && selector+args.String("field_manager") != "" {
		return options, errors.New("selector and field_manager do not go with applyset, as they would defeat the guards of its prune")
	}
	if selector != "" {
		if options.Selector, err = labels.Parse(selector); err != nil {
			return options, fmt.Errorf("selector %q: %w", selector, err)
		}
	}
	if options.Adopt && options.ApplySet == "" {
		return options, errors.New("adopt: true needs prune: true and applyset")
	}
	timeout := strings.TrimSpace(args.String("timeout"))
	if _, err := strconv.ParseFloat(timeout, 64); err == nil {
		timeout += "s"
	}
	if options.Timeout, err = time.ParseDuration(timeout); err != nil || options.Timeout <= 0 {
		return options, fmt.Errorf("timeout must be seconds or a duration such as 5m, above zero, not %q", args.String("timeout"))
	}
	name := args.String("strategy")
	if table, ok := tables[name]; ok {
		name = table
	}
	options.Policy, err = strategy.NewPolicy(name)
	return options, err
}

// deletesSet reports whether a task names a set to delete, in place of manifests.
func deletesSet(args ansible.Args) bool {
	return args.String("state") == "absent" && args.String("applyset") != "" && !slices.ContainsFunc([]string{"file", "kustomize", "definition", "template"}, args.Given)
}

func settings(args ansible.Args) (api.Settings, error) {
	validate := ""
	switch value := args.Raw("validate").(type) {
	case nil:
	case map[string]any: // as kubernetes.core has it
		if validate = "warn"; slices.Contains([]string{"true", "yes"}, strings.ToLower(ansible.Text(value["fail_on_error"]))) {
			validate = "strict"
		}
	default:
		validate = ansible.Text(value)
	}
	return api.NewSettings(args.String("field_manager"), validate, args.String("cascade"), args.Int("grace_period"))
}

// asOption words the engine's remedies for a playbook's author.
func asOption(setting remedy.Setting) string {
	return map[remedy.Option]string{
		remedy.Adopt:           "adopt: true",
		remedy.AllowDataLoss:   "allow_data_loss: true",
		remedy.DefaultTable:    "strategy: auto",
		remedy.RerunFailed:     "rerun_failed: true",
		remedy.ForceConflicts:  "overwrite: true",
		remedy.Recursive:       "recursive: true",
		remedy.RestartOnConfig: "restart_on_config: true",
		remedy.Strategy:        "strategy: " + setting.Value,
		remedy.TakeOverFrom:    "take_over_from: [" + setting.Value + "]",
	}[setting.Option]
}
