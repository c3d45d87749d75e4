package teardown

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	scheduling "k8s.io/component-helpers/scheduling/corev1"

	"github.com/hstage/hstage/pkg/kube/internal/api"
)

// CheckVolumes refuses those of the servers whose own disk holds a volume's data.
func CheckVolumes(ctx context.Context, client kubernetes.Interface, servers []*hcloud.Server) error {
	var cluster clusterState
	if err := api.Retry(ctx, func() error { return cluster.read(ctx, client, false) }); err != nil {
		return fmt.Errorf("reading the cluster: %w", err)
	}
	var errs []error
	for _, server := range servers {
		errs = append(errs, cluster.machineOf(server).checkVolumes())
	}
	return errors.Join(errs...)
}

func (m Machine) checkVolumes() error {
	if len(m.Volumes) == 0 {
		return nil
	}
	return fmt.Errorf("server %s holds the data of the local volume %s; move the data and delete the volume, or pass --allow-data-loss", m.Name(), strings.Join(m.Volumes, ", "))
}

// localVolumes names the volumes whose data is on a machine's own disk, and is still wanted.
func localVolumes(m Machine, volumes []corev1.PersistentVolume) []string {
	// A Node can be deleted while its server and the data remain.
	node := cmp.Or(m.Node, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: m.Name(), Labels: map[string]string{corev1.LabelHostname: m.Name()}}})
	var names []string
	for _, volume := range volumes {
		claim := volume.Spec.ClaimRef
		discarded := volume.Status.Phase == corev1.VolumeReleased && volume.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimRetain
		if claim != nil && !discarded && storedOn(volume.Spec, node, m.Pods) {
			names = append(names, volume.Name+" (claim "+claim.Namespace+"/"+claim.Name+")")
		}
	}
	return names
}

func storedOn(volume corev1.PersistentVolumeSpec, node *corev1.Node, pods []corev1.Pod) bool {
	if volume.NodeAffinity == nil || volume.NodeAffinity.Required == nil {
		return volume.HostPath != nil && slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return mounts(pod, volume.ClaimRef) })
	}
	selector := volume.NodeAffinity.Required
	if volume.Local != nil || volume.HostPath != nil {
		matches, _ := scheduling.MatchNodeSelectorTerms(node, selector) // the API server has validated it
		return matches
	}
	// A CSI driver for local disks, such as TopoLVM, names the Node. Hetzner's names only a location.
	return slices.ContainsFunc(selector.NodeSelectorTerms, func(term corev1.NodeSelectorTerm) bool {
		return slices.ContainsFunc(slices.Concat(term.MatchExpressions, term.MatchFields), func(rule corev1.NodeSelectorRequirement) bool {
			return rule.Operator == corev1.NodeSelectorOpIn && slices.Contains(rule.Values, node.Name)
		})
	})
}

func mounts(pod corev1.Pod, claim *corev1.ObjectReference) bool {
	return pod.Namespace == claim.Namespace && slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool {
		return volume.PersistentVolumeClaim != nil && volume.PersistentVolumeClaim.ClaimName == claim.Name
	})
}
