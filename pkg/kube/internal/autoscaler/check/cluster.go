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
	scheduling "k8s.io/component-helpers/scheduling/corev1"

	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/render"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/spec"
)

func (c *checker) cluster(network *hcloud.Network) {
	if c.Cluster == nil {
		return
	}
	c.tokenSecret()
	if installed := c.Cluster.Installed; installed != nil {
		if selector := installed.Deployment.Spec.Selector; !maps.Equal(selector.MatchLabels, render.Selector()) || len(selector.MatchExpressions) > 0 {
			c.errorf("", "Deployment %s/%s comes from neither kube-hetzner nor hstage, and cannot be taken over; uninstall it first, which leaves its servers running",
				installed.Deployment.Namespace, spec.Name)
		}
	}
	for _, other := range c.Cluster.Others {
		c.warnf("", "Deployment %s is a second autoscaler, and the two would undo each other's work; remove it", other)
	}
	if c.Cluster.Forbidden != nil {
		c.warnf("", "did not look for a second autoscaler or Hetzner's cloud controller (%v); check as a user who may list Nodes, Deployments and DaemonSets", c.Cluster.Forbidden)
		return
	}
	c.controller(network)
	c.placement()
}

// placement checks that a control plane would take the autoscaler's Pod, which runs nowhere else.
func (c *checker) placement() {
	var obstacles []string
	for _, node := range c.Cluster.Nodes {
		if _, isControlPlane := node.Labels[render.ControlPlaneLabel]; !isControlPlane {
			continue
		}
		taint, repelled := scheduling.FindMatchingUntoleratedTaint(logr.Discard(), node.Spec.Taints, c.Setup.Tolerations(), repelsForGood, false)
		if !repelled {
			return
		}
		obstacles = append(obstacles, taint.ToString())
	}
	if len(obstacles) > 0 {
		c.warnf("", "the autoscaler would stay pending, as every control plane has a taint that it does not tolerate (%s); add that to autoscaler.tolerations", some(obstacles))
	}
}

// repelsForGood leaves out the taints with which Kubernetes marks a passing state.
func repelsForGood(taint *corev1.Taint) bool {
	passing := strings.HasPrefix(taint.Key, "node.kubernetes.io/") || strings.HasPrefix(taint.Key, "node.cloudprovider.kubernetes.io/") || taint.Key == ciliumTaint
	return !passing && taint.Effect != corev1.TaintEffectPreferNoSchedule
}

func (c *checker) tokenSecret() {
	const key = "autoscaler.token_secret"
	a, secret := c.File.Autoscaler, c.Cluster.TokenSecret
	name := a.Namespace + "/" + a.TokenSecret.Name
	if secret == nil {
		if !c.CreateTokenSecret {
			c.errorf("", "the token Secret %s is missing; `autoscaler apply --create-token-secret` makes it, or name another in %s", name, key)
		}
		return
	}
	switch token := string(secret.Data[a.TokenSecret.Key]); {
	case token == "":
		c.errorf("", "the token Secret %s has no key %q; add it, or set %s.key", name, a.TokenSecret.Key, key)
	case token != strings.TrimSpace(token):
		c.errorf("", "the token in Secret %s has a space or line break around it, so the autoscaler cannot log in; store it without", name)
	default:
		c.Setup.HetznerToken = token
	}
}

// controller matters because only it gives a Node the provider id by which the autoscaler knows its server.
func (c *checker) controller(network *hcloud.Network) {
	const consequence = "so new nodes would stay uninitialized and be deleted"
	controller := c.Cluster.Controller
	served := slices.DeleteFunc(slices.Clone(c.Cluster.Nodes), func(node corev1.Node) bool { return !strings.HasPrefix(node.Spec.ProviderID, "hcloud://") })
	switch {
	case controller == nil && len(served) == 0:
		c.warnf("", "there is no sign of Hetzner's cloud controller, %s; install hcloud-cloud-controller-manager, with HCLOUD_NETWORK", consequence)
	case network == nil:
	case controller == nil || controller.NetworkOpen:
		if hasAddresses(served, nil) && !hasAddresses(served, network.IPRange) {
			c.warnf("", "Hetzner's cloud controller gives no Node an address in network %s, %s; set its HCLOUD_NETWORK to %d", network.Name, consequence, network.ID)
		}
	case controller.Network != network.Name && controller.Network != strconv.FormatInt(network.ID, 10):
		c.warnf("", "the cloud controller %s does not know network %s, %s; set its HCLOUD_NETWORK to %d", controller.Name, network.Name, consequence, network.ID)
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
