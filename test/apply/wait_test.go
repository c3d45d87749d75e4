package apply_test

import (
	"strings"
	"testing"
)

const running = `{"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}`

func waiting(reason string) string {
	return `{"containerStatuses": [{"name": "main", "image": "web", "imageID": "", "ready": false, "restartCount": 0, "state": {"waiting": {"reason": "` + reason + `", "message": "says the kubelet"}}}]}`
}

func TestWaitEndsWhenAllIsReady(t *testing.T) {
	u := newUser(t)
	u.onRequest(4, "GET", "/deployments/web", func() { u.kubelet(u.pod("app=web"), running) })
	u.contains(u.does("apply", "created Deployment/web, created ConfigMap/c", docs(deployment("image: web", ""), configMap("c", "")), "--wait").Stderr, "waiting for Deployment $NS/web")
	u.has("deploy/web", "{.status.availableReplicas}", "1")

	u.onRequest(4, "GET", "/jobs/migrate", func() { u.kubelet(u.pod("job-name=migrate"), `{"phase": "Succeeded"}`) })
	u.does("apply", "created Job/migrate", job("image: job", ""), "--wait")
	u.has("job/migrate", "{.status.succeeded}", "1")
}

func TestWaitSaysWhyItGaveUp(t *testing.T) {
	u := newUser(t)
	u.given(deployment("image: web", ""))
	u.kubelet(u.pod("app=web"), waiting("ImagePullBackOff"))
	u.given(claim("accessModes: [ReadWriteOnce], storageClassName: missing"))
	u.await("events", `{.items[?(@.involvedObject.name=="data")].reason}`, "ProvisioningFailed")
	o := u.run("apply", docs(
		deployment("image: web", ""), claim("accessModes: [ReadWriteOnce], storageClassName: missing"), job("image: job", ""),
		service("type: LoadBalancer, ports: [{port: 80}]"), statefulSet("db", "updateStrategy: {type: OnDelete}"), crd(sizeOnly, hasStatus), widget(""),
	), "--wait", "--timeout=200ms")
	if o.Code != 1 || !o.Changed || strings.Count(o.actions(), "failed") != 6 {
		t.Errorf("exit %d, changed=%t, %s", o.Code, o.Changed, o.actions())
	}
	u.contains(o.Stderr, "ImagePullBackOff: says the kubelet", `last event: ProvisioningFailed: storageclass.storage.k8s.io "missing" not found`,
		"Job $NS/migrate: created, but not ready after 200ms: not complete", "its load balancer has no address", "Ready: 0/1", "no controller has reported a status")
}

// These would take the whole hour, and so outlast the test binary, if the wait did not end early.
func TestWaitFailsEarlyOnWhatCannotRecover(t *testing.T) {
	u := newUser(t)
	u.given(docs(deployment("image: Web", ""), job("image: job", "backoffLimit: 0")))
	u.kubelet(u.pod("app=web"), waiting("InvalidImageName"))
	u.contains(u.run("apply", deployment("image: Web", ""), "--wait", "--timeout=1h").Stderr, "it will not become ready", "InvalidImageName")
	u.contains(u.run("apply", deployment("image: web", ""), "--wait", "--timeout=200ms").Stderr, "not ready after 200ms")

	u.kubelet(u.pod("job-name=migrate"), `{"phase": "Failed"}`)
	u.contains(u.run("apply", job("image: job", "backoffLimit: 0"), "--wait", "--timeout=1h").Stderr, "it will not become ready: BackoffLimitExceeded")
}

func TestWaitDoesNotHangOnWhatNobodyWillMove(t *testing.T) {
	u := newUser(t)
	class := object("storage.k8s.io/v1", "StorageClass", "$NS", "provisioner: example.com/p, volumeBindingMode: WaitForFirstConsumer")
	volume := claim("accessModes: [ReadWriteOnce], storageClassName: $NS")
	o := u.does("apply", "created StorageClass/$NS, created PersistentVolumeClaim/data, created Job/migrate, created "+widgetCRD+", created Widget/w",
		docs(class, volume, job("image: job", "suspend: true"), crd(sizeOnly, hasStatus), widget("")), "--wait", "--timeout=1h")
	u.contains(o.messages(), "will be bound when its first Pod is scheduled", "suspended", "no controller has reported a status")

	u.restrict("get, list, patch")
	u.does("apply", "unchanged PersistentVolumeClaim/data", volume, "--wait", "--timeout=1h")
}

func TestWaitOnAJobThatVanishesByItsTTL(t *testing.T) {
	for phase, want := range map[string]string{"Succeeded": "created Job/migrate", "Failed": "failed Job/migrate"} {
		t.Run(phase, func(t *testing.T) {
			u := newUser(t)
			u.onRequest(2, "GET", "/jobs/migrate", func() {
				u.kubelet(u.pod("job-name=migrate"), `{"phase": "`+phase+`"}`)
				u.await("job/migrate", "{.metadata.name}", "")
				u.await("events", `{.items[?(@.reason!="SuccessfulCreate")].involvedObject.name}`, "migrate")
			})
			if o := u.run("apply", job("image: job", "ttlSecondsAfterFinished: 0, backoffLimit: 0"), "--wait"); o.actions() != want {
				t.Errorf("got %s\n%s", o.actions(), o.Stderr)
			}
		})
	}
}

func TestAWaitPrintsNoSecretThatAStatusQuotes(t *testing.T) {
	u := newUser(t)
	u.await("sa/default", "{.metadata.name}", "default")
	u.given(pod("p", ""))
	u.kubelet("pod/p", strings.Replace(waiting("ErrImagePull"), "says the kubelet", "cannot use marker-password", 1))
	o := u.hstage(t.Context(), docs(secret("s", "p: marker-password"), pod("p", "")), "apply", "-f", "-", "--wait", "--timeout=2s")
	u.contains(o.Stderr, "waiting for Pod $NS/p", "cannot use")
	u.lacks(o.Stdout+o.Stderr, "marker")
}
