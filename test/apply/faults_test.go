package apply_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hstage/hstage/test/bed/cluster"
	"github.com/hstage/hstage/test/bed/wire"
)

func TestARunRecoversFromAFaultAtAnyRequest(t *testing.T) {
	for name, fault := range wire.Passing {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			atEachRequest(t, func(r *rollout, step wire.Step) {
				var o outcome
				r.wire.Disturb(step, fault, func() { o = r.apply(r.t.Context()) })
				if o.Code != 0 || o.actions() != r.actions {
					r.t.Fatalf("at %s: %s\n%s", step, o.actions(), o.Stderr)
				}
			})
		})
	}
}

func TestAHangAtAnyRequestEndsAndIsFinishedByTheNextRun(t *testing.T) {
	t.Parallel()
	atEachRequest(t, func(r *rollout, step wire.Step) {
		// On a busy machine, so short a limit can end a run before it comes to the step.
		for limit := 300; ; limit *= 4 {
			var o outcome
			hit := r.wire.Try(step, wire.Hang, func() { o = r.apply(r.t.Context(), fmt.Sprintf("--request-timeout=%dms", limit)) })
			if o.Code != 0 {
				r.contains(o.Stderr, "error: ")
				r.finish()
			}
			if hit || step.Poll() {
				return
			}
			if limit > 10000 {
				r.t.Fatalf("no run sent %s", step)
			}
			r.rollBack()
		}
	})
}

// A 401 is what a login that expires in the middle of a run gives. No retry gets over it.
func TestARunRefusedAtAnyRequestSaysSoAndIsFinishedByTheNext(t *testing.T) {
	t.Parallel()
	atEachRequest(t, func(r *rollout, step wire.Step) {
		var o outcome
		r.wire.Disturb(step, wire.Refuse(http.StatusUnauthorized), func() { o = r.apply(r.t.Context()) })
		if o.Code == 0 { // a list is only a short cut
			return
		}
		if !strings.Contains(o.Stderr, wire.Refusal) { // discovery words a 401 itself
			r.contains(o.Stderr, "error: cannot reach the cluster", "provide credentials")
		}
		r.mustBeTrue(o, step)
		r.finish()
	})
}

func TestARunKilledAtAnyRequestIsFinishedByTheNext(t *testing.T) {
	t.Parallel()
	atEachRequest(t, func(r *rollout, step wire.Step) {
		r.wire.Kill(step, r.command())
		r.finish()
	})
}

func TestCtrlCAtAnyRequestFinishesARecreateAndReportsWhatWasDone(t *testing.T) {
	t.Parallel()
	atEachRequest(t, func(r *rollout, step wire.Step) {
		ctx, interrupt := context.WithCancel(r.t.Context())
		defer interrupt()
		var o outcome
		if r.wire.Disturb(step, func(w http.ResponseWriter, request *http.Request, server http.Handler) {
			interrupt()
			server.ServeHTTP(w, request)
		}, func() { o = r.apply(ctx) }) {
			if o.Code != 1 || strings.Contains(o.actions(), "failed") || !strings.HasPrefix(o.Error, "interrupted") {
				r.t.Errorf("at %s: exit %d, %s\n%s", step, o.Code, o.actions(), o.Stderr)
			}
		}
		r.mustBeTrue(o, step)
		r.mustLackNothing(step)
		r.finish()
	})
}

func TestAnotherRunMayOvertakeAtAnyRequest(t *testing.T) {
	t.Parallel()
	atEachRequest(t, func(r *rollout, step wire.Step) { r.wire.Disturb(step, r.overtake, func() { r.succeeds(step) }) })
}

func TestTwoRunsAtOnceBothEndCorrectly(t *testing.T) {
	t.Parallel()
	eachRelease(t, func(r *rollout, _ []wire.Step) {
		for range 8 {
			r.rollBack()
			var runs sync.WaitGroup
			for range 2 {
				runs.Go(func() { r.succeeds("two runs") })
			}
			runs.Wait()
			r.mustBeDone("two runs")
		}
	})
}

func TestAGuardThatGetsNoAnswerLetsNothingBeDeleted(t *testing.T) {
	t.Parallel()
	failing := func(u *user, suffix string) {
		u.proxy.Intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if strings.HasSuffix(r.URL.Path, suffix) {
				server = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { wire.Refuse(http.StatusUnauthorized)(w, r, nil) })
			}
			server.ServeHTTP(w, r)
		})
	}
	t.Run("about a claim's owners", func(t *testing.T) {
		u := newUser(t)
		u.given(job("image: v1", "suspend: true"), prune, shop)
		u.given(withMetadata(configMap("between", ""), "ownerReferences: [{apiVersion: batch/v1, kind: Job, name: migrate, uid: "+u.uid("job/migrate")+"}]"))
		u.given(withMetadata(claim("accessModes: [ReadWriteOnce]"), "ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: between, uid: "+u.uid("cm/between")+"}]"))
		failing(u, "/configmaps/between")
		u.refuses("whether it owns the PersistentVolumeClaim data is unknown", job("image: v2", "suspend: true"))
		u.does("apply", "created Secret/other, failed Job/migrate", secret("other", ""), prune, shop)
	})
	t.Run("about who the user is", func(t *testing.T) {
		u := newUser(t)
		u.given(object("rbac.authorization.k8s.io/v1", "Role", "less", ""))
		u.restrict("get, list, patch, create, delete")
		failing(u, "/selfsubjectreviews")
		u.refuses("whether it binds the user of this run is unknown", roleBinding("dev", "less", "dev"))
	})
}

// The other run's StatefulSet has adopted the Pods by the time that this one looks for them.
func TestTwoRunsThatFinishARecreateStopNoPod(t *testing.T) {
	r, _ := newRollout(newUser(t), releases[scaledByHand])
	r.rollBack()
	r.kubectl("delete", "sts/db", "--cascade=orphan")
	r.wire.Disturb(wire.Step{Request: r.expand("GET /api/v1/namespaces/$NS/pods"), Nth: 1}, r.overtake, r.finish)
	r.mustBeDone("two runs")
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
