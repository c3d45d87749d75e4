//go:build unix

package stage_test

import (
	"strings"
	"testing"

	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/cluster"
)

const release = `{apiVersion: v1, kind: Secret, metadata: {name: database}, stringData: {password: first-password}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: hook, annotations: {helm.sh/hook: "pre-install,pre-upgrade"}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: web, envFrom: [{secretRef: {name: database}}]}]}
`

func TestAStageRestartsOnConfigAndRunsItsHooksAgain(t *testing.T) {
	o := newOperator(t, cluster.NewWithoutControllers, "stage: dev\nkubernetes: {context: dev, manifests: [release.yaml]}\n")
	o.Write("release.yaml", release)
	o.run(0, "up --yes")
	o.run(0, "up --detailed-exitcode")

	o.Write("release.yaml", strings.Replace(release, "first-", "guessed-", 1))
	guessed := o.json(0, "plan").Plan
	o.Write("release.yaml", strings.Replace(release, "first-", "second-", 1))
	bed.Mentions(t, o.run(0, "plan").Stdout, "restarted for Secret default/database", "recreate ConfigMap default/hook")
	o.run(0, "up --expect "+guessed) // the id is the same for any value, and no --allow-delete is needed

	web := must(o.Typed.AppsV1().Deployments("default").Get(t.Context(), "web", get))
	bed.Equal(t, "the Deployment's generation", web.Generation, 2)
	o.run(0, "up --detailed-exitcode")
}

func TestAnObjectThatIsSkippedIsDriftIfItDiffers(t *testing.T) {
	o := newOperator(t, cluster.NewWithoutControllers, "stage: dev\nkubernetes: {context: dev, manifests: [release.yaml]}\n")
	const more = `---
{apiVersion: v1, kind: ConfigMap, metadata: {name: once, annotations: {hstage/strategy: create_or_nothing}}, data: {a: first}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: test, annotations: {helm.sh/hook: test}}}
`
	o.Write("release.yaml", release+more)
	o.run(0, "up --yes")
	o.run(0, "plan --detailed-exitcode")
	for old, edited := range map[string]string{"a: first": "a: second", `pre-upgrade"}}`: `pre-upgrade"}}, data: {a: new}`} {
		o.Write("release.yaml", strings.Replace(release+more, old, edited, 1))
		bed.Mentions(t, o.run(2, "plan --detailed-exitcode").Stdout, "differs from")
	}
}
