package status

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"sigs.k8s.io/yaml"

	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/spec"
	"github.com/hstage/hstage/pkg/kube/internal/nodes/fleet"
	"github.com/hstage/hstage/test/bed"
)

// world is a healthy cluster of the example file, with one idle node in the pool small.
type world struct {
	Facts
	network *hcloud.Network
	servers []*hcloud.Server
	node    *corev1.Node
}

func parse[T any](text string) T {
	var value T
	if err := yaml.UnmarshalStrict([]byte(text), &value); err != nil {
		panic(err)
	}
	return value
}

func newWorld(tb testing.TB) *world {
	tb.Helper()
	file, err := spec.Load(bed.Repo(tb, "examples/stage/autoscaler.yaml"))
	if err != nil {
		tb.Fatal(err)
	}
	w := &world{Facts: Facts{File: file, Now: time.Date(2026, 7, 1, 12, 0, 0, 0, time.UTC)}, network: &hcloud.Network{ID: 1, Name: "demo"}}
	soldIn := func(location string) []hcloud.ServerTypeLocationPricing {
		return []hcloud.ServerTypeLocationPricing{{Location: &hcloud.Location{Name: location}, Monthly: hcloud.Price{Net: "5"}}}
	}
	w.ServerTypes = []*hcloud.ServerType{
		{ID: 1, Name: "cx23", Cores: 2, Memory: 4, Disk: 40, Pricings: soldIn("fsn1")},
		{ID: 2, Name: "cax21", Cores: 4, Memory: 8, Disk: 80, Architecture: hcloud.ArchitectureARM, Pricings: soldIn("nbg1")},
	}
	w.addServer("demo-small-a", "demo-small")
	w.Cluster = &Cluster{
		Nodes: parse[[]corev1.Node](`[{metadata: {name: demo-small-a, labels: {topology.kubernetes.io/zone: fsn1-dc14}}, spec: {providerID: "hcloud://1"},
  status: {allocatable: {cpu: 1700m, memory: 3500123Ki}, conditions: [{type: Ready, status: "True"}]}}]`),
		Deployment: parse[*appsv1.Deployment](`{metadata: {namespace: kube-system}, status: {readyReplicas: 1}, spec: {template: {spec: {containers: [
  {command: [/cluster-autoscaler, "--nodes=0:5:cx23:fsn1:demo-small", "--nodes=0:10:cax21:nbg1:demo-batch"]}]}}}}`),
		Status: parse[*corev1.ConfigMap](`{metadata: {annotations: {` + updatedAnnotation + `: "2026-07-01 11:59:55.123456789 +0000 UTC"}}, data: {status: "{}"}}`),
	}
	w.node = &w.Cluster.Nodes[0]
	return w
}

func (w *world) addServer(name, group string) *hcloud.Server {
	server := &hcloud.Server{
		ID: int64(len(w.servers) + 1), Name: name, Labels: map[string]string{spec.GroupLabel: group}, Created: w.Now.Add(-time.Hour), Status: hcloud.ServerStatusRunning,
		ServerType: w.ServerTypes[0], Location: &hcloud.Location{Name: "fsn1"}, PrivateNet: []hcloud.ServerPrivateNet{{Network: w.network, IP: []byte{10, 0, 0, 3}}},
	}
	w.servers = append(w.servers, server)
	return server
}

func (w *world) addPod(metadata, spec string) *corev1.Pod {
	w.Cluster.Pods = append(w.Cluster.Pods, parse[corev1.Pod](fmt.Sprintf("{metadata: {name: web, %s}, spec: {%s}}", metadata, spec)))
	return &w.Cluster.Pods[len(w.Cluster.Pods)-1]
}

func (w *world) addFlag(flag string) {
	container := &w.Cluster.Deployment.Spec.Template.Spec.Containers[0]
	container.Args = append(container.Args, flag)
}

func (w *world) report() Report {
	w.Fleet = fleet.New(w.File, w.network, w.servers)
	return New(w.Facts)
}

func (w *world) assertTrouble(t *testing.T, want string) {
	t.Helper()
	var lines strings.Builder
	for _, trouble := range w.report().Troubles {
		fmt.Fprintf(&lines, "%s: %s %s | %s | %s\n", trouble.Kind, trouble.Subject, trouble.Message, trouble.Cause, trouble.Next)
	}
	if got := lines.String(); (want == "") != (got == "") || !regexp.MustCompile("^"+want+`.*\n?$`).MatchString(got) {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestTroubles(t *testing.T) {
	down := func(status string) func(*world) {
		return func(w *world) {
			w.Cluster.Deployment.Status.ReadyReplicas = 0
			w.addPod("namespace: kube-system, labels: {app: cluster-autoscaler}", "nodeName: control-1").Status = parse[corev1.PodStatus](status)
		}
	}
	event := func(age time.Duration) func(*world) {
		return func(w *world) {
			w.Cluster.Events = []corev1.Event{{Reason: "FailedToScaleUpGroup", Message: "Scale-up failed for group demo-small: (resource_limit_exceeded)"}}
			w.Cluster.Events[0].LastTimestamp.Time = w.Now.Add(-age)
		}
	}
	for name, test := range map[string]struct {
		change func(*world)
		want   string
	}{
		"healthy":           {func(*world) {}, ""},
		"crashing":          {down("containerStatuses: [{restartCount: 7, state: {waiting: {reason: CrashLoopBackOff}}}]"), `autoscaler-down.*7 restarts.*--previous`},
		"missing Secret":    {down("containerStatuses: [{state: {waiting: {reason: CreateContainerConfigError, message: no hcloud}}}]"), `autoscaler-down.*CreateContainerConfigError: no hcloud`},
		"scaled to 0":       {func(w *world) { down("{}")(w); w.Cluster.Deployment.Spec.Replicas = new(int32) }, "autoscaler-down.*scaled to 0"},
		"stale":             {func(w *world) { w.Now = w.Now.Add(20 * time.Minute) }, "status-stale.*20m ago"},
		"status turned off": {func(w *world) { w.Cluster.Status = nil; w.addFlag("--write-status-configmap=false") }, ""},
		"another max":       {func(w *world) { w.File.Pools[0].Max = 9 }, "not-applied: small runs as --nodes=0:5:.* has 0:9:"},
		"a new pool":        {func(w *world) { w.File.Pools[1].Name = "big" }, "not-applied: big is not among"},
		"a recent failure":  {event(time.Minute), "scale-up-failed.*reached a limit"},
		"an old failure":    {event(time.Hour), ""},
		"a failure is told once": {func(w *world) {
			event(time.Minute)(w)
			w.Cluster.Status.Data["status"] = "nodeGroups: [{name: demo-small, scaleUp: {status: Backoff, backoffInfo: {errorCode: timeout}}}]"
		}, "backoff: small.*do not join in time"},
		"still booting": {func(w *world) { w.addServer("demo-small-b", "demo-small").Created = w.Now.Add(-time.Minute) }, ""},
		"being deleted": {func(w *world) { w.addServer("demo-small-b", "demo-small").Status = hcloud.ServerStatusDeleting }, ""},
		"off":           {func(w *world) { w.addServer("demo-small-b", "demo-small").Status = hcloud.ServerStatusOff }, "never-joined: demo-small-b.*is off"},
		"behind a bastion": {func(w *world) {
			w.Cluster.Nodes, w.File.SSH.Port, w.File.SSH.Bastion.Host = nil, 2222, "203.0.113.7"
		}, "never-joined.*ssh -J root@203.0.113.7:22 -p 2222 root@10.0.0.3 "},
		"k3s' provider id": {func(w *world) { w.node.Spec.ProviderID = "k3s://demo-small-a" }, "uninitialized.*lacks the provider id hcloud://1"},
		"not ready":        {func(w *world) { w.node.Status.Conditions[0] = corev1.NodeCondition{Type: "Ready", Message: "no CNI"} }, "not-ready.*no CNI"},
		"older than the file": {func(w *world) {
			w.File.Labels, w.File.Taints = spec.Labels{"tier": "web"}, []spec.Taint{{Key: "web", Effect: "NoSchedule"}}
		}, "node-differs.*the label tier=web, the taint web:NoSchedule"},
		"gone":                {func(w *world) { w.servers = nil }, "server-gone: demo-small-a"},
		"not ours, and gone":  {func(w *world) { w.servers, w.node.Name = nil, "demo-small-static" }, ""},
		"in another network":  {func(w *world) { w.addServer("x", "demo-small").PrivateNet = nil }, "foreign-server: x"},
		"of a removed pool":   {func(w *world) { w.addServer("x\x1b", "demo-old") }, `removed-pool: x\\x1b costs 5.00`},
		"of no pool, outside": {func(w *world) { w.addServer("x", "prod-small").PrivateNet = nil }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			test.change(w)
			w.assertTrouble(t, test.want)
		})
	}
}

func TestIdleNodes(t *testing.T) {
	const owned, scratch = "ownerReferences: [{kind: ReplicaSet, controller: true}], ", "volumes: [{name: tmp, emptyDir: {}}]"
	for name, test := range map[string]struct {
		metadata, spec string
		change         func(*world)
		want           string
	}{
		"a Pod that can move": {metadata: owned},
		"no controller":       {want: "has no controller"},
		"safe to evict":       {metadata: `annotations: {` + safeToEvict + `: "true"}`, spec: scratch},
		"not safe to evict":   {metadata: owned + `annotations: {` + safeToEvict + `: "false"}`, want: "is annotated"},
		"a DaemonSet's":       {metadata: "ownerReferences: [{kind: DaemonSet, controller: true}]", spec: scratch},
		"local data":          {metadata: owned, spec: scratch, want: "in the volume tmp"},
		"expendable data":     {metadata: owned + "annotations: {" + safeToEvictVolumes + ": tmp}", spec: scratch},
		"data in memory":      {metadata: owned, spec: "volumes: [{name: tmp, emptyDir: {medium: Memory}}]"},
		"the rule is off":     {metadata: owned, spec: scratch, change: func(w *world) { w.addFlag("--skip-nodes-with-local-storage=false") }},
		"kube-system":         {metadata: owned + "namespace: kube-system", want: "is in kube-system"},
		"kube-system, with a budget": {metadata: owned + "namespace: kube-system", change: func(w *world) {
			w.Cluster.Budgets = parse[[]policyv1.PodDisruptionBudget]("[{metadata: {namespace: kube-system}, spec: {selector: {}}, status: {disruptionsAllowed: 1}}]")
		}},
		"busy":              {spec: "containers: [{resources: {requests: {memory: 2Gi}}}]"},
		"a lower threshold": {spec: "containers: [{resources: {requests: {cpu: 500m}}}]", change: func(w *world) { w.addFlag("--scale-down-utilization-threshold=0.2") }},
		"needed for min":    {change: func(w *world) { w.File.Pools[0].Min = 1; w.addFlag("--nodes=1:5:cx23:fsn1:demo-small") }},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			if w.addPod(test.metadata, "nodeName: demo-small-a, "+test.spec); test.change != nil {
				test.change(w)
			}
			if test.want != "" {
				test.want = "idle-node: demo-small-a.*" + test.want
			}
			w.assertTrouble(t, test.want)
		})
	}
}

func TestPendingPods(t *testing.T) {
	const tolerant, tainted = "tolerations: [{operator: Exists}], ", "the Pod does not tolerate the taint batch=true:NoSchedule"
	affinity := func(terms string) string {
		return tolerant + "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" + terms + "]}}}"
	}
	asks := func(requests string) string { return "containers: [{resources: {requests: {" + requests + "}}}]" }
	for name, test := range map[string]struct {
		spec         string
		change       func(*world)
		small, batch string // "" if it would take the Pod
	}{
		"a taint":         {batch: tainted},
		"a soft taint":    {change: func(w *world) { w.File.Pools[1].Taints[0].Effect = "PreferNoSchedule" }},
		"built-in labels": {spec: tolerant + "nodeSelector: {kubernetes.io/os: linux, kubernetes.io/arch: arm64}", small: "the Pod selects kubernetes.io/arch=arm64, and the pool has kubernetes.io/arch=amd64"},
		"a label that only live nodes have": {
			spec: tolerant + "nodeSelector: {topology.kubernetes.io/zone: fsn1-dc14}", batch: "the Pod selects topology.kubernetes.io/zone=fsn1-dc14, and the pool has no such label",
		},
		"affinity":             {spec: affinity("{matchExpressions: [{key: tier, operator: In, values: [batch, gpu]}]}"), small: "the Pod's node affinity needs tier In batch,gpu, and the pool has no such label"},
		"either of two terms":  {spec: affinity("{matchExpressions: [{key: tier, operator: Exists}]}, {matchExpressions: [{key: tier, operator: DoesNotExist}]}")},
		"one Node by its name": {spec: affinity("{matchFields: [{key: metadata.name, operator: In, values: [demo-small-a]}]}"), small: "the Pod's node affinity names an existing Node", batch: "the Pod's node affinity names an existing Node"},
		"what is reserved":     {spec: tolerant + asks("cpu: 2"), small: "too little cpu: the Pod requests 2, a new cx23 has 1700m"},
		"an init container":    {spec: tolerant + "initContainers: [{resources: {requests: {memory: 8Gi}}}]", small: "too little memory: the Pod requests 8Gi, a new cx23 has 3418Mi"},
		"a GPU":                {spec: asks("example.com/gpu: 1"), small: "too little example.com/gpu: the Pod requests 1, a new cx23 has 0", batch: tainted},
		"what DaemonSets take": {spec: tolerant + asks("cpu: 1600m"), small: "too little cpu: the Pod requests 1600m, a new cx23 has 0", change: func(w *world) {
			w.Cluster.DaemonSets = parse[[]appsv1.DaemonSet]("[{spec: {template: {spec: {" + asks("cpu: 3") + "}}}}]")
		}},
		"max":           {spec: tolerant, change: func(w *world) { w.File.Pools[0].Max = 1 }, small: "the pool is at its max of 1"},
		"a type unsold": {change: func(w *world) { w.File.Pools[1].Location = "ash" }, batch: "Hetzner sells no cax21 in ash"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.addPod("", "schedulingGates: [{name: later}]")
			if w.addPod("", test.spec); test.change != nil {
				test.change(w)
			}
			pods, got := w.report().PendingPods, map[string]string{}
			for _, pool := range pods[0].Pools {
				got[pool] = ""
			}
			for _, refusal := range pods[0].Refusals {
				got[refusal.Pool] = refusal.Message
			}
			if diff := cmp.Diff(map[string]string{"small": test.small, "batch": test.batch}, got); diff != "" || len(pods) != 1 {
				t.Errorf("%d Pods (-want +got):\n%s", len(pods), diff)
			}
		})
	}
}

// Whatever the autoscaler wrote, there is a report, and it cannot drive a terminal.
func FuzzStatus(f *testing.F) {
	f.Add("Cluster-autoscaler status at 2026-07-01 11:59:55 +0000 UTC:\nCluster-wide:\n  Health: Healthy (ready=1)\n")
	f.Add(`nodeGroups: [{name: demo-small, scaleUp: {status: Backoff, backoffInfo: {errorMessage: "\e[2J"}}}]`)
	f.Add("nodeGroups: 3")
	w := newWorld(f)
	f.Fuzz(func(t *testing.T, status string) {
		w.Cluster.Status.Data["status"] = status
		if report := w.report(); len(report.Pools) != 2 || strings.Contains(fmt.Sprint(report.Troubles, report.Warnings), "\x1b") {
			t.Errorf("%q", fmt.Sprint(report))
		}
	})
}

func TestTheManualHasAnEntryForEachTrouble(t *testing.T) {
	manual, err := os.ReadFile(bed.Repo(t, "docs/nodes.md"))
	if err != nil {
		t.Fatal(err)
	}
	var entries []Kind
	for _, heading := range regexp.MustCompile("(?m)^### `(.*)`$").FindAllSubmatch(manual, -1) {
		entries = append(entries, Kind(heading[1]))
	}
	if diff := cmp.Diff(Kinds, entries); diff != "" {
		t.Errorf("(-kinds +entries):\n%s", diff)
	}
}
