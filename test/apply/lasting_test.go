package apply_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/cluster"
	"github.com/hstage/hstage/test/bed/wire"
)

// These faults outlast every retry.

var expired = wire.Refuse(http.StatusUnauthorized)

func TestAGuardThatGetsNoAnswerLetsNothingBeDeleted(t *testing.T) {
	t.Parallel()
	t.Run("about a claim's owners", func(t *testing.T) {
		u := newUser(t)
		u.given(job("image: v1", "suspend: true"), prune, shop)
		u.given(withMetadata(configMap("between", ""), "ownerReferences: [{apiVersion: batch/v1, kind: Job, name: migrate, uid: "+u.uid("job/migrate")+"}]"))
		u.given(withMetadata(claim("accessModes: [ReadWriteOnce]"), "ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: between, uid: "+u.uid("cm/between")+"}]"))
		u.always("GET", "/configmaps/between", expired)
		u.refuses("whether it owns the PersistentVolumeClaim data is unknown", job("image: v2", "suspend: true"))
		u.does("apply", "created Secret/other, failed Job/migrate", secret("other", ""), prune, shop)
	})
	t.Run("about who the user is", func(t *testing.T) {
		u := newUser(t)
		u.given(object("rbac.authorization.k8s.io/v1", "Role", "less", ""))
		u.restrict("get, list, patch, create, delete")
		u.proxy.Intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if strings.HasSuffix(r.URL.Path, "/selfsubjectreviews") {
				expired(w, r, server)
			} else {
				server.ServeHTTP(w, r)
			}
		})
		u.refuses("whether it binds the user of this run is unknown", roleBinding("dev", "less", "dev"))
	})
}

func TestAWriteWithoutAReplyIsNotCalledNoChange(t *testing.T) {
	t.Parallel()
	lost := wire.Passing["lost reply"]
	mustDoubt := func(u *user, o outcome, message string) {
		u.t.Helper()
		bed.Equal(u.t, "exit code and changed", []any{o.Code, o.Changed}, []any{1, true})
		u.contains(o.messages(), message)
	}
	t.Run("a create", func(t *testing.T) {
		u := newUser(t)
		u.always("PATCH", "/configmaps/c", lost)
		mustDoubt(u, u.run("apply", configMap("c", "")), "perhaps created, but not confirmed: the connection to the API server broke; run again to finish")
	})
	t.Run("a create that must not be repeated", func(t *testing.T) {
		u := newUser(t)
		u.always("POST", "/secrets", lost)
		mustDoubt(u, u.run("apply", "{apiVersion: v1, kind: Secret, metadata: {generateName: s-}}"), "perhaps created")
		u.has("secrets", "{..generateName}", "s-")
	})
	t.Run("an update that hangs past Ctrl-C", func(t *testing.T) {
		u := newUser(t)
		u.given(configMap("c", "v: old"))
		ctx, interrupt := context.WithCancel(t.Context())
		u.always("PATCH", "/configmaps/c", func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			interrupt()
			wire.Hang(w, r, server)
		})
		mustDoubt(u, u.hstage(ctx, configMap("c", "v: new"), "apply", "-f", "-", "-o", "json"), "perhaps updated")
	})
	t.Run("a delete that never arrives", func(t *testing.T) {
		u := newUser(t)
		u.given(configMap("c", ""))
		u.always("DELETE", "/configmaps/c", wire.Hang)
		mustDoubt(u, u.run("delete", configMap("c", ""), "--request-timeout=2s"), "perhaps deleted, but not confirmed: the API server did not answer in time")
	})
	t.Run("the delete of a recreate, whose effect can be seen", func(t *testing.T) {
		u := newUser(t)
		u.given(roleBinding("b", "old", "someone"))
		u.always("DELETE", "/rolebindings/b", lost)
		u.applies("recreated RoleBinding/b", roleBinding("b", "new", "someone"))
	})
}

func TestAWorkloadWaitsForAConfigThatFailed(t *testing.T) {
	u := newUser(t)
	manifests := func(version string) string {
		return docs(configMap("settings", "v: "+version), secret("settings", "v: "+version),
			deployment("image: "+version+", envFrom: [{configMapRef: {name: settings}}]", "paused: true"),
			workload("DaemonSet", "agent", "agent", "image: "+version+", env: [{name: V, valueFrom: {secretKeyRef: {name: settings, key: v}}}]", ""),
			workload("ReplicaSet", "same", "same", "image: same, envFrom: [{configMapRef: {name: settings}}]", "replicas: 0"))
	}
	u.given(manifests("v1"))
	u.always("PATCH", "/configmaps/settings", expired)
	o := u.run("apply", manifests("v2"))
	bed.Equal(t, "actions", o.actions(), "failed ConfigMap/settings, updated Secret/settings, failed Deployment/web, updated DaemonSet/agent, unchanged ReplicaSet/same")
	u.contains(o.messages(), "it reads ConfigMap $NS/settings, which failed")
	u.proxy.Intercept(nil)
	u.applies("updated ConfigMap/settings, unchanged Secret/settings, updated Deployment/web, unchanged DaemonSet/agent, unchanged ReplicaSet/same", manifests("v2"))
}

func TestAnOperatorOutlivesAnObjectThatItHasYetToRelease(t *testing.T) {
	u := newUser(t)
	definition, both := crd(sizeOnly, ""), docs(deployment("image: operator", "replicas: 0"), withMetadata(widget(""), "finalizers: [example.com/operator]"))
	u.given(docs(definition, both), prune, shop)
	u.always("DELETE", "/widgets/w", expired)
	bed.Equal(t, "a delete that is refused", u.run("delete", both).actions(), "failed Widget/w, skipped Deployment/web")

	u.proxy.Intercept(nil)
	for _, run := range []string{"a prune", "the prune after it"} {
		o := u.run("apply", definition, prune, shop, "--wait", "--timeout=100ms")
		bed.Equal(t, run, o.actions(), u.expand("unchanged "+widgetCRD+", skipped Deployment/web, failed Widget/w"))
	}
	u.kubectl("patch", widgetKind+"/w", "--type=merge", "-p", `{"metadata": {"finalizers": null}}`)
	u.applies("unchanged "+widgetCRD+", deleted Deployment/web", definition, prune, shop, "--wait")
}

func TestAJobThatVanishesIsNotCalledDoneWithoutItsEvents(t *testing.T) {
	u := newUser(t)
	u.proxy.Intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		switch {
		case strings.HasSuffix(r.URL.Path, "/events"):
			expired(w, r, server)
			return
		case strings.HasSuffix(r.URL.Path, "/pods"): // the wait has begun
			u.kubectl("delete", "job/migrate", "--ignore-not-found")
		}
		server.ServeHTTP(w, r)
	})
	o := u.run("apply", job("image: job", "ttlSecondsAfterFinished: 0"), "--wait")
	bed.Equal(t, "actions", o.actions(), "failed Job/migrate")
	u.contains(o.messages(), "its events, which tell how it ended, cannot be read")
}

func TestABrokenConnectionIsTriedSixTimes(t *testing.T) {
	u := newUser(t)
	u.proxy.Intercept(wire.Passing["reset"])
	o := u.run("apply", configMap("c", ""))
	u.contains(o.Stderr, "cannot reach the cluster", "the connection to the API server broke")
	bed.Equal(t, "requests", len(o.requests), 6)
}

func TestCtrlCUnderLoadSheddingFailsNoObject(t *testing.T) {
	t.Parallel()
	for verb, method := range map[string]string{"apply": "PATCH", "delete": "DELETE"} {
		t.Run(verb, func(t *testing.T) {
			u := newUser(t)
			if verb == "delete" {
				u.given(configMap("c", ""))
			}
			ctx, interrupt := context.WithCancel(t.Context())
			u.always(method, "/configmaps/c", func(w http.ResponseWriter, r *http.Request, server http.Handler) {
				interrupt()
				wire.Passing["429"](w, r, server)
			})
			o := u.hstage(ctx, configMap("c", ""), verb, "-f", "-", "-o", "json")
			bed.Equal(t, "actions, changed and writes", []any{o.actions(), o.Changed, len(o.writes())}, []any{"skipped ConfigMap/c", false, 1})
		})
	}
}

func TestAWebhookThatIsDownIsAskedAgain(t *testing.T) {
	u := newUser(t)
	u.given(deadWebhook("configmaps"))
	cluster.Eventually(t, "the webhook to count", func() bool {
		return u.shell.Run("kubectl", "-n", u.ns, "create", "cm", "c", "--dry-run=server").Code != 0
	})
	var tries atomic.Int64
	u.always("PATCH", "/configmaps/c", func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if tries.Add(1) == 2 {
			u.kubectl("delete", "validatingwebhookconfiguration/$NS")
			cluster.Eventually(t, "the webhook to go", func() bool {
				return u.shell.Run("kubectl", "-n", u.ns, "create", "cm", "c", "--dry-run=server").Code == 0
			})
		}
		server.ServeHTTP(w, r)
	})
	bed.Equal(t, "actions", u.run("apply", configMap("c", "")).actions(), "created ConfigMap/c")
}

func TestARedirectDoesNotTurnAWriteIntoARead(t *testing.T) {
	u := newUser(t)
	u.given(configMap("c", "v: old"))
	u.always("PATCH", "/configmaps/c", func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Redirect(w, r, r.URL.Path, http.StatusFound)
	})
	o := u.run("apply", configMap("c", "v: new"))
	bed.Equal(t, "actions and changed", []any{o.actions(), o.Changed}, []any{"failed ConfigMap/c", false})
	u.contains(o.Stderr, "redirected a write")
}

func TestCredentialsFollowNoRedirectToAnotherHost(t *testing.T) {
	u := newUser(t)
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the other host was asked") }))
	defer other.Close()
	u.proxy.Intercept(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Redirect(w, r, other.URL, http.StatusTemporaryRedirect)
	})
	o := u.run("apply", configMap("c", ""), "--token=marker-token")
	u.contains(o.Stderr, "redirected to another host")
	u.lacks(o.Stdout+o.Stderr, "marker-token")
}

// The client sends its token over TLS only.
func TestATokenThatIsEchoedIsNotShown(t *testing.T) {
	u := newUser(t)
	echo := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "bad headers: "+r.Header.Get("Authorization"), http.StatusForbidden)
	}))
	defer echo.Close()
	o := u.run("apply", configMap("c", ""), "--token=marker-token", "--insecure-skip-tls-verify", "--server", echo.URL)
	u.contains(o.Stderr, "bad headers: Bearer ***")
	u.lacks(o.Stdout+o.Stderr, "marker")
}
