package apply_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/cluster"
)

// bundle returns the flags that name a folder of HSTAGE_TEST_DATA as input.
func bundle(t *testing.T, name string) []string {
	t.Helper()
	folder := bed.Data(t, "manifests", name)
	if _, err := os.Stat(filepath.Join(folder, "kustomization.yaml")); err == nil {
		return []string{"-k", folder}
	}
	return []string{"-f", folder}
}

func (u *user) all(action string, o outcome) {
	u.t.Helper()
	if o.Code != 0 || len(o.Objects) == 0 || strings.Count(o.actions(), action+" ") != len(o.Objects) {
		u.t.Fatalf("want every object %s, got %s\n%s", action, o.actions(), o.Stderr)
	}
}

// awaitSchemas waits until the server publishes those of a run's custom kinds, which a reader needs.
func (u *user) awaitSchemas(o outcome) {
	u.t.Helper()
	for _, object := range o.Objects {
		if group, _, _ := strings.Cut(object.APIVersion, "/"); strings.Contains(o.actions(), "."+group) { // as in a CRD's name
			cluster.Eventually(u.t, "the schema of "+object.Kind, func() bool {
				return strings.Contains(u.shell.Run("kubectl", "get", "--raw", "/openapi/v3/apis/"+object.APIVersion).Stdout, `"kind":"`+object.Kind+`"`)
			})
		}
	}
}

func TestRealBundlesApplyToAnEmptyCluster(t *testing.T) {
	entries, err := os.ReadDir(bed.Data(t, "manifests"))
	if err != nil {
		t.Fatal(err)
	}
	t.Parallel()
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		t.Run(entry.Name(), func(t *testing.T) {
			u, input := userOf(t, cluster.New(t)), bundle(t, entry.Name())
			u.all("created", u.run("apply", "", append(input, "--dry-run")...))
			u.all("created", u.run("apply", "", input...))
			second := u.writesNothing("", input...)
			u.all("unchanged", second)
			u.awaitSchemas(second)
			u.all("unchanged", u.run("apply", "", append(input, "--dry-run", u.asReader())...))
			u.all("unchanged", u.writesNothing("", append(input, replace)...))
		})
	}
}

func TestARealBundleIsTakenOverAndUpgraded(t *testing.T) {
	old, current := bundle(t, "ingress-nginx-1.11.3"), bundle(t, "ingress-nginx-1.15.1")
	t.Parallel()
	u := userOf(t, cluster.New(t)) // its webhook would refuse other tests' Ingresses
	u.shell.MustRun("kubectl", append([]string{"apply"}, old...)...)
	reader, upgrade := u.asReader(), slices.Concat(current, []string{"--strategy-for=Job=create_or_force_replace"})
	u.all("unchanged", u.run("apply", "", append(old, "--dry-run", reader)...))
	u.all("unchanged", u.run("apply", "", old...))
	u.readerAgrees(reader, u.run("apply", "", append(upgrade, "--dry-run")...), "", upgrade...)
	o := u.run("apply", "", upgrade...)
	if o.Code != 0 || strings.Count(o.actions(), "recreated Job/") != 2 {
		t.Fatalf("got %s\n%s", o.actions(), o.Stderr)
	}
	u.all("unchanged", u.writesNothing("", current...))
}

func TestADeadAggregatedAPIFailsOnlyItsOwnObjects(t *testing.T) {
	bed.Tool(t, "etcd")
	t.Parallel()
	u := userOf(t, cluster.New(t)) // it would keep others' namespaces from being deleted
	u.given(object("apiregistration.k8s.io/v1", "APIService", "v1.dead.example.com",
		"spec: {group: dead.example.com, version: v1, groupPriorityMinimum: 1, versionPriority: 1, insecureSkipTLSVerify: true, service: {namespace: $NS, name: none}}"))
	manifests := docs(object("dead.example.com/v1", "Thing", "t", ""), configMap("c", ""))
	cluster.Eventually(t, "the API to be listed", func() bool { return len(u.run("apply", manifests, "--dry-run").Objects) > 0 })
	u.contains(u.does("apply", "failed Thing/t, created ConfigMap/c", manifests).Stderr, "the aggregated API dead.example.com does not answer")
}
