package apply_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/hstage/hstage/test/bed/cluster"
)

func TestABundleAppliesInWhateverOrderItComes(t *testing.T) {
	u := newUser(t)
	inNew := func(manifest string) string { return withMetadata(manifest, "namespace: $NS-new") }
	manifests := docs(
		deadWebhook("configmaps"), inNew(widget("size: 1")), inNew(pod("in-new", "")), pod("p", "serviceAccountName: robot, priorityClassName: $NS"),
		configMap("c", "a: b"), object("v1", "ServiceAccount", "robot", ""), object("scheduling.k8s.io/v1", "PriorityClass", "$NS", "value: 1"),
		crd(sizeOnly, ""), namespace("$NS-new"))
	dry := u.run("apply", manifests, "--dry-run")
	u.contains(dry.messages(), "the server could not validate it before Namespace $NS-new is created")
	u.applies("created ValidatingWebhookConfiguration/$NS, created Widget/w, created Pod/in-new, created Pod/p, created ConfigMap/c, "+
		"created ServiceAccount/robot, created PriorityClass/$NS, created "+widgetCRD+", created Namespace/$NS-new", manifests)

	cluster.Eventually(t, "the webhook to count", func() bool { return u.run("apply", configMap("other", ""), "--dry-run").Code == 1 })
	if o := u.writesNothing(manifests); o.Code != 0 {
		t.Errorf("an unchanged object was sent to its bundle's webhook: %s", o.Stderr)
	}
}

func TestADryRunFailsWhatTheInputDoesNotSupply(t *testing.T) {
	u := newUser(t)
	o := u.does("apply", "failed ConfigMap/c", withMetadata(configMap("c", ""), "namespace: $NS-none"))
	u.contains(o.Stderr, `namespaces "$NS-none" not found`)
}

func TestAnObjectMayUseWhatItsCRDGainsInTheSameRun(t *testing.T) {
	u := newUser(t)
	u.given(docs(crd(sizeOnly, ""), widget("size: 1")))
	wider := crd("properties: {size: {type: integer}, colour: {type: string}}", "")
	u.applies("updated Widget/w, updated "+widgetCRD, docs(widget("size: 1, colour: red"), wider))

	second := strings.Replace(wider, "versions: [", "versions: [{name: v2, served: true, storage: false, schema: {openAPIV3Schema: {type: object, "+anyContent+"}}}, ", 1)
	u.applies("updated Widget/w, updated "+widgetCRD, docs(strings.Replace(widget("size: 2"), "/v1", "/v2", 1), second))
}

func TestAValidManifestConvergesWhereTheMergeIsRefused(t *testing.T) {
	t.Run("a Deployment switched to Recreate", func(t *testing.T) {
		u := newUser(t)
		u.given(deployment("image: web", "minReadySeconds: 3"))
		u.kubectl("set", "env", "deploy/web", "THEIRS=1")
		uid := u.uid("deploy/web")
		u.applies("updated Deployment/web", deployment("image: web", "strategy: {type: Recreate}"))
		u.has("deploy/web", "{.metadata.uid} {.spec.strategy} {..env[*].name}{.spec.minReadySeconds}", uid+` {"type":"Recreate"} THEIRS`)
		u.applies("updated Deployment/web", deployment("image: web", ""))
		u.has("deploy/web", "{.spec.strategy.type}", "RollingUpdate")
	})
	for name, port := range map[string]string{"a named port edited by hand": "name: http, port: 80", "an unnamed port edited by hand": "port: 80"} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			manifest := service("type: NodePort, ports: [{" + port + "}]")
			u.given(manifest)
			u.patch("svc/web", `[{"op": "replace", "path": "/spec/ports/0/port", "value": 81}, {"op": "add", "path": "/spec/sessionAffinity", "value": "ClientIP"}]`, "--type=json")
			kept := u.get("svc/web", "{.metadata.uid} {.spec.clusterIP} {..nodePort}")
			u.refuses("conflict over spec.ports[port=81,protocol=TCP] with a hand edit", manifest, "--force-conflicts=false")
			u.applies("updated Service/web", manifest)
			u.has("svc/web", "{.metadata.uid} {.spec.clusterIP} {..nodePort} {.spec.ports[*].port} {.spec.sessionAffinity}", kept+" 80 ClientIP")
		})
	}
	t.Run("valueFrom where someone set a value", func(t *testing.T) {
		u := newUser(t)
		manifest := deployment("image: web, env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]", "")
		u.given(manifest)
		u.kubectl("set", "env", "deploy/web", "A=literal", "THEIRS=1")
		u.applies("updated Deployment/web", manifest)
		u.has("deploy/web", "{..env[*].name} {..env[*].value} {..fieldPath}", "A THEIRS 1 metadata.name")
	})
	t.Run("two env entries of one name", func(t *testing.T) {
		u := newUser(t)
		twice := func(second string) string {
			return "image: web, env: [{name: A, value: a}, {name: A, value: " + second + "}]"
		}
		u.applies("created Deployment/web, created Job/migrate", docs(deployment(twice("b"), "minReadySeconds: 3"), job(twice("b"), "")))
		u.applies("updated Deployment/web", deployment(twice("c"), ""))
		u.has("deploy/web", "{..env[*].value}{.spec.minReadySeconds}", "a c")
		u.applies("updated Deployment/web", deployment("image: web, env: [{name: A, value: d}]", ""))
		u.has("deploy/web", "{..env[*].value}", "d")
		u.applies("updated Deployment/web", deployment(twice("e"), ""))
		u.applies("updated Deployment/web", deployment("image: web", ""))
		u.has("deploy/web", "{..env}", "")
	})
}

func TestUnchangedHoldsForWhatTheServerRewrites(t *testing.T) {
	manifests := docs(
		deployment(`image: web, args: [], workingDir: "", tty: false, env: null, ports: [{containerPort: 80}], resources: {limits: {cpu: 1000m, memory: 1024Mi}, requests: {cpu: 0.5}}`, "paused: false"),
		object("v1", "Secret", "s", `data: {both: YQ==, empty: "", wrapped: "YWJj\nZGVm\n"}, stringData: {both: b, plain: c, none: }`),
		object("v1", "ConfigMap", "c", `data: {none: , html: "<&>", odd: "\x85\x7f\u2028\ufeff\U0001F600"}`),
		object("networking.k8s.io/v1", "NetworkPolicy", "deny", "spec: {podSelector: {}, ingress: []}"),
		object("policy/v1", "PodDisruptionBudget", "pdb", "spec: {minAvailable: 1}, status: {currentHealthy: 7}"),
		object("rbac.authorization.k8s.io/v1", "Role", "empty", "rules: []"),
		object("rbac.authorization.k8s.io/v1", "ClusterRole", "$NS", "rules: [], aggregationRule: {clusterRoleSelectors: [{matchLabels: {part: $NS}}]}"),
		withMetadata(object("rbac.authorization.k8s.io/v1", "ClusterRole", "$NS-part", `rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]`), "labels: {part: $NS}"),
		withMetadata(namespace("$NS-bare"), "creationTimestamp: null, labels: {}, annotations: null"),
		deadWebhook("podtemplates"), statefulSet("db", ""), job("image: job", ""),
		crd("properties: {free: {type: object, "+anyContent+"}, size: {type: number}, note: {type: string}, list: {type: array, items: {type: object, properties: {a: {type: string, default: b}}}}}", hasStatus),
		strings.Replace(widget("free: {gone: null, none: []}, size: 2.0, note: null, list: [{}]"), "spec:", "status: {a: b}, spec:", 1))
	for _, strategy := range []string{"default", "classic", "create_or_replace", "create_or_nothing"} {
		t.Run(strategy, func(t *testing.T) {
			u := newUser(t)
			u.given(manifests, "--strategy", strategy)
			u.patch("validatingwebhookconfiguration/$NS", `{"webhooks": [{"name": "dead.example.com", "clientConfig": {"caBundle": "Y2E="}}]}`)
			u.await("clusterrole/$NS", "{.rules[0].verbs[0]}", "get")
			o := u.writesNothing(manifests, "--strategy", strategy)
			if strings.Count(o.actions(), "unchanged") != len(o.Objects) || strings.TrimSpace(o.messages()) != "" {
				t.Errorf("got %s\n%s", o.actions(), o.messages())
			}
			u.has("secret/s", "{.data.both} {.data.wrapped}", "Yg== YWJjZGVm")
			u.has("cm/c", "{.data.odd}{.data.html}", "\u0085\x7f\u2028\ufeff\U0001F600<&>")
			u.has(widgetKind+"/w", "{.spec.free}", `{"gone":null,"none":[]}`)
		})
	}
}

func TestAnExportedObjectIsUnchanged(t *testing.T) {
	u := newUser(t)
	u.given(docs(deployment("image: web", ""), service("ports: [{port: 80}]"), secret("s", "a: b")))
	u.applies("unchanged Deployment/web, unchanged Service/web, unchanged Secret/s", u.kubectl("get", "deploy/web", "svc/web", "secret/s", "-o", "yaml", "--show-managed-fields"))
}

func TestDriftIsFoundAndMended(t *testing.T) {
	u := newUser(t)
	manifests := docs(service("ports: [{port: 80}], selector: {app: web}"), secret("s", "a: b"), deployment("image: web, env: [{name: A}, {name: B}]", ""))
	u.given(manifests)
	u.patch("svc/web", `{"spec": {"selector": {"track": "blue"}}}`)
	u.patch("secret/s", `{"data": {"a": null}}`)
	u.patch("deploy/web", `[{"op": "move", "from": "/spec/template/spec/containers/0/env/0", "path": "/spec/template/spec/containers/0/env/1"}]`, "--type=json")
	u.applies("updated Service/web, updated Secret/s, updated Deployment/web", manifests)
	u.has("svc/web", "{.spec.selector}", `{"app":"web"}`)
	u.has("deploy/web", "{..env[*].name}", "A B")
}

func TestTakesOverFromKubectl(t *testing.T) {
	for name, verb := range map[string][]string{
		"kubectl-client-side-apply": {"apply"}, "kubectl": {"apply", "--server-side"}, "kubectl-create": {"create"}, "kubectl-replace": {"replace", "--force"},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			manifests := func(data, spec string) string {
				return docs(configMap("c", data), secret("s", data), deployment("image: web, ports: [{containerPort: 80}]", spec),
					service("type: NodePort, ports: [{port: 80}]"), job("image: job", ""), statefulSet("db", ""))
			}
			u.kubectlWith(docs(manifests("a: b, drop: c", "minReadySeconds: 3"), configMap("at-once", "a: b, drop: c")), verb...)
			u.patch("cm/c", `{"data": {"theirs": "d"}}`)
			template := u.get("deploy/web", "{.spec}")

			o := u.applies("unchanged ConfigMap/c, unchanged Secret/s, unchanged Deployment/web, unchanged Service/web, unchanged Job/migrate, unchanged StatefulSet/db",
				manifests("a: b, drop: c", "minReadySeconds: 3"), "--force-conflicts=false")
			if o.Changed || strings.Count(o.messages(), "took over from "+name) != len(o.Objects) {
				t.Errorf("changed=%t, and the messages are:\n%s", o.Changed, o.messages())
			}
			u.has("deploy/web", "{.spec}", template)
			u.has("secret/s", "{.metadata.annotations}", "")

			atOnce := `{"a":"other"}`
			if verb[0] != "apply" {
				atOnce = `{"a":"other","drop":"c"}` // no apply has stated it
			}
			u.applies("updated ConfigMap/c, updated Secret/s, updated Deployment/web, unchanged Service/web, unchanged Job/migrate, unchanged StatefulSet/db, updated ConfigMap/at-once",
				docs(manifests("a: b", ""), configMap("at-once", "a: other")), "--force-conflicts=false")
			u.has("cm/c", "{.data}", `{"a":"b","theirs":"d"}`)
			u.has("cm/at-once", "{.data}", atOnce)
			u.has("secret/s", "{.data}", `{"a":"Yg=="}`)
			u.has("deploy/web", "{.spec.minReadySeconds}", "")
		})
	}
}

func TestAnObjectWithOnlyANameKeepsWhatOthersAdd(t *testing.T) {
	u := newUser(t)
	u.given(object("v1", "ServiceAccount", "bare", ""))
	u.kubectl("label", "sa/bare", "theirs=a", "shared=b")
	u.applies("updated ServiceAccount/bare", withMetadata(object("v1", "ServiceAccount", "bare", ""), "labels: {ours: c, shared: b}"))
	u.applies("updated ServiceAccount/bare", object("v1", "ServiceAccount", "bare", ""))
	u.has("sa/bare", "{.metadata.labels}", `{"theirs":"a"}`)
}

func TestSaysWhomItTookAFieldFrom(t *testing.T) {
	u := newUser(t)
	for manager, called := range map[string]string{"helm": "Helm", "argocd-controller": "Argo CD (argocd-controller)", "kubectl-edit": "a hand edit (kubectl-edit)"} {
		u.kubectlWith(configMap(manager, "a: theirs"), "create", "--field-manager", manager)
		u.applies("unchanged ConfigMap/"+manager, configMap(manager, "a: theirs"), "--force-conflicts=false")
		u.refuses("conflict over data.a with "+called, configMap(manager, "a: ours"), "--force-conflicts=false")
		u.contains(u.applies("updated ConfigMap/"+manager, configMap(manager, "a: ours")).messages(), "took data.a from "+called)
	}
}

func TestReplicasAreLeftToAnHPA(t *testing.T) {
	u := newUser(t)
	u.given(deployment("image: v1", "replicas: 3"))
	u.kubectl("scale", "deploy/web", "--replicas=5")
	u.contains(u.applies("updated Deployment/web", deployment("image: v1", "replicas: 3")).messages(), "took spec.replicas from a hand edit")

	u.applies("updated Deployment/web, created HorizontalPodAutoscaler/web", docs(deployment("image: v2", ""), hpa("Deployment", "web")))
	u.has("deploy/web", "{.spec.replicas}", "3")
	u.kubectl("scale", "deploy/web", "--replicas=7")
	u.applies("unchanged Deployment/web", deployment("image: v2", "replicas: 3"))
	u.applies("updated Deployment/web", deployment("image: v3", "replicas: 3"), "--force-conflicts=false")
	u.has("deploy/web", "{.spec.replicas}", "7")
}

func TestAnObjectThatIsBeingDeletedIsMadeAgain(t *testing.T) {
	u := newUser(t)
	u.given(configMap("c", "a: b"))
	u.patch("cm/c", `{"metadata": {"finalizers": ["example.com/slow"]}}`)
	u.kubectl("delete", "cm/c", "--wait=false")
	u.contains(u.run("apply", configMap("c", "a: b"), "--timeout=1ms").Stderr, "held by the finalizer example.com/slow")

	u.onRequest(2, "GET", "/configmaps/c", func() { u.patch("cm/c", `{"metadata": {"finalizers": null}}`) })
	if o := u.run("apply", configMap("c", "a: b")); o.actions() != "created ConfigMap/c" {
		t.Errorf("got %s\n%s", o.actions(), o.Stderr)
	}
	u.has("cm/c", "{.data.a}{.metadata.deletionTimestamp}", "b")
}

func TestEveryFormOfInput(t *testing.T) {
	u := newUser(t)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, configMap("url", "")) }))
	defer web.Close()
	u.shell.Write("in/a.yaml", "---\n# empty\n---\n"+configMap("file", ""))
	u.shell.Write("in/b.JSON", `{"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "listed"}}]}`)
	u.shell.Write("in/notes.txt", "not a manifest")
	u.shell.Write("in/sub/c.yml", configMap("nested", ""))
	u.shell.Write("base/kustomization.yaml", "namePrefix: built-\nresources: [c.yaml]")
	u.shell.Write("base/c.yaml", configMap("c", `"on": "yes", number: "010"`))
	in := u.shell.Dir + "/in"
	u.applies("created ConfigMap/file, created ConfigMap/listed", "", "-f", in)
	u.applies("created ConfigMap/stdin, unchanged ConfigMap/file, unchanged ConfigMap/listed, created ConfigMap/nested, created ConfigMap/url, created ConfigMap/built-c",
		configMap("stdin", ""), "-R", "-f", in, "-f", web.URL+"/x.yaml", "-k", u.shell.Dir+"/base")
	u.has("cm/built-c", "{.data}", `{"number":"010","on":"yes"}`)
}

func TestNamespacesFollowKubectlsRules(t *testing.T) {
	u := newUser(t)
	other := u.cluster.Namespace(t)
	stated, clusterWide := withMetadata(configMap("stated", ""), "namespace: "+other), withMetadata(namespace("$NS-x"), "namespace: ignored")
	places := func(o outcome) (all []string) {
		for _, object := range o.Objects {
			all = append(all, object.Namespace)
		}
		return all
	}
	manifests := docs(configMap("c", ""), stated, clusterWide)
	if got := places(u.run("apply", manifests)); !slices.Equal(got, []string{u.ns, other, ""}) {
		t.Errorf("with the context's namespace: %q", got)
	}
	if got := places(u.run("apply", manifests, "-n", other)); !slices.Equal(got, []string{other, other, ""}) {
		t.Errorf("with -n: %q", got)
	}
	u.contains(u.run("apply", manifests, "-n", "$NS").Stderr, `stdin:3: ConfigMap stated is in the namespace "`+other+`", but the run was given "$NS"`)
}

func TestAGenerateNameIsCreatedEachTime(t *testing.T) {
	u := newUser(t)
	const manifest = "{apiVersion: v1, kind: ConfigMap, metadata: {generateName: run-, labels: {made: here}}}"
	first, second := u.run("apply", manifest), u.run("apply", manifest)
	if !strings.HasPrefix(first.actions(), "created ConfigMap/run-") || first.actions() == second.actions() {
		t.Errorf("got %s and %s", first.actions(), second.actions())
	}
	u.has("cm", "{..labels.made}", "here here")
	u.does("delete", "skipped ConfigMap/run-", manifest)
}

func TestWorksWithRightsInOneNamespaceAndNoList(t *testing.T) {
	u := newUser(t)
	u.kubectlWith(configMap("a", "k: v, drop: v"), "apply")
	u.given(job("image: v1", ""))
	u.finishJob("migrate")
	u.restrict("get, create, patch, delete")
	manifests := func(value string) string {
		return docs(configMap("a", "k: "+value), configMap("b", ""), configMap("c", ""), job("image: v2", ""), deployment("image: web", "replicas: "+value[1:]))
	}
	u.applies("updated ConfigMap/a, created ConfigMap/b, created ConfigMap/c, recreated Job/migrate, created Deployment/web", manifests("v1"))
	u.applies("updated ConfigMap/a, unchanged ConfigMap/b, unchanged ConfigMap/c, unchanged Job/migrate, updated Deployment/web", manifests("v2"), replace)

	u.patch("deploy/web", `{"spec": {"replicas": 7}}`, "--subresource=scale", "--type=merge", "--field-manager=kube-controller-manager")
	u.writesNothing(manifests("v2"))
}

func TestANoOpCostsOneListAKind(t *testing.T) {
	u := newUser(t)
	var all []string
	for i := range 20 {
		name := fmt.Sprint("n", i)
		all = append(all, configMap(name, "a: b"), secret(name, "a: b"), object("v1", "ServiceAccount", name, ""), roleBinding(name, "r", "someone"),
			object("v1", "Service", name, "spec: {selector: {app: web}, ports: [{port: 80}]}"),
			workload("Deployment", name, name, "image: web, resources: {limits: {cpu: 1000m}}, env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]", "replicas: 0"))
	}
	all = append(all, statefulSet("db", "replicas: 0"))
	u.given(docs(all...))
	if o := u.writesNothing(docs(all...)); len(o.requests) != 2+7 {
		t.Errorf("want two requests for discovery and one for each of seven kinds, got %v", o.requests)
	}
}

func TestFewObjectsAmongManyAreNotAllListed(t *testing.T) {
	u := newUser(t)
	var many []string
	for i := range 150 {
		many = append(many, configMap(fmt.Sprint("n", i), ""))
	}
	u.given(docs(many...))
	for count, want := range map[int]int{1: 2 + 1, 3: 2 + 1 + 3} {
		if o := u.writesNothing(docs(many[97 : 97+count]...)); len(o.requests) != want {
			t.Errorf("%d objects: want %d requests, got %v", count, want, o.requests)
		}
	}
}
