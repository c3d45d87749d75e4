package module

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/google/shlex"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/hstage/hstage/pkg/ansible"
	"github.com/hstage/hstage/pkg/console"
)

// connectionFlags returns the way to the cluster: by the options, and then by the K8S_AUTH_* variables.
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
	kubeconfig, isText := task.Args.Raw("kubeconfig").(string)
	if (!isText && task.Args.Given("kubeconfig")) || strings.ContainsAny(kubeconfig, "{\n") || len(kubeconfig) > maxPath {
		return nil, errors.New("kubeconfig must be the path of a kubeconfig, not its content")
	}
	for _, option := range [][2]string{{"namespace", task.Args.String("namespace")}, {"context", task.Args.String("context")}, {"kubeconfig", ansible.ExpandPath(kubeconfig)}} {
		name, value := option[0], option[1]
		switch other := flags.Lookup(name).Value.String(); {
		case value == "":
		case other != "" && other != value:
			return nil, fmt.Errorf("%s is %q, but kubectl_opts says %q", name, value, other)
		default:
			_ = flags.Set(name, value) // each takes any text
		}
	}
	environment, err := readVariables(task, flags)
	if err != nil {
		return nil, err
	}
	return connection, environment.direct(connection)
}
