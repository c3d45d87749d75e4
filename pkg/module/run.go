// Package module is the hcloud-server command: the Ansible modules that bring Hetzner Cloud servers, and whole
// stages, to a stated condition.
package module

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync"

	"github.com/spf13/pflag"

	"github.com/hstage/hstage/pkg/ansible"
	"github.com/hstage/hstage/pkg/console"
	"github.com/hstage/hstage/pkg/converge"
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
	diff := flags.BoolP("diff", "D", false, "add the servers before and after to the result")
	name := flags.String("module", "", "the `NAME` of the module: server or stage; by default the one that Ansible names, else server")
	showDoc := flags.Bool("ansible-doc", false, "print the module's documentation, as ansible-doc reads it")
	showVersion := flags.Bool("version", false, "print the version")
	help := flags.BoolP("help", "h", false, "print this text")
	if err := flags.Parse(args[min(1, len(args)):]); err != nil {
		return console.Fail(c.stderr, fmt.Errorf("%w; see hcloud-server --help", console.FlagError(err)))
	}
	module, _, known := c.module(*name)
	switch {
	case !known && *name != "":
		return console.Fail(c.stderr, fmt.Errorf("there is no module %q; see hcloud-server --help", *name))
	case *help:
		fmt.Fprint(c.stdout, usage(module, flags))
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

// module returns the one with that name, which may have a collection's before it. For any other it returns server.
func (c command) module(name string) (module *ansible.Module, main ansible.Main, known bool) {
	name = name[strings.LastIndex(name, ".")+1:]
	if name == stageModule.Name {
		return &stageModule, c.runStage, true
	}
	return &serverModule, c.runServer, name == serverModule.Name
}

func (c command) runModule(ctx context.Context, words []string, name string, check, diff bool) int {
	var result bytes.Buffer
	code := ansible.Run(ctx, c.source(words), &result, func(calledAs string) (*ansible.Module, ansible.Main) {
		module, main, _ := c.module(cmp.Or(name, calledAs))
		return module, func(ctx context.Context, task *ansible.Task) (ansible.Result, error) {
			task.CheckMode, task.Diff = task.CheckMode || check, task.Diff || diff
			return main(ctx, task)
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
func (c command) progress() func(converge.Resource, string) {
	if !console.IsTerminal(c.stderr) {
		return nil
	}
	var mu sync.Mutex
	return func(resource converge.Resource, step string) {
		mu.Lock()
		defer mu.Unlock()
		fmt.Fprintln(c.stderr, console.Line(specOf(resource).Title()+": "+step))
	}
}
