package check

import (
	"fmt"
	"strings"

	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/release"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/spec"
)

func (c *checker) versions() {
	cluster, known := release.Parse(c.ClusterVersion)
	a, k := c.File.Autoscaler, c.File.K3s
	if !known && (c.Offline || c.ClusterVersion != "") {
		why := "--offline cannot ask the cluster for its version"
		if !c.Offline {
			why = fmt.Sprintf("the cluster reports the version %q, which is none that hstage knows", c.ClusterVersion)
		}
		if a.Version == "" {
			c.errorf("autoscaler.version", "%s; set autoscaler.version, such as %s", why, c.likelyAutoscaler().Tag)
		}
		if k.Version == "" && k.Channel == "" {
			c.errorf("k3s.version", "%s; set k3s.version, such as v1.34.3+k3s1", why)
		}
	}
	c.autoscalerVersion(cluster, known)
	c.k3sVersion(cluster, known)
}

// likelyAutoscaler returns the one that fits the first version that is known, or else the examples' k3s.
func (c *checker) likelyAutoscaler() release.Version {
	for _, tag := range []string{c.ClusterVersion, c.File.K3s.Version, c.File.K3s.Channel} {
		if version, ok := release.Parse(tag); ok {
			return release.For(version.Minor)
		}
	}
	return release.For(34)
}

func (c *checker) autoscalerVersion(cluster release.Version, known bool) {
	const key = "autoscaler.version"
	a, best := c.File.Autoscaler, c.likelyAutoscaler()
	version, given := release.Parse(a.Version)
	if !given {
		version = best
	}
	c.Setup.Autoscaler = version
	switch {
	case !version.HasPools():
		c.errorf(key, "autoscaler %s is too old for pools, which came with v1.29; use %s", version.Tag, best.Tag)
	case version.Broken():
		c.errorf(key, "autoscaler %s is broken: it asks Hetzner for the withdrawn server type cx11; use %s", version.Tag, release.For(version.Minor).Tag)
	case known && version.Minor != cluster.Minor && version.Minor != best.Minor:
		c.warnf(key, "autoscaler %s does not fit the cluster's %s; remove autoscaler.version to get %s", version.Tag, cluster.Tag, best.Tag)
	case known && version.Minor != cluster.Minor:
		c.warnf(key, "autoscaler %s does not fit the cluster's %s, but is the nearest known to work; "+
			"set autoscaler.version to a v1.%d release if there is one from v1.29.5 on", version.Tag, cluster.Tag, cluster.Minor)
	case version.Unknown() && a.Image == spec.Defaults().Autoscaler.Image:
		c.warnf(key, "autoscaler %s may not exist, as its patch numbers are not Kubernetes'; make sure that it does, or use %s",
			version.Tag, release.For(version.Minor).Tag)
	}
}

func (c *checker) k3sVersion(cluster release.Version, known bool) {
	k := c.File.K3s
	c.Setup.K3sVersion, c.Setup.K3sChannel = k.Version, k.Channel
	if !known {
		return
	}
	switch {
	case k.Version != "":
		if version, ok := release.Parse(k.Version); ok && (version.Minor != cluster.Minor || version.Patch > cluster.Patch) {
			c.warnf("k3s.version", "k3s %s does not fit the cluster's %s; remove k3s.version to follow the cluster", k.Version, cluster.Tag)
		}
	case k.Channel != "":
		if channel, ok := release.Parse(k.Channel); !ok || channel.Minor != cluster.Minor {
			c.warnf("k3s.channel", "the k3s channel %s may not fit the cluster's %s; use v1.%d, or remove k3s.channel to follow the cluster",
				k.Channel, cluster.Tag, cluster.Minor)
		}
	case strings.Contains(cluster.Tag, "+k3s"):
		c.Setup.K3sVersion = cluster.Tag
	default:
		c.Setup.K3sChannel = fmt.Sprintf("v1.%d", cluster.Minor)
		c.warnf("k3s.version", "the cluster's version, %s, is not one of k3s, so nodes get the channel %s; check the kubeconfig's context, or set k3s.version",
			cluster.Tag, c.Setup.K3sChannel)
	}
}
