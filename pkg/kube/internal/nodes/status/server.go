package status

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	corev1 "k8s.io/api/core/v1"

	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/spec"
	"github.com/hstage/hstage/pkg/kube/internal/nodes/fleet"
)

const (
	// joinTime leaves most of the 15 minutes after which the autoscaler deletes the evidence.
	joinTime           = 5 * time.Minute
	uninitializedTaint = "node.cloudprovider.kubernetes.io/uninitialized"
)

func (a *analysis) isNew(server *hcloud.Server) bool { return a.Now.Sub(server.Created) < joinTime }

func hasTaint(node *corev1.Node, key string) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == key })
}

func (a *analysis) examineServer(pool spec.Pool, server *hcloud.Server, node *corev1.Node, mayShrink bool) {
	if server.Status == hcloud.ServerStatusDeleting {
		return
	}
	if node == nil {
		if !a.isNew(server) {
			cause, next := a.whyAbsent(server, "it has no route or DNS for the download of k3s, or the k3s token is wrong", "tail /var/log/cloud-init-output.log; journalctl -u k3s-agent")
			a.trouble(NeverJoined, server.Name, "was made "+a.age(server.Created)+" ago and has no Node", cause, next)
		}
		return
	}
	_, identified := fleet.ServerID(node)
	switch {
	case a.isNew(server) && a.Now.Sub(node.CreationTimestamp.Time) < time.Minute:
	case hasTaint(node, uninitializedTaint):
		a.trouble(Uninitialized, node.Name, "has joined, but still has the cloud controller's taint, so it takes no Pods",
			"Hetzner's cloud controller does not run, or lacks HCLOUD_NETWORK and so rejects the node's address",
			"kubectl -n kube-system logs deployment/hcloud-cloud-controller-manager")
	case !identified:
		a.trouble(Uninitialized, node.Name, fmt.Sprintf("lacks the provider id hcloud://%d, so the autoscaler will delete it as one that never joined", server.ID),
			"k3s' own cloud controller runs in place of Hetzner's, or the kubelet lacks cloud-provider=external",
			"start the control planes with --disable-cloud-controller, and install Hetzner's")
	case !fleet.Ready(node) && !a.isNew(server):
		cause, next := a.whyAbsent(server, whyNotReady(node), "journalctl -u k3s-agent")
		a.trouble(NotReady, node.Name, "is not ready", cause, next)
	case fleet.Ready(node):
		a.examineLabels(pool, node)
		if mayShrink {
			a.examineIdleness(node)
		}
	}
}

func (a *analysis) whyAbsent(server *hcloud.Server, likely, look string) (cause, next string) {
	if server.Status == hcloud.ServerStatusOff {
		return "the server is off", fmt.Sprintf("hcloud server poweron %s", server.Name)
	}
	ssh, login := a.File.SSH, "ssh"
	if bastion := ssh.Bastion; bastion.Host != "" {
		host := bastion.Host
		if strings.Contains(host, ":") {
			host = "[" + host + "]"
		}
		login += fmt.Sprintf(" -J %s@%s:%d", bastion.User, host, bastion.Port)
	}
	if ssh.Port != 22 {
		login += fmt.Sprintf(" -p %d", ssh.Port)
	}
	return likely, fmt.Sprintf("%s %s@%s '%s'", login, ssh.User, a.Fleet.Address(server), look)
}

func whyNotReady(node *corev1.Node) string {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady && condition.Message != "" {
			return quoted(condition.Message)
		}
	}
	return "its agent has stopped reporting"
}

// examineLabels finds a Node that is not what the autoscaler takes its pool's nodes to be.
func (a *analysis) examineLabels(pool spec.Pool, node *corev1.Node) {
	wanted := a.File.Node(pool)
	var missing []string
	for _, key := range slices.Sorted(maps.Keys(wanted.Labels)) {
		if value, has := node.Labels[key]; key != spec.GroupLabel && key != corev1.LabelOSStable && (!has || value != wanted.Labels[key]) {
			missing = append(missing, "the label "+key+"="+wanted.Labels[key])
		}
	}
	for _, taint := range wanted.Taints {
		if !slices.ContainsFunc(node.Spec.Taints, func(has corev1.Taint) bool { return has.ToString() == taint.String() }) {
			missing = append(missing, "the taint "+taint.String())
		}
	}
	if len(missing) > 0 {
		a.trouble(NodeDiffers, node.Name, "lacks "+strings.Join(missing, ", "),
			"it is older than that part of the file, and the autoscaler models new nodes on it",
			"kubectl label or kubectl taint the Node, or replace it")
	}
}

var generatedName = regexp.MustCompile(`^(.+)-[0-9a-f]{1,16}$`)

func (a *analysis) examineLostNodes() {
	for i := range a.Cluster.Nodes {
		node := &a.Cluster.Nodes[i]
		group, labelled := node.Labels[spec.GroupLabel]
		if name := generatedName.FindStringSubmatch(node.Name); !labelled && name != nil { // other tools' nodes lack the label
			group = name[1]
		}
		if a.File.PoolOf(group) >= 0 && a.Fleet.Lost(node) {
			a.trouble(ServerGone, node.Name, "is a Node whose server no longer exists",
				"the server was deleted, and Hetzner's cloud controller has not removed the Node", "kubectl delete node "+node.Name)
		}
	}
}

func (a *analysis) examineStrays() {
	for _, server := range a.Fleet.Outsiders {
		a.trouble(ForeignServer, server.Name,
			fmt.Sprintf("has the label %s=%s but is not in the network %s; the autoscaler counts it, and may delete it", spec.GroupLabel, fleet.Group(server), a.Fleet.Network.Name),
			"another cluster has a node group of the same name, or the server was detached",
			fmt.Sprintf("rename the pool, or hcloud server remove-label %s %s", server.Name, spec.GroupLabel))
	}
	for _, server := range a.Fleet.Leftovers {
		a.trouble(RemovedPool, server.Name,
			fmt.Sprintf("costs %s %s a month, and its node group %s is no pool of the file", a.Prices.Of(server), a.Currency, fleet.Group(server)),
			"the pool was renamed or removed, so nothing will delete its servers", "put the pool back, or drain and delete the server")
	}
}
