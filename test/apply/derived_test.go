package apply_test

import (
	"strings"
	"testing"
)

// These tests are about fields that the server fills in or derives from others, and that nobody owns.

func TestAPlaceholderGivesUpNothingThatTheClusterFilledIn(t *testing.T) {
	manifests := docs(
		service(`type: LoadBalancer, externalTrafficPolicy: Local, clusterIP: "", healthCheckNodePort: 0, ports: [{port: 80, protocol: "", nodePort: 0}]`),
		withPodSpec(deployment(`image: web, ports: [{containerPort: 80, protocol: ""}]`, ""), `imagePullSecrets: [{name: ""}]`),
		claim(`accessModes: [ReadWriteOnce], volumeName: ""`))
	for _, strategy := range []string{plainApply, replace} {
		t.Run(strategy, func(t *testing.T) {
			u := newUser(t)
			u.given(manifests, strategy)
			u.patch("pvc/data", `{"spec": {"volumeName": "bound"}}`)
			u.applies("unchanged Service/web, unchanged Deployment/web, unchanged PersistentVolumeClaim/data", manifests, strategy)
		})
	}
}

func withPodSpec(manifest, entries string) string {
	return strings.Replace(manifest, "containers: ", entries+", containers: ", 1)
}

func TestAServiceAccountThatLeftTheManifestLeavesThePods(t *testing.T) {
	const account = "{.spec.template.spec.serviceAccountName}"
	u := newUser(t)
	plain := deployment("image: web", "replicas: 0")
	for _, field := range []string{"serviceAccountName", "serviceAccount"} {
		u.kubectlWith(withPodSpec(plain, field+": admin"), "apply", "--server-side")
		u.applies("updated Deployment/web", plain)
		u.has("deploy/web", account, "")

		u.given(withPodSpec(plain, field+": admin"))
		u.applies("updated Deployment/web", withPodSpec(plain, field+": viewer"))
		u.has("deploy/web", account, "viewer")
		u.applies("updated Deployment/web", plain)
		u.has("deploy/web", account, "")
	}
}

func TestKeysThatCameAsStringDataLeaveASecret(t *testing.T) {
	u := newUser(t)
	u.kubectlWith(secret("inherited", "a: x, b: x"), "apply", "--server-side")
	u.applies("updated Secret/inherited", secret("inherited", "a: x"))
	u.has("secret/inherited", "{.data}", `{"a":"eA=="}`)

	u.kubectlWith(secret("shared", "a: x, b: x, forgotten: x"), "apply", "--server-side", "--field-manager=argocd")
	u.kubectlWith(secret("shared", "a: x, b: x"), "apply", "--server-side", "--field-manager=argocd")
	u.refuses("data.a with Argo CD", secret("shared", "a: z"), "--force-conflicts=false")
	u.applies("unchanged Secret/shared", secret("shared", "a: x"))
	u.applies("updated Secret/shared", secret("shared", "a: x"), replace)
	u.has("secret/shared", "{.data}", `{"a":"eA=="}`)
}

func TestAnEmptyListAsASchemasDefaultIsAChange(t *testing.T) {
	u := newUser(t)
	u.given(crd("properties: {tags: {type: array, items: {type: string}}}", ""))
	u.applies("updated "+widgetCRD, crd("properties: {tags: {type: array, items: {type: string}, default: []}}", ""))
}
