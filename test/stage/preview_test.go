//go:build unix

package stage_test

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/cluster"
	"github.com/hstage/hstage/test/bed/wire"
)

const previews = `stage: dev
location: fsn1
vars: {tag: latest}
labels: {tag: "${tag}"}
firewalls: {web: {rules: []}}
servers:
  web: {server_type: cx23, image: debian-13, ssh_keys: [], firewalls: [web]}
stages:
  pr-*: {ttl: 48h}
  pr-short-*: {ttl: 1s}
  pr-short-kept: {}
`

func (u user) awaitExpiry(stage string) {
	u.t.Helper()
	cluster.Eventually(u.t, "the expiry of "+stage, func() bool {
		return u.Run(u.hstage, "down", "--expired", "--dry-run", "--detailed-exitcode", "--stage", stage).Code == 2
	})
}

func TestOnlyWhatHasExpiredIsTakenDown(t *testing.T) {
	u := newUser(t)
	u.Write("stage.yaml", previews)
	bed.Mentions(t, u.run(1, "up --yes --stage qr-1").Stderr, `the file has no stage "qr-1"`)
	bed.Mentions(t, u.run(1, "up --yes --var tga=1").Stderr, "has no variable ${tga}")
	bed.Mentions(t, u.run(1, "up --yes --var tag=").Stderr, "is given no value")
	bed.Mentions(t, u.run(0, "plan --stage pr-1").Stdout, "the stage expires 48h after the run")
	for _, stage := range []string{"dev", "pr-1 --var tag=abc", "pr-short-kept", "pr-short-1"} {
		u.run(0, "up --yes --stage "+stage)
	}
	bed.Equal(t, "labels from variables", []string{u.cloud.Server("dev-web-1").Labels["tag"], u.cloud.Server("pr-1-web-1").Labels["tag"]}, []string{"latest", "abc"})
	u.run(0, "up --detailed-exitcode --stage pr-1 --var tag=abc")
	bed.Equal(t, "writes of a run that changes nothing", u.cloud.Writes(), nil)

	w := wire.New(t)
	u.Env = append(u.Env, "HCLOUD_ENDPOINT="+w.To(u.cloud.URL))
	w.Kill(wire.Step{Request: "POST /v1/servers", Nth: 1}, u.Command(u.hstage, "up", "--yes", "--stage", "pr-short-killed"))
	u.awaitExpiry("pr-short-1")
	u.awaitExpiry("pr-short-killed")
	u.run(1, "down --expired")
	var swept struct{ Stages []document }
	bed.Must(t, json.Unmarshal([]byte(u.run(0, "down --expired --yes -o json").Stdout), &swept))
	bed.Equal(t, "what is left", []any{len(swept.Stages), u.servers()}, []any{2, []string{"dev-web-1", "pr-1-web-1", "pr-short-kept-web-1"}})
	bed.Mentions(t, u.run(0, "down --expired --yes").Stdout, "no stage has expired")
}

func TestTheTTLFollowsTheFileAndCountsFromTheLastChange(t *testing.T) {
	u := newUser(t)
	u.Write("stage.yaml", previews)
	expires := func(line string) time.Time {
		at, _ := time.Parse("at "+time.RFC3339, u.json(0, line).Expires)
		return at
	}
	u.run(0, "up --yes")
	u.edit("stage: dev\n", "stage: dev\nttl: 2d\n")
	u.run(1, "up")
	first := expires("up --yes")
	bed.Equal(t, "hours from now", time.Until(first).Round(time.Hour), 48*time.Hour)
	cluster.Eventually(t, "the clock", func() bool { return time.Until(first) < 48*time.Hour-time.Second })
	bed.Equal(t, "a change counts anew", expires("up --yes --var tag=new").After(first), true)

	u.Write("imported.yaml", u.run(0, "import --stage dev").Stdout)
	u.run(0, "plan --detailed-exitcode -f imported.yaml")

	u.edit("ttl: 2d", "ttl: 1s", "{web: {rules: []}}", "{web: {rules: []}}\nvolumes: {data: {size: 10}}\nnetworks: {main: {ip_range: 10.0.0.0/16}}")
	u.run(0, "up --yes")
	u.awaitExpiry("dev")
	u.Write("another.yaml", "{stage: another, ttl: 1h, firewalls: {a: {}}}")
	bed.Mentions(t, u.run(0, "down --expired --yes -f another.yaml").Stdout, "no stage has expired")
	u.edit("ttl: 1s\nl", "l")
	bed.Mentions(t, u.run(0, "down --expired --yes").Stdout, "no stage has expired")
	bed.Mentions(t, u.run(0, "up --yes").Stdout, "the stage expires no longer")
	u.edit("networks: {main: {ip_range: 10.0.0.0/16}}", "")
	u.run(0, "up --yes --allow-delete")
	u.run(0, "plan --detailed-exitcode")
	bed.Must(t, os.Remove(u.Dir+"/stage.yaml"))
	bed.Mentions(t, u.run(0, "down --expired --yes").Stdout, "no stage has expired")
}

func (o *operator) imageIn(namespace string) string {
	return must(o.Typed.AppsV1().Deployments(namespace).Get(o.t.Context(), "web", get)).Spec.Template.Spec.Containers[0].Image
}

func (o *operator) isGoing(namespace string) bool {
	return must(o.Typed.CoreV1().Namespaces().Get(o.t.Context(), namespace, get)).DeletionTimestamp != nil
}

func TestTheWorkflowMakesAndRemovesPreviewsOnASharedCluster(t *testing.T) {
	o := newOperator(t, cluster.NewWithoutControllers, strings.Replace(guide(t, "A stage for each pull request", "yaml")[0], "context: shared", "context: dev", 1))
	o.Env = slices.DeleteFunc(o.Env, func(variable string) bool { return strings.HasPrefix(variable, "HCLOUD_TOKEN=") })
	o.Write("shop/shop.yaml", strings.Replace(guardedWeb, "example.com/web", "registry.example.com:5000/web:1", 1))
	o.follow(guide(t, "A stage for each pull request", "sh")[0])
	bed.Equal(t, "after the manual's commands", o.isGoing("pr-17"), true)

	values := func(number string) map[string]string {
		return map[string]string{"secrets.KUBECONFIG": string(must(os.ReadFile(o.Home + "/kubeconfig"))), "github.event.number": number, "github.event.pull_request.head.sha": "abc123"}
	}
	job := func(name, event, number string) {
		t.Helper()
		if _, passed := o.workflow("preview.yaml", name, event, values(number)); !passed {
			t.Fatalf("the job %s fails", name)
		}
	}
	job("up", "pull_request", "1")
	job("up", "pull_request", "2")
	bed.Equal(t, "the image", o.imageIn("pr-1"), "registry.example.com:5000/web:abc123")
	o.run(0, "plan --detailed-exitcode --stage pr-1 --var tag=abc123")
	o.edit("ttl: 48h", "ttl: 1s")
	job("up", "pull_request", "3")
	o.awaitExpiry("pr-3")
	job("down", "pull_request", "1")
	job("expired", "schedule", "")
	bed.Equal(t, "which go", []bool{o.isGoing("pr-1"), o.isGoing("pr-2"), o.isGoing("pr-3")}, []bool{true, false, true})

	o.edit("name: registry.example.com:5000/web", "name: web")
	bed.Mentions(t, o.run(1, "plan --stage pr-2").Stderr, "kubernetes.images[0]: no container of the manifests has the image web")
}

const clusterWide = `{apiVersion: v1, kind: ConfigMap, metadata: {name: flags}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: "shop:a,b"}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: common}}
`

func newPreviews(t *testing.T, ttl string) *operator {
	t.Helper()
	o := newOperator(t, cluster.NewWithoutControllers, "kubernetes: {context: dev, namespace: '${stage}', manifests: [shop.yaml]}\nstages: {pr-*: {ttl: "+ttl+"}}\n")
	o.Write("shop.yaml", clusterWide)
	return o
}

func TestWhatIsLeftOfAStageStillExpires(t *testing.T) {
	u := newUser(t)
	u.Write("stage.yaml", "{stage: dev, ttl: 1s, location: fsn1, servers: {web: {server_type: cx23, image: debian-13, ssh_keys: [], firewalls: []}}}")
	u.run(0, "up --yes")
	u.edit("fsn1", "nbg1")
	u.run(0, "replace web --yes")
	u.awaitExpiry("dev")

	u.edit("servers:", "volumes: {data: {size: 10, server: web-1}}, servers:")
	u.run(0, "up --yes")
	u.awaitExpiry("dev")
	u.run(0, "down --expired --yes")
	bed.Mentions(t, u.run(0, "down --expired --yes --allow-data-loss").Stdout, "delete volume dev-data")
}

func TestAPreviewExpiresThoughItsFirstRunWasKilled(t *testing.T) {
	o, w := newPreviews(t, "1s"), wire.New(t)
	o.proxy.Intercept(w.Carry)
	w.Kill(wire.Step{Request: "PATCH /api/v1/namespaces/pr-1/configmaps/flags", Nth: 1}, o.Command(o.hstage, "up", "--yes", "--stage", "pr-1"))
	o.awaitExpiry("pr-1")
	o.run(0, "down --expired --yes")
	bed.Equal(t, "its ConfigMap", o.hasConfigMap("pr-1", "flags"), false)
}

func TestAStageDoesNotExpireByAnOldTTLOnceAResourceIsDeleted(t *testing.T) {
	u := newUser(t)
	u.Write("stage.yaml", "{stage: dev, ttl: 1s, firewalls: {a: {}, b: {}}}")
	u.run(0, "up --yes")
	u.awaitExpiry("dev")
	u.edit("ttl: 1s", "ttl: 30d")
	u.run(0, "up --yes")
	firewall, _, err := u.cloud.Client.Firewall.Get(t.Context(), "dev-a")
	bed.Must(t, err)
	must(u.cloud.Client.Firewall.Delete(t.Context(), firewall))
	bed.Mentions(t, u.run(0, "down --expired --yes").Stdout, "no stage has expired")
}
