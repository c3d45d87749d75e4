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
	file, err := spec.Load(bed.Repo(tb, "examples/stage/autoscaler.yaml"), "")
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
		Nodes: parse[[]corev1.Node](`[{metadata: {name: demo-small-a, labels: {topology.kubernetes.io/zone: fsn1-dc14,
  kubernetes.io/os: linux, kubernetes.io/arch: amd64}}, spec: {providerID: "hcloud://1"},
  status: {allocatable: {cpu: 1700m, memory: 3500123Ki}, conditions: [{type: Ready, status: "True"}]}}]`),
		Deployment: parse[*appsv1.Deployment](`{metadata: {namespace: kube-system}, status: {readyReplicas: 1}, spec: {template: {spec: {containers: [
  {image: "autoscaler:v1.34.5", command: [/cluster-autoscaler, --enforce-node-group-min-size, "--nodes=0:5:cx23:fsn1:demo-small", "--nodes=0:10:cax21:nbg1:demo-batch"]}]}}}}`),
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

func (w *world) addNode(name string) *corev1.Node {
	node := w.Cluster.Nodes[0].DeepCopy()
	node.Name, node.Spec.ProviderID = name, fmt.Sprint("hcloud://", w.addServer(name, "demo-small").ID)
	w.Cluster.Nodes = append(w.Cluster.Nodes, *node)
	w.node = &w.Cluster.Nodes[0]
	return &w.Cluster.Nodes[len(w.Cluster.Nodes)-1]
}

// addEvent adds one about the object of that name.
func (w *world) addEvent(ago time.Duration, name, reason, message string) {
	event := corev1.Event{InvolvedObject: corev1.ObjectReference{Name: name}, Reason: reason, Message: message}
	event.LastTimestamp.Time = w.Now.Add(-ago)
	w.Cluster.Events = append(w.Cluster.Events, event)
}

// says sets the autoscaler's status of the pool small.
func (w *world) says(small string) {
	w.Cluster.Status.Data["status"] = "nodeGroups: [{name: demo-small, " + small + "}]"
}

func (w *world) setMin(size int) {
	w.File.Pools[0].Min = size
	w.addFlag(fmt.Sprintf("--nodes=%d:5:cx23:fsn1:demo-small", size))
}

func (w *world) setVersion(tag string) {
	w.Cluster.Deployment.Spec.Template.Spec.Containers[0].Image = "autoscaler:" + tag
}

func (w *world) report() Report {
	w.Fleet = fleet.New(w.File, w.network, w.servers, w.Now)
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

func TestAWithdrawnTypeIsATroubleUntilItsPoolIsRetired(t *testing.T) {
	w := newWorld(t)
	end := &hcloud.DeprecationInfo{UnavailableAfter: w.Now.Add(time.Hour)}
	w.ServerTypes[1].Locations = []hcloud.ServerTypeLocation{{Location: &hcloud.Location{Name: "nbg1"}, DeprecatableResource: hcloud.DeprecatableResource{Deprecation: end}}}
	w.assertTrouble(t, "")
	end.UnavailableAfter = w.Now.Add(-time.Hour)
	w.assertTrouble(t, "type-unavailable: batch cannot grow . Hetzner sells no cax21 in nbg1")
	w.File.Pools[1].Max = 0
	w.addFlag("--nodes=0:0:cax21:nbg1:demo-batch")
	w.assertTrouble(t, "")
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
			w.addEvent(age, "status", "FailedToScaleUpGroup", "Scale-up failed for group demo-small: (resource_limit_exceeded)")
		}
	}
	after := func(reason, message string) func(*world) {
		return func(w *world) { event(5 * time.Minute)(w); w.addEvent(time.Minute, "status", reason, message) }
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
		"grown since":                      {after("ScaledUpGroup", "Scale-up: group demo-small size set to 2 instead of 1 (max: 5)"), ""},
		"grown for a Pod since":            {after(triggered, "pod triggered scale-up: [{demo-small 1->2 (max: 5)}]"), ""},
		"grown since, with no Event":       {func(w *world) { event(5 * time.Minute)(w); w.addServer("b", "demo-small").Created = w.Now }, ""},
		"only tried again":                 {after("ScaledUpGroup", "Scale-up: setting group demo-small size to 2 instead of 1 (max: 5)"), "scale-up-failed"},
		"another pool has grown":           {after("ScaledUpGroup", "Scale-up: group demo-batch size set to 1 instead of 0 (max: 10)"), "scale-up-failed"},
		"a server deleted for not joining": {func(w *world) { w.addEvent(0, "status", "DeleteUnregistered", "Removed unregistered node") }, "scale-up-failed.*do not join"},
		"below min":                        {func(w *world) { w.setMin(2) }, "below-min: small has a size of 1, below its min of 2"},
		"growing to min":                   {func(w *world) { w.setMin(2); w.says("scaleUp: {status: InProgress}") }, ""},
		"min not enforced":                 {func(w *world) { w.setMin(2); w.addFlag("--enforce-node-group-min-size=false") }, "below-min.*only limits shrinking"},
		"an unhealthy pool": {func(w *world) {
			w.node.Spec.Taints = []corev1.Taint{{Key: corev1.TaintNodeDiskPressure}}
			w.says("health: {status: Unhealthy, nodeCounts: {registered: {total: 5}}}")
		}, "pool-unhealthy: small.*no ready Node: demo-small-a"},
		"a slow scan": {func(w *world) { w.Now = w.Now.Add(5 * time.Minute); w.addFlag("--scan-interval=5m") }, ""},
		"stopped, in no network": {func(w *world) {
			server := w.addServer("x", "demo-small")
			server.PrivateNet, server.Status = nil, hcloud.ServerStatusOff
		}, "foreign-server: x"},
		"stopped, and about to be attached": {func(w *world) {
			server := w.addServer("x", "demo-small")
			server.PrivateNet, server.Status, server.Created = nil, hcloud.ServerStatusOff, w.Now.Add(-10*time.Minute)
		}, ""},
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
		"of a removed pool":   {func(w *world) { w.addServer("x\x1b", "demo-old") }, `removed-pool: x\\x1b is still billed`},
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
	const custom = "ownerReferences: [{kind: Cluster, controller: true}]"
	const system, oldSystem = owned + "namespace: kube-system, creationTimestamp: 2026-07-01T11:20:00Z", owned + "namespace: kube-system, creationTimestamp: 2026-07-01T10:59:00Z"
	flag := func(flag string) func(*world) { return func(w *world) { w.addFlag(flag) } }
	withDaemon := func(w *world) {
		w.addPod("ownerReferences: [{kind: DaemonSet, controller: true}]", "nodeName: demo-small-a, containers: [{resources: {requests: {cpu: 1}}}]")
	}
	for name, test := range map[string]struct {
		metadata, spec string
		change         func(*world)
		want           string
	}{
		"a Pod that can move":           {metadata: owned},
		"no controller":                 {want: "has no controller"},
		"safe to evict":                 {metadata: `annotations: {` + safeToEvict + `: "true"}`, spec: scratch},
		"not safe to evict":             {metadata: owned + `annotations: {` + safeToEvict + `: "false"}`, want: "is annotated"},
		"a DaemonSet's":                 {metadata: "ownerReferences: [{kind: DaemonSet, controller: true}]", spec: scratch},
		"local data":                    {metadata: owned, spec: scratch, want: "in the volume tmp"},
		"expendable data":               {metadata: owned + "annotations: {" + safeToEvictVolumes + ": tmp}", spec: scratch},
		"data in memory":                {metadata: owned, spec: "volumes: [{name: tmp, emptyDir: {medium: Memory}}]"},
		"the rule is off":               {metadata: owned, spec: scratch, change: func(w *world) { w.addFlag("--skip-nodes-with-local-storage=false") }},
		"kube-system":                   {metadata: system, want: "is in kube-system.*wait 20m"},
		"kube-system, past the timeout": {metadata: oldSystem, spec: scratch},
		"a shorter timeout":             {metadata: system, change: flag("--blocking-system-pod-distruption-timeout=30m")},
		"no timeout before 1.33":        {metadata: oldSystem, change: func(w *world) { w.setVersion("v1.32.7") }, want: "is in kube-system"},
		"a custom controller":           {metadata: custom, want: "belongs to a Cluster"},
		"custom controllers allowed":    {metadata: custom, change: flag("--skip-nodes-with-custom-controller-pods=false")},
		"annotated as a DaemonSet's":    {metadata: `annotations: {` + daemonSetPod + `: "true"}`},
		"evicted on completion":         {metadata: "annotations: {" + safeToEvict + ": on-completion}", change: func(w *world) { w.setVersion("v1.36.1") }},
		"expendable":                    {spec: "priority: -11"},
		"busy with a DaemonSet":         {change: withDaemon},
		"DaemonSets not counted":        {change: func(w *world) { withDaemon(w); w.addFlag("--ignore-daemonsets-utilization") }, want: "is 0% requested"},
		"marked as unneeded":            {change: func(w *world) { w.node.Spec.Taints = []corev1.Taint{{Key: candidateTaint}} }},
		"being removed":                 {change: func(w *world) { w.node.Spec.Taints = []corev1.Taint{{Key: removingTaint}} }},
		"counted as a candidate":        {change: func(w *world) { w.says("scaleDown: {candidates: 1}") }},
		"a failed removal":              {metadata: owned, change: func(w *world) { w.addEvent(time.Minute, "demo-small-a", scaleDownFailed, "failed to drain") }, want: "could not remove.*failed to drain"},
		"needed for min once another has gone": {change: func(w *world) {
			w.addNode("demo-small-b")
			w.setMin(1)
			w.says("health: {cloudProviderTarget: 2, minSize: 1}, scaleDown: {candidates: 1}")
		}},
		"kube-system, with a budget": {metadata: owned + "namespace: kube-system", change: func(w *world) {
			w.Cluster.Budgets = parse[[]policyv1.PodDisruptionBudget]("[{metadata: {namespace: kube-system}, spec: {selector: {}}, status: {disruptionsAllowed: 1}}]")
		}},
		"busy":              {spec: "containers: [{resources: {requests: {memory: 2Gi}}}]"},
		"a lower threshold": {spec: "containers: [{resources: {requests: {cpu: 500m}}}]", change: func(w *world) { w.addFlag("--scale-down-utilization-threshold=0.2") }},
		"needed for min":    {change: func(w *world) { w.setMin(1) }},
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
	const night, modelled = tolerant + "nodeSelector: {shift: night}", "new nodes are modelled on the old Node demo-small-a, not on the file: "
	labelled := func(w *world) { w.File.Labels = spec.Labels{"shift": "night"} }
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
		"what DaemonSets take": {spec: tolerant + asks("cpu: 1600m"), small: "too little cpu: the Pod requests 1600m, a new cx23 has 0", batch: "too little cpu: the Pod requests 1600m, a new cax21 has 900m", change: func(w *world) {
			w.Cluster.DaemonSets = parse[[]appsv1.DaemonSet]("[{spec: {template: {spec: {" + tolerant + asks("cpu: 3") + "}}}}]")
			w.addPod("ownerReferences: [{kind: DaemonSet, controller: true}]", "nodeName: demo-small-a, "+asks("cpu: 3"))
		}},
		"a label that the old node lacks": {spec: night, change: labelled, small: modelled + "the Pod selects shift=night, and that Node has no such label"},
		"a taint that the old node has": {small: modelled + "the Pod does not tolerate the taint old:NoSchedule", batch: tainted, change: func(w *world) {
			w.node.Spec.Taints = []corev1.Taint{{Key: corev1.TaintNodeMemoryPressure, Effect: "NoSchedule"}, {Key: "old", Effect: "NoSchedule"}}
		}},
		"an old node of a smaller type": {spec: tolerant + asks("cpu: 1800m"), small: modelled + "too little cpu: the Pod requests 1800m, a new cx11 has 1700m", change: func(w *world) {
			w.node.Labels[corev1.LabelInstanceTypeStable] = "cx11"
		}},
		"a cordoned node is no model":   {spec: night, change: func(w *world) { labelled(w); w.node.Spec.Unschedulable = true }},
		"a newer node may be the model": {spec: night, change: func(w *world) { labelled(w); w.addNode("demo-small-b").Labels["shift"] = "night" }},
		"a label that 1.33 does not assume": {
			spec: tolerant + "nodeSelector: {node.kubernetes.io/instance-type: cax21}", change: func(w *world) { w.setVersion("v1.33.6") },
			small: "the Pod selects node.kubernetes.io/instance-type=cax21, and the pool has no such label", batch: "the Pod selects node.kubernetes.io/instance-type=cax21, and the pool has no such label",
		},
		"a back-off": {spec: tolerant, change: func(w *world) { w.says("scaleUp: {status: Backoff}") }, small: "the Pod fits, but the pool backs off"},
		"halted":     {change: func(w *world) { w.Cluster.Status.Data["status"] = "clusterWide: {health: {status: Unhealthy}}" }, small: "the Pod fits, but the autoscaler is halted", batch: tainted},
		"refused by the autoscaler": {small: "the autoscaler has refused it", batch: tainted, change: func(w *world) {
			w.addEvent(time.Minute, "web", notTriggered, "no")
			w.addEvent(2*time.Minute, "web", triggered, "[{demo-small 1->2 (max: 5)}]")
		}},
		"chosen by the autoscaler after all": {small: "the autoscaler has chosen another pool", change: func(w *world) {
			w.addEvent(time.Minute, "web", triggered, "[{demo-batch 0->1 (max: 10)}]")
			w.addEvent(2*time.Minute, "web", notTriggered, "no")
		}},
		"refused by a former autoscaler": {spec: tolerant, change: func(w *world) {
			w.addEvent(2*time.Minute, "web", notTriggered, "no")
			w.addOwnPod("a", time.Minute, "")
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

func TestPodsThatTheAutoscalerIgnores(t *testing.T) {
	for _, test := range []struct{ metadata, spec, flag, want string }{
		{spec: "priority: -11", want: "its priority -11 is below the cutoff of -10"},
		{spec: "priority: -10"},
		{spec: "priority: 0", flag: "--expendable-pods-priority-cutoff=1", want: "its priority 0 is below the cutoff of 1"},
		{metadata: "ownerReferences: [{kind: DaemonSet, controller: true}]", want: "it is a DaemonSet's, and waits for room on its own Node"},
		{spec: "schedulerName: other", want: "its scheduler other has not marked it unschedulable"},
		{spec: "schedulerName: other", flag: "--bypassed-scheduler-names=a,other"},
	} {
		w := newWorld(t)
		w.addFlag(test.flag)
		w.addPod(test.metadata, test.spec)
		if got := w.report().PendingPods[0]; got.Ignored != test.want || (len(got.Pools) == 0) != (test.want != "") {
			t.Errorf("%+v: got %+v", test, got)
		}
	}
}

func TestMinKeepsCandidates(t *testing.T) {
	w := newWorld(t)
	w.says("health: {cloudProviderTarget: 3, minSize: 1}, scaleDown: {candidates: 3}")
	bed.Equal(t, "activity", w.report().Pools[0].Activity, "2 to be removed")
	w.Cluster.Status.Data["status"] = strings.Replace(w.Cluster.Status.Data["status"], "nodeGroups:", "clusterWide: {health: {status: Unhealthy}}\nnodeGroups:", 1)
	bed.Equal(t, "activity once it has halted", w.report().Pools[0].Activity, "")
}

func TestTheTotalCountsRemovedPools(t *testing.T) {
	w := newWorld(t)
	w.File.Hetzner.PublicIPv4 = false
	w.addServer("old-small-a", "old-small")
	w.addServer("old-small-b", "old-small")
	r := w.report()
	bed.Equal(t, "costs", fmt.Sprint(len(r.RemovedPools), r.RemovedPools[0].MonthlyCost, r.MonthlyCost, r.MonthlyCostAtMax), "1 10.00 15.00 85.00")

	w.servers[2].ServerType = &hcloud.ServerType{Name: "cx11"}
	r = w.report()
	bed.Equal(t, "costs without a price", fmt.Sprint(r.Pools[0].MonthlyCost, r.MonthlyCost), "5.00 unknown")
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
	manual, err := os.ReadFile(bed.Repo(t, "docs/troubleshooting.md"))
	if err != nil {
		t.Fatal(err)
	}
	for _, kind := range Kinds {
		bed.Mentions(t, string(manual), "\n| `"+string(kind)+"` |")
	}
}
