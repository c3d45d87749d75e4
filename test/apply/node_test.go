package apply_test

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/hstage/hstage/test/bed"
)

// node stands in for a kubelet. A Pod that is not restarted succeeds, and any other becomes ready. With the
// image "bad" a Pod fails, with "Invalid" it cannot start, and with "slow" it is left to the test.
type node struct {
	mu      sync.Mutex
	started []string
}

func (u *user) startNode() *node {
	n, pods := new(node), u.cluster.Typed.CoreV1().Pods(u.ns)
	var running sync.WaitGroup
	u.t.Cleanup(running.Wait)
	running.Go(func() {
		wait.UntilWithContext(u.t.Context(), func(ctx context.Context) {
			list, err := pods.List(ctx, metav1.ListOptions{FieldSelector: "status.phase=Pending"})
			if err != nil {
				return
			}
			for _, pod := range list.Items {
				if n.mu.Lock(); start(&pod) {
					if _, err := pods.UpdateStatus(ctx, &pod, metav1.UpdateOptions{}); err == nil {
						n.started = append(n.started, cmp.Or(pod.Labels["job-name"], pod.Labels["app"], pod.Name))
					}
				}
				n.mu.Unlock()
			}
		}, 50*time.Millisecond)
	})
	return n
}

func start(pod *corev1.Pod) bool {
	switch container := pod.Spec.Containers[0]; {
	case container.Image == "slow" || len(pod.Status.ContainerStatuses) > 0:
		return false
	case container.Image == "Invalid":
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: container.Name, State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "InvalidImageName"}}}}
	case container.Image == "bad":
		pod.Status.Phase = corev1.PodFailed
	case pod.Spec.RestartPolicy != corev1.RestartPolicyAlways:
		pod.Status.Phase = corev1.PodSucceeded
	default:
		pod.Status.Phase, pod.Status.Conditions = corev1.PodRunning, []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	}
	return true
}

// take returns what has started since the last call, in order.
func (n *node) take() string {
	n.mu.Lock()
	defer n.mu.Unlock()
	started := strings.Join(n.started, " ")
	n.started = nil
	return started
}

// killAt runs an apply, and kills it before its first real request with that method whose path has part.
func (u *user) killAt(method, part, manifests string, flags ...string) {
	u.t.Helper()
	cmd := u.shell.Command(bed.Binary(u.t, "kubectl-hstage"), append([]string{"apply", "-f", "-", "--kubeconfig", u.proxy.Kubeconfig}, flags...)...)
	cmd.Stdin = strings.NewReader(u.expand(manifests))
	started := make(chan struct{})
	u.proxy.Intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method == method && strings.Contains(r.URL.Path, part) && !r.URL.Query().Has("dryRun") {
			<-started
			_ = cmd.Process.Kill()
			panic(http.ErrAbortHandler)
		}
		server.ServeHTTP(w, r)
	})
	bed.Must(u.t, cmd.Start())
	close(started)
	_ = cmd.Wait()
	u.proxy.Intercept(nil)
	bed.Equal(u.t, "the end of the run", cmd.ProcessState.String(), "signal: killed")
}
