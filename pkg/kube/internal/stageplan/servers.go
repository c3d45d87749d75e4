package stageplan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/console"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/spec"
	"github.com/hstage/hstage/pkg/kube/internal/manifest"
	"github.com/hstage/hstage/pkg/kube/internal/nodes/rolling"
	"github.com/hstage/hstage/pkg/kube/internal/nodes/teardown"
	"github.com/hstage/hstage/pkg/resource"
	"github.com/hstage/hstage/pkg/stage"
)

// servers is the cloud's part of a plan for a stage with a cluster. No Node is stopped or deleted undrained.
type servers struct {
	*Plan
	cluster  *cluster // nil if it cannot be reached
	reachErr error
	settings *spec.File // the autoscaler's; nil unless the file has valid ones
	agents   *agents
	orphans  []manifest.Object // Nodes whose server has gone
}

func planServers(ctx context.Context, p *Plan) (*servers, error) {
	s := &servers{Plan: p}
	var settingsErr, agentsErr error
	if p.file.HasAutoscaler() {
		if s.settings, settingsErr = console.Await(ctx, func() (*spec.File, error) { return spec.OfStage(p.file) }); settingsErr != nil {
			s.settings = nil
		}
	}
	if s.agents = newAgents(p.file, s.settings); p.file.Err() == nil {
		s.cluster, s.reachErr = reach(ctx, p.file, p.opts)
	}
	var hooks stage.Cluster
	if p.opts.Only != Cluster {
		agentsErr = s.agents.addUserData(ctx, autoscaler{s.settings, p.opts, s.cluster}, &hooks)
	}
	err := s.planWithNodes(ctx, hooks)
	if err == nil && p.cloud != nil && agentsErr == nil {
		err = s.checkLocalVolumes(ctx)
		var warnings []string
		warnings, agentsErr = s.agents.checkNew(ctx, p.cloud)
		p.warn(warnings...)
	}
	return s, errors.Join(err, settingsErr, agentsErr)
}

func (s *servers) planWithNodes(ctx context.Context, hooks stage.Cluster) error {
	const remedy = "--no-drain goes on without draining or waiting"
	if s.cluster == nil || s.cluster.nodesErr != nil {
		err := s.planCloud(ctx, hooks)
		if names := s.StoppedOrDeleted(); err == nil && names != nil && !s.opts.NoDrain {
			cause := cmp.Or(s.reachErr, cmp.Or(s.cluster, &cluster{}).nodesErr)
			return fmt.Errorf("the plan stops or deletes %s, and cannot see whether that needs a drain: %w; %s", resource.List(names), cause, remedy)
		}
		return err
	}
	nodes := rolling.New(s.cluster.typed, s.file.Stage, s.cluster.nodes)
	if hooks.NodeOf = nodes.NodeOf; !s.opts.NoDrain {
		hooks.Around = nodes.Around
	}
	if err := s.planCloud(ctx, hooks); s.cloud == nil {
		return err
	}
	if err := nodes.Prepare(s.cloud.Groups(), s.cloud.Outcomes()); err != nil {
		return fmt.Errorf("%w; repair that first, or %s", err, remedy)
	}
	if err := s.cloud.Project().Read(ctx, func(v *hetzner.View) {
		for _, node := range nodes.Orphans(hetzner.Servers.All(v, nil)) {
			s.orphans = append(s.orphans, apply.Named(api.Nodes.In("", node.Name), "an interrupted run"))
		}
	}); err != nil {
		return err
	}
	return s.deleteOrphans(ctx, &s.Report, api.DryRun)
}

// checkLocalVolumes refuses to take a disk that holds a PersistentVolume.
func (s *servers) checkLocalVolumes(ctx context.Context) error {
	var lost []*hcloud.Server
	names := s.Names(func(r stage.Row) bool { return r.Kind == hetzner.Servers.Name && (r.Deletes() || r.Wipes()) })
	for _, group := range s.cloud.Groups() {
		lost = append(lost, slices.DeleteFunc(group, func(server *hcloud.Server) bool { return !slices.Contains(names, server.Name) })...)
	}
	if len(lost) == 0 || s.cluster == nil || s.opts.AllowDataLoss {
		return nil
	}
	return teardown.CheckVolumes(ctx, s.cluster.typed, lost)
}

func (s *servers) deleteOrphans(ctx context.Context, report *Report, mode api.Mode) error {
	if s.orphans == nil {
		return nil
	}
	objects, err := apply.Delete(ctx, s.cluster.Client, s.orphans, s.cluster.optionsOutsideSet(mode))
	report.add(objects, s.opts.Spelling)
	return err
}

func (s *servers) run(ctx context.Context, report *Report) error {
	if err := s.deleteOrphans(ctx, report, api.ForReal); err != nil {
		return err
	}
	return s.runCloud(ctx, report)
}
