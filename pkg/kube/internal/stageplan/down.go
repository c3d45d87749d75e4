package stageplan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hstage/hstage/pkg/console"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/observe"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/spec"
	"github.com/hstage/hstage/pkg/kube/internal/nodes/fleet"
	"github.com/hstage/hstage/pkg/kube/internal/nodes/teardown"
	"github.com/hstage/hstage/pkg/kube/internal/remedy"
	"github.com/hstage/hstage/pkg/stage"
)

// down is the plan that takes down a stage with a cluster.
type down struct {
	*Plan
	cluster    *cluster   // nil if it is left out, or cannot be reached
	autoscaler *spec.File // may be nil
	made       made
}

func planDown(ctx context.Context, p *Plan) (err error) {
	d := &down{Plan: p}
	if p.file.HasAutoscaler() {
		d.autoscaler, err = console.Await(ctx, func() (*spec.File, error) { return spec.OfStage(p.file) })
	}
	if p.opts.Only == Cloud && d.autoscaler == nil {
		err = nil // its servers are then like any that the cluster has made
	}
	if err := errors.Join(p.file.Err(), err); err != nil {
		return err
	}
	var reachErr, clusterErr error
	var objects Report
	if p.opts.Only != Cloud {
		d.cluster, reachErr = reach(ctx, p.file, p.opts)
	}
	if reachErr != nil && !errors.As(reachErr, new(absent)) {
		return fmt.Errorf("%w%s", reachErr, onlyCloudHint)
	}
	if d.made.pools = d.autoscaler; d.cluster != nil {
		clusterErr = d.planObjects(ctx, &objects)
	}
	err = p.planCloud(ctx, d.made.forStage())
	p.add(objects.Cluster, p.opts.Spelling)
	p.warn(objects.Warnings...)
	switch {
	case reachErr != nil && !p.file.HasResources() && !p.Changed: // nothing else is to be done, so this is no success
		clusterErr = reachErr
	case reachErr != nil:
		p.NoCluster = fmt.Sprintf("%v, so nothing is removed from it", reachErr)
	case clusterErr != nil:
		clusterErr = fmt.Errorf("%w%s", remedy.Word(clusterErr, p.opts.Spelling), onlyCloudHint)
	}
	p.run = d.run
	return errors.Join(err, clusterErr)
}

const onlyCloudHint = "; --only cloud leaves the cluster alone"

func (d *down) planObjects(ctx context.Context, report *Report) error {
	if d.autoscaler != nil {
		owner, err := observe.StageOf(ctx, d.cluster.typed, d.autoscaler.Autoscaler.Namespace)
		if err != nil {
			return err
		}
		d.made.ownsAutoscaler = owner == d.file.Stage
	}
	if err := d.removeObjects(ctx, report, api.DryRun); err != nil {
		return err
	}
	return d.made.read(ctx, d.cluster, report.Cluster)
}

func (d *down) removeObjects(ctx context.Context, report *Report, mode api.Mode) error {
	objects, err := apply.DeleteSet(ctx, d.cluster.Client, d.cluster.options(mode))
	if report.add(objects, d.opts.Spelling); err != nil || !d.made.ownsAutoscaler {
		return err
	}
	t := teardown.Teardown{
		File: d.autoscaler, Cluster: d.cluster.Client, Typed: d.cluster.typed, DryRun: mode == api.DryRun, Timeout: d.opts.ObjectTimeout,
		Waiting: func(what string) { d.opts.ObjectProgress(apply.Progress{Waiting: what}) },
	}
	objects, err = t.RemoveAutoscaler(ctx)
	report.add(objects, d.opts.Spelling)
	return err
}

func (d *down) run(ctx context.Context, report *Report) error {
	if d.cluster == nil {
		return d.runCloud(ctx, report)
	}
	if err := d.removeObjects(ctx, report, api.ForReal); err != nil {
		return fmt.Errorf("%w; nothing was deleted at Hetzner%s", remedy.Word(err, d.opts.Spelling), onlyCloudHint)
	}
	if d.cloud == nil || !report.Changed {
		return d.runCloud(ctx, report)
	}
	cloud, err := d.planAgain(ctx)
	if err != nil {
		return err
	}
	return execute(ctx, cloud, report)
}

// planAgain plans the cloud with the servers that the autoscaler ordered before it stopped, and without what the
// cluster has deleted itself.
func (d *down) planAgain(ctx context.Context) (*stage.Plan, error) {
	if err := d.awaitArrivals(ctx); err != nil {
		return nil, err
	}
	opts := d.opts.Options
	opts.Cluster = d.made.forStage()
	cloud, err := stage.Make(ctx, d.opts.Hetzner, d.file, opts)
	if err != nil {
		return nil, err
	}
	agreed := d.Names(stage.Row.Deletes)
	for _, servers := range cloud.Groups() {
		for _, server := range servers {
			if d.made.isPooled(hetzner.Servers.Entry(server)) {
				agreed = append(agreed, server.Name)
			}
		}
	}
	for _, name := range cloud.Names(stage.Row.Deletes) {
		if !slices.Contains(agreed, name) {
			return nil, fmt.Errorf("the project has changed since the plan, which did not delete %s; run this again", name)
		}
	}
	return cloud, nil
}

// awaitArrivals waits until each new server of the pools is in a network, which is what shows whose it is.
func (d *down) awaitArrivals(ctx context.Context) error {
	if d.autoscaler == nil {
		return nil
	}
	return hetzner.Poll(ctx, func() (arrived bool, err error) {
		err = hetzner.NewProject(d.opts.Hetzner).Read(ctx, func(v *hetzner.View) {
			network := hetzner.Networks.Pick(hetzner.Networks.All(v, nil), d.autoscaler.Hetzner.Network)
			servers := hetzner.Servers.All(v, nil)
			arrived = network == nil || len(fleet.New(d.autoscaler, network, servers, time.Now()).Arriving) == 0
		})
		if err == nil && !arrived {
			d.opts.ObjectProgress(apply.Progress{Waiting: "the autoscaler's last servers to enter the network"})
		}
		return arrived, err
	})
}
