// Package module is the hcloud-server command: the Ansible modules for Hetzner Cloud, which table.go lists.
//
// Beside server and stage, each is a writer or a reader: a table of options, the plan that they stand for, and a result.
package module

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/pflag"

	"github.com/hstage/hstage/pkg/ansible"
	"github.com/hstage/hstage/pkg/console"
	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/suggest"
	"github.com/hstage/hstage/pkg/version"
)

// Run runs the command. args is the whole command line, as in os.Args. It returns the exit code.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	return console.Run(stdout, stderr, func(stdout io.Writer) int {
		return command{stdin: stdin, stdout: stdout, stderr: stderr}.run(ctx, args)
	})
}

type command struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	dial           func(ctx context.Context, network, address string) (net.Conn, error) // nil but in tests
}

func (c command) run(ctx context.Context, args []string) int {
	flags := pflag.NewFlagSet("hcloud-server", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	check := flags.BoolP("check", "C", false, "say what would change, and change nothing")
	diff := flags.BoolP("diff", "D", false, "add before and after to the result")
	name := flags.String("module", "", "the `NAME` of the module; by default the one that Ansible names, else server")
	showDoc := flags.Bool("ansible-doc", false, "print the module's documentation, as ansible-doc reads it")
	showVersion := flags.Bool("version", false, "print the version")
	help := flags.BoolP("help", "h", false, "print this text")
	if err := flags.Parse(args[min(1, len(args)):]); err != nil {
		return console.Fail(c.stderr, fmt.Errorf("%w; see hcloud-server --help", console.FlagError(err)))
	}
	module, known := moduleNamed(*name)
	switch {
	case !known && *name != "":
		return console.Fail(c.stderr, fmt.Errorf("there is no module %q%s", *name, cmp.Or(suggest.Hint(*name, slices.Collect(maps.Keys(modules))), "; see hcloud-server --help")))
	case *help:
		fmt.Fprint(c.stdout, usage(&module.Module, flags))
	case *showVersion:
		fmt.Fprintln(c.stdout, "hcloud-server", version.String())
	case *showDoc:
		if err := module.WriteDoc(c.stdout); err != nil {
			return console.Fail(c.stderr, err)
		}
	case flags.NArg() == 0:
		return console.Fail(c.stderr, errors.New("give options as key=value, or a file of arguments; see hcloud-server --help"))
	default:
		return c.runModule(ctx, flags.Args(), *name, *check, *diff)
	}
	return 0
}

// moduleNamed takes a name that may have a collection's before it. For an unknown one it returns server.
func moduleNamed(name string) (module, bool) {
	build, known := modules[name[strings.LastIndex(name, ".")+1:]]
	if !known {
		build = modules["server"]
	}
	return build(), known
}

func (c command) runModule(ctx context.Context, words []string, name string, check, diff bool) int {
	var result bytes.Buffer
	code := ansible.Run(ctx, c.source(words), &result, func(calledAs string) (*ansible.Module, ansible.Main) {
		module, _ := moduleNamed(cmp.Or(name, calledAs))
		return &module.Module, func(ctx context.Context, task *ansible.Task) (ansible.Result, error) {
			task.CheckMode, task.Diff = task.CheckMode || check, task.Diff || diff
			call := &call{Task: task, Args: task.Args, command: c}
			var err error
			if call.timeout, err = seconds(task.Args, "timeout", 1); err != nil {
				return ansible.Result{}, err
			}
			result, err := module.main(ctx, call)
			call.finish(result)
			return result, err
		}
	})
	var indented bytes.Buffer
	if console.IsTerminal(c.stdout) && json.Indent(&indented, result.Bytes(), "", "  ") == nil {
		result = indented
	}
	_, _ = result.WriteTo(c.stdout)
	return code
}

func (c command) source(words []string) ansible.Source {
	// Ansible's temporary folder may have an equals sign in its name.
	key, _, isPair := strings.Cut(words[0], "=")
	if len(words) == 1 && (!isPair || strings.ContainsRune(key, os.PathSeparator)) {
		return ansible.File(words[0], c.stdin)
	}
	return func() (map[string]any, error) { return ansible.Pairs(words) }
}

// progress returns a function that reports a step to a person, or nil if there is none.
func (c command) progress(title func(converge.Resource) string) func(converge.Resource, string) {
	if !console.IsTerminal(c.stderr) {
		return nil
	}
	var mu sync.Mutex
	return func(resource converge.Resource, step string) {
		mu.Lock()
		defer mu.Unlock()
		fmt.Fprintln(c.stderr, console.Line(title(resource)+": "+step))
	}
}
