// Package status joins what Hetzner, the cluster and the autoscaler say into one report. It writes nothing.
package status

import (
	"cmp"
	"slices"

	"github.com/hstage/hstage/pkg/hetzner/price"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	corev1 "k8s.io/api/core/v1"

	"github.com/hstage/hstage/pkg/console"
	"github.com/hstage/hstage/pkg/kube/internal/nodes/fleet"
	"github.com/hstage/hstage/pkg/kube/internal/nodes/outdated"
)

// Report is the answer, and the document of -o json.
type Report struct {
	Autoscaler       Autoscaler      `json:"autoscaler"`
	Pools            []Pool          `json:"pools"`
	RemovedPools     []Servers       `json:"removedPools"` // node groups that the file no longer has
	Currency         string          `json:"currency"`
	MonthlyCost      price.Cost      `json:"monthlyCost"`
	MonthlyCostAtMax price.Cost      `json:"monthlyCostAtMax"`
	Troubles         []Trouble       `json:"troubles"`
	PendingPods      []PendingPod    `json:"pendingPods"`
	Outdated         []outdated.Pool `json:"outdated,omitempty"`
	Warnings         []string        `json:"warnings,omitempty"`
}

// Pool is one pool of the file, as it is now.
type Pool struct {
	Name string `json:"name"`
	Servers
	Min              int        `json:"min"`
	Max              int        `json:"max"`
	MonthlyCostAtMax price.Cost `json:"monthlyCostAtMax"`
	Activity         string     `json:"activity,omitempty"`
}

// Servers are those of one node group.
type Servers struct {
	Group       string     `json:"group"`
	ServerType  string     `json:"serverType"`
	Location    string     `json:"location"`
	Size        int        `json:"size"`
	Ready       *int       `json:"ready"` // nil without the cluster
	MonthlyCost price.Cost `json:"monthlyCost"`
	List        []Server   `json:"servers"`
}

// Server is a node group's member.
type Server struct {
	Name        string     `json:"name"`
	ID          int64      `json:"id"`
	Status      string     `json:"status"`
	Node        string     `json:"node,omitempty"`
	Ready       bool       `json:"ready"`
	MonthlyCost price.Cost `json:"monthlyCost"`
}

// New makes the report.
func New(facts Facts) Report {
	namespace := facts.File.Autoscaler.Namespace
	a := &installed{Autoscaler: Autoscaler{Namespace: namespace, State: Unknown}}
	if facts.Cluster != nil {
		a = examineAutoscaler(facts.Cluster, namespace, facts.Now)
	}
	r := Report{
		Autoscaler: a.Autoscaler, Currency: console.Line(facts.Prices.Currency), RemovedPools: removedPools(facts),
		Troubles: append([]Trouble{}, serversOutsidePools(facts)...), PendingPods: []PendingPod{},
	}
	pools := poolsOf(facts, a.written)
	for _, p := range pools {
		row := p.row(facts)
		if a.State == Halted {
			row.Activity = "" // its status keeps what it meant to do
		}
		r.Pools, r.MonthlyCost, r.MonthlyCostAtMax = append(r.Pools, row), r.MonthlyCost.Plus(row.MonthlyCost), r.MonthlyCostAtMax.Plus(row.MonthlyCostAtMax)
		if p.serverType == nil && p.Max > 0 {
			r.Troubles = append(r.Troubles, trouble(TypeUnavailable, p.Name, "cannot grow", p.unsold(), "choose another server type or location, or set max: 0")...)
		}
	}
	for _, removed := range r.RemovedPools {
		r.MonthlyCost, r.MonthlyCostAtMax = r.MonthlyCost.Plus(removed.MonthlyCost), r.MonthlyCostAtMax.Plus(removed.MonthlyCost)
	}
	if facts.Cluster != nil {
		r.addCluster(facts, a, pools)
	}
	c := cmp.Or(facts.Cluster, &Cluster{})
	r.Outdated = outdated.Pools(facts.File, facts.Servers, c.Nodes, c.Version)
	slices.SortStableFunc(r.Troubles, func(x, y Trouble) int { return slices.Index(Kinds, x.Kind) - slices.Index(Kinds, y.Kind) })
	return r
}

func (r *Report) addCluster(facts Facts, a *installed, pools []pool) {
	c := facts.Cluster
	for _, what := range slices.Sorted(slices.Values(c.Unread)) {
		r.Warnings = append(r.Warnings, "you may not "+what+", so this report is incomplete")
	}
	if a.written.unreadable {
		r.Warnings = append(r.Warnings, "the autoscaler's status is not the YAML of 1.30 and later, so only its events show a back-off")
	}
	podsOn := map[string][]*corev1.Pod{}
	for i, pod := range c.Pods {
		podsOn[pod.Spec.NodeName] = append(podsOn[pod.Spec.NodeName], &c.Pods[i])
	}
	r.Troubles = slices.Concat(a.troubles, r.Troubles, lostNodes(facts), scaleUpFailures(c.Events, pools, facts.Now))
	for _, p := range pools {
		r.Troubles = slices.Concat(r.Troubles, p.notApplied(a), p.blocked(a, c), p.belowMin(a), drainRules{a, c, facts.Now}.idleNodes(p, podsOn))
		for _, server := range p.servers {
			r.Troubles = append(r.Troubles, examineServer(facts, p, server)...)
		}
	}
	if r.Troubles == nil {
		r.Troubles = []Trouble{} // JSON's [], which alerts compare with
	}
	r.PendingPods = pendingPods(facts, a, pools, podsOn)
}

func (p pool) row(facts Facts) Pool {
	row := Pool{Name: p.Name, Servers: listServers(facts, p.group, p.servers), Min: p.Min, Max: p.Max}
	row.ServerType, row.Location = p.ServerType, p.Location
	row.MonthlyCostAtMax = row.MonthlyCost.Plus(facts.Prices.OfNew(p.serverType, p.Location, facts.File.Hetzner.PublicIPv4).Times(max(0, p.Max-row.Size)))
	if facts.Cluster != nil {
		joining := 0
		for i, server := range p.servers {
			if !row.List[i].Ready && isNew(server, facts.Now) && server.Status != hcloud.ServerStatusDeleting {
				joining++
			}
		}
		row.Activity = p.status.activity(joining)
	}
	return row
}

func removedPools(facts Facts) []Servers {
	removed := []Servers{}
	for _, server := range facts.Fleet.Leftovers {
		if servers := fleet.InGroup(fleet.Group(server), facts.Fleet.Leftovers); servers[0] == server {
			row := listServers(facts, fleet.Group(server), servers)
			row.ServerType, row.Location = console.Line(server.ServerType.Name), console.Line(server.Location.Name)
			removed = append(removed, row)
		}
	}
	return removed
}

func listServers(facts Facts, group string, servers []*hcloud.Server) Servers {
	row := Servers{Group: console.Line(group), Size: len(servers), MonthlyCost: facts.Prices.OfServers(servers...), List: []Server{}}
	var nodes []corev1.Node
	if facts.Cluster != nil {
		row.Ready, nodes = new(0), facts.Cluster.Nodes
	}
	for _, server := range servers {
		entry := Server{Name: console.Line(server.Name), ID: server.ID, Status: console.Line(string(server.Status)), MonthlyCost: facts.Prices.OfServers(server)}
		if node := fleet.NodeOf(server, nodes); node != nil {
			if entry.Node, entry.Ready = node.Name, fleet.Ready(node); entry.Ready {
				*row.Ready++
			}
		}
		row.List = append(row.List, entry)
	}
	return row
}
