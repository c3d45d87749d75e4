package status

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/hstage/hstage/pkg/hetzner/price"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/kubernetes"

	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/gather"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/observe"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/spec"
	"github.com/hstage/hstage/pkg/kube/internal/nodes/fleet"
	"github.com/hstage/hstage/pkg/kube/internal/nodes/outdated"
	"github.com/hstage/hstage/pkg/parallel"
)

// Facts are all that a Report is made from.
type Facts struct {
	File        *spec.File
	Now         time.Time
	Fleet       *fleet.Fleet
	Prices      price.List
	ServerTypes []*hcloud.ServerType
	Servers     []outdated.Server
	Cluster     *Cluster // nil if it cannot be read
}

// Cluster is Kubernetes' side.
type Cluster struct {
	Version    string
	Nodes      []corev1.Node
	Pods       []corev1.Pod
	Deployment *appsv1.Deployment // the autoscaler's, as are the next two; each is nil if missing
	Status     *corev1.ConfigMap
	Lease      *coordinationv1.Lease
	Events     []corev1.Event // the autoscaler's
	DaemonSets []appsv1.DaemonSet
	Budgets    []policyv1.PodDisruptionBudget

	Unread []string // the optional reads that were forbidden
}

// Read returns Hetzner's half with the error if only the cluster cannot be read: servers outlive it.
func Read(ctx context.Context, sources gather.Sources) (*Report, error) {
	file, err := sources.File(ctx)
	if err != nil {
		return nil, err
	}
	cloud, err := sources.Hetzner(ctx)
	if err != nil {
		return nil, err
	}
	defer cloud.Close()
	facts := Facts{File: file}
	var projectErr, clusterErr error
	both, _ := parallel.NewGroup(ctx) // neither cancels the other, so that one run reports both errors
	both.Go(func() error {
		facts.Fleet, projectErr = fleet.ReadWith(ctx, cloud, file, func(v *hetzner.View) {
			facts.Prices, facts.ServerTypes, facts.Servers = price.Lookup(v), hetzner.ServerTypes.All(v, nil), outdated.Servers(v, file)
		})
		return nil
	})
	both.Go(func() error {
		var client kubernetes.Interface
		if _, client, clusterErr = sources.Cluster(ctx); clusterErr == nil {
			facts.Cluster, clusterErr = readCluster(ctx, client, file.Autoscaler, true)
		}
		return nil
	})
	if err := errors.Join(both.Wait(), projectErr); ctx.Err() != nil {
		return nil, errors.New("interrupted")
	} else if err != nil {
		return nil, errors.Join(err, clusterErr)
	}
	facts.Now = time.Now()
	return new(New(facts)), clusterErr
}

// readCluster reads no Secret. Without whole, it reads only what shows the autoscaler's own state.
func readCluster(ctx context.Context, client kubernetes.Interface, settings spec.Autoscaler, whole bool) (*Cluster, error) {
	var c Cluster
	var mu sync.Mutex
	group, ctx := parallel.NewGroup(ctx)
	need := func(read func() error) { group.Go(func() error { return api.Retry(ctx, read) }) }
	want := func(what string, read func() error) {
		need(func() error {
			err := read()
			if !apierrors.IsForbidden(err) {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			if !slices.Contains(c.Unread, what) {
				c.Unread = append(c.Unread, what)
			}
			return nil
		})
	}
	core, namespace := client.CoreV1(), settings.Namespace
	var events [4][]corev1.Event
	wantEvents := func(i int, namespace, field, value string) {
		want("list Events", func() error {
			list, err := core.Events(namespace).List(ctx, metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector(field, value).String()})
			events[i] = list.Items
			return err
		})
	}
	need(func() error {
		list, err := core.Nodes().List(ctx, metav1.ListOptions{})
		c.Nodes = list.Items
		return err
	})
	need(func() error {
		in, which := namespace, metav1.ListOptions{FieldSelector: fleet.Unfinished, LabelSelector: ownSelector.String()}
		if whole {
			in, which.LabelSelector = "", ""
		}
		list, err := core.Pods(in).List(ctx, which)
		c.Pods = list.Items
		return err
	})
	need(func() (err error) {
		c.Deployment, err = observe.Optional(client.AppsV1().Deployments(namespace).Get(ctx, spec.Name, metav1.GetOptions{}))
		return err
	})
	need(func() (err error) {
		c.Status, err = observe.Optional(core.ConfigMaps(namespace).Get(ctx, settings.StatusConfigMap(), metav1.GetOptions{}))
		return err
	})
	want("read the autoscaler's Lease", func() (err error) {
		c.Lease, err = observe.Optional(client.CoordinationV1().Leases(namespace).Get(ctx, settings.Lease(), metav1.GetOptions{}))
		return err
	})
	wantEvents(0, namespace, "involvedObject.name", settings.StatusConfigMap())
	if whole {
		want("read the version", func() (err error) {
			c.Version, err = observe.ClusterVersion(ctx, client)
			return err
		})
		for i, reason := range []string{scaleDownFailed, notTriggered, triggered} {
			wantEvents(i+1, "", "reason", reason)
		}
		want("list DaemonSets", func() error {
			list, err := client.AppsV1().DaemonSets("").List(ctx, metav1.ListOptions{})
			c.DaemonSets = list.Items
			return err
		})
		want("list disruption budgets", func() error {
			list, err := client.PolicyV1().PodDisruptionBudgets("").List(ctx, metav1.ListOptions{})
			c.Budgets = list.Items
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, fmt.Errorf("reading the cluster: %w", err)
	}
	c.Events = slices.Concat(events[:]...)
	return &c, nil
}
