package nodes_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/test/bed/cluster"
)

const (
	system     = metav1.NamespaceSystem
	shop       = "shop"
	autoscaler = "cluster-autoscaler"
)

var create, get, list = metav1.CreateOptions{}, metav1.GetOptions{}, metav1.ListOptions{}

// stage is a project with a cluster. Nodes belong to no namespace, so tests that share one run in turn.
type stage struct {
	*project
	*cluster.Cluster
	proxy   *cluster.Proxy
	objects []*unstructured.Unstructured // the autoscaler's
}

func newStage(t *testing.T) *stage {
	t.Helper()
	return newStageIn(t, cluster.Shared(t))
}

func newStageIn(t *testing.T, c *cluster.Cluster) *stage {
	t.Helper()
	s := &stage{Cluster: c, project: newProject(t)}
	s.proxy = s.Proxy(t, "default")
	s.shell.Env = append(s.shell.Env, "KUBECONFIG="+s.proxy.Kubeconfig)
	s.edit("k3s:\n", "autoscaler: {version: v1.34.5}\nk3s:\n  version: v1.34.3+k3s1\n")
	t.Cleanup(s.clear)

	core := s.Typed.CoreV1()
	s.existing(core.Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: shop}}, create))
	s.existing(core.ServiceAccounts(shop).Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "default"}}, create))
	s.existing(core.Secrets(system).Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "hcloud"}, StringData: map[string]string{"token": s.cloud.Token}}, create))
	s.addNode("control-1", s.cloud.Add(sim.Server{Name: "control-1", Networks: []sim.Attachment{{Network: "demo", IP: "10.0.0.2"}}}), "")

	rendered := s.command("render", "--show-secrets")
	s.check(rendered.Run())
	for document := range strings.SplitSeq(rendered.stdout.String()+fmt.Sprintf(`
---
{apiVersion: v1, kind: ConfigMap, metadata: {namespace: %[1]s, name: %[2]s-status}}
---
{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {namespace: %[1]s, name: %[2]s}}`, system, autoscaler), "\n---\n") {
		object := &unstructured.Unstructured{}
		s.check(yaml.Unmarshal([]byte(document), object))
		s.objects = append(s.objects, object)
	}
	return s
}

// existing is for a create whose object may be there already.
func (s *stage) existing(_ any, err error) {
	s.Helper()
	if !apierrors.IsAlreadyExists(err) {
		s.check(err)
	}
}

func (s *stage) resourceOf(object *unstructured.Unstructured) dynamic.ResourceInterface {
	version := must(schema.ParseGroupVersion(object.GetAPIVersion()))
	return s.Dynamic.Resource(version.WithResource(strings.ToLower(object.GetKind()) + "s")).Namespace(object.GetNamespace())
}

// install makes what apply renders, and what a running autoscaler writes.
func (s *stage) install() {
	s.Helper()
	for _, object := range s.objects {
		s.existing(s.resourceOf(object).Create(s.Context(), object, create))
	}
}

// startAutoscaler does a scheduler's and a kubelet's part, and returns the Pod's name.
func (s *stage) startAutoscaler() (name string) {
	s.Helper()
	s.install()
	pods := s.Typed.CoreV1().Pods(system)
	cluster.Eventually(s, "the autoscaler's Pod", func() bool {
		for _, pod := range must(pods.List(s.Context(), list)).Items {
			name = pod.Name
		}
		return name != ""
	})
	s.check(pods.Bind(s.Context(), &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: name}, Target: corev1.ObjectReference{Name: "control-1"}}, create))
	s.markRunning(system, name)
	cluster.Eventually(s, "the autoscaler to be ready", func() bool {
		return must(s.Typed.AppsV1().Deployments(system).Get(s.Context(), autoscaler, get)).Status.ReadyReplicas == 1
	})
	return name
}

func (s *stage) markRunning(namespace, name string) {
	must(s.Typed.CoreV1().Pods(namespace).Patch(s.Context(), name, types.MergePatchType,
		[]byte(`{"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}`), metav1.PatchOptions{}, "status"))
}

func (s *stage) clear() {
	ctx, now := context.WithoutCancel(s.Context()), *metav1.NewDeleteOptions(0)
	for _, object := range s.objects {
		if err := s.resourceOf(object).Delete(ctx, object.GetName(), now); !apierrors.IsNotFound(err) {
			s.check(err)
		}
	}
	s.check(s.Typed.CoreV1().Nodes().DeleteCollection(ctx, now, list))
	for _, namespace := range []string{system, shop} {
		s.check(s.Typed.AppsV1().Deployments(namespace).DeleteCollection(ctx, now, list))
		s.check(s.Typed.PolicyV1().PodDisruptionBudgets(namespace).DeleteCollection(ctx, now, list))
		s.check(s.Typed.CoreV1().Events(namespace).DeleteCollection(ctx, now, list))
	}
	cluster.Eventually(s, "the Pods to go", func() bool {
		left := len(must(s.Typed.AppsV1().ReplicaSets("").List(ctx, list)).Items) + len(must(s.Typed.CoreV1().Pods("").List(ctx, list)).Items)
		for _, namespace := range []string{system, shop} {
			s.check(s.Typed.CoreV1().Pods(namespace).DeleteCollection(ctx, now, list))
		}
		return left == 0
	})
}

// addServer makes a server 12 minutes old, in the pool that its name starts with.
func (s *stage) addServer(name string) int64 {
	return s.cloud.Add(inGroup(groupOf(name), "demo", sim.Server{Name: name, Created: time.Now().Add(-12 * time.Minute)}))
}

func groupOf(name string) string { return name[:strings.LastIndex(name, "-")] }

func (s *stage) addMachine(name string, change ...func(*corev1.Node)) {
	s.addNode(name, s.addServer(name), groupOf(name), change...)
}

func (s *stage) addNode(name string, serverID int64, group string, change ...func(*corev1.Node)) {
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"hcloud/node-group": group}},
		Spec:       corev1.NodeSpec{ProviderID: fmt.Sprintf("hcloud://%d", serverID)},
		Status: corev1.NodeStatus{
			Allocatable: requests("2", "3500Mi").Requests,
			Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastHeartbeatTime: metav1.Now()}},
		},
	}
	for _, change := range change {
		change(node)
	}
	must(s.Typed.CoreV1().Nodes().Create(s.Context(), node, create))
	// The server taints every new Node as not ready, and the controller takes a moment to undo that.
	if slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	}) {
		patch := fmt.Appendf(nil, `{"spec": {"taints": %s}}`, must(json.Marshal(node.Spec.Taints)))
		must(s.Typed.CoreV1().Nodes().Patch(s.Context(), name, types.MergePatchType, patch, metav1.PatchOptions{}))
	}
}

func requests(cpu, memory string) corev1.ResourceRequirements {
	return corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": resource.MustParse(cpu), "memory": resource.MustParse(memory)}}
}

// addPod makes a Pod in the shop, running if it has a node. It needs no kubelet to go away.
func (s *stage) addPod(name, node string, change ...func(*corev1.Pod)) {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"app": name}},
		Spec: corev1.PodSpec{NodeName: node, TerminationGracePeriodSeconds: new(int64), Containers: []corev1.Container{
			{Name: "main", Image: "example.com/shop", Resources: requests("200m", "64Mi")},
		}},
	}
	for _, change := range change {
		change(pod)
	}
	if must(s.Typed.CoreV1().Pods(shop).Create(s.Context(), pod, create)); node != "" {
		s.markRunning(shop, name)
	}
}

// ownedBy names a controller that the garbage collector cannot look up, and so leaves alone.
func ownedBy(kind string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "example.com/v1", Kind: kind, Name: "owner", UID: "1", Controller: new(true)}}
	}
}

// protect gives a Pod a budget that allows no eviction.
func (s *stage) protect(app string) {
	budgets := s.Typed.PolicyV1().PodDisruptionBudgets(shop)
	must(budgets.Create(s.Context(), &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Name: app},
		Spec:       policyv1.PodDisruptionBudgetSpec{MinAvailable: new(intstr.FromInt32(1)), Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}},
	}, create))
	cluster.Eventually(s, "the budget's status", func() bool { return must(budgets.Get(s.Context(), app, get)).Status.CurrentHealthy == 1 })
}

// state lists all that delete could touch.
func (s *stage) state() string {
	var state []string
	for _, object := range s.objects {
		if _, err := s.resourceOf(object).Get(s.Context(), object.GetName(), get); !apierrors.IsNotFound(err) {
			state = append(state, object.GetKind())
		}
	}
	for _, node := range must(s.Typed.CoreV1().Nodes().List(s.Context(), list)).Items {
		if state = append(state, "node/"+node.Name); node.Spec.Unschedulable {
			state = append(state, "cordoned/"+node.Name)
		}
	}
	for _, server := range must(s.cloud.Client.Server.All(s.Context())) {
		state = append(state, "server/"+server.Name)
	}
	must(s.Typed.CoreV1().Secrets(system).Get(s.Context(), "hcloud", get))
	slices.Sort(state)
	return strings.Join(state, " ")
}

func (s *stage) assertState(want string) {
	s.Helper()
	if got := s.state(); got != want {
		s.Errorf("there is\n%s\nwant\n%s", got, want)
	}
}

func (s *stage) hasPod(name string) bool {
	_, err := s.Typed.CoreV1().Pods(shop).Get(s.Context(), name, get)
	return !apierrors.IsNotFound(err)
}

func (s *stage) assertNoWrites() {
	s.Helper()
	if inCluster, inProject := s.proxy.TakeWrites(), s.cloud.Writes(); len(inCluster)+len(inProject) > 0 {
		s.Errorf("wrote %v %v", inCluster, inProject)
	}
}
