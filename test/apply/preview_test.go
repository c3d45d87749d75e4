package apply_test

import (
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/hstage/hstage/test/bed"
)

func TestTheFormsOfADiff(t *testing.T) {
	u := newUser(t)
	u.given(docs(configMap("same", ""), configMap("flags", "a: old, b: same"), secret("s", "p: marker-old")))
	manifests := docs(configMap("same", ""), configMap("flags", "a: new, b: same, c: '```'"), secret("s", "p: marker-new"))
	bed.Golden(t, "testdata/previews.txt", u.transcript(manifests, "diff -o json", "diff -o markdown", "diff --stat --exit-code", "diff --stat -o markdown")+
		u.transcript(configMap("same", ""), "diff --exit-code", "diff -o markdown", "diff --exit-code --bad", "diff --exit-code --detailed-exitcode", "diff -o yaml")+
		u.transcript(withMetadata(configMap("c", ""), "namespace: $NS-none"), "diff --exit-code -o markdown", "diff -o json"))
}

func TestADiffShowsWhatWasAddedByHand(t *testing.T) {
	u := newUser(t)
	manifests := docs(deployment("image: web", ""), secret("s", "p: marker-1"))
	u.given(manifests)
	u.kubectl("rollout", "restart", "deploy/web")
	u.patch("deploy/web", `{"metadata": {"labels": {"by": "controller"}}}`, "--field-manager=operator")
	diff := func(flags ...string) outcome {
		return u.hstage(t.Context(), manifests, append([]string{"diff", "-f", "-", "--exit-code"}, flags...)...)
	}
	bed.Equal(t, "without hand edits", diff("--hand-edits").Output, bed.Output{})

	u.kubectl("set", "env", "deploy/web", "DEBUG=1")
	u.patch("secret/s", `{"stringData": {"extra": "marker-2"}}`)
	bed.Equal(t, "without the flag", diff().Output, bed.Output{})
	o := diff("--hand-edits")
	bed.Equal(t, "the exit code", o.Code, 1)
	u.contains(o.Stdout, "# Deployment $NS/web has hand edits, which an apply leaves", "+        - name: DEBUG", "+  extra: '***'")
	u.lacks(o.Stdout, "marker", encode("marker-2"), "+    by:", "+        kubectl.kubernetes.io/restartedAt")
	bed.Equal(t, "a reader's diff", diff("--hand-edits", u.asReader()).Stdout, o.Stdout)

	var document struct {
		Changed bool
		Objects []struct{ HandEdits string }
	}
	bed.Must(t, json.Unmarshal([]byte(diff("--hand-edits", "-ojson").Stdout), &document))
	bed.Equal(t, "changed", document.Changed, false)
	u.contains(document.Objects[0].HandEdits, "DEBUG")
	u.lacks(diff("--hand-edits", replace).Stdout, "has hand edits")
}

func TestAWaitForAnUpdateCountsTheOldPods(t *testing.T) {
	u := newUser(t)
	u.startNode()
	u.given(deployment("image: web", ""), "--wait")
	u.given(deployment("image: slow", ""))
	u.await("deploy/web", "{.status.replicas} {.status.updatedReplicas}", "2 1")
	u.contains(u.run("apply", deployment("image: slow", ""), "--wait", "--timeout=100ms").messages(), "not ready after 100ms: old Pods left: 1")
}

func TestAWaitPrintsALineAtEachChange(t *testing.T) {
	u := newUser(t)
	u.given(deployment("image: web", ""))
	pod := u.pod("app=web")
	u.kubelet(pod, waiting("ImagePullBackOff"))
	u.await("deploy/web", "{.status.updatedReplicas}", "1")
	u.onRequest(5, "GET", "/deployments/web", func() {
		u.kubelet(pod, running)
		u.await("deploy/web", `{.status.conditions[?(@.type=="Progressing")].reason}`, "NewReplicaSetAvailable")
	})
	bed.Equal(t, "the progress", u.run("apply", deployment("image: web", ""), "--wait").Stderr, u.expand(
		"waiting for Deployment $NS/web: 0/1 ready; Pod "+strings.TrimPrefix(pod, "pod/")+": ImagePullBackOff: says the kubelet\nDeployment $NS/web is ready\n"))
}

func TestAWaitShowsEachObjectOnATerminal(t *testing.T) {
	u := newUser(t)
	manifests := docs(deployment("image: web", ""), service("type: LoadBalancer, ports: [{port: 80}]"))
	u.given(manifests)
	u.await("deploy/web", "{.status.updatedReplicas}", "1")
	cmd := u.shell.Command(bed.Binary(t, "kubectl-hstage"), "apply", "-n", u.ns, "--wait", "--timeout=100ms", "-f", u.shell.Write("in.yaml", manifests))
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 200})
	bed.Must(t, err)
	defer terminal.Close()
	screen, _ := io.ReadAll(terminal) // ends in an error when the program does
	_ = cmd.Wait()
	u.contains(string(screen), "\rwaiting for Deployment $NS/web: 0/1 ready\x1b[K\r\n\rwaiting for Service $NS/web: its load balancer has no address\x1b[K\r\x1b[K\x1b[A\r\x1b[K")
}

func TestADeleteNamesEachObjectThatIsStillThere(t *testing.T) {
	u := newUser(t)
	const held = "finalizers: [example.com/hold]"
	manifests := docs(withMetadata(configMap("a", ""), held), withMetadata(configMap("b", ""), held))
	u.given(manifests)
	u.onRequest(3, "GET", "/configmaps/a", func() {
		u.kubectl("patch", "cm", "a", "b", "--type=merge", "-p", `{"metadata": {"finalizers": null}}`)
	})
	u.contains(u.run("delete", manifests, "--wait").Stderr, "waiting for ConfigMap $NS/a to go: held by the finalizer example.com/hold\n",
		"waiting for ConfigMap $NS/b to go: ", "ConfigMap $NS/a is gone\n", "ConfigMap $NS/b is gone\n")
}
