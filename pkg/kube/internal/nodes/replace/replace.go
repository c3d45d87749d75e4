// Package replace replaces the servers of an autoscaler's pool, once it is sure that their successors would be right.
package replace

import (
	"context"
	"errors"
	"slices"

	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/kube/internal/apply"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/check"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/gather"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/install"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/spec"
	"github.com/hstage/hstage/pkg/kube/internal/nodes/outdated"
	"github.com/hstage/hstage/pkg/kube/internal/nodes/teardown"
)

// Pool replaces all of a pool's servers, or only the outdated ones.
func Pool(ctx context.Context, t *teardown.Teardown, pool spec.Pool, onlyOutdated bool) (apply.Report, error) {
	project := hetzner.NewProject(t.Hetzner)
	sources := gather.Opened(t.File, t.Hetzner, t.Cluster, t.Typed)
	sources.Known = project
	facts, err := gather.Read(ctx, sources, gather.ToInstall)
	if err != nil {
		return apply.Report{}, err
	}
	warnings, err := checkInstalled(ctx, facts)
	if err != nil {
		return apply.Report{}, err
	}
	var old []int64
	if err := project.Read(ctx, func(v *hetzner.View) {
		old = nil
		for _, found := range outdated.Pools(t.File, outdated.Servers(v, t.File), facts.Cluster.Nodes, facts.ClusterVersion) {
			for _, server := range found.Servers {
				old = append(old, server.ID)
			}
		}
	}); err != nil {
		return apply.Report{}, err
	}
	report, err := teardown.Replacement{Teardown: t, Group: t.File.Group(pool), Chosen: func(m teardown.Machine, resumed bool) bool {
		return slices.Contains(old, m.Server.ID) || !onlyOutdated && !resumed
	}}.Run(ctx)
	report.Warnings = warnings
	return report.Report, err
}

// checkInstalled refuses unless the autoscaler passes its checks, and is installed as the file has it.
func checkInstalled(ctx context.Context, facts *gather.Facts) (warnings []string, _ error) {
	plan, found := install.Check(facts, install.Allow{})
	if err := found.Err(); err != nil {
		return nil, err
	}
	changes, err := install.Apply(ctx, plan, apply.Options{DryRun: true})
	switch {
	case err != nil:
		return nil, err
	case changes.Changed():
		return nil, errors.New("the cluster's autoscaler is not as the file has it, so new servers would not be either; apply it first")
	case facts.Cluster.Installed.Deployment.Status.ReadyReplicas == 0:
		return nil, errors.New("the autoscaler does not run, so no new server would come; see `autoscaler status`")
	}
	return found.Messages(check.Warning), nil
}
