package apply_test

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/hstage/hstage/test/bed"
)

func TestEveryStrategyCreatesWhatIsMissing(t *testing.T) {
	u := newUser(t)
	for _, strategy := range []string{"default", "classic", "create_or_apply", "create_or_replace", "create_or_force_replace", "create_or_nothing"} {
		name := strings.ReplaceAll(strategy, "_", "-")
		o := u.applies("created ConfigMap/"+name, configMap(name, "a: b"), "--strategy", strategy)
		if sent := o.requests[len(o.requests)-2:]; sent[0].Method != "GET" || !sent[1].Writes() {
			t.Errorf("a create is a look and a write, with no dry run; got %v", o.requests)
		}
	}
}

func TestApplyDropsOurFieldsAndKeepsOthers(t *testing.T) {
	u := newUser(t)
	u.given(configMap("c", "keep: a, drop: b"))
	u.patch("cm/c", `{"data": {"theirs": "c"}}`)
	u.applies("updated ConfigMap/c", configMap("c", "keep: a"))
	u.has("cm/c", "{.data}", `{"keep":"a","theirs":"c"}`)
}

func TestApplyFindsWhatLeftAValueThatIsReplacedAsOne(t *testing.T) {
	u := newUser(t)
	role := func(rule string) string {
		return object("rbac.authorization.k8s.io/v1", "Role", "r", `rules: [{apiGroups: [""], resources: [pods], verbs: [get], `+rule+"}]")
	}
	u.given(docs(service("ports: [{port: 80}], selector: {app: web, track: blue}"), role("resourceNames: [one]")))
	u.applies("updated Service/web, updated Role/r", docs(service("ports: [{port: 80}], selector: {app: web}"), role("")))
	u.has("svc/web", "{.spec.selector}", `{"app":"web"}`)
	u.has("role/r", "{.rules[0].resourceNames}", "")
}

func TestReplaceRemovesHandEditsInPlace(t *testing.T) {
	u := newUser(t)
	manifests := docs(configMap("c", "a: b"), deployment("image: web, env: [{name: A, value: a}]", "replicas: 2"), object("v1", "ServiceAccount", "bare", ""))
	u.given(manifests, replace)
	uids := u.uid("cm/c") + u.uid("deploy/web")
	u.patch("cm/c", `{"data": {"stray": "x"}, "metadata": {"labels": {"stray": "x"}, "annotations": {"example.com/note": "x"}}}`)
	u.patch("deploy/web", `{"spec": {"replicas": 5, "minReadySeconds": 9, "template": {"spec": {"containers": [
		{"name": "main", "env": [{"name": "DEBUG", "value": "1"}], "livenessProbe": {"tcpSocket": {"port": 80}}}, {"name": "debug", "image": "sh"}]}}}}`)
	u.kubectl("label", "sa/bare", "stray=x")

	o := u.applies("updated ConfigMap/c, updated Deployment/web, updated ServiceAccount/bare", manifests, replace)
	u.contains(o.messages(), "removed data.stray", "set by a hand edit (kubectl-patch)", "took spec.replicas")
	u.has("cm/c", "{.data}{.metadata.labels}{.metadata.annotations}", `{"a":"b"}`)
	u.has("deploy/web", "{.spec.replicas} {.spec.minReadySeconds}{..containers[*].name} {..env[*].name}{..livenessProbe}", "2 main A")
	u.has("sa/bare", "{.metadata.labels}", "")
	if u.uid("cm/c")+u.uid("deploy/web") != uids {
		t.Error("a replace changed a uid")
	}
	u.applies("updated ConfigMap/c", configMap("c", "c: d"), plainApply)
	u.has("cm/c", "{.data}", `{"c":"d"}`)
}

func TestReplaceKeepsWhatTheClusterNeeds(t *testing.T) {
	u := newUser(t)
	token := withMetadata(object("v1", "Secret", "token", "type: kubernetes.io/service-account-token"), "annotations: {kubernetes.io/service-account.name: robot}")
	manifests := docs(
		token, service("type: NodePort, ports: [{port: 80}]"), claim(`accessModes: [ReadWriteOnce], storageClassName: ""`),
		deployment("image: web", "replicas: 2"), hpa("Deployment", "web"), object("v1", "ServiceAccount", "robot", "automountServiceAccountToken: false"),
		job("image: job", ""), object("v1", "Pod", "p", "spec: {containers: [{name: main, image: web}]}"))
	u.given(configMap("owner", ""))
	u.given(object("v1", "PersistentVolume", "$NS", "spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /none}, claimRef: {namespace: $NS, name: data}}"))
	u.given(manifests, replace)
	u.await("pvc/data", "{.spec.volumeName}", "$NS")
	u.await("secret/token", "{.data.namespace}", encode(u.ns))
	u.kubectl("scale", "deploy/web", "--replicas=7")
	u.kubectl("rollout", "restart", "deploy/web")
	u.await("deploy/web", `{.metadata.annotations.deployment\.kubernetes\.io/revision}`, "2")
	u.patch("sa/robot", `{"secrets": [{"name": "token"}], "imagePullSecrets": [{"name": "registry"}]}`)
	u.patch("svc/web", `{"metadata": {"finalizers": ["example.com/lb"], "ownerReferences": [{"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": "`+u.uid("cm/owner")+`"}]}}`)
	u.kubectl("annotate", "svc/web", "lb.example.com/id=7", "--field-manager=lb-controller")

	kept := map[string]string{
		"svc/web":      "{.spec.clusterIP} {..nodePort} {.metadata.finalizers} {.metadata.ownerReferences[0].uid} {.metadata.annotations}",
		"pvc/data":     `{.spec.volumeName} {.metadata.finalizers} {.metadata.annotations}`,
		"deploy/web":   "{.spec.replicas} {.spec.template.metadata.annotations} {.metadata.annotations}",
		"secret/token": "{.data} {.metadata.annotations}",
		"sa/robot":     "{.secrets} {.imagePullSecrets}",
		"job/migrate":  "{.metadata.uid} {.spec.selector}",
		"pod/p":        "{.metadata.uid} {.spec.volumes}",
	}
	before := map[string]string{}
	for object, template := range kept {
		before[object] = u.get(object, template)
	}
	u.writesNothing(manifests, replace)
	for object := range kept {
		u.kubectl("label", object, "stray=x")
	}
	u.applies("updated Secret/token, updated Service/web, updated PersistentVolumeClaim/data, updated Deployment/web, "+
		"unchanged HorizontalPodAutoscaler/web, updated ServiceAccount/robot, updated Job/migrate, updated Pod/p", manifests, replace)
	for object, template := range kept {
		u.has(object, template+"{.metadata.labels.stray}", before[object])
	}
}

func TestForceReplaceRecreatesOnlyForAnImmutableField(t *testing.T) {
	u := newUser(t)
	u.given(deployment("image: v1", ""))
	uid := u.uid("deploy/web")
	u.applies("updated Deployment/web", deployment("image: v2", ""), force)
	u.has("deploy/web", "{.metadata.uid}", uid)

	moved := workload("Deployment", "web", "other", "image: v2", "")
	for _, strategy := range []string{plainApply, replace} {
		u.refuses("spec.selector is immutable; --strategy-for Deployment=create_or_force_replace would recreate it", moved, strategy)
	}
	o := u.applies("recreated Deployment/web", moved, "--strategy-for", "deploy=create_or_force_replace")
	u.contains(o.messages(), "spec.selector is immutable")
	if u.uid("deploy/web") == uid {
		t.Error("the uid is the old one")
	}
}

func TestNothingNeverWrites(t *testing.T) {
	u := newUser(t)
	u.kubectlWith(docs(configMap("c", "a: b"), job("image: v1", "")), "apply")
	for actions, manifests := range map[string]string{
		"unchanged ConfigMap/c, unchanged Job/migrate": docs(configMap("c", "a: b"), job("image: v1", "")),
		"skipped ConfigMap/c, skipped Job/migrate":     docs(configMap("c", "a: other"), job("image: v2", "")),
	} {
		o := u.applies(actions, manifests, leaveAlone)
		if drifted := strings.Contains(o.messages(), "differs from the manifest"); len(o.writes()) > 0 || o.Changed || drifted != strings.HasPrefix(actions, "skipped") {
			t.Errorf("%s: wrote %v, and says %q", actions, o.writes(), o.messages())
		}
	}
}

func TestTheAnnotationBeatsTheKindWhichBeatsTheTable(t *testing.T) {
	u := newUser(t)
	o := u.run("apply", docs(
		withMetadata(configMap("annotated", ""), "annotations: {hstage/strategy: create_or_nothing}"), configMap("by-kind", ""), secret("by-table", ""),
	), "--strategy=classic", "--strategy-for=configmaps=create_or_force_replace")
	var got []string
	for _, object := range o.Objects {
		got = append(got, object.Strategy)
	}
	if want := "create_or_nothing create_or_force_replace create_or_replace"; strings.Join(got, " ") != want {
		t.Errorf("strategies are %v, want %s", got, want)
	}
}

func TestTheDefaultTableRecreatesItsKinds(t *testing.T) {
	u := newUser(t)
	manifests := func(n string) string {
		return docs(
			roleBinding("b", "role-"+n, "someone"),
			object("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "$NS", "roleRef: {kind: ClusterRole, name: role-"+n+"}"),
			object("storage.k8s.io/v1", "StorageClass", "$NS", "provisioner: example.com/p, parameters: {size: s"+n+"}"),
			object("storage.k8s.io/v1", "CSIDriver", "$NS", "spec: {attachRequired: "+map[string]string{"1": "true", "2": "false"}[n]+"}"),
			object("networking.k8s.io/v1", "IngressClass", "$NS", "spec: {controller: example.com/c"+n+"}"),
			object("scheduling.k8s.io/v1", "PriorityClass", "$NS", "value: "+n),
			object("node.k8s.io/v1", "RuntimeClass", "$NS", "handler: h"+n))
	}
	u.given(manifests("1"))
	o := u.applies("recreated RoleBinding/b, recreated ClusterRoleBinding/$NS, recreated StorageClass/$NS, recreated CSIDriver/$NS, "+
		"recreated IngressClass/$NS, recreated PriorityClass/$NS, recreated RuntimeClass/$NS", manifests("2"))
	u.contains(o.messages(), "roleRef is immutable", "parameters is immutable", "value is immutable")
}

func TestAJobIsRecreatedOnlyOnceItHasFinished(t *testing.T) {
	u := newUser(t)
	u.given(job("image: v1", ""))
	u.refuses("spec.template is immutable, but it is still running", job("image: v2", ""))
	u.finishJob("migrate")
	u.applies("recreated Job/migrate", job("image: v2", ""))
	u.await("pods", "{..containers[*].image}", "v2")
	u.applies("recreated Job/migrate", job("image: v3", ""), "--strategy-for=Job=create_or_force_replace")
}

func TestARecreatedStatefulSetKeepsItsPodsAndClaims(t *testing.T) {
	u := newUser(t)
	u.given(docs(statefulSet("db", "podManagementPolicy: Parallel, replicas: 1"), hpa("StatefulSet", "db")))
	u.kubectl("scale", "sts/db", "--replicas=2")
	u.kubectl("rollout", "restart", "sts/db")
	u.await("pvc", "{..ownerReferences[*].kind}", "StatefulSet StatefulSet")
	u.await("sts/db", "{.status.replicas}", "2")
	claims, restart := u.get("pvc", "{.items[*].metadata.uid}"), u.get("sts/db", "{.spec.template.metadata.annotations}")

	o := u.applies("recreated StatefulSet/db", statefulSet("db", "serviceName: new, podManagementPolicy: Parallel, replicas: 1"))
	u.contains(o.messages(), "spec.serviceName is immutable")
	u.await("pod/db-0", "{.metadata.ownerReferences[*].uid}", u.uid("sts/db"))
	u.has("pvc", "{.items[*].metadata.uid}{..deletionTimestamp}", claims)
	u.has("sts/db", "{.spec.replicas} {.spec.template.metadata.annotations}", "2 "+restart)
}

func TestAStatefulSetThatWouldStrandItsPodsFails(t *testing.T) {
	u := newUser(t)
	u.given(statefulSet("db", ""))
	pod := u.uid(u.pod("app=db"))
	u.applies("recreated StatefulSet/db", statefulSet("db", "serviceName: new"))
	u.await("pod/db-0", "{.metadata.uid} {.metadata.ownerReferences[*].uid}", pod+" "+u.uid("sts/db"))
	volume := u.uid("pvc/data-db-0")

	u.refuses("the new selector would strand its Pods, such as db-0", statefulSet("other", "serviceName: new"))
	u.applies("recreated StatefulSet/db", statefulSet("other", "serviceName: new"), force)
	u.pod("app=other")
	u.has("pvc/data-db-0", "{.metadata.uid}{.metadata.deletionTimestamp}", volume)
}

func TestAStatefulSetThatStatesNoReplicasKeepsItsCount(t *testing.T) {
	u := newUser(t)
	u.given(statefulSet("db", ""))
	u.kubectl("scale", "sts/db", "--replicas=3")
	u.applies("unchanged StatefulSet/db", statefulSet("db", ""))
	u.applies("recreated StatefulSet/db", statefulSet("db", "serviceName: new"))
	u.has("sts/db", "{.spec.replicas}", "3")
}

func TestARecreateThatWasCutOffAfterItsDeleteStopsNoPod(t *testing.T) {
	for name, c := range map[string]struct{ replicas, scaler string }{
		"no replicas stated": {"", ""},
		"under an HPA":       {"replicas: 1", hpa("StatefulSet", "db")},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			set := statefulSet("db", "podManagementPolicy: Parallel, "+c.replicas)
			u.given(docs(set, c.scaler))
			u.patch("sts/db", `{"spec": {"replicas": 0, "template": {"metadata": {"annotations": {"kubectl.kubernetes.io/restartedAt": "then"}}}}}`)
			u.await("pods", "{.items[*].metadata.name}", "")
			u.kubectl("scale", "sts/db", "--replicas=3")
			u.await("pods", "{.items[*].metadata.name}", "db-0 db-1 db-2")
			pods := u.get("pods", "{.items[*].metadata.uid}")
			u.kubectl("delete", "sts/db", "--cascade=orphan", "--wait=false")

			u.contains(u.applies("created StatefulSet/db", set).messages(), "it adopts the Pods of an earlier one")
			u.has("sts/db", "{.spec.replicas} {.spec.template.metadata.annotations.*}", "3 then")
			u.await("pod/db-2", "{.metadata.ownerReferences[*].uid}", u.uid("sts/db"))
			u.has("pods", "{.items[*].metadata.uid}", pods)
		})
	}
}

func TestPodsThatACutOffRecreateStrandedGoOnlyByForce(t *testing.T) {
	u := newUser(t)
	u.given(statefulSet("db", ""))
	pod := u.uid(u.pod("app=db"))
	u.kubectl("delete", "sts/db", "--cascade=orphan")
	u.refuses("replicas", statefulSet("other", "replicas: -1"), force)
	u.contains(u.applies("created StatefulSet/db", statefulSet("other", "")).messages(), "the Pod db-0 of an earlier one is in its way")
	u.has("pod/db-0", "{.metadata.uid}", pod)

	u.kubectl("delete", "sts/db")
	ctx, interrupt := context.WithCancel(t.Context()) // once a Pod has gone, Ctrl-C does not stop the create
	u.always("DELETE", "/pods/db-0", func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		interrupt()
		server.ServeHTTP(w, r)
	})
	bed.Equal(t, "actions", u.hstage(ctx, statefulSet("other", ""), "apply", "-f", "-", "-o", "json", force).actions(), "created StatefulSet/db")
	u.pod("app=other")
}
