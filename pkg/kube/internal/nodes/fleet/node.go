package fleet

import (
	"slices"
	"strconv"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ServerID returns the id that Hetzner's cloud controller gave a Node, if it has.
func ServerID(node *corev1.Node) (int64, bool) {
	text, isHetzner := strings.CutPrefix(node.Spec.ProviderID, "hcloud://")
	id, err := strconv.ParseInt(text, 10, 64)
	return id, isHetzner && err == nil
}

// runsOn goes by the name only until a cloud controller has said what the Node is.
func runsOn(node *corev1.Node, server *hcloud.Server) bool {
	if id, known := ServerID(node); known {
		return id == server.ID
	}
	return unclaimed(node) && strings.EqualFold(node.Name, server.Name)
}

// unclaimed reports whether no provider has said which machine a Node is. k3s' own id is only its name.
func unclaimed(node *corev1.Node) bool {
	return node.Spec.ProviderID == "" || strings.HasPrefix(node.Spec.ProviderID, "k3s://")
}

// NodeOf returns a server's Node, or nil.
func NodeOf(server *hcloud.Server, nodes []corev1.Node) *corev1.Node {
	for i := range nodes {
		if runsOn(&nodes[i], server) {
			return &nodes[i]
		}
	}
	return nil
}

// ServerOf returns a Node's server among all of the project's, or nil.
func (f *Fleet) ServerOf(node *corev1.Node) *hcloud.Server {
	if i := slices.IndexFunc(f.all, func(server *hcloud.Server) bool { return runsOn(node, server) }); i >= 0 {
		return f.all[i]
	}
	return nil
}

// Lost reports whether a Node's server has gone. A dedicated server's Node, another provider's, and one
// that is alive under a name that no server has, are not that.
func (f *Fleet) Lost(node *corev1.Node) bool {
	_, identified := ServerID(node)
	return f.ServerOf(node) == nil && (identified || unclaimed(node) && !Ready(node))
}

// Ready reports whether a Node's kubelet says that it is.
func Ready(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

// Unfinished is the field selector for Pods that have not run to their end.
const Unfinished = "status.phase!=Succeeded,status.phase!=Failed"

// BelongsToNode reports whether a Pod lives and dies with its Node, so that no drain moves it.
func BelongsToNode(pod *corev1.Pod) bool {
	_, static := pod.Annotations[corev1.MirrorPodAnnotationKey]
	owner := metav1.GetControllerOf(pod)
	return static || owner != nil && owner.Kind == "DaemonSet"
}
