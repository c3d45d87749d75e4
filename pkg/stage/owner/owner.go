// Package owner says whose a resource in a Hetzner project is: a stage's, the cluster's, or nobody's.
package owner

import (
	"cmp"
	"strings"

	"github.com/hstage/hstage/pkg/hetzner"
)

// The labels that say whose a resource is, beside hetzner.StageLabel.
const (
	// PlainLabel is the one that people and other tools set too.
	PlainLabel = "stage"
	KeyLabel   = hetzner.OwnPrefix + "key"
	// ControllerPrefix begins the labels of Hetzner's cloud controller.
	ControllerPrefix = "hcloud-ccm/"
)

// Stage returns the stage that a resource is labelled with, or "".
func Stage(e *hetzner.Entry) string {
	return cmp.Or(e.Labels[hetzner.StageLabel], e.Labels[PlainLabel])
}

// MadeByCluster knows the autoscaler's servers, the cloud controller's balancers and the CSI driver's volumes.
func MadeByCluster(e *hetzner.Entry) bool {
	switch e.Kind {
	case hetzner.Servers.Name:
		return e.Labels["hcloud/node-group"] != ""
	case hetzner.LoadBalancers.Name:
		return e.Labels[ControllerPrefix+"service-uid"] != ""
	}
	return e.Kind == hetzner.Volumes.Name && (e.Labels["managed-by"] == "csi-driver" || strings.HasPrefix(e.Name, "pvc-"))
}
