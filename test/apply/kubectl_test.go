package apply_test

import (
	"regexp"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/hstage/hstage/test/bed"
)

func TestASelectorChoosesAmongTheInput(t *testing.T) {
	u := newUser(t)
	manifests := docs(withMetadata(configMap("a", ""), "labels: {tier: web}"), withMetadata(configMap("b", ""), "labels: {tier: db}"), configMap("c", ""))
	u.applies("created ConfigMap/a, created ConfigMap/b", manifests, "-l", "tier in (web, db)")
	u.does("delete", "deleted ConfigMap/b", manifests, "--selector=tier,tier!=web")
	u.contains(u.run("apply", manifests, "-l", "tier=none").Error, `no object of the input matches the selector "tier=none"`)
	u.contains(u.does("delete", "", manifests, "-l", "tier=none").Stderr, "warning: no object")
	u.hasOnlyConfigMaps("a")
}

func TestNamesAndYAMLAsKubectlPrintsThem(t *testing.T) {
	u := newUser(t)
	manifests := docs(deployment("image: web", ""), secret("s", "p: marker-1"), configMap("url", "db: 'x marker-1'"))
	printed := func(manifests string, args ...string) string {
		return u.hstage(t.Context(), manifests, append(args, "-f", "-")...).Stdout
	}
	names := u.kubectl("apply", "--dry-run=server", "-o", "name", "-f", u.shell.Write("in.yaml", manifests))
	dry := printed(manifests, "apply", "-o", "yaml", "--dry-run")
	for range 2 {
		bed.Equal(t, "-o name", printed(manifests, "apply", "-o", "name"), names)
	}
	text := printed(manifests, "apply", "-o", "yaml")
	var list struct {
		Kind  string
		Items []struct{ Metadata struct{ Name, UID string } }
	}
	bed.Must(t, yaml.Unmarshal([]byte(text), &list))
	bed.Equal(t, "the List", []any{list.Kind, len(list.Items), list.Items[0].Metadata.UID}, []any{"List", 3, u.uid("deploy/web")})
	u.contains(dry, "image: web", "p: '***'")
	u.lacks(text+dry, "marker", encode("marker-1"), "managedFields")
	for _, mode := range []string{"--dry-run=server", "--dry-run=none"} {
		one := printed(deployment("image: web:2", ""), "apply", "-o", "yaml", mode)
		u.contains(one, "\nkind: Deployment\n", "image: web:2")
	}
	bed.Equal(t, "delete -o name", printed(docs(deployment("image: web", ""), configMap("none", "")), "delete", "-o", "name"), "deployment.apps/web\n")
}

func TestVerboseLogsRequestsAndNoSecret(t *testing.T) {
	u := newUser(t)
	bed.Equal(t, "-v=5", u.run("apply", secret("s", "p: marker-1"), "-v=5").Stderr, "")
	o := u.run("apply", secret("s", "p: marker-2"), "-v", "10", "--token=marker-token")
	bed.Equal(t, "lines", strings.Count(o.Stderr, "\n"), len(o.requests))
	u.contains(o.Stderr, "PATCH http://127.0.0.1:", "/namespaces/$NS/secrets/s?", " 200 OK in ")
	u.lacks(o.Stderr, "marker", encode("marker-1"), encode("marker-2"))
}

func TestValidateDecidesWhatAnUnknownFieldDoes(t *testing.T) {
	u := newUser(t)
	typo := func(image string) string { return deployment("image: "+image+", imagePolicy: x", "replica: 2") }
	u.contains(u.does("apply", "failed Deployment/web", typo("web"), "--validate").Stderr, "unknown field spec.replica")
	u.contains(u.applies("created Deployment/web", typo("web"), "--validate=warn").Stderr, `warning: Deployment web: unknown field "spec.replica"`, "imagePolicy")
	bed.Equal(t, "warnings", u.applies("updated Deployment/web", typo("web:2"), "--validate=false").Stderr, "")
}

func TestAnotherFieldManagerHasItsOwnFields(t *testing.T) {
	u := newUser(t)
	const ci, managers = "--field-manager=ci", "{.metadata.managedFields[*].manager}"
	u.kubectlWith(configMap("c", "a: x, old: x"), "apply")
	u.applies("updated ConfigMap/c", configMap("c", "a: x, b: x"), ci, "--server-side", "--overwrite")
	u.has("cm/c", managers+" {.data}", `ci {"a":"x","b":"x"}`)

	u.applies("updated ConfigMap/c", configMap("c", "own: x"))
	u.applies("updated ConfigMap/c", configMap("c", "a: x"), ci)
	u.has("cm/c", "{.data}", `{"a":"x","own":"x"}`)
	u.refuses("conflict over data.own with hstage", configMap("c", "own: z"), ci, "--overwrite=false")
	u.applies("updated ConfigMap/c", configMap("c", "a: x"), ci, "--take-over-from=hstage")
	u.has("cm/c", managers+" {.data}", `ci {"a":"x"}`)
}

func TestTheFlagsOfKubectlDelete(t *testing.T) {
	u := newUser(t)
	u.given(docs(configMap("c", ""), deployment("image: web", "")))
	u.does("delete", "unchanged ConfigMap/none", configMap("none", ""), "--ignore-not-found")
	o := u.does("delete", "failed ConfigMap/none, deleted ConfigMap/c", docs(configMap("c", ""), configMap("none", "")), "--ignore-not-found=false")
	u.contains(o.Stderr, "ConfigMap $NS/none: it does not exist")

	orphan := u.pod("app=web")
	u.does("delete", "deleted Deployment/web", deployment("image: web", ""), "--cascade=orphan", "--wait")
	u.has("rs", "{.items[*].spec.replicas}{.items[*].metadata.ownerReferences}", "1")
	u.has(orphan, "{.metadata.deletionTimestamp}", "")

	u.given(pod("p", "nodeName: $NS"))
	u.does("delete", "deleted Pod/p", pod("p", ""), "--grace-period=77")
	u.has("pod/p", "{.metadata.deletionGracePeriodSeconds}", "77")
}

func TestEachFlagOfKubectlWorksOrSaysWhatToUse(t *testing.T) {
	u := newUser(t)
	for _, verb := range []string{"apply", "diff", "delete"} {
		flags := regexp.MustCompile(`(?m)^    (?:(-\w), )?(--[a-z-]+)=`).FindAllStringSubmatch(u.kubectl(verb, "--help"), -1)
		if len(flags) < 10 {
			t.Fatalf("kubectl %s has only the flags %v", verb, flags)
		}
		for _, flag := range flags {
			for name := range strings.FieldsSeq(flag[1] + " " + flag[2]) {
				u.lacks(u.hstage(t.Context(), "", verb, name).Stderr, "unknown")
			}
		}
	}
	for args, want := range map[string]string{
		"apply --force":                                  "--force is kubectl's own flag; to recreate an object whose immutable field changes, use --strategy-for",
		"apply --atomic":                                 "use --rollback-on-failure",
		"delete --now":                                   "use --grace-period=1",
		"apply -l a=b=c":                                 `-l "a=b=c": `,
		"apply -o wide":                                  "-o takes json, name or yaml",
		"apply --cascade=all":                            `--cascade takes background, foreground or orphan, not "all"`,
		"apply --validate=maybe":                         `--validate takes strict, warn or ignore, not "maybe"`,
		"apply --prune --applyset s -l a=b":              "-l does not go with --prune",
		"apply --prune -l a=b":                           "-l does not go with --prune",
		"delete --applyset s -l a=b":                     "-l does not go with --prune or --applyset",
		"diff --prune --applyset s --field-manager mine": "--field-manager does not go with --prune",
	} {
		o := u.hstage(t.Context(), configMap("c", ""), strings.Fields(args+" -f -")...)
		u.contains(o.Stderr, want)
		bed.Equal(t, "the exit code and the requests of "+args, []int{o.Code, len(o.requests)}, []int{1, 0})
	}
}

func TestAFileThatIsStillEncryptedIsRefused(t *testing.T) {
	u := newUser(t)
	const value, sops = `"ENC[AES256_GCM,data:eA==,iv:eA==,tag:eA==,type:str]"`, `sops: {version: 3.9.0, mac: "ENC[AES256_GCM,data:eA==]"}`
	for _, encrypted := range []string{object("v1", "Secret", "s", "data: {p: "+value+"}, "+sops), "{apiVersion: " + value + ", kind: " + value + ", " + sops + "}"} {
		o := u.run("apply", docs(configMap("c", ""), encrypted))
		u.contains(o.Stderr, "stdin:3: this is still encrypted with SOPS; decrypt it first")
		bed.Equal(t, "writes", len(o.writes()), 0)
	}
}
