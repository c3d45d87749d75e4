package apply_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/cluster"
)

type dice struct{ *rand.Rand }

func (d dice) oneOf(choices ...string) string { return choices[d.IntN(len(choices))] }

// some returns a random part of entries, in random order, for a flow mapping or list.
func (d dice) some(entries ...string) (text string) {
	for _, i := range d.Perm(len(entries)) {
		if d.IntN(2) == 0 {
			text += entries[i] + ", "
		}
	}
	return text
}

func (d dice) pairs() string {
	return d.some("a: "+d.oneOf("x", "z"), "b: x", "c: "+d.oneOf("x", `""`))
}

// subjects draw manifests, and edits that someone else makes as strategic merge patches.
var subjects = []struct {
	resource schema.GroupVersionResource
	manifest func(dice) string
	edit     func(dice) string
}{
	{
		corev1.SchemeGroupVersion.WithResource("secrets"),
		func(d dice) string { return withMetadata(secret("web", d.pairs()), "labels: {"+d.pairs()+"}") },
		func(d dice) string {
			return d.oneOf("data: {a: eQ==}", "data: {b: null}", "data: {theirs: eQ==}", "metadata: {labels: {a: e, theirs: x}}", "metadata: {labels: null}")
		},
	},
	{
		corev1.SchemeGroupVersion.WithResource("services"),
		func(d dice) string {
			return service("selector: {app: web, " + d.pairs() + "}, ports: [{name: http, port: " + d.oneOf("80", "8080") + "}, " +
				d.some("{name: dns, port: 53, protocol: UDP}", "{name: tcp, port: 53, targetPort: dns}") + "], " + d.some("type: NodePort", "sessionAffinity: ClientIP"))
		},
		func(d dice) string {
			return d.oneOf("spec: {selector: {theirs: x}}", "spec: {selector: {a: null}}", "spec: {ports: [{name: theirs, port: 9}]}", "spec: {publishNotReadyAddresses: true}",
				"spec: {ports: [{$patch: replace}, {name: http, port: 81}]}", "spec: {type: NodePort}", "spec: {sessionAffinity: None}")
		},
	},
	{
		appsv1.SchemeGroupVersion.WithResource("deployments"),
		func(d dice) string {
			return deployment("image: "+d.oneOf("web:1", "web:2")+", "+d.some(
				"env: ["+d.some("{name: A, value: a}", "{name: B, "+d.oneOf("value: b", "valueFrom: {fieldRef: {fieldPath: metadata.name}}")+"}", "{name: C}")+"]",
				"args: ["+d.some("a", "b")+"]", "tty: "+d.oneOf("true", "false"), "resources: {"+d.some("limits: {cpu: "+d.oneOf("1000m", "1", "2")+"}")+"}",
				"livenessProbe: {"+d.oneOf("tcpSocket: {port: 80}", "httpGet: {port: 80}")+"}",
			), "paused: true, "+d.some("replicas: "+d.oneOf("0", "1"), "strategy: {type: "+d.oneOf("Recreate", "RollingUpdate")+"}", "minReadySeconds: "+d.oneOf("0", "5")))
		},
		func(d dice) string {
			container := d.oneOf("{name: main, image: edited}", "{name: main, env: [{name: B, value: e, valueFrom: null}]}", "{name: main, env: [{name: THEIRS}]}",
				"{name: main, env: [{name: A, $patch: delete}]}", "{name: main, args: [e]}", "{name: main, tty: true}", "{name: main, resources: {limits: {memory: 1Gi}}}",
				"{name: main, livenessProbe: {$patch: replace, exec: {command: [e]}}}", "{name: sidecar, image: e}")
			return d.oneOf("spec: {template: {spec: {containers: ["+container+"]}}}", "spec: {template: {spec: {containers: ["+container+"]}}}",
				"spec: {replicas: 2}", "spec: {strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 3}}}")
		},
	},
}

// eachSeed runs a random walk so many times, or as often as HSTAGE_TEST_SEEDS says.
func eachSeed(t *testing.T, seeds int, walk func(u *user, d dice, seed int)) {
	t.Helper()
	if given, err := strconv.Atoi(os.Getenv("HSTAGE_TEST_SEEDS")); err == nil {
		seeds = given
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { walk(newUser(t), dice{rand.New(rand.NewPCG(uint64(seed), 0))}, seed) })
	}
}

// TestApplyConvergesAndUnchangedIsNeverWrong walks an object through random manifests and edits.
func TestApplyConvergesAndUnchangedIsNeverWrong(t *testing.T) {
	eachSeed(t, 12, func(u *user, d dice, seed int) {
		subject := subjects[seed%len(subjects)]
		w := walk{u, u.cluster.Dynamic.Resource(subject.resource).Namespace(u.ns), u.asReader()}
		manifest := subject.manifest(d)
		if d.IntN(2) == 0 {
			w.create(manifest)
		}
		for range 25 {
			if d.IntN(3) > 0 {
				manifest = subject.manifest(d)
			}
			for range d.IntN(3) {
				w.edit(subject.edit(d))
			}
			w.step(manifest, d.oneOf(plainApply, plainApply, replace))
		}
	})
}

// TestACustomObjectIsExactlyItsManifest does so for a custom kind, whose empty lists and maps mean something.
func TestACustomObjectIsExactlyItsManifest(t *testing.T) {
	const set, text = "{type: array, x-kubernetes-list-type: set, items: {type: string}}", "{type: object, additionalProperties: {type: string}}"
	eachSeed(t, 3, func(u *user, d dice, _ int) {
		u.given(crd("properties: {theirs: {type: string}, allow: "+set+", limits: "+text+", args: {type: array, items: {type: string}}, "+
			"rules: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name], items: {type: object, required: [name], "+
			"properties: {name: {type: string}, allow: "+set+", limits: "+text+"}}}}", ""))
		cluster.Eventually(u.t, "the schema, which a reader needs, to be published", func() bool {
			return strings.Contains(u.shell.Run("kubectl", "get", "--raw", "/openapi/v3/apis/"+u.ns+".example.com/v1").Stdout, "theirs")
		})
		w := walk{u, u.cluster.Dynamic.Resource(schema.GroupVersionResource{Group: u.ns + ".example.com", Version: "v1", Resource: "widgets"}).Namespace(u.ns), u.asReader()}
		parts := func(more ...string) string {
			return d.some(append(more, "allow: ["+d.some("a", "b")+"]", "limits: {"+d.some("a: x", "b: x")+"}")...)
		}
		theirs := ""
		for range 25 {
			spec := parts("args: ["+d.some("a")+"]", "rules: ["+d.some("{name: a, "+parts()+"}", "{name: b, "+parts()+"}")+"]")
			manifest, strategy := object("$NS.example.com/v1", "Widget", "web", "spec: {"+spec+d.some("unknown: null")+"}"), d.oneOf(plainApply, plainApply, replace)
			if strategy == replace {
				theirs = ""
			}
			after := w.applyTruthfully(manifest, strategy)
			if diff := cmp.Diff(w.parse("{"+spec+theirs+"}"), after.Object["spec"]); diff != "" {
				w.t.Fatalf("(-want +got):\n%s", diff)
			}
			if d.IntN(4) == 0 {
				_, err := w.objects.Patch(w.t.Context(), "web", types.MergePatchType, []byte(`{"spec": {"theirs": "x"}}`), metav1.PatchOptions{FieldManager: "kubectl-edit"})
				bed.Must(w.t, err)
				theirs = "theirs: x"
			}
		}
	})
}

type walk struct {
	*user
	objects dynamic.ResourceInterface
	reader  string // the flag for one
}

func (w walk) parse(text string) (content map[string]any) {
	if err := yaml.Unmarshal([]byte(text), &content); err != nil {
		w.t.Fatal(err)
	}
	return content
}

func (w walk) create(manifest string) {
	if _, err := w.objects.Create(w.t.Context(), &unstructured.Unstructured{Object: w.parse(manifest)}, metav1.CreateOptions{FieldManager: "kubectl-create"}); err != nil {
		w.t.Fatal(err)
	}
	w.t.Log("kubectl create", manifest)
}

func (w walk) edit(patch string) {
	body, _ := json.Marshal(w.parse(patch))
	if _, err := w.objects.Patch(w.t.Context(), "web", types.StrategicMergePatchType, body, metav1.PatchOptions{FieldManager: "kubectl-edit"}); err == nil {
		w.t.Log("edit", patch) // one that the server refuses is no edit
	}
}

// content is what users mean by an object. Allocated addresses and ports are compared only with themselves.
func content(object *unstructured.Unstructured, allocated bool) string {
	if object == nil {
		return ""
	}
	spec, _ := object.Object["spec"].(map[string]any)
	if ports, ok := spec["ports"].([]any); ok && !allocated {
		delete(spec, "clusterIP")
		delete(spec, "clusterIPs")
		for _, port := range ports {
			delete(port.(map[string]any), "nodePort")
		}
	}
	text, _ := json.Marshal([]any{object.GetLabels(), object.Object["data"], spec})
	return string(text)
}

func (w walk) live() *unstructured.Unstructured {
	object, _ := w.objects.Get(w.t.Context(), "web", metav1.GetOptions{})
	return object
}

// applyTruthfully checks that the dry run, the run and the object agree, and that nothing is left to do.
func (w walk) applyTruthfully(manifest, strategy string) (after *unstructured.Unstructured) {
	t := w.t
	t.Log("apply", strategy, manifest)
	before := w.live()
	dry := w.run("apply", manifest, strategy, "--dry-run")
	w.readerAgrees(w.reader, dry, manifest, strategy)
	o := w.run("apply", manifest, strategy)
	after = w.live()
	if o.Code != 0 || dry.actions() != o.actions() || (before != nil && before.GetUID() != after.GetUID()) {
		t.Fatalf("the dry run said %s, and the run %s\n%s", dry.actions(), o.actions(), o.Stderr)
	}
	if changed := content(before, true) != content(after, true); changed != o.Changed {
		t.Fatalf("the run said %s, of\n%s\n%s", o.actions(), content(before, true), content(after, true))
	}
	w.readerAgrees(w.reader, w.writesNothing(manifest, strategy), manifest, strategy)
	return after
}

func (w walk) step(manifest, strategy string) {
	t, after := w.t, w.applyTruthfully(manifest, strategy)
	// The server is the judge: applying the manifest would change nothing, and after a replace neither would starting over.
	want := &unstructured.Unstructured{Object: w.parse(manifest)}
	if plain, _, _ := unstructured.NestedStringMap(want.Object, "stringData"); len(plain) > 0 {
		for key, value := range plain {
			_ = unstructured.SetNestedField(want.Object, encode(value), "data", key)
		}
	}
	delete(want.Object, "stringData")
	ideal, err := w.objects.Apply(t.Context(), "web", want, metav1.ApplyOptions{FieldManager: "hstage", Force: true, DryRun: []string{metav1.DryRunAll}})
	if strategy == replace && err == nil {
		want.SetName("anew")
		ideal, err = w.objects.Create(t.Context(), want, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	}
	if err != nil || content(ideal, false) != content(after, false) {
		t.Fatalf("not converged (%v):\n got %s\nwant %s", err, content(after, false), content(ideal, false))
	}
}
