// Package module is the Ansible module kube_setup.
package module

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/hstage/hstage/pkg/ansible"
	"github.com/hstage/hstage/pkg/console"
	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply"
	"github.com/hstage/hstage/pkg/kube/internal/diff"
	"github.com/hstage/hstage/pkg/kube/internal/remedy"
)

// IsArgsFile reports whether a program's only argument is the file in which Ansible passes a task's
// arguments, or "-" for the same on stdin. The program's own name tells nothing, as Ansible changes it.
func IsArgsFile(path string) bool {
	if extension := strings.ToLower(filepath.Ext(path)); extension == ".yaml" || extension == ".yml" {
		return false // a manifest, by someone who forgot `apply -f`
	}
	info, err := os.Stat(path)
	return path == "-" || (err == nil && !info.IsDir())
}

// Run runs the task whose arguments are in the file at path, writes its result, and returns the exit code.
func Run(ctx context.Context, path string, stdin io.Reader, stdout io.Writer) int {
	return Definition.Run(ctx, ansible.File(path, stdin), stdout, func(ctx context.Context, task *ansible.Task) (ansible.Result, error) {
		report, err := run(ctx, task)
		if err != nil {
			err = errors.New(console.Text(remedy.Word(err, asOption).Error()))
		}
		return result(task, report.Worded(asOption), err != nil), err
	})
}

func run(ctx context.Context, task *ansible.Task) (apply.Report, error) {
	connection, err := connectionFlags(task)
	if err != nil {
		return apply.Report{}, err
	}
	client, err := console.Await(ctx, func() (*api.Client, error) { return api.Connect(connection) })
	if err != nil {
		return apply.Report{}, err
	}
	options, err := engineOptions(task)
	if err != nil {
		return apply.Report{}, err
	}
	if client.Settings, err = settings(task.Args); err != nil {
		return apply.Report{}, err
	}
	if deletesSet(task.Args) {
		return apply.UninstallSet(ctx, client, options)
	}
	objects, err := load(ctx, task)
	if err != nil {
		return apply.Report{}, err
	}
	if task.Args.String("state") == "absent" {
		return apply.Delete(ctx, client, objects, options)
	}
	return apply.Run(ctx, client, objects, options)
}

// entry is one item of the result's meta.
type entry struct {
	Status    bool         `json:"status"`
	File      *string      `json:"file"`
	Response  string       `json:"response"`
	Kind      string       `json:"object_kind"`
	Name      string       `json:"object_name"`
	Namespace *string      `json:"object_namespace"`
	Strategy  string       `json:"strategy"`
	Action    apply.Action `json:"action"`
}

func result(task *ansible.Task, report apply.Report, failed bool) ansible.Result {
	for _, warning := range report.Warnings {
		task.Warn(console.Line(warning))
	}
	meta := make([]entry, len(report.Results))
	var diffs []ansible.Diff
	for i, r := range report.Results {
		meta[i] = entry{
			Status: r.Action != apply.Failed, Response: response(r, task.CheckMode), Kind: r.Kind, Name: r.Name,
			Namespace: orNull(r.Namespace), Strategy: string(r.Strategy), Action: r.Action,
		}
		if r.Source != nil {
			meta[i].Namespace = orNull(r.Source.GetNamespace())
			if !task.Args.Given("definition") {
				meta[i].File = &r.Source.Position.File
			}
		}
		if r.Action == apply.Skipped && !failed { // nothing else would show it in a green task
			task.Warn(console.Line(meta[i].Response))
		}
		if task.Diff && r.Changed {
			before, after := diff.Sides(r.Before, r.After, report.Secrets)
			diffs = append(diffs, ansible.Diff{Before: before, After: after, BeforeHeader: console.Line(r.String()), AfterHeader: console.Line(meta[i].Response)})
		}
		if !task.Diff || !task.Args.Bool("hand_edits") {
			continue
		}
		if with, without := r.HandEdits(); with != nil {
			before, after := diff.Sides(without, with, report.Secrets)
			diffs = append(diffs, ansible.Diff{Before: before, After: after, BeforeHeader: console.Line(r.String()), AfterHeader: "with hand edits, which an apply leaves"})
		}
	}
	return ansible.Result{Changed: report.Changed(), Fields: map[string]any{"meta": meta}, Diffs: diffs}
}

func response(r apply.Result, checkMode bool) string {
	verb := "was " + string(r.Action)
	switch {
	case r.Action == apply.Failed:
		verb = "failed"
	case r.Action == apply.Unchanged:
		verb = "is unchanged"
	case checkMode:
		verb = "would be " + string(r.Action)
	}
	return strings.TrimSuffix(console.Line(r.String())+" "+verb+": "+console.Text(r.Message), ": ") + "."
}

func orNull(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
