package apply_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/wire"
)

const rollback = "--rollback-on-failure"

func TestAFailedRunIsRolledBack(t *testing.T) {
	u := newUser(t)
	u.startNode()
	const reads = ", envFrom: [{configMapRef: {name: flags}}]"
	old := docs(configMap("flags", "stays: a, goes: a"), secret("s", "p: marker-old"), roleBinding("b", "old", "someone"), deployment("image: web"+reads, ""), statefulSet("db", ""))
	u.given(docs(old, configMap("pruned", "")), prune, shop, rollback)
	db := u.uid("pod/db-0")

	o := u.run("apply", docs(configMap("flags", "stays: b, comes: b"), secret("s", "p: marker-new"), roleBinding("b", "new", "someone"),
		deployment("image: Invalid"+reads, ""), statefulSet("db", sideBySide), service("ports: [{port: 80}]")), prune, shop, restart, rollback, "--timeout=1h")
	bed.Equal(t, "the exit code", o.Code, 1)
	bed.Equal(t, "actions", o.actions(), "updated ConfigMap/flags, updated Secret/s, recreated RoleBinding/b, failed Deployment/web, recreated StatefulSet/db, created Service/web")
	bed.Equal(t, "the objects that were rolled back", strings.Count(o.messages(), "rolled back"), 6)
	u.contains(o.Stderr, "InvalidImageName", "error: the run was rolled back\n")
	u.lacks(o.Stdout+o.Stderr, "marker", "not rolled back")

	u.has("cm/flags", "{.data}", `{"goes":"a","stays":"a"}`)
	u.has("deploy/web", restartedFor, "")
	u.has("svc", "{.items[*].metadata.name}", "")
	bed.Equal(t, "the StatefulSet's Pod", u.uid("pod/db-0"), db)
	u.writesNothing(docs(old, configMap("pruned", "")), restart)
}

func TestTheSummaryCountsNoChangeThatWasRolledBack(t *testing.T) {
	u := newUser(t)
	u.given(configMap("a", "v: old"))
	o := u.hstage(t.Context(), docs(configMap("a", "v: new"), configMap("b", ""), deployment("image: slow", "")), "apply", "-f", "-", rollback, "--timeout=100ms")
	u.contains(o.Stdout, "\n2 rolled back, 1 failed in ")
}

func TestARollbackSaysWhatItCannotUndo(t *testing.T) {
	u := newUser(t)
	u.startNode()
	o := u.run("apply", docs(namespace("$NS-new"), claim("accessModes: [ReadWriteOnce]"), configMap("c", ""), helmHook(preHook, task("migrate", "ok")), task("load", "bad")), rollback)
	bed.Equal(t, "the exit code", o.Code, 1)
	u.contains(o.Stderr, "PersistentVolumeClaim $NS/data: not rolled back: deleting it would lose what it holds", "Namespace $NS-new: not rolled back",
		"Job $NS/migrate: not rolled back: what a hook has done cannot be undone", "rolled back, except for the changes named above")
	u.has("pvc,jobs,cm", "{.items[*].metadata.name}", "data migrate kube-root-ca.crt")
}

func TestNoHookHasToRunForWhatWasRolledBack(t *testing.T) {
	u := newUser(t)
	u.startNode()
	chart := func(image string) string {
		return docs(helmHook(preHook, task("migrate", "ok")), deployment("image: "+image, ""), helmHook(postHook, task("check", "ok")))
	}
	u.given(chart("web"))
	bed.Equal(t, "actions", u.run("apply", chart("Invalid"), rollback).actions(), "recreated Job/migrate, failed Deployment/web, skipped Job/check")
	u.writesNothing(chart("web"))
	u.hasOnlyConfigMaps("")
}

func TestAFailedFirstRunLeavesNoSet(t *testing.T) {
	u := newUser(t)
	u.run("apply", deployment("image: slow", ""), prune, shop, rollback, "--timeout=100ms")
	u.has("deploy,secrets", "{.items[*].metadata.name}", "")
}

func TestARollbackBringsBackWhatWasPruned(t *testing.T) {
	u := newUser(t)
	old := docs(configMap("c", "v: old"), service("ports: [{port: 80}]"), secret("stuck", ""))
	u.given(old, prune, shop)
	u.always("DELETE", "/secrets/stuck", wire.Refuse(http.StatusForbidden))
	o := u.run("apply", configMap("c", "v: new"), prune, shop, rollback)
	u.contains(o.actions(), "deleted Service/web", "failed Secret/stuck")
	u.writesNothing(old, prune, shop)
}

func TestARollbackLeavesWhatOthersWroteMeanwhile(t *testing.T) {
	u := newUser(t)
	u.kubectlWith(deployment("image: web", ""), "apply")
	u.onRequest(2, "GET", "/deployments/web", func() { u.kubectl("scale", "deploy/web", "--replicas=3") })
	u.run("apply", deployment("image: slow", ""), rollback, "--timeout=100ms")
	u.has("deploy/web", "{.spec.replicas} {..image}", "3 web")
}

func TestARunThatIsKnownToFailDoesNotBegin(t *testing.T) {
	u := newUser(t)
	u.given(configMap("c", "v: old"))
	o := u.does("apply", "skipped ConfigMap/c, failed Deployment/web", docs(configMap("c", "v: new"), deployment("image: web", "replicas: -1")), rollback)
	bed.Equal(t, "writes", len(o.writes()), 0)
	u.contains(o.Stderr, "nothing to roll back")
}

func TestARunThatIsKnownToFailMakesNoSet(t *testing.T) {
	u := newUser(t)
	o := u.does("apply", "skipped ConfigMap/c, failed Deployment/web", docs(configMap("c", ""), deployment("image: web", "replicas: -1")), prune, shop, rollback)
	bed.Equal(t, "writes", len(o.writes()), 0)
}

func TestAnInstallHookThatWasRolledBackRunsAgainThoughAClaimStays(t *testing.T) {
	u := newUser(t)
	u.startNode()
	chart := func(image string) string {
		return docs(helmHook("pre-install", secret("login", "")), claim("accessModes: [ReadWriteOnce]"), task("load", image))
	}
	bed.Equal(t, "the exit code", u.run("apply", chart("bad"), rollback).Code, 1)
	u.has("pvc,secrets", "{.items[*].metadata.name}", "data")
	u.applies("created Secret/login, unchanged PersistentVolumeClaim/data, created Job/load", chart("ok"))
	u.hasOnlyConfigMaps("")
}

func TestARollbackLeavesWhatAnObjectThatStaysUses(t *testing.T) {
	u := newUser(t)
	u.startNode()
	kept := annotated(deployment("image: web, envFrom: [{configMapRef: {name: used}}]", ""), `hstage/keep: "true"`)
	o := u.hstage(t.Context(), docs(configMap("used", ""), configMap("unused", ""), kept, task("load", "bad")), "apply", "-f", "-", "-o", "name", rollback)
	u.contains(o.Stderr, "ConfigMap $NS/used: not rolled back: Deployment $NS/web stays, and uses it")
	bed.Equal(t, "the names", o.Stdout, "configmap/used\ndeployment.apps/web\n")
	u.has("cm", "{.items[*].metadata.name}", "kube-root-ca.crt used")
}

func TestARollbackLeavesWhatAHookThatIsStillRunningUses(t *testing.T) {
	u := newUser(t)
	u.startNode()
	const preSync = "argocd.argoproj.io/hook: PreSync"
	o := u.run("apply", docs(configMap("c", ""), annotated(secret("login", ""), preSync), annotated(task("check", "bad"), preSync),
		annotated(task("migrate", "slow, envFrom: [{secretRef: {name: login}}]"), preSync)), rollback)
	u.contains(o.Stderr, "Job $NS/migrate: not rolled back: it is a hook that is still running", "Secret $NS/login: not rolled back: Job $NS/migrate stays, and uses it")
	u.has("secrets", "{.items[*].metadata.name}", "login")
}
