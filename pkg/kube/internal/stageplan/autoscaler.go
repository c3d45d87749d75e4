package stageplan

import (
	"cmp"
	"context"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/hetzner/price"
	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/check"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/gather"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/install"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/observe"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/render"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/spec"
	"github.com/hstage/hstage/pkg/kube/internal/manifest"
	"github.com/hstage/hstage/pkg/stage"
)

// autoscaler is the one of a stage that is brought up.
type autoscaler struct {
	file    *spec.File
	opts    Options
	cluster *cluster // nil if it is left out
}

func (a autoscaler) sources() gather.Sources {
	c := cmp.Or(a.cluster, &cluster{})
	return gather.Opened(a.file, a.opts.Hetzner, c.Client, c.typed)
}

// predict changes a project into what a plan would leave of it.
func predict(p *observe.Project, cloud *stage.Plan) {
	p.Networks, p.Firewalls = stage.Predicted(cloud, hetzner.Networks, p.Networks), stage.Predicted(cloud, hetzner.Firewalls, p.Firewalls)
	p.SSHKeys, p.PlacementGroups = stage.Predicted(cloud, hetzner.SSHKeys, p.SSHKeys), stage.Predicted(cloud, hetzner.PlacementGroups, p.PlacementGroups)
	p.Servers, p.LoadBalancers = stage.Predicted(cloud, hetzner.Servers, p.Servers), stage.Predicted(cloud, hetzner.LoadBalancers, p.LoadBalancers)
}

// check looks at the project as cloud would leave it, and at the cluster as the manifests would. Both may be nil.
func (a autoscaler) check(ctx context.Context, cloud *stage.Plan, manifests []manifest.Object) (install.Plan, check.Report, error) {
	sources, depth := a.sources(), gather.ToInstall
	if a.cluster == nil {
		depth = gather.NoCluster
	}
	if cloud != nil {
		sources.Known = cloud.Project()
	}
	facts, err := gather.Read(ctx, sources, depth)
	if err != nil {
		return install.Plan{}, check.Report{}, err
	}
	if facts.Project != nil && cloud != nil {
		predict(facts.Project, cloud)
	}
	for _, object := range manifests {
		if facts.Cluster != nil {
			facts.Cluster.Expect(&object.Unstructured, a.cluster.Namespace, a.file.Autoscaler)
		}
	}
	plan, report := install.Check(facts, a.opts.Allow)
	return plan, report, report.Err()
}

// plan is a dry run, or without a cluster only the check.
// It also returns the changes to the config, which its Secret hides.
func (a autoscaler) plan(ctx context.Context, cloud *stage.Plan, manifests []manifest.Object) (objects apply.Report, config []render.Change, _ error) {
	plan, found, err := a.check(ctx, cloud, manifests)
	if err == nil && a.cluster != nil {
		objects, err = install.Apply(ctx, plan, a.cluster.optionsOutsideSet(api.DryRun))
	}
	if err == nil && objects.Changed() {
		config, err = plan.ConfigChanges(false)
	}
	objects.Warnings = append(objects.Warnings, found.Messages(check.Warning)...)
	return objects, config, err
}

// run checks again, since Hetzner has only now given the ids.
func (a autoscaler) run(ctx context.Context) (apply.Report, error) {
	plan, _, err := a.check(ctx, nil, nil)
	if err != nil {
		return apply.Report{}, err
	}
	return install.Apply(ctx, plan, a.cluster.optionsOutsideSet(api.ForReal))
}

// costOfPools returns what the pools cost a month, from all at their min to all at their max.
func costOfPools(f *spec.File, prices price.List) *stage.Range {
	var least, most price.Cost
	for _, pool := range f.Pools {
		each := prices.OfNew(&hcloud.ServerType{Name: pool.ServerType}, pool.Location, f.Hetzner.PublicIPv4)
		least, most = least.Plus(each.Times(pool.Min)), most.Plus(each.Times(pool.Max))
	}
	return &stage.Range{Min: least.String(), Max: most.String()}
}
