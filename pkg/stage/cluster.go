package stage

import (
	"cmp"
	"fmt"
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
	// Around returns the plan of an existing server with the steps for its Node. becomes names the Node that a server
	// which is replaced has to be afterwards. It is called concurrently.
	Around func(plan converge.Plan, server *hcloud.Server, becomes string) converge.Plan
	// NodeOf returns the name of a server's Node, or "", and whether that is Ready.
	NodeOf func(*hcloud.Server) (name string, ready bool)
	// UserData has that of the members with join, by their keys. NoUserData says why it lacks one.
	UserData   map[string]string
	NoUserData string

	// Made reports whether the cluster shows that it has made something for the stage with these servers.
	Made func(e *hetzner.Entry, servers []*hcloud.Server) bool
	// HoldsNoData reports whether something that the cluster has made ends with the stage's autoscaler or manifests,
	// so that deleting it loses no data.
	HoldsNoData func(*hetzner.Entry) bool
}

// groupOf returns the turns that a server takes, also if the file no longer has it.
func (s *survey) groupOf(it *item) converge.Turns {
	if it.want != nil {
		return converge.Turns{Group: it.want.Entry, Serial: it.want.Settings.(file.Member).Serial}
	}
	entry, _ := owner.SplitKey(it.have.Labels[keyLabel])
	return converge.Turns{Group: entry, Serial: *cmp.Or(s.file.Servers[entry].Serial, s.file.ServerDefaults.Serial, new(1))}
}

func (c Cluster) nodeOf(server *hcloud.Server) (name string, ready bool) {
	if c.NodeOf == nil {
		return "", false
	}
	return c.NodeOf(server)
}

// withNode adds the steps for a server's Node.
func (t *task) withNode(plan converge.Plan, now *hetzner.Entry) converge.Plan {
	server, exists := recordOf(now).(*hcloud.Server)
	if !exists || t.survey.Cluster.Around == nil || t.predecessor != nil {
		return plan
	}
	extended := t.survey.Cluster.Around(plan, server, t.becomes)
	if len(extended.Steps) > len(plan.Steps) {
		extended.Turns = t.survey.groupOf(t.item)
	}
	return extended
}

// postponeAgents leaves out the new members that cannot join yet, and what needs them.
func (p *Plan) postponeAgents() {
	p.run.Postpone(func(r converge.Resource) error {
		if it := r.(*task).item; it.have == nil && p.survey.lacksUserData(it) {
			return leftAlone.For(p.survey.cannotJoin(it))
		}
		return nil
	})
}

func (s *survey) lacksUserData(it *item) bool {
	if it.want == nil || it.kind != servers {
		return false
	}
	_, known := s.Cluster.UserData[it.want.Key]
	return it.want.Settings.(file.Member).Join && !known
}

func (s *survey) cannotJoin(it *item) error {
	return fmt.Errorf("%s cannot join the cluster yet: %s", it.name, cmp.Or(s.Cluster.NoUserData, "that takes the hstage command"))
}

// Groups returns the servers of each group that exist, with those that are to go.
func (p *Plan) Groups() map[string][]*hcloud.Server {
	groups := map[string][]*hcloud.Server{}
	for _, it := range p.survey.items {
		if server, exists := recordOf(it.have).(*hcloud.Server); exists && (it.want != nil || it.goes) && it.predecessor == nil {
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

// isMadeByItsCluster reports whether the stage's cluster has made something. A label is no proof in a shared project.
func (s *survey) isMadeByItsCluster(e *hetzner.Entry) bool {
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
	return slices.ContainsFunc(owner.Ties(e), func(tie converge.Address) bool {
		other := kinds[tie.Kind].EntryWithID(s.view, tie.ID)
		return other != nil && (s.owns(other) || s.isMadeByItsCluster(other))
	})
}

// losesClustersData reports whether the cluster has made an item, and only AllowDataLoss may delete it.
func (s *survey) losesClustersData(it *item) bool {
	return it.goes && !s.owns(it.have) && it.kind != primaryIPs && (s.Cluster.HoldsNoData == nil || !s.Cluster.HoldsNoData(it.have))
}
