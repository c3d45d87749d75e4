// Package stage plans, prices, builds and takes down all that a stage file describes in a Hetzner project. The
// project is the only state: labels say what is the stage's.
//
// A survey pairs the file's resources with what exists (survey.go). A builder turns each pair into the Specs of
// its kind, and adds the rows that follow from those (build.go). The engine plans them under the rules of
// ownership (task.go). A Report has a row for each, and problems go back to the file, which knows their lines.
package stage

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hstage/hstage/pkg/console"
	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/convert"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/hetzner/price"
	"github.com/hstage/hstage/pkg/resource"
	"github.com/hstage/hstage/pkg/resource/server"
	"github.com/hstage/hstage/pkg/stage/file"
	"github.com/hstage/hstage/pkg/suggest"
)

// Options say what to plan.
type Options struct {
	Down          bool // delete the stage, whatever the file describes
	Adopt         bool
	AllowDataLoss bool
	Targets       []string // keys to limit the plan to
	Cluster       Cluster
	Replace       *Replace // plan that, and nothing else

	// Remedies are the front end's words for Adopt and AllowDataLoss.
	Remedies map[converge.Remedy]string
	Timeout  time.Duration
	// Progress is told each step as it begins, and each resource's end with an empty step. It is called concurrently.
	Progress func(name, step string)

	deleteNothing bool // the file has problems, so what it lacks may be only misspelt
}

// remedies are those that are set in the file.
var remedies = map[converge.Remedy]string{
	resource.Recreate:           "to get that, delete it yourself and bring the stage up again",
	resource.UnprotectFirst:     "first bring the stage up with it in the file and delete_protection: false",
	server.AllowPowerCut:        "run this again, power it off yourself, or set shutdown_timeout to cut its power after that many seconds",
	server.AllowDeprecatedImage: "choose another, or set image_allow_deprecated: true",
	server.KeepAnInterface:      "keep one, or set state: stopped",
	server.ChoosePower:          "set state: started to start it, or state: created to leave it without this warning",
}

func (o Options) explain(err error) string {
	words := maps.Clone(remedies)
	maps.Copy(words, o.Remedies)
	return converge.Explain(err, words)
}

// Connect returns a client for the stage's project: the one that project names, or else the file, or else the environment.
func Connect(f *file.File, opts Options, project hetzner.Options) (*hetzner.Client, error) {
	f.GivenContext, project = project.Context, f.ProjectOptions(project)
	project.Patience, project.BusyPatience = cmp.Or(project.Patience, min(opts.Timeout, hetzner.WriterPatience)), opts.Timeout
	client, err := hetzner.New(project)
	if err != nil && !opts.Down {
		f.Resources() // so that its problems are listed too
	}
	if err != nil {
		return nil, errors.Join(f.Err(), err)
	}
	return client, nil
}

// Plan is what would make a project match a stage.
type Plan struct {
	// Report says what Execute would do.
	Report

	survey *survey
	client *hetzner.Client
	run    *converge.Run
	prices price.List
	parts  map[*item][]*converge.Outcome

	// These stay as planned, while a run may plan again.
	planned     map[*item]Row
	hasSteps    map[*converge.Outcome]bool
	interrupted bool
	marksExpiry bool // the run counts the stage's ttl anew
}

// Make reads the project and plans. The error lists every problem. The Plan is never nil, and with an error cannot be executed.
func Make(ctx context.Context, client *hetzner.Client, f *file.File, opts Options) (*Plan, error) {
	p := &Plan{Report: NewReport(f.Stage), client: client, parts: map[*item][]*converge.Outcome{}}
	var wanted []*file.Resource
	if !opts.Down {
		var err error
		if wanted, err = console.Await(ctx, func() ([]*file.Resource, error) { return f.Resources(), nil }); err != nil { // it reads files
			return p, err
		}
	}
	if opts.deleteNothing = f.Err() != nil; opts.deleteNothing && len(wanted) == 0 {
		return p, f.Err()
	}
	run, err := converge.PrepareFrom(ctx, client, func(v *hetzner.View) []converge.Resource {
		answered := v.Watch()
		p.prices = hetzner.Lookup(v, "pricing", readPrices)
		for _, kind := range kinds {
			kind.Entries(v)
		}
		if !answered() {
			return nil
		}
		p.survey = newSurvey(v, f, wanted, opts)
		return p.survey.tasks()
	}, p.engineOptions(opts))
	if err != nil {
		return p, errors.Join(f.Err(), err)
	}
	p.run = run
	if err := p.keepTargets(); err != nil {
		return p, errors.Join(f.Err(), err)
	}
	p.postponeAgents()
	for _, o := range run.Outcomes {
		it := o.Resource.(*task).item
		p.parts[it] = append(p.parts[it], o)
	}
	if err = p.problems(); err != nil {
		p.describeFailure()
		p.run = nil
		return p, err
	}
	p.describePlan()
	p.planExpiry()
	return p, nil
}

func (p *Plan) engineOptions(opts Options) converge.Options {
	engine := converge.Options{Timeout: opts.Timeout, Recheck: true}
	if opts.Progress == nil {
		return engine
	}
	engine.Progress = func(r converge.Resource, step string) { opts.Progress(r.(*task).name, step) }
	finished := map[*converge.Outcome]bool{}
	engine.Finished = func(o *converge.Outcome) {
		it := o.Resource.(*task).item
		finished[o] = true
		if !slices.ContainsFunc(p.parts[it], func(part *converge.Outcome) bool { return !finished[part] && p.hasSteps[part] }) {
			opts.Progress(it.name, "")
		}
	}
	return engine
}

func (p *Plan) keepTargets() error {
	if p.survey.Replace != nil {
		return p.keepReplaced()
	}
	targets := p.survey.Targets
	if len(targets) == 0 {
		return nil
	}
	var known []string
	for _, it := range p.survey.items {
		known = append(known, it.keys...)
	}
	for _, target := range targets {
		if target == "" || !slices.Contains(known, target) {
			return fmt.Errorf("the stage has no key %q to target%s", target, suggest.Hint(target, known))
		}
	}
	p.run.Keep(func(r converge.Resource) bool { return p.survey.isTarget(r.(*task).item) })
	return nil
}

func (s *survey) isTarget(it *item) bool {
	if s.Replace != nil {
		return it.replaced
	}
	return len(s.Targets) == 0 || slices.ContainsFunc(s.Targets, func(target string) bool { return slices.Contains(it.keys, target) })
}

// id is made from all that the plan would do at Hetzner, and from nothing else.
func (p *Plan) id() string {
	hash := sha256.New()
	encoder := json.NewEncoder(hash)
	_ = encoder.Encode(p.Stage) // all of this is plain data
	if p.survey.file.TTL > 0 {
		_ = encoder.Encode(p.survey.file.TTL)
	}
	for _, o := range p.run.Outcomes {
		plan := o.Plan
		if plan.Steps = slices.DeleteFunc(slices.Clone(plan.Steps), func(s converge.Step) bool { return s.Outside }); plan.Changes() != nil {
			steps := convert.Each(plan.Steps, func(s converge.Step) string { return fmt.Sprint(cmp.Or(s.Detail, s.String()), s.Effect) })
			if plan.Before != nil {
				plan.Secret = "" // only a new server gets it
			}
			_ = encoder.Encode([]any{plan.Address, steps, plan.Before, plan.After, plan.Secret})
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:4])
}

// Outcomes returns the engine's plans, in order.
func (p *Plan) Outcomes() []*converge.Outcome { return p.run.Outcomes }

// Execute carries the plan out, and reports what became of it. The error has a line for each failure.
func (p *Plan) Execute(ctx context.Context) (Report, error) {
	if err := p.postponeExpiry(ctx); err != nil {
		return p.Refused(), err
	}
	p.run.Execute(ctx)
	lingering, release := console.Linger(ctx, 3*time.Second)
	defer release()
	report, err := p.describeRun(lingering, context.Cause(ctx))
	if p.marksExpiry {
		err = errors.Join(err, MarkExpiry(lingering, p.client, p.survey.file, &report, OnAll))
	}
	return report, err
}
