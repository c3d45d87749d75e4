// Package stageplan makes one plan for a whole stage: its cloud (package stage), its manifests (apply) and its
// autoscaler (install). Up runs them in that order. Down begins with the manifests, and ends with the cloud.
package stageplan

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/hetzner/price"
	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/install"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/render"
	"github.com/hstage/hstage/pkg/kube/internal/remedy"
	"github.com/hstage/hstage/pkg/stage"
	"github.com/hstage/hstage/pkg/stage/file"
)

// Part is one half of a stage. The zero value is both.
type Part string

// The parts.
const (
	Cloud   Part = "cloud"
	Cluster Part = "cluster"
)

// Options say what to plan.
type Options struct {
	stage.Options
	Only    Part
	NoDrain bool
	Allow   install.Allow

	Wait           bool          // until the cluster's objects are ready, or gone
	ObjectTimeout  time.Duration // for each such wait
	ObjectProgress func(apply.Progress)
	Spelling       remedy.Spelling

	// Hetzner is nil for a file that needs no project, if the user has no token.
	Hetzner *hetzner.Client
	// Connect opens the file's context.
	Connect func(context.Context) (*api.Client, error)
}

// Report is what a plan would do, or what a run has done.
type Report struct {
	stage.Report
	Cluster apply.Report
	// AutoscalerConfig is what a plan changes inside the autoscaler's Secret, with the tokens masked.
	AutoscalerConfig []render.Change
	// Replaces names the servers that are made anew.
	Replaces []string
	// NoCluster says why the cluster's part is left out, and what comes next.
	NoCluster string
}

// Deleted returns the names of all that goes.
func (r Report) Deleted() []string { return append(r.Names(stage.Row.Deletes), r.DeletedObjects()...) }

// DeletedObjects returns those of the cluster.
func (r Report) DeletedObjects() (names []string) {
	for _, result := range r.Cluster.Results {
		if result.Action == apply.Deleted {
			names = append(names, result.String())
		}
	}
	return names
}

// add puts one more part's objects into the report.
func (r *Report) add(objects apply.Report, spell remedy.Spelling) {
	r.Cluster.Results, r.Cluster.Secrets = append(r.Cluster.Results, objects.Worded(spell).Results...), r.Cluster.Secrets.With(objects.Secrets)
	r.warn(objects.Warnings...)
	r.Changed = r.Changed || objects.Changed()
	r.Differs = r.Differs || r.Changed || slices.ContainsFunc(objects.Results, func(result apply.Result) bool { return result.Differs })
}

func (r *Report) warn(warnings ...string) {
	for _, warning := range warnings {
		if !slices.Contains(r.Warnings, warning) {
			r.Warnings = append(r.Warnings, warning)
		}
	}
}

// Plan is what would make a project and a cluster match a stage.
type Plan struct {
	Report
	file  *file.File
	opts  Options
	cloud *stage.Plan // nil if that part is left out

	// run carries out the plan, and fills in a report that starts as that of a plan which is not run.
	run func(context.Context, *Report) error
}

// Make reads and plans. The error lists every problem. The Plan is never nil, and with an error cannot be executed.
func Make(ctx context.Context, f *file.File, opts Options) (*Plan, error) {
	if len(opts.Targets) > 0 {
		opts.Only = Cloud
	}
	p := &Plan{Report: Report{Report: stage.NewReport(f.Stage)}, file: f, opts: opts}
	var err error
	switch {
	case opts.Replace != nil:
		err = planReplace(ctx, p)
	case !f.HasCluster():
		p.run, err = p.runCloud, p.planCloud(ctx, stage.Cluster{})
	case opts.Down:
		err = planDown(ctx, p)
	default:
		err = planUp(ctx, p)
	}
	if err != nil {
		p.Plan, p.run = "", nil
		return p, remedy.Word(err, opts.Spelling)
	}
	if p.Plan == "" || p.Cluster.Changed() {
		sum := sha256.Sum256(fmt.Append(nil, f.Stage, cmp.Or(f.Kubernetes, &file.Kubernetes{}).Context, p.Plan, p.Cluster.Fingerprint(), p.AutoscalerConfig, p.Expires))
		p.Plan = fmt.Sprintf("%x", sum[:4])
	}
	return p, nil
}

// planCloud starts the report, so it comes before any other part.
func (p *Plan) planCloud(ctx context.Context, cluster stage.Cluster) (err error) {
	if p.opts.Hetzner == nil && p.opts.Targets != nil {
		return errors.New("--target takes keys of the cloud part, and the file has none")
	}
	if p.opts.Only == Cluster || p.opts.Hetzner == nil {
		return p.file.Err()
	}
	opts := p.opts.Options
	opts.Cluster = cluster
	p.cloud, err = stage.Make(ctx, p.opts.Hetzner, p.file, opts)
	if p.Report.Report = p.cloud.Report; err != nil {
		p.cloud = nil
	}
	return err
}

func (p *Plan) runCloud(ctx context.Context, report *Report) error {
	return execute(ctx, p.cloud, report)
}

// execute runs a plan of the cloud, which may be nil, and puts its outcome into the report.
func execute(ctx context.Context, cloud *stage.Plan, report *Report) error {
	if cloud == nil {
		return nil
	}
	done, err := cloud.Execute(ctx)
	report.Resources, report.Cost.After, report.Expires = done.Resources, done.Cost.After, done.Expires
	report.Changed, report.Differs = report.Changed || done.Changed, report.Differs || done.Differs
	report.warn(done.Warnings...)
	return err
}

// Execute carries the plan out, and reports what became of it. The error has a line for each failure.
func (p *Plan) Execute(ctx context.Context) (Report, error) {
	report := p.Refused()
	report.Cluster, report.Differs = apply.Report{}, false
	err := p.run(ctx, &report)
	if err != nil {
		// What the failure has held up is listed too.
		for _, planned := range p.Refused().Cluster.Results {
			if !slices.ContainsFunc(report.Cluster.Results, func(r apply.Result) bool { return r.Ref == planned.Ref }) {
				report.Cluster.Results = append(report.Cluster.Results, planned)
			}
		}
	}
	return report, remedy.Word(err, p.opts.Spelling)
}

// Refused returns the plan's report as it stands when the plan is not run.
func (p *Plan) Refused() Report {
	report := Report{Report: p.Report.Refused(), Cluster: p.Cluster, NoCluster: p.NoCluster}
	report.Warnings, report.Cluster.Results = slices.Clone(report.Warnings), slices.Clone(report.Cluster.Results)
	for i, result := range report.Cluster.Results {
		if result.Changed {
			report.Cluster.Results[i] = apply.Result{Ref: result.Ref, Strategy: result.Strategy, Action: apply.Skipped, Message: "the plan was not run"}
		}
	}
	return report
}

// Confirm plans again after a user has taken time to answer, and fails unless the plan is still the same.
func (p *Plan) Confirm(ctx context.Context) (*Plan, error) {
	now, err := Make(ctx, p.file, p.opts)
	if err == nil && now.Plan != p.Plan {
		err = errors.New("the stage has changed since the plan was shown, so nothing was changed; run this again")
	}
	return now, err
}

// prices are those that the cloud's plan has read, or else are read now. They never stop a run.
func (p *Plan) prices(ctx context.Context) price.List {
	if p.cloud != nil {
		return p.cloud.Prices()
	}
	list, _ := price.Read(ctx, p.opts.Hetzner)
	p.Cost.Currency = cmp.Or(p.Cost.Currency, list.Currency)
	return list
}
