package module

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/shlex"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/hstage/hstage/internal/ansible"
	"github.com/hstage/hstage/internal/console"
	"github.com/hstage/hstage/pkg/kube/internal/apply"
	"github.com/hstage/hstage/pkg/kube/internal/manifest"
	"github.com/hstage/hstage/pkg/kube/internal/strategy"
)

func connectionFlags(task *ansible.Task) (*genericclioptions.ConfigFlags, error) {
	words, err := shlex.Split(task.Args.String("kubectl_opts"))
	if err != nil {
		return nil, errors.New("kubectl_opts has a quote that is not closed")
	}
	connection := genericclioptions.NewConfigFlags(true)
	flags := pflag.NewFlagSet("kubectl_opts", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	connection.AddFlags(flags)
	err = flags.Parse(words)
	task.Mask(*connection.BearerToken)
	if err != nil {
		return nil, fmt.Errorf("kubectl_opts takes connection flags only, such as --context=live: %w", console.FlagError(err))
	}
	if flags.NArg() > 0 { // not quoted: it may be a token that lost its flag
		return nil, errors.New("kubectl_opts takes connection flags only, and holds a word that is no flag")
	}
	if namespace := task.Args.String("namespace"); namespace != "" {
		if *connection.Namespace != "" && *connection.Namespace != namespace {
			return nil, fmt.Errorf("namespace is %q, but kubectl_opts says %q", namespace, *connection.Namespace)
		}
		*connection.Namespace = namespace
	}
	return connection, nil
}

// tables are the module's names for the plugin's tables.
var tables = map[string]string{"default": strategy.Classic.Name, "auto": strategy.Default.Name}

func engineOptions(task *ansible.Task) (options apply.Options, err error) {
	args := task.Args
	options = apply.Options{DryRun: task.CheckMode, Wait: args.Bool("wait"), ApplySet: args.String("applyset"), AllowDataLoss: args.Bool("allow_data_loss")}
	if args.Bool("prune") != (options.ApplySet != "") {
		return options, errors.New("prune: true and applyset go together")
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
	options.Policy, err = strategy.NewPolicy(name, nil)
	return options, err
}

func load(ctx context.Context, task *ansible.Task) ([]manifest.Object, error) {
	args := task.Args
	switch file := args.String("file"); {
	case file != "" && args.Given("definition"):
		return nil, errors.New("parameters are mutually exclusive: file|definition")
	case file != "":
		return manifest.Load(ctx, manifest.Input{Paths: []string{file}, Stdin: strings.NewReader("")})
	case !args.Given("definition"):
		return nil, errors.New("missing required arguments: file (or definition)")
	}
	if hasBooleanKey(args.Raw("definition")) {
		task.Warn(`definition has a key "true" or "false", which is what YAML makes of a bare on, off, yes or no; quote such a key`)
	}
	objects, err := parseDefinition(new(manifest.Parser), "definition", args.Raw("definition"))
	if err == nil && len(objects) == 0 {
		err = errors.New("no objects in definition")
	}
	return objects, err
}

func parseDefinition(parser *manifest.Parser, name string, value any) ([]manifest.Object, error) {
	switch value := value.(type) {
	case string:
		return parser.Parse(name, []byte(value))
	case []any:
		var objects []manifest.Object
		for i, item := range value {
			found, err := parseDefinition(parser, fmt.Sprintf("%s[%d]", name, i), item)
			if err != nil {
				return nil, err
			}
			objects = append(objects, found...)
		}
		return objects, nil
	default:
		text, err := json.Marshal(value)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		return manifest.ParseGenerated(name, text)
	}
}

func hasBooleanKey(value any) bool {
	switch value := value.(type) {
	case []any:
		return slices.ContainsFunc(value, hasBooleanKey)
	case map[string]any:
		for key, item := range value {
			if key == "true" || key == "false" || hasBooleanKey(item) {
				return true
			}
		}
	}
	return false
}
