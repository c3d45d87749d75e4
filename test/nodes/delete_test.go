package nodes_test

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"
	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/test/bed/cluster"
)

const onlyControlPlane = "node/control-1 server/control-1"

func timeless(text string) string {
	return regexp.MustCompile(` in [\d.]+s`).ReplaceAllString(text, " in 0.4s")
}

func (s *stage) object(kind string) *unstructured.Unstructured {
	for _, object := range s.objects {
		if object.GetKind() == kind {
			return object
		}
	}
	panic("no " + kind)
}

func TestDeleteLeavesTheServersAndSaysWhatTheyCost(t *testing.T) {
	s := newStage(t)
	s.run(0, "apply")
	s.install()
	s.addMachine("demo-small-1f4c")
	s.addMachine("demo-small-7be0")

	s.assertInManual("$ kubectl hstage autoscaler delete\n" + timeless(s.run(0, "delete").Stdout))
	s.assertState("node/control-1 node/demo-small-1f4c node/demo-small-7be0 server/control-1 server/demo-small-1f4c server/demo-small-7be0")
	s.proxy.Take()
	s.assertHas(s.run(0, "delete", "--detailed-exitcode").Stdout, "nothing was deleted", "2 servers still in the pools")
	s.assertNoWrites()
}

func TestDeleteNodesTouchesThePoolsAlone(t *testing.T) {
	s := newStage(t)
	s.install()
	s.addMachine("demo-small-a")
	s.addMachine("demo-small-b", func(node *corev1.Node) { node.Labels, node.Spec.ProviderID = nil, "" })
	s.addServer("demo-batch-c")
	s.addNode("demo-small-d", 999, "demo-small")
	s.addNode("dedicated", 0, "demo-small", func(node *corev1.Node) { node.Spec.ProviderID = "hrobot://5" })
	s.addPod("web", "demo-small-a")
	s.addPod("logs", "demo-small-a", ownedBy("DaemonSet"))
	s.protect("logs")
	s.addPod("db", "control-1")
	s.addMachine("demo-small-old-e")
	s.addNode("demo-small-f", s.cloud.Add(inGroup("demo-small", "other", sim.Server{Name: "demo-small-f"})), "demo-small")
	s.cloud.Add(sim.Server{Name: "demo-small-0", Networks: []sim.Attachment{{Network: "demo"}}})
	before := s.state()

	s.assertHas(s.run(1, "delete", "--nodes").Stderr, "there is no terminal; nothing was changed", "1 Pod; nothing will restart shop/web", "has no Node", "only the Node is left")
	preview := timeless(s.run(2, "delete", "--nodes", "--dry-run", "--detailed-exitcode").Stdout)
	s.assertNoWrites()
	if s.assertState(before); !s.hasPod("web") {
		t.Error("the dry run evicted a Pod")
	}

	out := timeless(s.run(0, "delete", "--nodes", "--yes").Stdout)
	if want := strings.Replace(preview, " (dry run)", "", 1); out != want {
		t.Errorf("the run said\n%sand the dry run\n%s", out, want)
	}
	s.assertHas(out, "2 servers of another node group or network, at 6.98 EUR", "no server remains in the pools")
	s.assertState("node/control-1 node/dedicated node/demo-small-f node/demo-small-old-e server/control-1 server/demo-small-0 server/demo-small-f server/demo-small-old-e")
	if s.hasPod("web") || !s.hasPod("db") {
		t.Error("evicted the wrong Pods")
	}
	var again struct{ Changed *bool }
	if s.check(json.Unmarshal([]byte(s.run(0, "delete", "--nodes", "-o", "json").Stdout), &again)); *again.Changed {
		t.Error("a second run changed something")
	}
}

func TestDeleteAsksOnATerminalAndAgainAboutANewServer(t *testing.T) {
	s := newStage(t)
	s.install()
	s.addMachine("demo-small-a")
	before := s.state()
	ask := func() (*process, io.Writer) {
		keyboard, terminal, err := pty.Open()
		s.check(err)
		t.Cleanup(func() { _, _ = keyboard.Close(), terminal.Close() })
		run := s.command("delete", "--nodes")
		run.Stdin = terminal
		s.check(run.Start())
		run.awaitStderr("demo-small-a  cx23  fsn1  3.49 EUR  0 Pods\nGo ahead? [y/N] ")
		return run, keyboard
	}

	run, keyboard := ask()
	must(io.WriteString(keyboard, "\n"))
	s.assertHas(run.expect(1).Stderr, "not confirmed; nothing was changed")
	run, _ = ask()
	s.check(run.Process.Signal(os.Interrupt))
	s.assertHas(run.expect(1).Stderr, "interrupted; nothing was changed")
	s.assertState(before)

	run, keyboard = ask()
	s.addServer("demo-small-b")
	must(io.WriteString(keyboard, "y\n"))
	run.awaitStderr("also made:\n  demo-small-b")
	s.assertState("node/control-1 node/demo-small-a server/control-1 server/demo-small-a server/demo-small-b")
	must(io.WriteString(keyboard, "Yes\n"))
	run.expect(0)
	s.assertState(onlyControlPlane)
}

func TestDeleteWaitsForTheAutoscalerAndForAServerThatItOrdered(t *testing.T) {
	s := newStage(t)
	pod := s.startAutoscaler()
	s.addMachine("demo-small-a")
	s.assertHas(s.run(1, "delete", "--nodes", "--yes", "--timeout=200ms").Stderr, "the autoscaler has not stopped after 200ms, so no server was touched")

	run := s.start("delete", "--nodes", "--yes")
	run.awaitStderr("waiting for the autoscaler to stop")
	s.cloud.Add(inGroup("demo-small", "", sim.Server{Name: "demo-small-b", Status: "initializing"}))
	s.assertState("ClusterRole ClusterRoleBinding ConfigMap Lease Role RoleBinding Secret ServiceAccount node/control-1 node/demo-small-a server/control-1 server/demo-small-a server/demo-small-b")
	s.check(s.Typed.CoreV1().Pods(system).Delete(t.Context(), pod, *metav1.NewDeleteOptions(0)))

	run.awaitStderr("waiting for the new server demo-small-b")
	network, _, err := s.cloud.Client.Network.GetByName(t.Context(), "demo")
	s.check(err)
	_, _, err = s.cloud.Client.Server.AttachToNetwork(t.Context(), s.cloud.Server("demo-small-b"), hcloud.ServerAttachToNetworkOpts{Network: network})
	s.check(err)
	run.expect(0)
	s.assertState(onlyControlPlane)
}

func TestDeleteRespectsBudgetsAndGracePeriods(t *testing.T) {
	s := newStage(t)
	s.addMachine("demo-small-a")
	s.addMachine("demo-small-b")
	s.addPod("db", "demo-small-a", func(pod *corev1.Pod) { pod.Spec.TerminationGracePeriodSeconds = new(int64(600)) })
	s.protect("db")
	const blocked, kept = "shop/db may not be evicted (The disruption budget db needs 1 healthy pods", "cordoned/demo-small-a node/control-1 node/demo-small-a server/control-1 server/demo-small-a"
	s.assertHas(s.run(0, "delete", "--nodes", "--dry-run").Stdout, "would wait: "+blocked)

	run := s.start("delete", "--nodes", "--yes")
	run.awaitStderr(blocked)
	cluster.Eventually(t, "the other server to go", func() bool { return s.state() == kept })
	s.check(run.Process.Signal(os.Interrupt))
	out := run.expect(1)
	s.assertHas(out.Stdout+out.Stderr, "deleted    Server  demo-small-b", "1 server still in the pools", "interrupted; run the same command again")
	s.assertHas(s.run(1, "delete", "--nodes", "--yes", "--timeout=200ms").Stderr, "Server demo-small-a: not drained after 200ms: "+blocked)

	s.check(s.Typed.PolicyV1().PodDisruptionBudgets(shop).Delete(t.Context(), "db", metav1.DeleteOptions{}))
	run = s.start("delete", "--nodes", "--yes")
	run.awaitStderr("shop/db is stopping")
	s.assertState(kept)
	s.check(s.Typed.CoreV1().Pods(shop).Delete(t.Context(), "db", *metav1.NewDeleteOptions(0)))
	run.expect(0)
	s.assertState(onlyControlPlane)
}

func TestDeleteKeepsAServerThatLeavesItsPoolDuringTheDrain(t *testing.T) {
	s := newStage(t)
	s.addMachine("demo-small-a")
	s.addPod("web", "demo-small-a")
	unlabel := sync.OnceFunc(func() {
		_, _, _ = s.cloud.Client.Server.Update(t.Context(), s.cloud.Server("demo-small-a"), hcloud.ServerUpdateOpts{Labels: map[string]string{}})
	})
	s.proxy.Intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/eviction") {
			unlabel()
		}
		server.ServeHTTP(w, r)
	})
	s.assertHas(s.run(1, "delete", "--nodes", "--yes").Stderr, "it has left its pool")
	s.run(0, "delete", "--nodes", "--yes")
	s.assertState("cordoned/demo-small-a node/control-1 node/demo-small-a server/control-1 server/demo-small-a")
}

func TestDeleteChecksBeforeItWrites(t *testing.T) {
	s := newStage(t)
	s.install()
	s.addMachine("demo-small-a")
	refused := func(message string) {
		t.Helper()
		s.assertHas(s.run(1, "delete", "--nodes", "--yes").Stderr, message)
		s.assertNoWrites()
	}
	s.edit("cluster: demo", "cluster: prod")
	refused("has the node groups demo-small, demo-batch, and autoscaler.yaml has none of them")
	s.edit("cluster: prod", "cluster: demo", "network: demo", "network: dmeo")
	refused(`has no network "dmeo"`)
	s.edit("dmeo", "demo", "autoscaler: {", "autoscaler: {namespace: shop, ")
	refused("the Deployment kube-system/cluster-autoscaler scales these pools")
	s.assertHas(s.run(0, "delete").Stdout, "the autoscaler in kube-system uses it")
	s.edit("namespace: shop, ", "")

	s.cloud.Add(inGroup("demo-batch", "demo", sim.Server{Name: "demo-batch-b", Protected: true}))
	refused("server demo-batch-b is protected")

	must(s.Typed.AppsV1().Deployments(system).Patch(t.Context(), autoscaler, types.MergePatchType, []byte(`{"metadata": {"labels": null}}`), metav1.PatchOptions{}))
	refused("hstage did not make Deployment kube-system/cluster-autoscaler")
}

func TestDeleteRefusesAClusterAndAProjectThatDoNotBelongTogether(t *testing.T) {
	s := newStage(t)
	s.install()
	s.addMachine("demo-small-a")
	other := s.cloud.NewProject(strings.Repeat("other123", 8), sim.Network{Name: "demo"})
	s.shell.Env = append(s.shell.Env, other.Env()...)
	refused := func() {
		t.Helper()
		s.assertHas(s.run(1, deleteAll...).Stderr, "none of the cluster's Nodes, such as control-1, is a server in the network demo")
		s.assertNoWrites()
	}
	refused() // it would say that no server remains

	other.Add(inGroup("demo-small", "demo", sim.Server{Name: "demo-small-z", ID: 7}))
	refused() // it would delete that server undrained

	s.check(s.Typed.CoreV1().Nodes().DeleteCollection(t.Context(), metav1.DeleteOptions{}, list))
	s.addNode("control-1", 0, "", func(node *corev1.Node) { node.Spec.ProviderID = "kind://docker/kind/control-1" })
	if refused(); other.Server("demo-small-z") == nil {
		t.Error("deleted another cluster's server")
	}
}

func TestDeleteDrainsANodeThatJoinsAfterTheQuestion(t *testing.T) {
	s := newStage(t)
	id := s.addServer("demo-small-a")
	join := sync.OnceFunc(func() {
		s.addNode("demo-small-a", id, "demo-small")
		s.addPod("web", "demo-small-a")
	})
	s.proxy.Intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/replicasets") {
			join()
		}
		server.ServeHTTP(w, r)
	})
	s.assertHas(s.run(0, deleteAll...).Stdout, "Node    demo-small-a")
	if s.assertState(onlyControlPlane); s.hasPod("web") {
		t.Error("the Pod was not evicted")
	}
}
