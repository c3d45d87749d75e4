package stageplan

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hstage/hstage/pkg/convert"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply"
	"github.com/hstage/hstage/pkg/kube/internal/apply/applyset"
	"github.com/hstage/hstage/pkg/kube/internal/manifest"
	"github.com/hstage/hstage/pkg/kube/internal/nodes/outdated"
	"github.com/hstage/hstage/pkg/kube/internal/remedy"
	"github.com/hstage/hstage/pkg/stage"
)

// up is the plan that brings up a stage with a cluster.
type up struct {
	*servers
	manifests         []manifest.Object
	autoscaler        autoscaler
	objects           apply.Report // the plan for those two
	parent            apply.Report // the change of the set's parent, if only that shows that a down has begun
	marksExpiry       bool
	needs, notedNeeds string // the manifests' objects, as planned and as the set's parent lists them
}

func planUp(ctx context.Context, p *Plan) error {
	manifests, manifestsErr := loadManifests(ctx, p.file)
	s, err := planServers(ctx, p)
	u := &up{servers: s, manifests: manifests, autoscaler: autoscaler{opts: p.opts}}
	if s.settings != nil && len(s.settings.Pools) > 0 {
		u.autoscaler.file = s.settings
	}
	switch {
	case u.onCluster():
		u.autoscaler.cluster = u.cluster
	case s.reachErr != nil && !errors.As(s.reachErr, new(absent)) && p.opts.Only != Cloud:
		return errors.Join(err, manifestsErr, s.reachErr)
	case s.reachErr != nil && (len(manifests) > 0 || p.file.HasAutoscaler()):
		u.noteNoCluster(s.reachErr)
	}
	if manifestsErr == nil {
		manifestsErr = u.planManifests(ctx)
	}
	if u.autoscaler.file != nil && err == nil {
		err = u.planAutoscaler(ctx)
	}
	if err == nil && manifestsErr == nil && u.onCluster() {
		err = u.planParent(ctx)
	}
	p.run = u.run
	return errors.Join(err, manifestsErr)
}

func (u *up) planParent(ctx context.Context) error {
	parent, err := u.cluster.Get(ctx, u.cluster.parent())
	if parent != nil {
		u.notedNeeds = parent.GetAnnotations()[applyset.NeedsAnnotation]
	}
	if parent != nil && u.notedNeeds == "" && u.needs != "" && !u.objects.Changed() {
		u.parent.Results = []apply.Result{{Ref: u.cluster.parent(), Action: apply.Updated, Changed: true, Message: "other stages keep objects for this one again"}}
		u.addObjects(u.parent)
	}
	u.planParentsExpiry(parent)
	return err
}

// onCluster reports whether the run includes the manifests and the autoscaler.
func (u *up) onCluster() bool { return u.cluster != nil && u.opts.Only != Cloud }

func (u *up) noteNoCluster(cause error) {
	next := "install Kubernetes on them, give the kubeconfig that context, and run up again"
	if len(u.file.Servers) == 0 {
		u.NoCluster, u.Differs = fmt.Sprintf("%v, so nothing on it is planned", cause), u.Differs || u.opts.Only != Cloud
		return
	}
	if u.opts.Only == Cloud {
		u.NoCluster = fmt.Sprintf("%v; once the servers are there, %s", cause, next)
		return
	}
	u.NoCluster = fmt.Sprintf("%v, so the manifests and the autoscaler are not planned; if the cluster is yet to be made, up --only cloud builds the servers; then %s", cause, next)
	u.Differs = true
}

func (u *up) planManifests(ctx context.Context) error {
	if !u.onCluster() {
		return manifest.CheckOffline(u.manifests)
	}
	objects, err := apply.Run(ctx, u.cluster.Client, u.manifests, u.cluster.options(api.DryRun))
	if u.addObjects(objects); err != nil {
		return err
	}
	inFile := slices.DeleteFunc(slices.Clone(objects.Results), func(r apply.Result) bool { return r.Source == nil })
	u.needs = applyset.NeedsOf(convert.Each(inFile, func(r apply.Result) api.Ref { return r.Ref }))
	var unchecked []manifest.Object
	for _, r := range objects.Results {
		if !r.Changed || r.Source == nil {
			continue
		}
		if slices.Contains(r.Remedy.Settings, remedy.Setting{Option: remedy.Adopt}) { // it is another stage's, or another set's
			err = errors.Join(err, r.Remedy.For(r.Source.Position.Errorf("%s would be changed, but %s", r.Ref, r.Message)))
		}
		// The server has not seen a creation that has a note, as in a new namespace, nor anything of a user who may only read.
		if r.Action == apply.Created && r.Message != "" || slices.Contains(objects.Warnings, apply.NotChecked) {
			unchecked = append(unchecked, *r.Source)
		}
	}
	return errors.Join(err, manifest.CheckOffline(unchecked))
}

func (u *up) addObjects(objects apply.Report) {
	u.add(objects, u.opts.Spelling)
	u.objects.Results = append(u.objects.Results, objects.Results...)
}

func (u *up) planAutoscaler(ctx context.Context) error {
	objects, config, err := u.autoscaler.plan(ctx, u.cloud, u.manifests)
	u.addObjects(objects)
	u.AutoscalerConfig, u.Cost.Pools = config, costOfPools(u.settings, u.prices(ctx))
	if err != nil || u.cloud == nil || !u.onCluster() {
		return err
	}
	var found []outdated.Pool
	err = u.cloud.Project().Read(ctx, func(v *hetzner.View) {
		found = outdated.Pools(u.settings, outdated.Servers(v, u.settings), u.cluster.nodes, u.cluster.version)
	})
	for _, pool := range found {
		u.warn(pool.String())
	}
	return err
}

func (u *up) run(ctx context.Context, report *Report) error {
	if err := u.markExpiry(ctx, &Report{}, stage.OnOne); err != nil {
		return err
	}
	err := u.runParts(ctx, report)
	return errors.Join(err, u.markExpiry(ctx, report, stage.OnAll))
}

func (u *up) runParts(ctx context.Context, report *Report) error {
	if err := u.servers.run(ctx, report); err != nil {
		return err
	}
	if u.opts.Wait && u.agents.facts != nil && u.opts.Targets == nil {
		if err := u.agents.await(ctx, u.cluster); err != nil {
			return err
		}
	}
	if !u.onCluster() {
		return nil
	}
	if !u.objects.Changed() && !u.opts.Wait && u.needs == u.notedNeeds {
		report.add(u.objects, u.opts.Spelling)
		return nil
	}
	if err := u.checkPrunes(ctx, report); err != nil {
		return err
	}
	options := u.cluster.options(api.ForReal)
	options.Begun = u.noteOnParent
	objects, err := apply.Run(ctx, u.cluster.Client, u.manifests, options)
	if err == nil {
		objects.Results = append(objects.Results, u.parent.Results...)
	}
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

// noteOnParent is called as soon as the set's parent exists, since the run may be killed.
func (u *up) noteOnParent(ctx context.Context) (err error) {
	if u.needs != u.notedNeeds {
		_, err = u.cluster.patchParent(ctx, map[string]any{"annotations": map[string]any{applyset.NeedsAnnotation: convert.OrNil(u.needs)}})
	}
	if err != nil || !u.marksExpiry {
		return err
	}
	return u.markParentsExpiry(ctx, &Report{})
}
