package apply

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply/plan"
	"github.com/hstage/hstage/pkg/kube/internal/apply/prune"
	"github.com/hstage/hstage/pkg/kube/internal/apply/refusal"
	"github.com/hstage/hstage/pkg/kube/internal/apply/target"
	"github.com/hstage/hstage/pkg/kube/internal/fields"
	"github.com/hstage/hstage/pkg/kube/internal/manifest"
	"github.com/hstage/hstage/pkg/kube/internal/remedy"
	"github.com/hstage/hstage/pkg/kube/internal/secret"
	"github.com/hstage/hstage/pkg/kube/internal/strategy"
)

// Action is what a run did to an object, or what a dry run would do.
type Action = plan.Action

// The actions.
const (
	Created   = plan.Created
	Updated   = plan.Updated
	Recreated = plan.Recreated
	Deleted   = plan.Deleted
	Unchanged = plan.Unchanged
	Skipped   = plan.Skipped
	Failed    = plan.Failed
)

// Actions lists the actions in the order of a summary.
var Actions = []Action{Created, Updated, Recreated, Deleted, Unchanged, Skipped, Failed}

// Result is the outcome for one object.
type Result struct {
	api.Ref
	// Source is the object of the input, and nil for one that was pruned.
	Source   *manifest.Object
	Strategy strategy.Strategy
	Action   Action
	Message  string
	Remedy   remedy.Remedy // for the front end to word, after the message
	// Changed can be true of a failure too, such as an update that never became ready.
	Changed bool
	// Differs means that the object was skipped, though it is not as the input has it.
	Differs bool
	// RolledBack means that the change was made, and then undone.
	RolledBack bool
	// Before and After are the content on both sides of a change, nil for no object. They hold the
	// values of Secrets: show them through package diff.
	Before, After map[string]any

	phase      target.Phase
	step       *plan.Step // nil for a result that no plan has made
	unfinished bool       // its run has hooks whose last run failed or was cut off
}

// Report is the outcome of a run: the input's objects in its order, and then the pruned ones.
type Report struct {
	Results  []Result
	Warnings []string // mostly from the server, each once
	// Secrets has the values of the run's Secrets, which other objects may hold too.
	Secrets secret.Values

	overtaken bool // by another run of the set
}

func newReport(p plan.Plan, warnings []string) Report {
	steps := slices.Concat(p.Steps, p.Prunes)
	var objects []*api.Object
	for _, s := range steps {
		objects = append(objects, s.Want, s.Live, s.Before)
	}
	report := Report{Results: make([]Result, len(steps)), Secrets: secret.Of(objects...), overtaken: p.Overtaken}
	for i, s := range steps {
		report.Results[i] = newResult(s, report.Secrets)
		report.Results[i].unfinished = p.Hooks.Unfinished
	}
	for _, warning := range warnings {
		report.Warnings = append(report.Warnings, report.Secrets.InWarning(warning))
	}
	if p.Overtaken {
		report.Warnings = append(report.Warnings, prune.ErrOvertaken.Error()+", so this one prunes nothing")
	}
	return report
}

func newResult(s plan.Step, secrets secret.Values) Result {
	if !s.Done && s.Action != Failed {
		s = s.Skip(errors.New("the run ended before its turn"))
	}
	if s.Action != Skipped && (s.Changed || s.Run != nil) {
		s.Notes = append(s.Place(), s.Notes...)
	}
	if s.Reason != nil {
		s = s.Note(refusal.Explain(s.Reason, secrets, s.Want, s.Live, s.Before))
	}
	result := Result{
		Ref: s.Ref, Source: s.Source, Strategy: s.Choice.Strategy, phase: s.Phase, step: &s,
		Action: s.Action, Message: strings.Join(s.Notes, "; "), Remedy: remedy.Of(s.Reason), Changed: s.Changed,
		Differs: s.Differs || s.Action == Skipped && s.Source == nil, // the latter is a member that a guard keeps
	}
	if s.Name == "" {
		result.Name = s.Want.GetGenerateName()
	}
	if s.Changed {
		result.Before, result.After = fields.Content(s.Before, s.Resource), fields.Content(s.After, s.Resource)
	}
	return result
}

// Object returns the object as the run has left it, or as a dry run would, or nil. It holds the values of a
// Secret: show it through package diff.
func (r Result) Object() map[string]any {
	if r.step == nil || r.Action == Deleted {
		return nil
	}
	object := r.step.Live
	if r.step.Changed && (object == nil || object == r.step.Before || object.GetDeletionTimestamp() != nil) {
		object = r.step.After
	}
	if object == nil {
		return nil
	}
	object = object.DeepCopy()
	object.SetManagedFields(nil)
	unstructured.RemoveNestedField(object.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	return object.Object
}

// HandEdits returns the content of the object after the run, with and without what people have added to it
// and an apply leaves. Both are nil if there is nothing of the kind.
func (r Result) HandEdits() (with, without map[string]any) {
	if r.step == nil {
		return nil, nil
	}
	edited, plain := r.step.HandEdits()
	return fields.Content(edited, r.Resource), fields.Content(plain, r.Resource)
}

// Worded returns the report with each remedy in its message, as one front end spells it.
func (r Report) Worded(spell remedy.Spelling) Report {
	r.Results = slices.Clone(r.Results)
	for i, result := range r.Results {
		r.Results[i].Message, r.Results[i].Remedy = result.Remedy.After(result.Message, spell), remedy.Remedy{}
	}
	return r
}

// Changed reports whether the run changed anything, or a dry run would.
func (r Report) Changed() bool {
	return slices.ContainsFunc(r.Results, func(result Result) bool { return result.Changed })
}

// InDeletionOrder returns the report with its results in the order in which Delete takes them.
func (r Report) InDeletionOrder() Report {
	r.Results = slices.Clone(r.Results)
	slices.SortStableFunc(r.Results, func(a, b Result) int { return int(a.phase - b.phase) })
	slices.Reverse(r.Results)
	return r
}

// Summary counts the actions: "1 created, 9 unchanged". A change that was undone counts as that.
func (r Report) Summary() string {
	const rolledBack Action = "rolled back"
	counts := map[Action]int{}
	for _, result := range r.Results {
		if result.RolledBack && result.Action != Failed {
			result.Action = rolledBack
		}
		counts[result.Action]++
	}
	var parts []string
	for _, action := range slices.Concat([]Action{rolledBack}, Actions) {
		if counts[action] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[action], action))
		}
	}
	return strings.Join(parts, ", ")
}

// failures returns an error with a line for each object that failed, or nil.
func (r Report) failures() error {
	var errs []error
	for _, result := range r.Results {
		if result.Action != Failed {
			continue
		}
		err := fmt.Errorf("%s: %s", result.Ref, result.Message)
		if result.Source != nil {
			err = result.Source.Position.Errorf("%w", err)
		}
		errs = append(errs, result.Remedy.For(err))
	}
	return errors.Join(errs...)
}
