package local

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/fields"
	"github.com/hstage/hstage/test/bed"
)

func podWith(t *testing.T, container string) *api.Object {
	t.Helper()
	pod := new(api.Object)
	bed.Must(t, yaml.Unmarshal([]byte("{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{"+container+"}]}}"), pod))
	return pod
}

func TestWhatTheServerWouldChange(t *testing.T) {
	for name, c := range map[string]struct{ live, body, want string }{
		"a quantity in another form":           {"resources: {limits: {cpu: 500m}}", "resources: {limits: {cpu: 0.5}}", ""},
		"another quantity":                     {"resources: {limits: {cpu: 500m}}", "resources: {limits: {cpu: 0.6}}", "resources.limits.cpu"},
		"empty values":                         {"resources: {}", `tty: false, args: [], workingDir: ""`, ""},
		"an empty value that is stored":        {"securityContext: {}", "securityContext: {privileged: false}", "securityContext.privileged"},
		"a field of a newer server":            {"future: 1", "future: 1, tty: false", ""},
		"a typo":                               {"image: a", "image: a, imagee: b", "imagee"},
		"a value of the wrong type":            {"image: a", "image: [a]", "image.0"},
		"the pull policy of a tag":             {`image: "r:5000/a:1", imagePullPolicy: IfNotPresent`, `image: "r:5000/a:1"`, ""},
		"the pull policy without a tag":        {`image: "r:5000/a", imagePullPolicy: Always`, `image: "r:5000/a"`, ""},
		"the pull policy of a digest":          {`image: "a@sha256:0", imagePullPolicy: IfNotPresent`, `image: "a@sha256:0"`, ""},
		"a pull policy that is not by default": {`image: "a:1", imagePullPolicy: Always`, `image: "a:1"`, "imagePullPolicy"},
	} {
		live := podWith(t, c.live)
		changes := fields.Changes(live, Stored(podWith(t, c.body), live, api.Pods), api.Pods)
		bed.Equal(t, name, strings.ReplaceAll(strings.Join(changes, " "), "spec.containers.0.", ""), c.want)
	}
}

// The defaults are searched in no order.
func TestNoPathHasTwoDefaults(t *testing.T) {
	for long := range defaults {
		for short := range defaults {
			if long != short && strings.HasSuffix(long, short) {
				t.Errorf("%s ends in %s", long, short)
			}
		}
	}
}
