package resource

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
)

// Mark sets some of hstage's own labels on a resource of any kind, and removes those whose value is "".
// It is a Change, and a Resource whose plan is only that.
type Mark struct {
	Kind   hetzner.AnyKind
	Of     *hetzner.Entry
	Labels map[string]string
}

func (m Mark) String() string { return "labelling " + m.Of.String() }

// Plan implements converge.Resource.
func (m Mark) Plan(*converge.View) (converge.Plan, error) {
	return converge.Plan{Steps: []converge.Step{m.Step()}}, nil
}

// Step returns it as a step that is not reported.
func (m Mark) Step() converge.Step { return converge.Step{Change: m, Hidden: true} }

// Make implements converge.Change.
func (m Mark) Make(ctx context.Context, j *converge.Job) (converge.Result, error) {
	return j.Write(ctx, m)
}

// Locks implements converge.Request.
func (m Mark) Locks() converge.Address { return converge.Address{Kind: m.Of.Kind, ID: m.Of.ID} }

// wanted returns all labels that the resource is to have, or nil if it has them or has gone.
func (m Mark) wanted(v *hetzner.View) map[string]string {
	now := m.Kind.EntryWithID(v, m.Of.ID)
	if now == nil {
		return nil
	}
	labels := hetzner.KeepOwnLabels(now.Labels, nil)
	for key, value := range m.Labels {
		if labels[key] = value; value == "" {
			delete(labels, key)
		}
	}
	if maps.Equal(labels, now.Labels) {
		return nil
	}
	return labels
}

// Done implements converge.Request.
func (m Mark) Done(v *hetzner.View, _ *converge.IDs) bool { return m.wanted(v) == nil }

// Send reads the labels first, since a PUT replaces all.
func (m Mark) Send(ctx context.Context, j *converge.Job) (converge.Sent, error) {
	var labels map[string]string
	err := j.Look(ctx, func(v *hetzner.View) { labels = m.wanted(v) })
	if j.Forget(); err == nil && labels != nil {
		_, _, err = m.Kind.Write(ctx, j.Client, http.MethodPut, fmt.Sprint("/", m.Of.ID), map[string]any{"labels": labels})
	}
	return converge.Sent{}, err
}

// SetMarks writes marks, all at once.
func SetMarks(ctx context.Context, client *hetzner.Client, marks ...converge.Resource) error {
	run, err := converge.Prepare(ctx, client, marks, converge.Options{})
	if err != nil {
		return err
	}
	run.Execute(ctx)
	for _, o := range run.Outcomes {
		err = errors.Join(err, o.Err)
	}
	return err
}
