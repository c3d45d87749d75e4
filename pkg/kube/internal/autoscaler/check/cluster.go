package check

import (
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/go-logr/logr"
	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	corev1 "k8s.io/api/core/v1"
	schedulinghelpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/observe"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/render"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/spec"
)

func cluster(f *findings, c *observe.Cluster, network *hcloud.Network, setup render.Setup) {
	if installed := c.Installed; installed != nil {
		if selector := installed.Deployment.Spec.Selector; !maps.Equal(selector.MatchLabels, render.Selector()) || len(selector.MatchExpressions) > 0 {
			f.errorf("", "Deployment %s/%s comes from neither kube-hetzner nor hstage, and cannot be taken over; uninstall it first, which leaves its servers running",
				installed.Deployment.Namespace, spec.Name)
		}
	}
	for _, other := range c.Others {
		f.warnf("", "Deployment %s is a second autoscaler, and the two would undo each other's work; remove it", other)
	}
	if c.Forbidden != nil {
		f.warnf("", "did not look for a second autoscaler, Hetzner's cloud controller or dual-stack Nodes (%v); check as a user who may list Nodes, Deployments and DaemonSets", c.Forbidden)
		return
	}
	controller(f, c, network)
	scheduling(f, c.Nodes, setup.Tolerations())
}

// scheduling checks that a control plane would take the autoscaler's Pod, which runs nowhere else.
func scheduling(f *findings, nodes []corev1.Node, tolerations []corev1.Toleration) {
	var obstacles []string
	for _, node := range nodes {
		if _, isControlPlane := node.Labels[render.ControlPlaneLabel]; !isControlPlane {
			continue
		}
		taint, blocked := schedulinghelpers.FindMatchingUntoleratedTaint(logr.Discard(), node.Spec.Taints, tolerations, isLasting, false)
		if !blocked {
			return
		}
		obstacles = append(obstacles, taint.ToString())
	}
	if len(obstacles) > 0 {
		f.errorf("", "the autoscaler would stay pending, as every control plane has a taint that it does not tolerate (%s); add that to autoscaler.tolerations", some(obstacles))
	}
}

// isLasting leaves out the taints with which Kubernetes marks a temporary state.
func isLasting(taint *corev1.Taint) bool {
	temporary := strings.HasPrefix(taint.Key, "node.kubernetes.io/") || strings.HasPrefix(taint.Key, "node.cloudprovider.kubernetes.io/") || taint.Key == ciliumTaint
	return !temporary && taint.Effect != corev1.TaintEffectPreferNoSchedule
}

// tokenSecret returns the Hetzner token that the autoscaler will read.
func tokenSecret(f *findings, facts Facts) string {
	const key = "autoscaler.token_secret"
	a, secret := f.file.Autoscaler, facts.Cluster.TokenSecret
	name := a.Namespace + "/" + a.TokenSecret.Name
	if secret == nil {
		if !facts.CreateTokenSecret {
			f.errorf("", "the token Secret %s is missing; --create-token-secret makes it, or name another in %s", name, key)
		}
		return ""
	}
	switch token := string(secret.Data[a.TokenSecret.Key]); {
	case token == "":
		f.errorf("", "the token Secret %s has no key %q; add it, or set %s.key", name, a.TokenSecret.Key, key)
	case token != strings.TrimSpace(token):
		f.errorf("", "the token in Secret %s has a space or line break around it, so the autoscaler cannot log in; store it without", name)
	default:
		return token
	}
	return ""
}

// controller checks Hetzner's cloud controller. Only it gives a Node the provider id by which the autoscaler knows its server.
func controller(f *findings, c *observe.Cluster, network *hcloud.Network) {
	const consequence = "so new nodes would stay uninitialized and be deleted"
	controller := c.Controller
	served := slices.DeleteFunc(slices.Clone(c.Nodes), func(node corev1.Node) bool { return !strings.HasPrefix(node.Spec.ProviderID, "hcloud://") })
	switch {
	case controller == nil && len(served) == 0: // without a Node, one that runs outside the cluster leaves no trace
		f.record(len(c.Nodes) > 0, "", "there is no sign of Hetzner's cloud controller, %s; install hcloud-cloud-controller-manager, with HCLOUD_NETWORK", consequence)
	case network == nil, f.file.K3s.AgentConfig["node-ip"] != nil, controller != nil && controller.Planned:
	case controller == nil || controller.NetworkOpen:
		if hasAddresses(served, nil) && !hasAddresses(served, network.IPRange) {
			f.errorf("", "Hetzner's cloud controller gives no Node an address in network %s, %s; set its HCLOUD_NETWORK to %d", network.Name, consequence, network.ID)
		}
	case controller.Network != network.Name && controller.Network != strconv.FormatInt(network.ID, 10):
		f.errorf("", "the cloud controller %s does not know network %s, %s; set its HCLOUD_NETWORK to %d", controller.Name, network.Name, consequence, network.ID)
	}
}

// hasAddresses reports whether a Node has an address, within a range unless that is nil.
func hasAddresses(nodes []corev1.Node, within *net.IPNet) bool {
	return slices.ContainsFunc(nodes, func(node corev1.Node) bool {
		return slices.ContainsFunc(node.Status.Addresses, func(address corev1.NodeAddress) bool {
			return within == nil || within.Contains(net.ParseIP(address.Address))
		})
	})
}
