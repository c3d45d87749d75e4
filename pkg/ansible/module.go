package ansible

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"

	"github.com/hstage/hstage/pkg/console"
	"github.com/hstage/hstage/pkg/parallel"
)

// A refusal quotes what it refuses, which may be huge.
const maxRefusal = 4000

// Module is a module's interface: what it validates against, and all that its documentation says.
type Module struct {
	Name        string // without the collection
	Summary     string
	Description []string // paragraphs
	Examples    string   // tasks, in YAML
	Spec
	Returns []Return
}

// Main is a module's own work. If it returns an error the task fails with that message, and with the
// Result too: a failure after a change still reports the change.
type Main func(ctx context.Context, task *Task) (Result, error)

// Source supplies a task's arguments, with numbers as json.Number.
type Source func() (map[string]any, error)

// Run checks the arguments, calls main, and writes exactly one JSON object to stdout whatever goes
// wrong, a panic in main included. It returns the exit code.
func (m *Module) Run(ctx context.Context, source Source, stdout io.Writer, main Main) int {
	return Run(ctx, source, stdout, func(string) (*Module, Main) { return m, main })
}

// A Choice returns the module that goes by a name in a playbook. The name is "" outside Ansible.
type Choice func(calledAs string) (*Module, Main)

// Run is Module.Run for a program that has several modules.
func Run(ctx context.Context, source Source, stdout io.Writer, choose Choice) int {
	ctx, cancel := withLifeline(ctx)
	defer cancel(nil)
	task := &Task{}
	var result Result
	err := parallel.Safely(func() (err error) {
		result, err = runChosen(ctx, source, task, choose)
		return err
	})
	text, failed := task.render(result, err)
	if _, err := stdout.Write(text); err != nil || failed {
		return 1
	}
	return 0
}

func runChosen(ctx context.Context, source Source, task *Task, choose Choice) (Result, error) {
	input, err := console.Await(ctx, source)
	if err != nil {
		return Result{}, err
	}
	m, main := choose(Text(input["_ansible_module_name"]))
	if err := m.load(task, input); err != nil {
		if text := err.Error(); len(text) > maxRefusal {
			err = errors.New(clip(task.masked(text), maxRefusal))
		}
		return Result{}, err
	}
	return main(ctx, task)
}

// clip shortens text to about limit bytes, and keeps both of its ends.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit/2]+" ... "+text[len(text)-limit/2:], "")
}

func (m *Module) load(task *Task, input map[string]any) (err error) {
	// A flag that cannot be read must not pass for false: check mode would write.
	for key, flag := range map[string]*bool{"_ansible_check_mode": &task.CheckMode, "_ansible_diff": &task.Diff, "_ansible_no_log": &task.noLog} {
		if input[key] == nil {
			continue
		}
		if *flag, err = toBool(input[key]); err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	if entries, ok := input["_ansible_hstage_preview"].([]any); ok {
		task.Preview = []string{}
		for _, entry := range entries {
			task.Preview = append(task.Preview, Text(entry))
		}
	}
	task.underAnsible = input["_ansible_module_name"] != nil
	v := validator{module: cmp.Or(Text(input["_ansible_module_name"]), m.Name), task: task}
	options := maps.Clone(input)
	maps.DeleteFunc(options, func(key string, _ any) bool { return strings.HasPrefix(key, "_ansible_") })
	task.Args, err = v.object(m.Spec, options, nil)
	return err
}
