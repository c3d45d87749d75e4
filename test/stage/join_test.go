//go:build unix

package stage_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/cluster"
	"github.com/hstage/hstage/test/bed/wire"
)

const joined = `stage: dev
location: fsn1
networks:
  main: {ip_range: 10.0.0.0/16, subnets: [10.0.1.0/24]}
server_defaults: {server_type: cx23, image: debian-13, ssh_keys: [], firewalls: [], private_networks: main}
servers:
  control: {private_networks: [{name: main, ip: 10.0.1.2}], labels: {node: ""}}
  worker: {count: 2, join: true, node_labels: {tier: "${stage}"}, taints: ["db=true:NoSchedule"], labels: {node: ""}}
load_balancers:
  web: {load_balancer_type: lb11, targets: [{servers: worker}]}
kubernetes:
  context: dev
  autoscaler:
    hetzner: {network: main, image: debian-13}
    k3s: {server: "https://10.0.1.2:6443", version: v1.34.2+k3s1}
    pools: [{name: small, server_type: cx23, location: fsn1, max: 4, labels: {tier: dev}, taints: ["db=true:NoSchedule"]}]
`

func TestAGroupJoinsWithTheAutoscalersScript(t *testing.T) {
	o := newOperator(t, cluster.NewWithoutControllers, joined)
	bed.Must(t, os.Remove(o.Home+"/kubeconfig"))
	bed.Mentions(t, o.run(0, "up --yes --only cloud").Stdout, "created server dev-control-1", "skipped server dev-worker-1 dev-worker-1 cannot join the cluster yet", "skipped load_balancer dev-web")
	o.addContext()
	k := o.startKubelets()
	k.settle(1)
	for _, c := range [][3]string{
		{`{tier: "${stage}"}`, "{kubernetes.io/role: db}", "stage.yaml:8: servers.worker.node_labels: label \"kubernetes.io/role\" is one that a kubelet may not set"},
		{`"db=true:NoSchedule"], labels`, `"db=true"], labels`, "stage.yaml:8: servers.worker.taints[0] needs one of the effects"},
		{"join: true,", "join: true, private_networks: [],", "stage.yaml:8: servers.worker.join: its members are not in the cluster's network dev-main"},
		{"join: true,", "join: true, enable_ipv4: false,", "servers.worker.join: stage.yaml:14: a node without public IPv4 cannot reach the internet"},
		{"join: true,", "join: true, user_data: x,", "join makes the user data"},
		{"join: true,", "", "this needs join: true"},
		{"version:", "agent_config: {token: 'K10::server:x'}, version:", "the k3s token is a server token"},
	} {
		o.Write("stage.yaml", strings.Replace(strings.Replace(joined, c[0], c[1], 1), "{servers: worker}", "{servers: control}", 1))
		bed.Mentions(t, o.run(1, "up --yes --only cloud").Stderr, c[2])
	}
	o.Write("stage.yaml", joined)
	o.run(0, "up --yes --only cloud --wait")
	bed.Equal(t, "the Nodes", o.nodes(), []string{"dev-control-1", "dev-worker-1", "dev-worker-2"})

	o.run(0, "up --yes --create-token-secret")
	var config struct {
		NodeConfigs map[string]struct{ CloudInit string }
	}
	bed.Must(t, json.Unmarshal(must(o.Typed.CoreV1().Secrets("kube-system").Get(t.Context(), "cluster-autoscaler-config", get)).Data["config.json"], &config))
	ofPool := regexp.MustCompile(`(?m)^.*hcloud/node-group=dev-small.*\n`).ReplaceAllString(config.NodeConfigs["dev-small"].CloudInit, "")
	bed.Mentions(t, ofPool, "k3s-secret", "tier=dev", "db=true:NoSchedule")
	bed.Equal(t, "a member's user data against a pool's", o.cloud.Details("dev-worker-1").UserData, ofPool)

	o.Env = append(o.Env, "K3S_TOKEN=")
	o.run(0, "plan --detailed-exitcode")
	o.edit("v1.34.2", "v1.34.3")
	bed.Mentions(t, o.run(2, "plan --detailed-exitcode").Stdout, "was made with other user data; to make it anew, run `hstage replace worker --outdated`")
	k.settle(3)
	o.run(0, "replace worker --outdated --yes")
	bed.Mentions(t, o.cloud.Details("dev-worker-2").UserData, "v1.34.3+k3s1", "k3s-secret")

	o.edit("    pools:", "    x-pools:", ", image: debian-13}\n    k3s", "}\n    k3s")
	o.run(0, "plan --detailed-exitcode")
}

// newPool has an autoscaler that runs, and whose pool has three Nodes with a Pod on each.
func newPool(t *testing.T) (k *kubelets, grow func()) {
	t.Helper()
	o := newOperator(t, cluster.New, strings.NewReplacer("count: 2", "count: 0", "  context: dev\n", "  context: dev\n  manifests: web.yaml\n", ", max: 4, labels: {tier: dev}, taints: [\"db=true:NoSchedule\"]", ", max: 4").Replace(joined))
	o.Write("web.yaml", guardedWeb)
	o.run(0, "up --yes --only cloud")
	made := 0
	grow = func() {
		made++
		image := regexp.MustCompile(`network: main, image: ([\w.-]+)`).FindStringSubmatch(o.stageFile())[1]
		o.cloud.Add(sim.Server{Name: fmt.Sprint("dev-small-", made), Image: image, Labels: map[string]string{"hcloud/node-group": "dev-small", "node": ""}, Networks: []sim.Attachment{{Network: "dev-main"}}})
	}
	grow()
	grow()
	grow()
	k = o.startKubelets()
	k.settle(4)
	o.run(0, "up --yes --create-token-secret")
	cluster.Eventually(t, "the autoscaler", func() bool { return o.Run(o.hstage, "replace", "small", "--dry-run").Code == 0 })
	return k, grow
}

func TestAPoolIsReplacedOneNodeAtATime(t *testing.T) {
	k, grow := newPool(t)
	k.cloud.After(func(r sim.Request) { // the autoscaler's part
		if r.Method == "DELETE" {
			grow()
		}
	})
	k.cloud.Before(func(r sim.Request) {
		if ready := must(k.Typed.AppsV1().Deployments("default").Get(context.Background(), "web", get)).Status.ReadyReplicas; r.Method == "DELETE" && ready < 2 {
			t.Errorf("at %s, %d Pods are ready", r, ready)
		}
	})
	bed.Mentions(t, k.run(0, "replace small --outdated").Stdout, "nothing to replace")
	k.edit("network: main, image: debian-13", "network: main, image: ubuntu-24.04")
	bed.Mentions(t, k.run(1, "replace small --outdated --yes").Stderr, "not as the file has it")
	k.run(0, "up --yes")
	bed.Mentions(t, k.run(0, "plan").Stderr, "pool small is outdated: dev-small-1 has the image debian-13, not ubuntu-24.04, as are 2 more; to make them anew, run `hstage replace small --outdated`")
	bed.Mentions(t, k.run(0, "autoscaler status").Stdout, "outdated: pool small dev-small-1 has the image debian-13", "next: hstage replace small --outdated")
	bed.Mentions(t, k.run(1, "replace small --outdated").Stderr, "replace needs a confirmation")
	k.run(0, "replace small --outdated --yes")
	bed.Equal(t, "the servers", k.servers(), []string{"dev-control-1", "dev-small-4", "dev-small-5", "dev-small-6"})
	bed.Omits(t, k.run(0, "plan").Stderr, "outdated")

	w := wire.New(t)
	k.Env = append(k.Env, "HCLOUD_ENDPOINT="+w.To(k.cloud.URL))
	k.proxy.Intercept(w.Carry)
	for i, request := range []string{"PATCH /api/v1/namespaces/kube-system/configmaps/cluster-autoscaler-replace-dev-small", "PATCH /api/v1/nodes/dev-small-7", "DELETE /v1/servers/ID", "DELETE /api/v1/nodes/dev-small-13"} {
		k.settle(4)
		w.Kill(wire.Step{Request: request, Nth: 1}, k.Command(k.hstage, "replace", "small", "--yes"))
		k.run(0, "replace small --yes")
		k.settle(4)
		want := []string{"dev-control-1", fmt.Sprint("dev-small-", 7+3*i), fmt.Sprint("dev-small-", 8+3*i), fmt.Sprint("dev-small-", 9+3*i)}
		slices.Sort(want)
		bed.Equal(t, "after a kill at "+request, []any{k.servers(), k.nodes(), k.hasConfigMap("kube-system", "cluster-autoscaler-replace-dev-small")}, []any{want, want, false})
	}

	// With two on one Node, the budget would stop the drain before any Pod is waited for.
	pods := k.Typed.CoreV1().Pods("default")
	bed.Must(t, pods.DeleteCollection(t.Context(), *metav1.NewDeleteOptions(0), list))
	cluster.Eventually(t, "three Pods, each on its own Node", func() bool {
		nodes := map[string]bool{}
		for _, pod := range must(pods.List(t.Context(), list)).Items {
			if pod.Status.Phase == corev1.PodRunning {
				nodes[pod.Spec.NodeName] = true
			}
		}
		return len(nodes) == 3
	})
	k.holdPods()
	bed.Mentions(t, k.fail("replace small --yes --timeout 8s").Stderr, "is not ready after 8s")
	bed.Equal(t, "old servers whose turn has not come", len(slices.DeleteFunc(k.servers(), func(name string) bool {
		return !slices.Contains([]string{"dev-small-16", "dev-small-17", "dev-small-18"}, name)
	})) > 0, true)
}
