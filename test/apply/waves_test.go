package apply_test

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"

	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/cluster"
)

func annotated(manifest, entries string) string {
	return withMetadata(manifest, "annotations: {"+entries+"}")
}

func inWave(number, manifest string) string { return annotated(manifest, `hstage/wave: "`+number+`"`) }

func task(name, image string) string {
	return strings.Replace(job("image: "+image, "backoffLimit: 0"), "name: migrate", "name: "+name, 1)
}

func TestAWaveIsReadyBeforeTheNextBegins(t *testing.T) {
	u := newUser(t)
	node := u.startNode()
	manifests := docs(inWave("10", task("last", "ok")), deployment("image: web", ""), inWave("-1", task("first", "ok")),
		annotated(task("argo", "ok"), `argocd.argoproj.io/sync-wave: "2"`),
		inWave("10", widget("")), inWave("11", crd(sizeOnly, "")), inWave("-5", withMetadata(configMap("c", ""), "namespace: $NS-new")), namespace("$NS-new"))
	o := u.applies("created Job/last, created Deployment/web, created Job/first, created Job/argo, created Widget/w, created "+widgetCRD+", created ConfigMap/c, created Namespace/$NS-new", manifests)
	u.contains(o.messages(), "wave -1", "wave 2")
	u.contains(o.Stderr, "Job $NS/first is ready", "Deployment $NS/web is ready")
	u.lacks(o.Stderr, "Job $NS/last")
	u.await("job/last", "{.status.succeeded}", "1")
	bed.Equal(t, "the order", node.take(), "first web argo last")
}

func TestAFailedWaveHoldsTheRest(t *testing.T) {
	u := newUser(t)
	u.startNode()
	u.given(docs(configMap("same", ""), configMap("gone", "")), prune, shop)
	rest := docs(configMap("same", ""), configMap("new", ""))
	for _, c := range []struct{ first, timeout, reason string }{
		{task("first", "bad"), "1h", "it will not become ready"},
		{workload("Deployment", "first", "first", "image: slow", ""), "200ms", "not ready after"},
	} {
		o := u.run("apply", docs(inWave("-1", c.first), rest), "--timeout", c.timeout, prune, shop)
		bed.Equal(t, "the exit code", o.Code, 1)
		u.contains(o.actions(), "/first, unchanged ConfigMap/same, skipped ConfigMap/new")
		u.contains(o.messages(), c.reason, "not created, as ")
	}
	u.does("apply", "failed Service/web, unchanged ConfigMap/same, skipped ConfigMap/new", docs(inWave("-1", service("ports: [{port: -1}]")), rest), prune, shop)
	u.has("cm", "{.items[*].metadata.name}", "gone kube-root-ca.crt same")
}

func TestAMistakeInAnAnnotationIsFoundBeforeAnyWrite(t *testing.T) {
	u := newUser(t)
	for annotation, want := range map[string]string{
		`hstage/wave: early`:                     `stdin:3: the annotation hstage/wave must be a whole number, such as "-1", not "early"`,
		`hstage/waves: "-1"`:                     "unknown annotation hstage/waves; did you mean hstage/wave?",
		`hstage.io/keep: "true"`:                 "unknown annotation hstage.io/keep; did you mean hstage/keep?",
		`hstage/Keep: "true"`:                    "did you mean hstage/keep?",
		`hstage/keep: "yes"`:                     `the annotation hstage/keep must be "true" or "false", not "yes"`,
		`hstage/stratgy: create_or_nothing`:      "did you mean hstage/strategy?",
		`helm.sh/hook: pre-instal`:               `stdin:3: the annotation helm.sh/hook has the unknown hook "pre-instal"; did you mean pre-install?`,
		`helm.sh/hook: "pre-install,pre-upgrde"`: "did you mean pre-upgrade?",
		`argocd.argoproj.io/hook: Pre-Sync`:      "did you mean PreSync?",
	} {
		o := u.run("apply", docs(configMap("c", ""), annotated(configMap("d", ""), annotation)))
		u.contains(o.Stderr, want)
		bed.Equal(t, annotation+": exit code and writes", []int{o.Code, len(o.writes())}, []int{1, 0})
	}
	for _, annotation := range []string{"helm.sh/hook: test-success", "helm.sh/hook: pre-delete", "helm.sh/hook: pre-delet", "helm.sh/hook: post-uninstall", "argocd.argoproj.io/hook: SyncFail"} {
		u.does("apply", "skipped ConfigMap/d", annotated(configMap("d", ""), annotation))
	}
	u.does("apply", "skipped ConfigMap/d", helmHook("pre-instal", configMap("d", "")), "--no-hooks")
	u.applies("created ConfigMap/d", annotated(configMap("d", ""), `hstage/keep: "false", hstage/strategy: null, hstage/made-for: x, hstage/wanted: x, hstage/run: x`))
}

func TestAWaveThatNothingFollowsIsNotWaitedFor(t *testing.T) {
	u := newUser(t)
	u.given(docs(inWave("-1", configMap("c", "")), deployment("image: slow", "")), "--timeout=1h")
	u.given(inWave("1", configMap("later", "")))
	o := u.writesNothing(docs(inWave("-1", configMap("c", "")), deployment("image: slow", ""), inWave("1", configMap("later", ""))), "--timeout=1h")
	bed.Equal(t, "the exit code and the progress", fmt.Sprint(o.Code, o.Stderr), "0")
}

// The webhook is down, as cert-manager's is until its Pod runs, and for longer than one request is repeated.
func TestAnObjectIsTriedAgainUntilTheInputsWebhookServes(t *testing.T) {
	u := newUser(t)
	var refusalsLeft atomic.Int64
	var deployed atomic.Bool
	refusalsLeft.Store(7)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if json.NewDecoder(r.Body).Decode(&review) != nil || !deployed.Load() || refusalsLeft.Add(-1) >= 0 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(review)
	}))
	t.Cleanup(server.Close)
	ca := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	webhook := strings.Replace(deadWebhook("secrets"), `caBundle: "", service: {namespace: $NS, name: web}`, "caBundle: "+ca+", url: '"+server.URL+"'", 1)
	u.given(webhook)
	cluster.Eventually(t, "the webhook to count", func() bool {
		return u.shell.Run("kubectl", "-n", u.ns, "create", "secret", "generic", "s", "--dry-run=server").Code != 0
	})
	u.onRequest(1, "PATCH", "/deployments/web", func() { deployed.Store(true) })
	reader := workload("Deployment", "reader", "reader", "image: web, envFrom: [{secretRef: {name: issuer}}]", "")
	o := u.run("apply", docs(secret("issuer", ""), reader, deployment("image: web", ""), webhook))
	bed.Equal(t, "actions", o.actions(), u.expand("created Secret/issuer, created Deployment/reader, created Deployment/web, unchanged ValidatingWebhookConfiguration/$NS"))
	u.contains(o.Stderr, "waiting for the webhook of ValidatingWebhookConfiguration $NS, which has to accept Secret $NS/issuer")
	u.contains(o.writes()[len(o.writes())-1].Path, "/deployments/reader")
}

func TestAWebhookThatNeverServesFailsItsObjects(t *testing.T) {
	u := newUser(t)
	u.given(deadWebhook("secrets"))
	cluster.Eventually(t, "the webhook to count", func() bool {
		return u.shell.Run("kubectl", "-n", u.ns, "create", "secret", "generic", "s", "--dry-run=server").Code != 0
	})
	manifests := docs(secret("issuer", ""), deadWebhook("secrets"))
	u.contains(u.run("apply", manifests, "--dry-run").messages(), "could not validate it before the webhook of ValidatingWebhookConfiguration $NS serves")
	o := u.run("apply", manifests, "--timeout=1ms")
	u.contains(o.actions(), "failed Secret/issuer")
	u.contains(o.Stderr, `failed calling webhook "dead.example.com"`)
}

func TestAConversionWebhookOfTheInputIsWaitedFor(t *testing.T) {
	u := newUser(t)
	const second = "}, {name: v2, served: true, storage: false, schema: {openAPIV3Schema: {type: object, " + anyContent + "}}"
	definition := strings.Replace(crd(sizeOnly, second), "scope:",
		"conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: $NS, name: web}}}}, scope:", 1)
	u.onRequest(8, "PATCH", "/widgets/w", func() {
		u.patch("crd/"+widgetKind, `{"spec": {"conversion": {"strategy": "None", "webhook": null}}}`, "--type=merge")
	})
	o := u.run("apply", docs(definition, strings.Replace(widget(""), "/v1", "/v2", 1)))
	bed.Equal(t, "actions", o.actions(), u.expand("created "+widgetCRD+", created Widget/w"))
}
