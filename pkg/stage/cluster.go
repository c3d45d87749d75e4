package stage

import (
	"cmp"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/hetzner/price"
	"github.com/hstage/hstage/pkg/stage/file"
	"github.com/hstage/hstage/pkg/stage/owner"
)

// Cluster is what a front end that links Kubernetes adds to a plan. The zero value adds nothing.
type Cluster struct {
	// Around returns the plan of an existing server with the steps for its Node. It is called concurrently.
	Around func(converge.Plan, *hcloud.Server) converge.Plan

	// Made reports whether the cluster shows that it has made something for the stage with these servers.
	Made func(e *hetzner.Entry, servers []*hcloud.Server) bool
	// Ends reports whether something that the cluster has made ends with the stage's autoscaler or manifests,
	// so that deleting it loses no data.
	Ends func(*hetzner.Entry) bool
}

// groupOf returns the turns that a server takes, also if the file no longer has it.
func (s *survey) groupOf(it *item) converge.Turns {
	if it.want != nil {
		return converge.Turns{Group: it.want.Entry, Serial: it.want.Settings.(file.Member).Serial}
	}
	entry := memberNumber.ReplaceAllString(it.have.Labels[keyLabel], "")
	return converge.Turns{Group: entry, Serial: *cmp.Or(s.file.Servers[entry].Serial, s.file.ServerDefaults.Serial, new(1))}
}

// withNode adds the steps for a server's Node.
func (t *task) withNode(plan converge.Plan, now *hetzner.Entry) converge.Plan {
	server, exists := recordOf(now).(*hcloud.Server)
	if !exists || t.survey.Cluster.Around == nil {
		return plan
	}
	extended := t.survey.Cluster.Around(plan, server)
	if len(extended.Steps) > len(plan.Steps) {
		extended.Turns = t.survey.groupOf(t.item)
	}
	return extended
}

// Groups returns the servers of each group that exist, with those that are to go.
func (p *Plan) Groups() map[string][]*hcloud.Server {
	groups := map[string][]*hcloud.Server{}
	for _, it := range p.survey.items {
		if server, exists := recordOf(it.have).(*hcloud.Server); exists && (it.want != nil || it.goes) {
			group := p.survey.groupOf(it).Group
			groups[group] = append(groups[group], server)
		}
	}
	return groups
}

// Project returns the project as the plan has read it.
func (p *Plan) Project() *hetzner.Project { return p.survey.view.Project }

// Prices returns the price list, which is empty if it could not be read.
func (p *Plan) Prices() price.List { return p.prices }

// Predicted returns a list of one kind as the plan would leave it.
func Predicted[T any](p *Plan, kind hetzner.Kind[T], items []*T) []*T {
	return converge.Predicted(p.run, kind, items)
}

// isClusters reports whether the stage's cluster has made something. A label is no proof in a shared project.
func (s *survey) isClusters(e *hetzner.Entry) bool {
	if !owner.MadeByCluster(e) || e.Labels[hetzner.StageLabel] != "" {
		return false
	}
	return s.isTied(e) || s.Cluster.Made != nil && s.Cluster.Made(e, s.ownServers())
}

func (s *survey) ownServers() (own []*hcloud.Server) {
	for _, e := range s.entries[servers] {
		if s.owns(e) && !isHeld(e) {
			own = append(own, e.Record.(*hcloud.Server))
		}
	}
	return own
}

// isTied reports whether something is attached to the stage's servers or networks.
func (s *survey) isTied(e *hetzner.Entry) bool {
	ours := func(kind string, id int64) bool {
		other := kinds[kind].EntryWithID(s.view, id)
		return other != nil && (s.owns(other) || s.isClusters(other))
	}
	switch r := e.Record.(type) {
	case *hcloud.Server:
		return slices.ContainsFunc(r.PrivateNet, func(n hcloud.ServerPrivateNet) bool { return ours(networks, n.Network.ID) })
	case *hcloud.Volume:
		return r.Server != nil && ours(servers, r.Server.ID)
	case *hcloud.LoadBalancer:
		return slices.ContainsFunc(r.PrivateNet, func(n hcloud.LoadBalancerPrivateNet) bool { return ours(networks, n.Network.ID) }) ||
			slices.ContainsFunc(r.Targets, func(t hcloud.LoadBalancerTarget) bool { return t.Server != nil && ours(servers, t.Server.Server.ID) })
	}
	return false
}

// losesClustersData reports whether the cluster has made an item, and only AllowDataLoss may delete it.
func (s *survey) losesClustersData(it *item) bool {
	return it.goes && !s.owns(it.have) && it.kind != primaryIPs && (s.Cluster.Ends == nil || !s.Cluster.Ends(it.have))
}
