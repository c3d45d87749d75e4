package apply_test

import (
	"strings"
	"testing"

	"github.com/hstage/hstage/test/bed"
)

// helmHook takes further annotations, without their prefix helm.sh/hook-.
func helmHook(moments, manifest string, more ...string) string {
	return annotated(manifest, strings.Join(append([]string{`helm.sh/hook: "` + moments + `"`}, more...), ", helm.sh/hook-"))
}

const (
	preHook  = "pre-install,pre-upgrade"
	postHook = "post-install,post-upgrade"
)

func (u *user) hasOnlyConfigMaps(names string) {
	u.t.Helper()
	u.has("cm", "{.items[*].metadata.name}", strings.TrimSpace(names+" kube-root-ca.crt"))
}

func TestHelmsHooksRunAroundAnInstallAndAnUpgrade(t *testing.T) {
	u := newUser(t)
	node, reader := u.startNode(), u.asReader()
	chart := func(image string) string {
		return docs(namespace("$NS"), helmHook(postHook, task("check", "ok")), deployment("image: "+image, ""),
			helmHook(preHook, task("migrate", "ok")), helmHook("pre-install", task("init", "ok"), `weight: "-5"`),
			helmHook("pre-upgrade", task("backup", "ok")), helmHook("test", task("test", "ok")))
	}
	o := u.applies("updated Namespace/$NS, created Job/check, created Deployment/web, created Job/migrate, created Job/init, skipped Job/backup, skipped Job/test", chart("web:1"), prune, shop)
	u.contains(o.messages(), "pre-install hook; wave -5", "it is a pre-upgrade hook, and this run is an install")
	bed.Equal(t, "the install", node.take(), "init migrate web check")

	u.readerAgrees(reader, u.run("apply", chart("web:2"), "--dry-run", prune, shop), chart("web:2"), prune, shop)
	u.contains(u.hstage(t.Context(), chart("web:2"), "diff", "-f", "-", prune, shop).Stdout, "# Job $NS/migrate would be recreated: pre-upgrade hook")
	u.applies("unchanged Namespace/$NS, recreated Job/check, updated Deployment/web, recreated Job/migrate, skipped Job/init, created Job/backup, skipped Job/test", chart("web:2"), prune, shop)
	bed.Equal(t, "the upgrade", node.take(), "backup migrate web check")
	u.hasOnlyConfigMaps("")

	edited := strings.Replace(chart("web:2"), "backoffLimit: 0", "backoffLimit: 1", 1)
	bed.Equal(t, "after a change to a hook alone", strings.Count(u.writesNothing(edited, prune, shop).messages(), "runs when something else changes"), 1)
	u.contains(u.hstage(t.Context(), edited, "diff", "-f", "-", prune, shop).Stdout, "# Job $NS/check would be skipped: this hook differs from its manifest")

	migrate := u.uid("job/migrate")
	u.applies("unchanged Namespace/$NS, skipped Job/check, updated Deployment/web, skipped Job/migrate, skipped Job/init, skipped Job/backup, skipped Job/test", chart("web:3"), prune, shop, "--no-hooks")
	bed.Equal(t, "the Job after --no-hooks", u.uid("job/migrate"), migrate)
}

func TestArgoCDsHooksAreWaves(t *testing.T) {
	u := newUser(t)
	node := u.startNode()
	app := func(value string) string {
		return docs(configMap("c", "v: "+value),
			annotated(strings.Replace(pod("x", "restartPolicy: Never"), "name: x", "generateName: post-", 1), "argocd.argoproj.io/hook: PostSync"),
			annotated(task("sync", "ok"), `argocd.argoproj.io/hook: Sync, argocd.argoproj.io/sync-wave: "-9", argocd.argoproj.io/hook-delete-policy: HookSucceeded`),
			annotated(task("pre", "ok"), `argocd.argoproj.io/hook: PreSync, argocd.argoproj.io/sync-wave: "9"`),
			annotated(task("fail", "ok"), "argocd.argoproj.io/hook: SyncFail"))
	}
	u.await("sa/default", "{.metadata.name}", "default")
	for _, value := range []string{"a", "b"} {
		u.given(app(value), prune, shop)
		u.contains(node.take(), "pre sync post-")
		u.writesNothing(app(value), prune, shop)
		u.has("jobs", "{.items[*].metadata.name}", "pre")
	}
}

func TestAHookForTwoStagesRunsInBoth(t *testing.T) {
	u := newUser(t)
	node := u.startNode()
	const both, onSuccess = preHook + "," + postHook, "delete-policy: hook-succeeded"
	u.applies("created Job/notify, created ServiceAccount/robot, created Deployment/web, recreated Job/notify, created ServiceAccount/robot", docs(
		helmHook(both, task("notify", "ok")), helmHook(both, object("v1", "ServiceAccount", "robot", ""), onSuccess), deployment("image: web", "")))
	bed.Equal(t, "the order", node.take(), "notify web notify")
	u.has("sa/robot", "{.metadata.name}", "")
}

func TestAHooksClaimIsDeletedOnlyWithAllowDataLoss(t *testing.T) {
	u := newUser(t)
	chart := func(value, policy string) string {
		return docs(configMap("c", "v: "+value), helmHook(preHook, claim("accessModes: [ReadWriteOnce]"), "delete-policy: '"+policy+"'"), helmHook(preHook, secret("s", "")))
	}
	u.given(chart("a", "before-hook-creation,hook-succeeded"))
	first := u.uid("pvc/data")
	o := u.applies("updated ConfigMap/c, unchanged PersistentVolumeClaim/data, recreated Secret/s", chart("b", "before-hook-creation,hook-succeeded"))
	u.contains(o.messages(), "not deleted, as it holds data")
	bed.Equal(t, "the claim", u.uid("pvc/data"), first)

	u.applies("updated ConfigMap/c, recreated PersistentVolumeClaim/data, recreated Secret/s", chart("c", "before-hook-creation"), "--allow-data-loss")
	u.given(chart("d", "hook-succeeded"), "--allow-data-loss")
	u.await("pvc/data", "{.metadata.name}", "")
}

func TestAHookThatHasFailedRunsAgain(t *testing.T) {
	for policy, left := range map[string]string{"before-hook-creation": "check migrate", "hook-failed": "migrate"} {
		t.Run(policy, func(t *testing.T) {
			u := newUser(t)
			node := u.startNode()
			chart := func(image string) string {
				return docs(configMap("c", ""), helmHook(preHook, task("migrate", "ok")), helmHook("post-install", task("check", image), "delete-policy: "+policy))
			}
			for _, ran := range []string{"migrate check", "check"} {
				bed.Equal(t, "the exit code", u.run("apply", chart("bad")).Code, 1)
				bed.Equal(t, "what ran", node.take(), ran)
				u.has("jobs", "{.items[*].metadata.name}", left)
			}
			u.given(chart("ok"))
			bed.Equal(t, "what ran", node.take(), "check")
			u.writesNothing(chart("ok"))
			u.hasOnlyConfigMaps("c")
		})
	}
}

func TestNoHookRunsForAReleaseThatIsKnownToFail(t *testing.T) {
	u := newUser(t)
	o := u.does("apply", "skipped Job/migrate, skipped ConfigMap/c, failed Deployment/web", docs(helmHook(preHook, task("migrate", "ok")), configMap("c", ""), deployment("image: web", "replicas: -1")))
	bed.Equal(t, "writes", len(o.writes()), 0)
	u.contains(o.messages(), "not run, as Deployment $NS/web failed")
}

func TestAKilledRunsHooksAreFinishedByTheNext(t *testing.T) {
	u := newUser(t)
	node := u.startNode()
	chart := func(value string) string {
		return docs(configMap("c", "v: "+value), helmHook(preHook, task("migrate", "ok"), "delete-policy: hook-succeeded"),
			helmHook("post-install", task("seed", "ok")), helmHook("post-upgrade", task("check", "ok")))
	}
	for _, c := range []struct{ value, method, at, ran string }{
		{"a", "PATCH", "/jobs/seed", "migrate seed"},
		{"b", "PATCH", "/jobs/check", "migrate check"},
		{"c", "DELETE", "/jobs/check", "migrate check"},
	} {
		u.killAt(c.method, c.at, chart(c.value))
		u.has("cm/c", "{.data.v}", c.value)
		u.given(chart(c.value))
		bed.Equal(t, "what ran around "+c.method+" "+c.at, node.take(), c.ran)
		u.writesNothing(chart(c.value))
		u.hasOnlyConfigMaps("c")
	}
}

func TestAHookThatIsStillAtWorkIsWaitedFor(t *testing.T) {
	u := newUser(t)
	chart := docs(configMap("c", ""), helmHook(preHook, pod("migrate", "restartPolicy: Never"), "delete-policy: 'before-hook-creation,hook-failed'"))
	u.await("sa/default", "{.metadata.name}", "default")
	bed.Equal(t, "actions", u.run("apply", chart, "--timeout=100ms").actions(), "skipped ConfigMap/c, failed Pod/migrate")
	first := u.uid("pod/migrate")
	u.kubelet("pod/migrate", running)
	u.contains(u.run("apply", chart, "--timeout=100ms").Stderr, "it is still running")

	u.onRequest(2, "GET", "/pods/migrate", func() { u.kubelet("pod/migrate", `{"phase": "Succeeded"}`) })
	bed.Equal(t, "actions", u.run("apply", chart).actions(), "created ConfigMap/c, unchanged Pod/migrate")
	bed.Equal(t, "the Pod", u.uid("pod/migrate"), first)
}

func TestAHookThatIsStillAtWorkIsNeitherChangedNorBegunTwice(t *testing.T) {
	named := helmHook(preHook, pod("migrate", "restartPolicy: Never"))
	nameless := strings.Replace(named, "name: migrate", "generateName: migrate-", 1)
	for name, hook := range map[string]string{"with a name": named, "without a name": nameless} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			u.await("sa/default", "{.metadata.name}", "default")
			u.run("apply", docs(configMap("c", ""), hook), "--timeout=100ms")
			first := u.pod("!app")
			u.kubelet(first, running)
			next := docs(configMap("c", ""), strings.Replace(hook, "image: web", "image: next", 1))
			o := u.run("apply", next, "--timeout=100ms")
			u.contains(o.Stderr, "which an earlier run began, has not ended")
			bed.Equal(t, "writes", len(o.writes()), 0)

			u.kubelet(first, `{"phase": "Succeeded"}`)
			node := u.startNode()
			u.given(next)
			u.contains(node.take(), "migrate")
		})
	}
}

func TestADryRunTellsThatHooksCannotBeRecorded(t *testing.T) {
	u := newUser(t)
	u.kubectl("create", "quota", "q", "--hard=configmaps=0")
	u.await("quota/q", "{.status.hard.configmaps}", "0")
	for _, mode := range []string{"--dry-run=server", "--dry-run=none"} {
		o := u.run("apply", docs(secret("s", ""), helmHook(preHook, task("migrate", "ok"))), mode)
		bed.Equal(t, "the exit code", o.Code, 1)
		u.contains(o.Stderr, "which records whether the hook Job $NS/migrate has to run", "exceeded quota")
	}
}

func TestADeleteForgetsTheHooksThatHadYetToRun(t *testing.T) {
	for name, flags := range map[string][]string{"by manifests": {"-f", "-"}, "by set": {shop}} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			chart := docs(configMap("c", ""), helmHook(postHook, task("check", "slow")))
			u.run("apply", chart, "--timeout=100ms", prune, shop)
			u.contains(u.get("cm", "{.items[*].data.hook}"), "Job $NS/check")
			bed.Equal(t, "the exit code", u.hstage(t.Context(), chart, append([]string{"delete"}, flags...)...).Code, 0)
			u.await("cm", "{.items[*].metadata.name}", "kube-root-ca.crt")
		})
	}
}

func TestAnInputOfHooksAloneRunsWhenItChanges(t *testing.T) {
	u := newUser(t)
	u.startNode()
	u.applies("created Job/migrate", helmHook(preHook, task("migrate", "v1")))
	u.applies("recreated Job/migrate", helmHook(preHook, task("migrate", "v2")))
}

func TestAReleaseMayRaiseTheQuotaThatItNeeds(t *testing.T) {
	u := newUser(t)
	u.startNode()
	quota := func(count string) string {
		return object("v1", "ResourceQuota", "q", "spec: {hard: {services: "+count+"}}")
	}
	u.given(quota("0"))
	u.await("quota/q", "{.status.hard.services}", "0")
	u.onRequest(2, "PATCH", "/services/web", func() { u.await("quota/q", "{.status.hard.services}", "1") })
	o := u.run("apply", docs(helmHook(preHook, task("migrate", "ok")), quota("1"), service("ports: [{port: 80}]")))
	bed.Equal(t, "actions", o.actions(), "created Job/migrate, updated ResourceQuota/q, created Service/web")
}
