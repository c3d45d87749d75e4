// Package rolling keeps a cluster in service while a stage stops or deletes the servers that are its Nodes.
//
// It adds steps to those servers' plans: a drain before, and afterwards the wait for Ready and the uncordon, or the
// Node's deletion. Its only state is an annotation on the Nodes that it has cordoned, from which the next run finishes.
package rolling

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/render"
	"github.com/hstage/hstage/pkg/kube/internal/nodes/fleet"
)

const markAnnotation = "hstage/drained"

// mark is the annotation's value.
type mark struct {
	Stage       string `json:"stage"`
	Delete      bool   `json:"delete,omitempty"`      // its server is being deleted
	WasCordoned bool   `json:"wasCordoned,omitempty"` // by someone else, so it stays so
}

// Nodes are a cluster's, as they were before the plan.
type Nodes struct {
	client kubernetes.Interface
	stage  string
	all    []corev1.Node

	peers    map[string][]member // by Node: the rest of its group
	draining sync.Map            // by Node, once this run has begun on it: whether it is drained
}

// New returns the Nodes for one plan of a stage.
func New(client kubernetes.Interface, stage string, all []corev1.Node) *Nodes {
	return &Nodes{client: client, stage: stage, all: all, peers: map[string][]member{}}
}

// markOf returns this stage's mark on a Node, or nil.
func (n *Nodes) markOf(node *corev1.Node) *mark {
	var m mark
	if json.Unmarshal([]byte(node.Annotations[markAnnotation]), &m) != nil || m.Stage != n.stage {
		return nil
	}
	return &m
}

// member is a server that is a Node, and what the plan does to it.
type member struct {
	server *hcloud.Server
	node   *corev1.Node

	leaves  bool // it is stopped or deleted
	ends    bool // it is deleted
	wiped   bool // it gets a new disk
	returns bool // it is waited for
}

func (m member) inService() bool {
	return m.server.Status == hcloud.ServerStatusRunning && fleet.Ready(m.node)
}

// NodeOf returns the name of a server's Node, or "", and whether that is Ready and not drained by an earlier run.
func (n *Nodes) NodeOf(server *hcloud.Server) (name string, ready bool) {
	node := cmp.Or(fleet.NodeOf(server, n.all), &corev1.Node{})
	return node.Name, fleet.Ready(node) && n.markOf(node) == nil
}

// Around returns a server's plan with the steps for its Node. A server that is made anew has to become the Node
// named becomes, unless that is "".
func (n *Nodes) Around(plan converge.Plan, server *hcloud.Server, becomes string) converge.Plan {
	m := member{server: server, node: fleet.NodeOf(server, n.all), ends: plan.Ends(), wiped: plan.Has(converge.Wipes)}
	exists := m.node != nil
	if !exists && (becomes == "" || m.ends) {
		return plan
	}
	m.node = cmp.Or(m.node, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: becomes}})
	m.leaves = exists && plan.Has(converge.Stops|converge.Deletes|converge.Wipes)
	drained, begun := n.draining.Load(m.node.Name)
	after, _ := plan.Record.(*hcloud.Server)
	cordoned := m.leaves || begun || n.markOf(m.node) != nil
	m.returns = !m.ends && cmp.Or(after, server).Status == hcloud.ServerStatusRunning && (cordoned || becomes != "" || server.Status != hcloud.ServerStatusRunning)

	s, steps := step{n, m}, slices.Clone(plan.Steps)
	deletion := converge.Step{Change: deleteStep{s}, Outside: true}
	// The old Node goes while the server is off. k3s lets no new machine take the name of a Node that exists.
	replacement := slices.IndexFunc(steps, func(s converge.Step) bool { return s.Effect&converge.Wipes != 0 })
	if replacement >= 0 && exists {
		deletion.Recover = steps[replacement].Recover
		steps = slices.Insert(steps, replacement, deletion)
	}
	if m.leaves && drained != true {
		steps = slices.Insert(steps, 0, converge.Step{Change: drainStep{s}, Effect: converge.Disrupts, Outside: true})
	}
	for i := range steps {
		if m.leaves {
			steps[i].Recover = append(slices.Clip(steps[i].Recover), converge.Step{Change: recoverStep{s}, Hidden: true})
		}
	}
	if m.returns {
		steps = append(steps, converge.Step{Change: readyStep{s}, Outside: true})
	}
	if m.returns && cordoned && replacement < 0 {
		steps = append(steps, converge.Step{Change: uncordonStep{s}, Outside: true})
	}
	if m.ends {
		steps = append(steps, deletion)
	}
	plan.Steps, plan.LeftOff = steps, plan.LeftOff || m.leaves && !m.inService()
	return plan
}

// Prepare takes the finished plans, and refuses those that would wait in vain for another member of their group.
func (n *Nodes) Prepare(groups map[string][]*hcloud.Server, outcomes []*converge.Outcome) error {
	planned := map[int64]member{}
	for _, o := range outcomes {
		for _, s := range o.Plan.Steps {
			if ours, is := s.Change.(interface{ subject() member }); is {
				planned[o.Plan.Address.ID] = ours.subject()
			}
		}
	}
	var errs []error
	for _, group := range slices.Sorted(maps.Keys(groups)) {
		var members []member
		for _, server := range groups[group] {
			if node := fleet.NodeOf(server, n.all); node != nil {
				members = append(members, cmp.Or(planned[server.ID], member{server: server, node: node}))
			}
		}
		errs = append(errs, n.prepareGroup(members))
	}
	return errors.Join(errs...)
}

func (n *Nodes) prepareGroup(members []member) error {
	for _, m := range members {
		if !m.leaves {
			continue
		}
		if (m.ends || m.wiped) && n.isOnlyControlPlane(m.node) {
			return fmt.Errorf("%s is the only control plane that is Ready, so the cluster would end with its disk", m.server.Name)
		}
		for _, peer := range members {
			switch {
			case peer == m, n.staysOff(peer) && !m.returns: // the file takes both out
			case m.inService() && (n.staysOff(peer) || peer.staysBroken()):
				return fmt.Errorf("%s is not taken out of service while %s of its group is off, not Ready, or drained by an earlier run", m.server.Name, peer.server.Name)
			default:
				n.peers[m.node.Name] = append(n.peers[m.node.Name], peer)
			}
		}
	}
	return nil
}

// staysOff reports whether this run or an earlier one has taken a member out, and this one does not bring it back.
func (n *Nodes) staysOff(m member) bool {
	return (m.leaves || n.markOf(m.node) != nil) && !m.returns && !m.ends
}

// staysBroken reports whether a member is out of service, and the plan does nothing about that.
func (m member) staysBroken() bool { return !m.inService() && !m.returns && !m.ends }

func (n *Nodes) isOnlyControlPlane(node *corev1.Node) bool {
	isOne := func(node *corev1.Node) bool { return metav1.HasLabel(node.ObjectMeta, render.ControlPlaneLabel) }
	return isOne(node) && !slices.ContainsFunc(n.all, func(other corev1.Node) bool { return other.Name != node.Name && isOne(&other) && fleet.Ready(&other) })
}

// Orphans returns the Nodes whose server an interrupted run has deleted.
func (n *Nodes) Orphans(servers []*hcloud.Server) (orphans []*corev1.Node) {
	for i := range n.all {
		m := n.markOf(&n.all[i])
		if m != nil && m.Delete && !slices.ContainsFunc(servers, func(s *hcloud.Server) bool { return fleet.NodeOf(s, n.all[i:i+1]) != nil }) {
			orphans = append(orphans, &n.all[i])
		}
	}
	return orphans
}
