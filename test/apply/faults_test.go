package apply_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/cluster"
)

// The release that is disturbed: a create, an update, a takeover, a recreate and a prune.
var (
	oldRelease = docs(configMap("updated", "v: old"), roleBinding("recreated", "old", "someone"), secret("pruned", ""))
	newRelease = docs(configMap("created", "v: new"), configMap("updated", "v: new"), configMap("inherited", "v: new"), roleBinding("recreated", "new", "someone"))
	release    = []string{prune, shop}
)

const released = "created:new inherited:new updated:new shop:ConfigMap,RoleBinding.rbac.authorization.k8s.io recreated:new"

var releaseResources = []schema.GroupVersionResource{
	{Version: "v1", Resource: "configmaps"}, {Version: "v1", Resource: "secrets"}, {Group: "rbac.authorization.k8s.io", Version: "v1", Resource: "rolebindings"},
}

func (u *user) rollBack() {
	u.t.Helper()
	u.proxy.Intercept(nil)
	u.given(oldRelease, release...)
	inherited := new(unstructured.Unstructured)
	err := yaml.Unmarshal([]byte(configMap("inherited", "v: old, dropped: old")), &inherited.Object)
	if err == nil {
		_, err = u.cluster.Dynamic.Resource(releaseResources[0]).Namespace(u.ns).Create(u.t.Context(), inherited, metav1.CreateOptions{FieldManager: "kubectl-create"})
	}
	if err != nil {
		u.t.Fatal(err)
	}
}

// mustBeReleased checks the end state, and that nobody but us owns any of it.
func (u *user) mustBeReleased(after string) {
	u.t.Helper()
	var state []string
	for _, resource := range releaseResources {
		list, err := u.cluster.Dynamic.Resource(resource).Namespace(u.ns).List(u.t.Context(), metav1.ListOptions{FieldSelector: "metadata.name!=kube-root-ca.crt"})
		if err != nil {
			u.t.Fatal(err)
		}
		for _, item := range list.Items {
			data, _, _ := unstructured.NestedStringMap(item.Object, "data")
			role, _, _ := unstructured.NestedString(item.Object, "roleRef", "name")
			state = append(state, item.GetName()+":"+data["v"]+data["dropped"]+role+item.GetAnnotations()["applyset.kubernetes.io/contains-group-kinds"])
			if owners := item.GetManagedFields(); len(owners) != 1 || owners[0].Operation != metav1.ManagedFieldsOperationApply {
				state = append(state, fmt.Sprint(owners))
			}
		}
	}
	if got := strings.Join(state, " "); got != released {
		u.t.Fatalf("after %s:\n got %s\nwant %s", after, got, released)
	}
}

// eachRequest disturbs the first request of a release, then the second, until a run has no more.
// The request gets the disturbance in place of the server.
func (u *user) eachRequest(disturbance cluster.Interceptor, run func(hit func() string)) {
	for n := int64(1); ; n++ {
		u.rollBack()
		var seen atomic.Int64
		var hit atomic.Value
		u.proxy.Intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if seen.Add(1) != n {
				server.ServeHTTP(w, r)
				return
			}
			hit.Store(r.Method + " " + r.URL.String())
			disturbance(w, r, server)
		})
		run(func() string { return fmt.Sprint(hit.Load()) })
		if hit.Load() == nil {
			if n < 20 {
				u.t.Errorf("a release has only %d requests", n-1)
			}
			return
		}
	}
}

func status(code int) cluster.Interceptor {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { http.Error(w, "trouble", code) }
}

var faults = map[string]cluster.Interceptor{
	"429":        status(http.StatusTooManyRequests),
	"503":        status(http.StatusServiceUnavailable),
	"reset":      cluster.Reset,
	"lost reply": cluster.LoseReply,
	"truncated body": func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		whole := httptest.NewRecorder()
		server.ServeHTTP(whole, r)
		w.Header().Set("Content-Type", whole.Header().Get("Content-Type"))
		w.Header().Set("Content-Length", fmt.Sprint(whole.Body.Len()))
		w.WriteHeader(whole.Code)
		_, _ = w.Write(whole.Body.Bytes()[:whole.Body.Len()/2])
	},
}

func TestARunRecoversFromAFaultAtAnyRequest(t *testing.T) {
	const want = "created ConfigMap/created, updated ConfigMap/updated, updated ConfigMap/inherited, recreated RoleBinding/recreated, deleted Secret/pruned"
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			u.eachRequest(fault, func(hit func() string) {
				if o := u.run("apply", newRelease, release...); o.Code != 0 || o.actions() != want {
					t.Fatalf("at %s: %s\n%s", hit(), o.actions(), o.Stderr)
				}
				u.mustBeReleased(hit())
			})
		})
	}
}

func TestAHangAtAnyRequestEndsAndIsFinishedByTheNextRun(t *testing.T) {
	u := newUser(t)
	u.eachRequest(cluster.Hang, func(hit func() string) {
		if o := u.run("apply", newRelease, append(release, "--request-timeout=400ms")...); o.Code != 0 { // on a busy machine, others time out too
			u.contains(o.Stderr, "error: ")
			u.given(newRelease, release...)
		}
		u.mustBeReleased(hit())
	})
}

func TestARunKilledAtAnyRequestIsFinishedByTheNext(t *testing.T) {
	u := newUser(t)
	file := u.shell.Write("release.yaml", newRelease)
	started := make(chan *exec.Cmd, 1)
	kill := func(_ http.ResponseWriter, r *http.Request, server http.Handler) {
		server.ServeHTTP(httptest.NewRecorder(), r)
		_ = (<-started).Process.Kill()
	}
	u.eachRequest(kill, func(hit func() string) {
		cmd := u.shell.Command(bed.Binary(t, "kubectl-hstage"), append([]string{"apply", "-f", file, "--kubeconfig", u.proxy.Kubeconfig}, release...)...)
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		started <- cmd
		if err := cmd.Wait(); err == nil {
			<-started
		}
		u.proxy.Intercept(nil)
		u.given(newRelease, release...)
		u.mustBeReleased("a kill at " + hit())
	})
}

func TestCtrlCFinishesARecreateAndReportsWhatWasDone(t *testing.T) {
	u := newUser(t)
	u.rollBack()
	ctx, interrupt := context.WithCancel(t.Context())
	u.onRequest(2, "DELETE", "/rolebindings/recreated", interrupt) // the first is the dry run
	o := u.hstage(ctx, docs(newRelease, deadWebhook("podtemplates")), append([]string{"apply", "-f", "-", "-o", "json"}, release...)...)
	want := u.expand("created ConfigMap/created, updated ConfigMap/updated, updated ConfigMap/inherited, recreated RoleBinding/recreated, skipped ValidatingWebhookConfiguration/$NS")
	if o.Code != 1 || o.actions() != want {
		t.Errorf("exit %d, %s", o.Code, o.actions())
	}
	u.contains(o.Stderr, "interrupted; run the same command again")
	u.has("rolebinding/recreated", "{.roleRef.name}", "new")
	u.has("secret/pruned", "{.metadata.name}", "pruned")
}

func TestASignalEndsAWait(t *testing.T) {
	u := newUser(t)
	cmd := u.shell.Command(bed.Binary(t, "kubectl-hstage"), "apply", "--wait", "--timeout=1h", "-f", "-", "--kubeconfig", u.proxy.Kubeconfig)
	started := make(chan struct{})
	u.onRequest(3, "GET", "/deployments/web", func() {
		<-started
		_ = cmd.Process.Signal(os.Interrupt)
	})
	var output strings.Builder
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(deployment("image: web", "")), &output, &output
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	close(started)
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 1 {
		t.Errorf("exit %d", cmd.ProcessState.ExitCode())
	}
	u.contains(output.String(), "created    Deployment", "error: interrupted")
}

func TestTwoRunsAtOnceBothEndCorrectly(t *testing.T) {
	u := newUser(t)
	for range 15 {
		u.rollBack()
		var runs sync.WaitGroup
		for range 2 {
			runs.Go(func() {
				if o := u.run("apply", newRelease, release...); o.Code != 0 {
					t.Error(o.Stderr)
				}
			})
		}
		runs.Wait()
		u.mustBeReleased("two runs")
	}
}

func TestAServerThatShedsLoadOnlySlowsARunDown(t *testing.T) {
	u := newUser(t)
	seats, shed := make(chan struct{}, 3), atomic.Int64{}
	u.proxy.Intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		select {
		case seats <- struct{}{}:
			defer func() { <-seats }()
			server.ServeHTTP(w, r)
		default:
			shed.Add(1)
			http.Error(w, "Too many requests, please try again later.", http.StatusTooManyRequests)
		}
	})
	var many []string
	for i := range 40 {
		many = append(many, configMap(fmt.Sprint("n", i), ""))
	}
	u.all("created", u.run("apply", docs(many...)))
	if shed.Load() == 0 {
		t.Error("no request was shed")
	}
}

func TestAChangeByAnotherBetweenLookAndPlanIsNotCalledOurs(t *testing.T) {
	u := newUser(t)
	manifest := deployment("image: web", "paused: true, strategy: {}") // which only the server can compare
	u.given(manifest)
	u.onRequest(1, "PATCH", "/deployments/web", func() { u.kubectl("label", "deploy/web", "theirs=x") })
	o := u.settled(manifest)
	if !slices.ContainsFunc(o.requests, func(r cluster.Request) bool { return r.Method == http.MethodPatch }) {
		t.Error("the server was not asked, so this shows nothing")
	}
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
