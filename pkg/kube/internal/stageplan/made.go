package stageplan

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/render"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/spec"
	"github.com/hstage/hstage/pkg/kube/internal/nodes/fleet"
	"github.com/hstage/hstage/pkg/stage"
	"github.com/hstage/hstage/pkg/stage/owner"
)

const (
	serviceLabel = owner.ControllerPrefix + "service-uid"
	csiDriver    = "csi.hetzner.cloud"
)

// made is what a cluster shows of the things that it has made at Hetzner.
type made struct {
	pools          *spec.File // may be nil
	ownsAutoscaler bool       // the stage has installed the cluster's
	nodes          []corev1.Node
	services       map[string]bool // by uid: whether the run deletes it
	volumes        []string        // their ids at Hetzner
}

// read takes the plan for the cluster's objects. What the user may not list proves nothing.
func (m *made) read(ctx context.Context, c *cluster, planned apply.Report) error {
	services, servicesErr := list[corev1.Service](ctx, c, api.Services)
	volumes, volumesErr := list[corev1.PersistentVolume](ctx, c, api.PersistentVolumes)
	m.nodes, m.services = c.nodes, map[string]bool{}
	for _, service := range services {
		m.services[string(service.UID)] = slices.ContainsFunc(planned.Results, func(r apply.Result) bool {
			return r.Action == apply.Deleted && r.Group == "" && r.Kind == "Service" && r.Namespace == service.Namespace && r.Name == service.Name
		})
	}
	for _, volume := range volumes {
		if csi := volume.Spec.CSI; csi != nil && csi.Driver == csiDriver {
			m.volumes = append(m.volumes, csi.VolumeHandle)
		}
	}
	return errors.Join(slices.DeleteFunc([]error{servicesErr, volumesErr}, apierrors.IsForbidden)...)
}

func (m *made) forStage() stage.Cluster {
	return stage.Cluster{Made: m.isForStage, HoldsNoData: m.holdsNoData}
}

func (m *made) isPooled(e *hetzner.Entry) bool {
	return e.Kind == hetzner.Servers.Name && m.pools != nil && m.pools.PoolOf(e.Labels[spec.GroupLabel]) >= 0
}

func (m *made) holdsNoData(e *hetzner.Entry) bool {
	return m.isPooled(e) || m.services[e.Labels[serviceLabel]]
}

// isForStage counts all that the cluster has made only if it runs on the stage's servers. Otherwise other stages may share it.
func (m *made) isForStage(e *hetzner.Entry, servers []*hcloud.Server) bool {
	var known bool
	switch record := e.Record.(type) {
	case *hcloud.Server:
		return fleet.NodeOf(record, m.nodes) != nil && (m.ownsAutoscaler && m.isPooled(e) || m.runsOn(servers))
	case *hcloud.Volume:
		known = slices.Contains(m.volumes, strconv.FormatInt(e.ID, 10))
	default:
		_, known = m.services[e.Labels[serviceLabel]]
	}
	return known && (m.holdsNoData(e) || m.runsOn(servers))
}

// runsOn reports whether the cluster has a control plane, and all of it is on these servers.
func (m *made) runsOn(servers []*hcloud.Server) (found bool) {
	for _, node := range m.nodes {
		if _, isControlPlane := node.Labels[render.ControlPlaneLabel]; isControlPlane {
			if found = slices.ContainsFunc(servers, func(s *hcloud.Server) bool { return fleet.NodeOf(s, []corev1.Node{node}) != nil }); !found {
				return false
			}
		}
	}
	return found
}
