package apply_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/cluster"
)

const notChecked = "the server did not check"

// asReader returns the flag for a user who may get and list everything in the cluster, and nothing else.
func (u *user) asReader() string {
	u.t.Helper()
	const rbac, name = "rbac.authorization.k8s.io/v1", "reader-$NS"
	u.kubectlWith(docs(
		object(rbac, "ClusterRole", name, `rules: [{apiGroups: ["*"], resources: ["*"], verbs: [get, list]}]`),
		object(rbac, "ClusterRoleBinding", name, "roleRef: {kind: ClusterRole, name: "+name+"}, subjects: [{kind: User, name: "+name+"}]"),
	), "create")
	flag := u.expand("--as=" + name)
	cluster.Eventually(u.t, "the ClusterRole to count", func() bool { return u.shell.Run("kubectl", "auth", "can-i", "list", "secrets", flag).Code == 0 })
	return flag
}

// readerAgrees checks that a reader's dry run has the actions of another run.
func (u *user) readerAgrees(reader string, with outcome, manifests string, flags ...string) {
	u.t.Helper()
	if o := u.run("apply", manifests, append([]string{"--dry-run", reader}, flags...)...); o.actions() != with.actions() || len(o.writes()) > 0 {
		diff := u.hstage(u.t.Context(), manifests, append([]string{"diff", "-f", "-", reader}, flags...)...)
		u.t.Errorf("a reader's dry run wrote %v and says\n%s\nwant\n%s\n%s%s", o.writes(), o.actions(), with.actions(), o.Stderr, diff.Stdout)
	}
}

func TestAReaderGetsTheDiffOfAnAdministrator(t *testing.T) {
	u := newUser(t)
	reader := u.asReader()
	u.given(docs(deployment("image: web:1, resources: {limits: {cpu: 0.5}}", "replicas: 2"), secret("s", "a: marker-old, b: marker-same"), configMap("old", "")), prune, shop)
	u.await("deploy/web", `{.metadata.annotations.deployment\.kubernetes\.io/revision}`, "1") // it would move one diff's lines
	manifests := docs(deployment("image: web:2, resources: {limits: {cpu: 0.5}}", ""), secret("s", "a: marker-new, b: marker-same"), configMap("url", "db: 'x marker-new'"))
	diff := func(flags ...string) outcome {
		return u.hstage(t.Context(), manifests, append([]string{"diff", "-f", "-", "--detailed-exitcode", prune, shop}, flags...)...)
	}
	want, got := diff(), diff(reader)
	bed.Equal(t, "the diff", got.Stdout, want.Stdout)
	bed.Equal(t, "the exit code", got.Code, 2)
	bed.Equal(t, "warnings", strings.Count(got.Stderr, notChecked), 1)
	u.contains(got.Stdout, "+      - image: web:2", "+  a: '*** (after)'", "ConfigMap $NS/old would be deleted")
	u.lacks(got.Stdout+got.Stderr, "marker", encode("marker-new"), encode("marker-old"))
	u.lacks(fmt.Sprint(want.Stderr, want.requests), notChecked, "review", "openapi")
}

func TestAReaderPreviewsADeleteAndCannotWrite(t *testing.T) {
	u := newUser(t)
	u.given(configMap("c", "a: b"))
	u.restrict("get, list")
	o := u.run("delete", docs(configMap("c", ""), configMap("gone", "")), "--dry-run")
	if o.Code != 0 || o.actions() != "unchanged ConfigMap/gone, deleted ConfigMap/c" || len(o.writes()) > 0 {
		t.Errorf("the preview exits %d, says %s and wrote %v", o.Code, o.actions(), o.writes())
	}
	u.contains(o.Stderr, notChecked)

	for _, verb := range []string{"apply", "delete"} {
		o := u.run(verb, configMap("c", "a: new"))
		bed.Equal(t, verb, o.actions(), "failed ConfigMap/c")
		u.contains(o.Stderr, `User "dev" cannot`)
		u.lacks(o.Stderr, notChecked)
	}
	u.has("cm/c", "{.data.a}", "b")
}

func TestKubeSetupChecksForAReader(t *testing.T) {
	u := newUser(t)
	u.given(configMap("c", "a: b"))
	result := u.kubeSetup(configMap("c", "a: new"), map[string]any{"kubectl_opts": u.asReader(), "_ansible_check_mode": true})
	bed.Equal(t, "changed, and not failed", result.Changed && !result.Failed, true)
	u.contains(fmt.Sprint(result.Warnings), notChecked)
}

func TestAUserWhoMayWriteSomethingIsToldWhatIsRefused(t *testing.T) {
	u := newUser(t)
	u.given(docs(configMap("c", "a: b"), job("image: v1", "")))
	u.finishJob("migrate")
	u.restrict("get, list, patch")
	u.refuses(`User "dev" cannot create`, job("image: v2", ""))

	other := userOf(t, u.cluster)
	other.restrict("get, list")
	o := u.run("apply", withMetadata(configMap("c", ""), "namespace: "+other.ns), "--dry-run")
	bed.Equal(t, "in a namespace where the user only reads", o.actions(), "failed ConfigMap/c")
	u.lacks(o.Stderr, notChecked)
}

func TestARefusalByAdmissionIsNoReasonToCompareLocally(t *testing.T) {
	u := newUser(t)
	u.given(object("v1", "ResourceQuota", "q", "spec: {hard: {secrets: 0}}"))
	u.await("quota/q", "{.status.used.secrets}", "0")
	o := u.run("apply", secret("s", ""), "--dry-run")
	bed.Equal(t, "the preview", o.actions(), "failed Secret/s")
	u.contains(o.Stderr, "exceeded quota")
	u.lacks(fmt.Sprint(o.Stderr, o.requests), notChecked, "review")
}

func TestAReaderWhoseRightsAreUnknownFails(t *testing.T) {
	u := newUser(t)
	u.restrict("get, list")
	u.proxy.Intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if strings.HasSuffix(r.URL.Path, "rulesreviews") {
			http.Error(w, "expired", http.StatusUnauthorized)
			return
		}
		server.ServeHTTP(w, r)
	})
	o := u.run("apply", configMap("c", ""), "--dry-run")
	bed.Equal(t, "the preview", o.actions(), "failed ConfigMap/c")
	u.contains(o.Stderr, "asking for this user's rights")
}
