// Package teardown removes the autoscaler and, if asked, the servers that it made: all at once, or a pool's in turn.
//
// A run that is cut off is finished by the next, from an annotation on the Nodes that it has cordoned and, for a
// pool, from a ConfigMap.
package teardown

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hstage/hstage/pkg/hetzner/price"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/spec"
	"github.com/hstage/hstage/pkg/kube/internal/nodes/fleet"
	"github.com/hstage/hstage/pkg/parallel"
)

// drainedAnnotation holds the node group of a Node that a run has cordoned in order to delete it.
const drainedAnnotation = "hstage/deleting"

// Teardown is one run.
type Teardown struct {
	File    *spec.File
	Cluster *api.Client
	Typed   kubernetes.Interface
	Hetzner *hetzner.Client

	WithNodes     bool
	AllowDataLoss bool // delete a server that holds a local volume
	DryRun        bool
	Timeout       time.Duration // for each wait

	// Confirm is asked before the first write, and again about servers that have appeared since.
	Confirm func(ctx context.Context, machines []Machine, prices price.List) error
	// Waiting tells what for. It may be called concurrently.
	Waiting func(what string)
}

// Machine is a server to delete with its Node, either of which may be nil.
type Machine struct {
	Server  *hcloud.Server
	Node    *corev1.Node
	Pods    []corev1.Pod // those that a drain evicts
	Volumes []string     // those whose data is deleted with the server
}

// Name is the server's, else the Node's.
func (m Machine) Name() string {
	if m.Server != nil {
		return m.Server.Name
	}
	return m.Node.Name
}

// plan is all that is known before the first write.
type plan struct {
	objects  []object
	fleet    *fleet.Fleet
	prices   price.List
	machines []Machine
}

func (t *Teardown) plan(ctx context.Context) (*plan, error) {
	var p plan
	group, ctx := parallel.NewGroup(ctx)
	group.Go(func() (err error) {
		p.objects, err = t.readObjects(ctx)
		return err
	})
	group.Go(func() (err error) {
		p.prices, err = price.Read(ctx, t.Hetzner)
		return err
	})
	group.Go(func() (err error) {
		p.fleet, p.machines, err = t.readMachines(ctx)
		return err
	})
	if t.WithNodes {
		group.Go(func() error { return t.checkNoOtherAutoscaler(ctx) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return &p, t.checkDeletable(p.machines)
}

// readMachines reads the Nodes first, so that a new one is not taken for one whose server has gone.
func (t *Teardown) readMachines(ctx context.Context) (*fleet.Fleet, []Machine, error) {
	var cluster clusterState
	if t.WithNodes {
		if err := api.Retry(ctx, func() error { return cluster.read(ctx, t.Typed, t.AllowDataLoss) }); err != nil {
			return nil, nil, fmt.Errorf("reading the cluster: %w", err)
		}
	}
	servers, err := fleet.Read(ctx, t.Hetzner, t.File)
	if err != nil || !t.WithNodes {
		return servers, nil, err
	}
	return servers, cluster.machines(t.File, servers), checkBelongTogether(t.File, servers, cluster.nodes)
}

type clusterState struct {
	nodes   []corev1.Node
	pods    []corev1.Pod
	volumes []corev1.PersistentVolume
}

func (c *clusterState) read(ctx context.Context, client kubernetes.Interface, allowDataLoss bool) error {
	nodes, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	pods, err := client.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: fleet.Unfinished})
	if err != nil {
		return err
	}
	c.nodes, c.pods = nodes.Items, pods.Items
	switch volumes, err := client.CoreV1().PersistentVolumes().List(ctx, metav1.ListOptions{}); {
	case err == nil:
		c.volumes = volumes.Items
	case !apierrors.IsForbidden(err):
		return err
	case !allowDataLoss:
		return fmt.Errorf("%w; a server may hold a local volume, so grant that, or pass --allow-data-loss", err)
	}
	return nil
}

func (c *clusterState) machineOf(server *hcloud.Server) Machine {
	machine := Machine{Server: server, Node: fleet.NodeOf(server, c.nodes)}
	for _, pod := range c.pods {
		if machine.Node != nil && pod.Spec.NodeName == machine.Node.Name && !fleet.BelongsToNode(&pod) {
			machine.Pods = append(machine.Pods, pod)
		}
	}
	if server.Status != hcloud.ServerStatusDeleting {
		machine.Volumes = localVolumes(machine, c.volumes)
	}
	return machine
}

func (c *clusterState) machines(file *spec.File, servers *fleet.Fleet) []Machine {
	var found []Machine
	for _, server := range servers.Members {
		found = append(found, c.machineOf(server))
	}
	for i := range c.nodes {
		node := &c.nodes[i]
		server := servers.ServerOf(node)
		going := server == nil || server.Status == hcloud.ServerStatusDeleting && !servers.IsMember(server)
		if cordonedByUs(file, node) && going || file.PoolOf(node.Labels[spec.GroupLabel]) >= 0 && servers.Lost(node) {
			found = append(found, Machine{Node: node})
		}
	}
	return found
}

// cordonedByUs reports whether a run has cordoned a Node in order to delete it.
func cordonedByUs(file *spec.File, node *corev1.Node) bool {
	return file.PoolOf(node.Annotations[drainedAnnotation]) >= 0
}

// checkBelongTogether stops a run with the wrong kubeconfig, which would delete servers undrained
// under a running autoscaler, or with the wrong token, for which every server would seem gone.
func checkBelongTogether(file *spec.File, servers *fleet.Fleet, nodes []corev1.Node) error {
	var foreign string
	for i := range nodes {
		node := &nodes[i]
		if server := servers.ServerOf(node); server != nil && servers.InNetwork(server) {
			return nil
		}
		// A control plane may run elsewhere, so another provider's Node counts only if servers are at stake.
		_, inCloud := fleet.ServerID(node)
		if fleet.Ready(node) && !cordonedByUs(file, node) && (inCloud || node.Spec.ProviderID != "" && len(servers.Members) > 0) {
			foreign = cmp.Or(foreign, node.Name)
		}
	}
	if foreign == "" {
		return nil
	}
	return fmt.Errorf("none of the cluster's Nodes, such as %s, is a server in the network %s; check that the kubeconfig's context and the Hetzner token belong together",
		foreign, servers.Network.Name)
}

func (t *Teardown) checkDeletable(machines []Machine) error {
	var errs []error
	for _, machine := range machines {
		if server := machine.Server; server != nil && server.Protection.Delete {
			errs = append(errs, fmt.Errorf("server %s is protected; lift that with `hcloud server disable-protection %d delete rebuild`, or remove its label %s to keep it",
				server.Name, server.ID, spec.GroupLabel))
		}
		if !t.AllowDataLoss {
			errs = append(errs, machine.checkVolumes())
		}
	}
	return errors.Join(errs...)
}
