package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hstage/hstage/pkg/hetzner/price"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	corev1 "k8s.io/api/core/v1"

	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/spec"
	"github.com/hstage/hstage/pkg/kube/internal/nodes/fleet"
)

// pool is a pool of the file, with what Hetzner and the autoscaler have of it.
type pool struct {
	spec.Pool
	group      string
	serverType *hcloud.ServerType // nil if it is not, or no longer, sold in the pool's location
	servers    []*hcloud.Server   // also those that are being created
	counted    int                // the size that the autoscaler sees, with the servers in other networks
	status     groupStatus
}

func poolsOf(facts Facts, w written) []pool {
	pools := make([]pool, len(facts.File.Pools))
	for i, declared := range facts.File.Pools {
		p := pool{Pool: declared, group: facts.File.Group(declared)}
		p.servers, p.status = fleet.InGroup(p.group, facts.Fleet.Members, facts.Fleet.Arriving), w.group(p.group)
		p.counted = len(p.servers) + len(fleet.InGroup(p.group, facts.Fleet.Outsiders))
		serverType := hetzner.ServerTypes.Pick(facts.ServerTypes, p.ServerType)
		if price.Sold(serverType, p.Location) && hetzner.OfferOf(serverType, p.Location).Check(facts.Now) == nil {
			p.serverType = serverType
		}
		pools[i] = p
	}
	return pools
}

// nodes returns the Nodes of its servers.
func (p pool) nodes(c *Cluster) (nodes []corev1.Node) {
	for _, server := range p.servers {
		if node := fleet.NodeOf(server, c.Nodes); node != nil {
			nodes = append(nodes, *node)
		}
	}
	return nodes
}

func (p pool) unsold() string {
	return fmt.Sprintf("Hetzner sells no %s in %s", p.ServerType, p.Location)
}

// notApplied compares the pool with the installed autoscaler's flag for it.
func (p pool) notApplied(a *installed) []Trouble {
	const edited = "the file has changed since it was applied"
	wanted := fmt.Sprintf("%d:%d:%s:%s:%s", p.Min, p.Max, p.ServerType, p.Location, p.group)
	running := slices.DeleteFunc(a.all("nodes"), func(value string) bool { return !strings.HasSuffix(value, ":"+p.group) })
	switch {
	case a.State == Missing:
	case len(running) == 0:
		return trouble(NotApplied, p.Name, "is not among the running autoscaler's pools", edited, command+"apply")
	case !strings.EqualFold(running[len(running)-1], wanted):
		return trouble(NotApplied, p.Name, fmt.Sprintf("runs as --nodes=%s, but the file has %s", running[len(running)-1], wanted), edited, command+"apply")
	}
	return nil
}

// blocked returns what the autoscaler says keeps the pool from growing.
func (p pool) blocked(a *installed, c *Cluster) []Trouble {
	switch info := p.status.ScaleUp.BackoffInfo; {
	case p.status.backsOff():
		cause, next := explainFailure(info.ErrorCode + " " + info.ErrorMessage)
		return trouble(Backoff, p.Name, "does not grow for now: "+quoted(cmp.Or(info.ErrorMessage, info.ErrorCode, "no reason given")), cause, next)
	case p.status.Health.Status == unhealthy && a.State == Running:
		return trouble(PoolUnhealthy, p.Name, "does not grow, since the autoscaler finds it unhealthy",
			"too many of its servers have no ready Node"+a.unreadyNames(p.nodes(c)), "repair those servers, or delete them")
	}
	return nil
}

func (p pool) belowMin(a *installed) []Trouble {
	if p.counted >= p.Min || a.State == Starting || a.State == Running && p.status.grows() {
		return nil
	}
	cause, next := "the autoscaler has not added a server; it notices a deleted one within two minutes", a.logs()
	switch {
	case a.State != Running:
		cause, next = "the autoscaler is "+string(a.State), "see its trouble above"
	case p.notApplied(a) != nil:
		cause, next = "the autoscaler does not have the pool as the file does", command+"apply"
	case !a.enabled("enforce-node-group-min-size", false):
		cause, next = "without --enforce-node-group-min-size, min only limits shrinking", command+"apply, with no such flag in autoscaler.extra_args"
	case p.serverType == nil:
		cause, next = p.unsold(), command+"check"
	case p.status.backsOff() || p.status.Health.Status == unhealthy:
		cause, next = "the pool does not grow for now", "see its trouble above"
	}
	return trouble(BelowMin, p.Name, fmt.Sprintf("has a size of %d, below its min of %d", p.counted, p.Min), cause, next)
}
