//go:build unix

package stage_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/cluster"
	"github.com/hstage/hstage/test/bed/wire"
)

const threeNodes = `stage: dev
location: fsn1
server_defaults: {image: debian-13, ssh_keys: [], firewalls: []}
servers:
  node: {count: 3, server_type: cx23, labels: {node: ""}}
kubernetes: {context: dev, manifests: web.yaml}
`

const guardedWeb = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 3
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: example.com/web}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web}
spec: {minAvailable: 2, selector: {matchLabels: {app: web}}}
`

var allThree = []string{"dev-node-1", "dev-node-2", "dev-node-3"}

// newThreeNodes has a Pod on each, of which two must run.
func newThreeNodes(t *testing.T, stage string) *kubelets {
	t.Helper()
	o := newOperator(t, cluster.New, stage)
	o.Write("web.yaml", guardedWeb)
	o.run(0, "up --yes --only cloud")
	k := o.startKubelets()
	k.settle(3)
	o.run(0, "up --yes --wait")
	return k
}

func TestNodesAreDrainedOneAtATime(t *testing.T) {
	k := newThreeNodes(t, threeNodes)
	must(k.Typed.CoreV1().Nodes().Patch(t.Context(), "dev-node-3", types.MergePatchType, []byte(`{"spec": {"unschedulable": true}}`), metav1.PatchOptions{}))
	k.watch()
	k.edit("cx23", "cx33")
	bed.Mentions(t, k.run(0, "plan").Stdout, "update server dev-node-1 drains and stops it")
	plan := k.json(0, "plan")
	bed.Equal(t, "the steps", plan.Resources[0].Changes, []string{"drain", "shut down", "resize to cx33", "start", "wait until its Node is Ready", "uncordon"})
	bed.Equal(t, "the id without draining", k.json(0, "plan --no-drain").Plan, plan.Plan)
	bed.Equal(t, "the run against its plan", k.json(0, "up --expect "+plan.Plan), plan)
	bed.Equal(t, "the Nodes", k.nodes(), []string{"dev-node-1", "dev-node-2", "dev-node-3 cordoned"})

	k.settle(3)
	k.edit("count: 3", "count: 2")
	bed.Mentions(t, k.run(0, "up --yes --allow-delete").Stdout, "delete server dev-node-3 drains it")
	bed.Equal(t, "Nodes and servers", [][]string{k.nodes(), k.servers()}, [][]string{allThree[:2], allThree[:2]})
	k.run(0, "plan --detailed-exitcode")
}

func TestNoMemberBeginsWhileAnotherIsOut(t *testing.T) {
	k := newThreeNodes(t, threeNodes)
	k.watch()
	types := func() (names []string) {
		for _, name := range allThree {
			names = append(names, k.cloud.Server(name).ServerType.Name)
		}
		return names
	}

	k.report("dev-node-3", "False", time.Now())
	k.edit("cx23,", "cx33, members: {3: {server_type: cx23}},")
	bed.Mentions(t, k.run(1, "up --yes --allow-stop").Stderr, "dev-node-1 is not taken out of service while dev-node-3 of its group is off, not Ready", "--no-drain")
	k.settle(3)

	k.Write("web.yaml", strings.Replace(guardedWeb, "minAvailable: 2", "minAvailable: 3", 1))
	k.run(0, "up --yes --only cluster --wait")
	bed.Mentions(t, k.fail("up --yes --allow-stop --timeout 8s").Stderr, "may not be evicted", "the timeout of 8 seconds has passed")
	bed.Equal(t, "after a budget has refused", [][]string{k.nodes(), types()}, [][]string{allThree, {"cx23", "cx23", "cx23"}})
	k.Write("web.yaml", guardedWeb)
	k.run(0, "up --yes --only cluster --wait")

	k.breakServer("dev-node-1")
	bed.Mentions(t, k.fail("up --yes --allow-stop --timeout 10s").Stderr, "the Node dev-node-1 is not Ready")
	bed.Equal(t, "after one has not come back", [][]string{k.nodes(), types()}, [][]string{{"dev-node-1 cordoned marked", "dev-node-2", "dev-node-3"}, {"cx33", "cx23", "cx23"}})
	bed.Mentions(t, k.fail("up --yes --allow-stop --timeout 8s").Stderr, "dev-node-1 is not Ready")
	k.breakServer("")
	k.run(0, "up --yes --allow-stop")
	bed.Equal(t, "at the end", [][]string{k.nodes(), types()}, [][]string{allThree, {"cx33", "cx33", "cx23"}})
}

func TestAStoppedNodeStaysCordonedUntilItIsStarted(t *testing.T) {
	k := newThreeNodes(t, threeNodes)
	k.edit("cx23,", "cx23, members: {2: {state: stopped}},")
	k.run(0, "up --yes --allow-stop")
	bed.Equal(t, "the Nodes", k.nodes(), []string{"dev-node-1", "dev-node-2 cordoned marked", "dev-node-3"})
	k.run(0, "plan --detailed-exitcode")
	k.edit("stopped", "started")
	k.run(0, "up --yes")
	bed.Equal(t, "the Nodes, and their kubelets", []any{k.nodes(), len(k.running())}, []any{allThree, 3})
}

func TestARefusedResizePutsTheNodeBack(t *testing.T) {
	k := newThreeNodes(t, threeNodes)
	k.watch()
	k.cloud.Inject(sim.Fault{Kind: sim.FailAction, Command: "change_server_type"})
	k.edit("cx23", "cx33")
	bed.Mentions(t, k.fail("up --yes --allow-stop").Stdout, "failed server dev-node-1", "skipped server dev-node-2")
	bed.Equal(t, "the Nodes", k.nodes(), allThree)
}

// killAtEachWrite kills a command at each kind of write in turn, and then runs it again. change gives it work, and
// check looks at the result.
func (k *kubelets) killAtEachWrite(line string, change, check func()) {
	w := wire.New(k.t)
	k.Env = append(k.Env, "HCLOUD_ENDPOINT="+w.To(k.cloud.URL))
	k.proxy.Intercept(w.Carry)
	change()
	steps := w.Record(10, func() { k.run(0, line) })
	check()
	var seen []string
	for _, step := range steps {
		kind := step.Request
		if strings.Contains(kind, "/eviction") || strings.Contains(kind, "-2") || strings.HasPrefix(kind, "GET") || strings.Contains(kind, "dryRun") || step.Nth > 2 {
			continue // a Pod's name is new in each run
		}
		seen = append(seen, kind)
		change()
		w.Kill(step, k.Command(k.hstage, strings.Fields(line)...))
		k.run(0, line)
		check()
		k.run(0, "plan --detailed-exitcode")
	}
	if !slices.ContainsFunc(seen, func(request string) bool { return strings.Contains(request, "/nodes/") }) {
		k.t.Errorf("no write to a Node is among %q", seen)
	}
}

func TestAKilledResizeIsFinishedByTheNextRun(t *testing.T) {
	k := newThreeNodes(t, strings.Replace(threeNodes, "cx23,", "cx23, members: {3: {server_type: 'cx43'}},", 1))
	k.watch()
	have, want := "cx33", "cx23"
	k.killAtEachWrite("up --yes --allow-stop", func() {
		k.settle(3)
		have, want = want, have
		k.edit(have, want)
	}, func() {
		bed.Equal(t, "Nodes and types", []any{k.nodes(), k.cloud.Server("dev-node-1").ServerType.Name, k.cloud.Server("dev-node-2").ServerType.Name}, []any{allThree, want, want})
	})
}

func TestAKilledDeletionIsFinishedByTheNextRun(t *testing.T) {
	k := newThreeNodes(t, threeNodes)
	k.watch()
	k.killAtEachWrite("up --yes --allow-delete", func() {
		k.edit("count: 2", "count: 3")
		k.run(0, "up --yes")
		k.settle(3)
		k.edit("count: 3", "count: 2")
	}, func() {
		bed.Equal(t, "Nodes and servers", [][]string{k.nodes(), k.servers()}, [][]string{allThree[:2], allThree[:2]})
	})
}
