// Package apply brings a cluster to a set of manifests, or removes them from it.
//
// A run resolves and checks all of its input, observes the live objects in bulk, and then goes through
// the phases. Each object gets a plan, which a dry run reports and a real run executes.
package apply

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/manifest"
	"github.com/hstage/hstage/pkg/kube/internal/parallel"
	"github.com/hstage/hstage/pkg/kube/internal/secret"
	"github.com/hstage/hstage/pkg/kube/internal/strategy"
)

// DefaultTimeout is how long a wait may last unless Options says otherwise.
const DefaultTimeout = 5 * time.Minute

// Options are a user's choices. The zero value is a plain apply with the default table.
type Options struct {
	Policy         strategy.Policy
	DryRun         bool
	Wait           bool          // until objects are ready, or gone
	Timeout        time.Duration // for each wait
	ApplySet       string        // if set, prune what an earlier run of this set applied
	AllowDataLoss  bool
	FailOnConflict bool           // instead of taking a field from its owner
	Progress       func(Progress) // never called concurrently
	// AfterApply, if set, is called once every object is applied without failure, before any wait.
	AfterApply func(context.Context) error
}

// Verb is Run or Delete.
type Verb func(context.Context, *api.Client, []manifest.Object, Options) (Report, error)

type run struct {
	Options
	client  *api.Client
	catalog *api.Catalog
	targets []*target // the input's, then those to prune
	failed  []*target // in earlier phases
	hpas    listing
	claims  listing
	setPods listing // those that a StatefulSet has made

	mu       sync.Mutex
	progress Progress
}

var errInterrupted = errors.New("interrupted; run the same command again to finish")

// refuse ends a run that has written nothing.
func refuse(ctx context.Context, err error) (Report, error) {
	if ctx.Err() != nil {
		err = errors.New("interrupted; nothing was changed")
	}
	return Report{}, err
}

// Run applies objects. The error lists every failure; the Report says what was done all the same.
// If the input is at fault nothing was written, and the Report is empty.
func Run(ctx context.Context, client *api.Client, objects []manifest.Object, options Options) (Report, error) {
	r := newRun(client, options)
	if err := r.resolve(ctx, objects, r.locate); err != nil {
		return refuse(ctx, err)
	}
	set, err := r.openApplySet(ctx)
	if err != nil {
		return refuse(ctx, err)
	}
	return r.finish(ctx, r.apply(ctx, set))
}

func newRun(client *api.Client, options Options) *run {
	options.Timeout = cmp.Or(options.Timeout, DefaultTimeout)
	r := &run{
		Options: options, client: client, hpas: listing{resource: api.HPAs}, claims: listing{resource: api.Claims},
		setPods: listing{resource: api.Pods, query: url.Values{"labelSelector": {appsv1.StatefulSetPodNameLabel}}},
	}
	client.OnShed(func() { r.waiting("the API server, which is shedding load") })
	return r
}

func (r *run) apply(ctx context.Context, set *applySet) error {
	if err := r.observe(ctx, r.targets); err != nil {
		return err
	}
	if set != nil {
		if err := r.widen(ctx, set); err != nil {
			return err
		}
	}
	for _, phase := range inPhases(r.targets) {
		if err := r.each(ctx, phase, r.converge); err != nil {
			return err
		}
		r.failed = append(r.failed, slices.DeleteFunc(phase, func(t *target) bool { return t.action != Failed })...)
	}
	if r.AfterApply != nil && r.allWell(ctx) {
		if err := r.AfterApply(ctx); err != nil {
			return err
		}
	}
	if r.Wait && !r.DryRun && r.allWell(ctx) {
		if err := r.awaitReady(ctx); err != nil {
			return err
		}
	}
	if set != nil && r.allWell(ctx) {
		return r.prune(ctx, set)
	}
	return nil
}

func (r *run) allWell(ctx context.Context) bool {
	return ctx.Err() == nil && !slices.ContainsFunc(r.targets, func(t *target) bool { return t.action == Failed })
}

// observe reads the live state of the targets that can have one. Where the cluster does not serve a
// target's version yet, it is read at another.
func (r *run) observe(ctx context.Context, targets []*target) error {
	targets = slices.DeleteFunc(slices.Clone(targets), func(t *target) bool {
		return len(r.catalog.Versions(t.GroupKind())) == 0 || t.Name == "" || t.err != nil
	})
	refs := make([]api.Ref, len(targets))
	for i, t := range targets {
		if refs[i] = t.Ref; !t.served {
			refs[i].Resource = r.catalog.Versions(t.GroupKind())[0]
		}
	}
	seen, err := r.client.Observe(ctx, refs)
	for i, t := range targets {
		t.live, t.err = seen[i].Object, seen[i].Err
	}
	return err
}

// each does the work for targets that have no outcome yet, concurrently, and starts none once ctx has ended.
func (r *run) each(ctx context.Context, targets []*target, work func(context.Context, *target) error) error {
	return parallel.Each(targets, parallel.Requests, func(_ int, t *target) error {
		if t.action != "" || ctx.Err() != nil {
			return ctx.Err()
		}
		err := t.err
		if err == nil {
			err = work(ctx, t)
		}
		switch doubt, unconfirmed := errors.AsType[*unconfirmedWrite](err); {
		case err == nil:
		case unconfirmed:
			t.fail(explain(err, t.want, t.live))
			t.changed, t.before, t.after = true, doubt.before, doubt.after
		case errors.Is(err, context.Canceled), errors.Is(err, context.Cause(ctx)):
			t.note("interrupted")
		default:
			t.fail(explain(err, t.want, t.live))
		}
		r.tell(func(p *Progress) { p.Done, p.Total, p.Waiting = p.Done+1, len(r.targets), "" })
		return nil
	})
}

func (r *run) tell(update func(*Progress)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	update(&r.progress)
	if r.Progress != nil {
		r.Progress(r.progress)
	}
}

func (r *run) waiting(what string) { r.tell(func(p *Progress) { p.Waiting = what }) }

func (r *run) mode() api.Mode { return api.Mode(r.DryRun) }

// finish makes the report, and joins its failures with the error that ended the run, if any.
func (r *run) finish(ctx context.Context, err error) (Report, error) {
	var secrets []*api.Object
	for _, t := range r.targets {
		secrets = append(secrets, t.want, t.live)
	}
	var report Report
	for _, t := range r.targets {
		report.Results = append(report.Results, t.result())
	}
	for _, warning := range r.client.Warnings() {
		report.Warnings = append(report.Warnings, secret.WordScrubber(secrets...).Replace(warning))
	}
	if ctx.Err() != nil {
		err = errInterrupted
	}
	return report, errors.Join(report.failures(), err)
}
