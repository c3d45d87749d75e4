//go:build unix

package stage_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/cluster"
	"github.com/hstage/hstage/test/bed/simtest"
)

var create, get, list = metav1.CreateOptions{}, metav1.GetOptions{}, metav1.ListOptions{}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// operator is a user with a cluster, whose context is dev. The current context leads nowhere.
type operator struct {
	user
	*cluster.Cluster
	proxy *cluster.Proxy
}

func newOperator(t *testing.T, start func(testing.TB) *cluster.Cluster, stage string) *operator {
	t.Helper()
	o := &operator{user: newUser(t), Cluster: start(t)}
	o.proxy = o.Proxy(t, "elsewhere")
	o.Env = append(o.Env, "K3S_TOKEN=K10::node:k3s-secret")
	o.Write("stage.yaml", stage)
	o.addContext()
	return o
}

func (o *operator) addContext() {
	text := string(must(os.ReadFile(o.proxy.Kubeconfig)))
	bed.WriteFile(o.t, o.Home, "kubeconfig", strings.NewReplacer(
		"contexts: [{name: test,", "contexts: [{name: test, context: {cluster: none}}, {name: dev,",
		"clusters: [", `clusters: [{name: none, cluster: {server: "http://127.0.0.1:1"}}, `).Replace(text))
}

// run also checks that a failure has written nothing to the cluster.
func (o *operator) run(code int, line string) bed.Output {
	o.t.Helper()
	o.proxy.Take()
	out := o.user.run(code, line)
	if writes := o.proxy.TakeWrites(); len(writes) > 0 && (code == 1 || strings.HasPrefix(line, "plan")) {
		o.t.Fatalf("hstage %s wrote %v", line, writes)
	}
	bed.Omits(o.t, out.Stdout+out.Stderr, "k3s-secret")
	return out
}

// fail runs a command that fails after it has begun to write.
func (u user) fail(line string) bed.Output {
	u.t.Helper()
	out := u.Run(u.hstage, strings.Fields(line)...)
	if out.Code != 1 {
		u.t.Fatalf("hstage %s exits %d\n%s%s", line, out.Code, out.Stdout, out.Stderr)
	}
	return out
}

// nodes lists each Node, and what is unusual about it.
func (o *operator) nodes() (names []string) {
	for _, node := range must(o.Typed.CoreV1().Nodes().List(o.t.Context(), list)).Items {
		name := node.Name
		if node.Spec.Unschedulable {
			name += " cordoned"
		}
		if node.Annotations["hstage/drained"] != "" {
			name += " marked"
		}
		names = append(names, name)
	}
	return names
}

func (u user) servers() (names []string) {
	for _, server := range simtest.All(u.cloud, u.cloud.Client.Server.All) {
		names = append(names, server.Name)
	}
	slices.Sort(names)
	return names
}

// kubelets does the part of the kubelets and the scheduler, for the servers labelled node. Like a real one's, a
// stopped server's Node stays Ready.
type kubelets struct {
	*operator
	mu      sync.Mutex
	booted  map[string]time.Time // by server: when it was started, until its kubelet has reported
	up      map[string]int64     // by server: its id, while its kubelet runs
	broken  string               // a server whose kubelet does not come back
	holding bool                 // Pods do not start
}

const bootTime = 200 * time.Millisecond

func (o *operator) startKubelets() *kubelets {
	k := &kubelets{operator: o, booted: map[string]time.Time{}, up: map[string]int64{}}
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	o.cloud.Before(k.noteStop)
	running.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(40 * time.Millisecond) {
			k.runNodes(ctx)
			k.runPods(ctx)
		}
	})
	o.t.Cleanup(func() { stop(); running.Wait() })
	return k
}

func (k *kubelets) noteStop(r sim.Request) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for name, id := range k.up {
		own := fmt.Sprint("/servers/", id)
		if r.Path == own+"/actions/shutdown" || r.Path == own+"/actions/rebuild" || r.Path == own && r.Method == "DELETE" {
			delete(k.up, name)
		}
	}
}

func (k *kubelets) runNodes(ctx context.Context) {
	k.mu.Lock()
	known := len(k.up)
	k.mu.Unlock()
	servers, _ := k.cloud.Client.Server.AllWithOpts(ctx, hcloud.ServerListOpts{ListOpts: hcloud.ListOpts{LabelSelector: "node"}})
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, server := range servers {
		switch _, isUp := k.up[server.Name]; {
		case known != len(k.up), isUp:
		case server.Status != hcloud.ServerStatusRunning || server.Name == k.broken:
			delete(k.booted, server.Name)
		case k.booted[server.Name].IsZero():
			k.booted[server.Name] = time.Now()
		case time.Since(k.booted[server.Name]) > bootTime:
			delete(k.booted, server.Name)
			k.up[server.Name] = server.ID
			_, _ = k.Typed.CoreV1().Nodes().Create(ctx, &corev1.Node{
				ObjectMeta: metav1.ObjectMeta{Name: server.Name, Labels: map[string]string{"kubernetes.io/hostname": server.Name}},
				Spec:       corev1.NodeSpec{ProviderID: fmt.Sprint("hcloud://", server.ID)},
			}, create)
			k.report(server.Name, "True", time.Now())
		}
	}
}

func (k *kubelets) report(name, ready string, at time.Time) {
	patch := fmt.Sprintf(`{"status": {"conditions": [{"type": "Ready", "status": %q, "lastHeartbeatTime": %q}]}}`, ready, at.UTC().Format(time.RFC3339))
	_, _ = k.Typed.CoreV1().Nodes().Patch(context.Background(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, "status")
}

// settle waits for so many kubelets, and makes their reports older than any boot that follows.
func (k *kubelets) settle(count int) {
	k.t.Helper()
	cluster.Eventually(k.t, "the kubelets", func() bool { return len(k.running()) == count })
	for _, name := range k.running() {
		k.report(name, "True", time.Now().Add(-2*time.Second))
	}
}

func (k *kubelets) running() (names []string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for name := range k.up {
		names = append(names, name)
	}
	return names
}

func (k *kubelets) breakServer(name string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.broken = name
}

func (k *kubelets) holdPods() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.holding = true
}

// readyNodes are those that the cluster calls Ready, and whose kubelet does run.
func (k *kubelets) readyNodes() (names []string) {
	for _, node := range must(k.Typed.CoreV1().Nodes().List(context.Background(), list)).Items {
		if len(node.Status.Conditions) > 0 && node.Status.Conditions[0].Status == corev1.ConditionTrue && slices.Contains(k.running(), node.Name) {
			names = append(names, node.Name)
		}
	}
	return names
}

func (k *kubelets) runPods(ctx context.Context) {
	k.mu.Lock()
	holding := k.holding
	k.mu.Unlock()
	pods, err := k.Typed.CoreV1().Pods("").List(ctx, list)
	nodes, nodesErr := k.Typed.CoreV1().Nodes().List(ctx, list)
	if err != nil || nodesErr != nil {
		return
	}
	up, load := k.running(), map[string]int{}
	open := slices.DeleteFunc(nodes.Items, func(n corev1.Node) bool { return n.Spec.Unschedulable || !slices.Contains(up, n.Name) })
	for _, pod := range pods.Items {
		load[pod.Spec.NodeName]++
	}
	for _, pod := range pods.Items {
		switch client := k.Typed.CoreV1().Pods(pod.Namespace); {
		case pod.DeletionTimestamp != nil:
			_ = client.Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0))
		case pod.Spec.NodeName == "" && len(open) > 0:
			node := slices.MinFunc(open, func(a, b corev1.Node) int { return load[a.Name] - load[b.Name] }).Name
			load[node]++
			_ = client.Bind(ctx, &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, Target: corev1.ObjectReference{Name: node}}, create)
		case slices.Contains(up, pod.Spec.NodeName) && pod.Status.Phase != corev1.PodRunning && !holding:
			_, _ = client.Patch(ctx, pod.Name, types.MergePatchType, []byte(`{"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}`), metav1.PatchOptions{}, "status")
		}
	}
}

// watch fails the test if, at any write to Hetzner, fewer than two kubelets run, or a server is stopped that has a Pod.
func (k *kubelets) watch() {
	k.cloud.After(func(r sim.Request) {
		if r.Method == "GET" {
			return
		}
		up := k.running()
		if len(up) < 2 {
			k.t.Errorf("after %s %s, only %v run", r.Method, r.Path, up)
		}
		for _, pod := range must(k.Typed.CoreV1().Pods("default").List(context.Background(), list)).Items {
			if pod.Spec.NodeName != "" && !slices.Contains(up, pod.Spec.NodeName) {
				k.t.Errorf("after %s %s, the Pod %s is on %s, which is down", r.Method, r.Path, pod.Name, pod.Spec.NodeName)
			}
		}
	})
}
