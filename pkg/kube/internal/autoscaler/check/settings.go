package check

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/spec"
)

const (
	logsRequestBodies = 5
	ciliumTaint       = "node.cilium.io/agent-not-ready"
)

var hardwareInterface = regexp.MustCompile(`^(eth|en[ops])\d`)

// settings warns of what is valid, but hardly meant.
func (c *checker) settings() {
	a := c.File.Autoscaler
	key, level := "autoscaler.log_level", a.LogLevel
	if override, err := strconv.Atoi(a.Flag("v", "")); err == nil {
		key, level = "autoscaler.extra_args", override
	}
	if level >= logsRequestBodies {
		c.warnf(key, "log level %d would log the k3s token with every new server; use %d or less", level, logsRequestBodies-1)
	}
	if name := c.File.K3s.FlannelInterface; hardwareInterface.MatchString(name) {
		c.warnf("k3s.flannel_interface", "a node whose private interface is not named %s will not join, and the name varies; "+
			"remove k3s.flannel_interface, and each node finds its own", name)
	}
	for _, pool := range c.File.Pools {
		node := c.File.Node(pool)
		if slices.ContainsFunc(node.Taints, func(taint spec.Taint) bool { return taint.Key == ciliumTaint }) {
			c.warnf("", "no Pod will wake pool %s, since the autoscaler expects the taint %s to stay; move it to startup_taints", pool.Name, ciliumTaint)
		}
		if cloudProvider(node) != "external" {
			c.warnf("", "the nodes of pool %s get no provider id, so the autoscaler will delete them; keep the kubelet argument cloud-provider=external", pool.Name)
		}
	}
}

func cloudProvider(node spec.Node) (provider string) {
	for _, arg := range spec.Texts(node.Config["kubelet-arg"]) {
		if value, ok := strings.CutPrefix(strings.TrimLeft(arg, "-"), "cloud-provider="); ok {
			provider = value
		}
	}
	return provider
}
