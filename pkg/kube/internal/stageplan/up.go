package stageplan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hstage/hstage/pkg/console"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/spec"
	"github.com/hstage/hstage/pkg/kube/internal/manifest"
	"github.com/hstage/hstage/pkg/kube/internal/nodes/rolling"
	"github.com/hstage/hstage/pkg/resource"
	"github.com/hstage/hstage/pkg/stage"
)

// up is the plan that brings up a stage with a cluster.
type up struct {
	*Plan
	cluster    *cluster // nil if it cannot be reached
	manifests  []manifest.Object
	autoscaler autoscaler
	orphans    []manifest.Object // Nodes whose server has gone

	// Whether a part has anything to do.
	manifestsChange, autoscalerChanges bool
}

func planUp(ctx context.Context, p *Plan) error {
	u := &up{Plan: p, autoscaler: autoscaler{opts: p.opts}}
	var manifestsErr, autoscalerErr, reachErr error
	u.manifests, manifestsErr = loadManifests(ctx, p.file)
	if p.file.HasAutoscaler() {
		u.autoscaler.file, autoscalerErr = console.Await(ctx, func() (*spec.File, error) { return spec.OfStage(p.file) })
	}
	if p.file.Err() == nil {
		u.cluster, reachErr = reach(ctx, p.file, p.opts)
	}
	cloudErr := u.planCloudWithNodes(ctx, reachErr)
	if reachErr != nil && !errors.As(reachErr, new(absent)) && p.opts.Only != Cloud {
		return errors.Join(cloudErr, manifestsErr, autoscalerErr, reachErr)
	}
	if u.onCluster() {
		u.autoscaler.cluster = u.cluster
	} else if reachErr != nil && (len(u.manifests) > 0 || p.file.HasAutoscaler()) {
		u.noteNoCluster(reachErr)
	}
	if manifestsErr == nil {
		manifestsErr = u.planManifests(ctx)
	}
	if u.autoscaler.file != nil && cmp.Or(cloudErr, autoscalerErr) == nil {
		autoscalerErr = u.planAutoscaler(ctx)
	}
	p.run = u.run
	return errors.Join(cloudErr, manifestsErr, autoscalerErr)
}

// onCluster reports whether the run includes the manifests and the autoscaler.
func (u *up) onCluster() bool { return u.cluster != nil && u.opts.Only != Cloud }

func (u *up) noteNoCluster(cause error) {
	next := "install Kubernetes on them, give the kubeconfig that context, and run up again"
	if u.opts.Only == Cloud {
		u.NoCluster = fmt.Sprintf("%v; once the servers are there, %s", cause, next)
		return
	}
	u.NoCluster = fmt.Sprintf("%v, so the manifests and the autoscaler are not planned; if the cluster is yet to be made, up --only cloud builds the servers; then %s", cause, next)
	u.Differs = true
}

// planCloudWithNodes plans the cloud so that no Node is stopped or deleted undrained.
func (u *up) planCloudWithNodes(ctx context.Context, reachErr error) error {
	const remedy = "--no-drain goes on without draining or waiting"
	if u.opts.NoDrain {
		return u.planCloud(ctx, stage.Cluster{})
	}
	if u.cluster == nil || u.cluster.nodesErr != nil {
		err := u.planCloud(ctx, stage.Cluster{})
		if names := u.StoppedOrDeleted(); err == nil && names != nil {
			cause := cmp.Or(reachErr, cmp.Or(u.cluster, &cluster{}).nodesErr)
			return fmt.Errorf("the plan stops or deletes %s, and cannot see whether that needs a drain: %w; %s", resource.List(names), cause, remedy)
		}
		return err
	}
	nodes := rolling.New(u.cluster.typed, u.file.Stage, u.cluster.nodes)
	if err := u.planCloud(ctx, stage.Cluster{Around: nodes.Around}); u.cloud == nil {
		return err
	}
	if err := nodes.Prepare(u.cloud.Groups(), u.cloud.Outcomes()); err != nil {
		return fmt.Errorf("%w; repair that first, or %s", err, remedy)
	}
	if err := u.cloud.Project().Read(ctx, func(v *hetzner.View) {
		for _, node := range nodes.Orphans(hetzner.Servers.All(v, nil)) {
			u.orphans = append(u.orphans, apply.Named(api.Nodes.In("", node.Name), "an interrupted run"))
		}
	}); err != nil {
		return err
	}
	return u.deleteOrphans(ctx, &u.Report, api.DryRun)
}

func (u *up) deleteOrphans(ctx context.Context, report *Report, mode api.Mode) error {
	if u.orphans == nil {
		return nil
	}
	objects, err := apply.Delete(ctx, u.cluster.Client, u.orphans, u.cluster.optionsOutsideSet(mode))
	report.add(objects, u.opts.Spelling)
	return err
}

func (u *up) planManifests(ctx context.Context) error {
	if !u.onCluster() {
		return manifest.CheckOffline(u.manifests)
	}
	objects, err := apply.Run(ctx, u.cluster.Client, u.manifests, u.cluster.options(api.DryRun))
	u.add(objects, u.opts.Spelling)
	if u.manifestsChange = objects.Changed(); err != nil {
		return err
	}
	// The server has not seen what goes into a new namespace, nor anything of a user who may only read.
	var unchecked []manifest.Object
	for _, r := range objects.Results {
		if r.Changed && r.Source != nil && (r.Action == apply.Created && r.Message != "" || slices.Contains(objects.Warnings, apply.NotChecked)) {
			unchecked = append(unchecked, *r.Source)
		}
	}
	return manifest.CheckOffline(unchecked)
}

func (u *up) planAutoscaler(ctx context.Context) error {
	objects, config, err := u.autoscaler.plan(ctx, u.cloud, u.manifests)
	u.add(objects, u.opts.Spelling)
	u.AutoscalerConfig = config
	u.autoscalerChanges, u.Cost.Pools = objects.Changed(), costOfPools(u.autoscaler.file, u.prices(ctx))
	return err
}

func (u *up) run(ctx context.Context, report *Report) error {
	if err := u.deleteOrphans(ctx, report, api.ForReal); err != nil {
		return err
	}
	if err := u.runCloud(ctx, report); err != nil || !u.onCluster() {
		return err
	}
	if !u.manifestsChange && !u.autoscalerChanges && !u.opts.Wait {
		report.add(apply.Report{Results: slices.Clone(u.Cluster.Results[len(u.orphans):])}, u.opts.Spelling)
		return nil
	}
	if err := u.checkPrunes(ctx, report); err != nil {
		return err
	}
	objects, err := apply.Run(ctx, u.cluster.Client, u.manifests, u.cluster.options(api.ForReal))
	if report.add(objects, u.opts.Spelling); err != nil || u.autoscaler.file == nil {
		return err
	}
	objects, err = u.autoscaler.run(ctx)
	report.add(objects, u.opts.Spelling)
	return err
}

// checkPrunes makes sure that the time which the cloud has taken adds no deletion to the plan.
func (u *up) checkPrunes(ctx context.Context, report *Report) error {
	if !report.Changed {
		return nil
	}
	objects, err := apply.Run(ctx, u.cluster.Client, u.manifests, u.cluster.options(api.DryRun))
	agreed := u.DeletedObjects()
	for _, name := range (Report{Cluster: objects}).DeletedObjects() {
		if !slices.Contains(agreed, name) {
			return fmt.Errorf("the cluster has changed since the plan, which did not delete %s; run this again", name)
		}
	}
	return err
}
