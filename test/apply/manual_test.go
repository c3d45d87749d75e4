package apply_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/hstage/hstage/test/bed"
)

func TestTheManualsSessionIsReal(t *testing.T) {
	u := newUser(t)
	page, err := os.ReadFile(bed.Repo(t, "docs", "apply.md"))
	if err != nil {
		t.Fatal(err)
	}
	want := regexp.MustCompile("(?s)```console\n(.*?)```").FindStringSubmatch(string(page))[1]
	var got strings.Builder
	for line := range strings.Lines(want) {
		if command, typed := strings.CutPrefix(line, "$ kubectl hstage "); typed {
			args := strings.Fields(command)
			args[2] = bed.Repo(t, args[2])
			o := u.hstage(t.Context(), "", args...)
			got.WriteString(line + duration.ReplaceAllString(o.Stdout+o.Stderr, " in 0.1s"))
		}
	}
	if got.String() != want {
		t.Errorf("docs/apply.md must show:\n%s", &got)
	}
}

// releasesPage returns the blocks of one language in docs/releases.md, and prepares the user's shell for them.
func releasesPage(u *user, language string) (blocks []string) {
	u.t.Helper()
	page, err := os.ReadFile(bed.Repo(u.t, "docs", "releases.md"))
	bed.Must(u.t, err)
	for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		blocks = append(blocks, block[1])
	}
	u.shell.Link("bin/kubectl-hstage", bed.Binary(u.t, "kubectl-hstage"))
	u.shell.PrependPath(u.shell.Dir + "/bin")
	u.shell.Link("shop.yaml", bed.Repo(u.t, "examples", "release", "shop.yaml"))
	u.shell.Env = append(u.shell.Env, "KUBECONFIG="+u.proxy.Kubeconfig)
	u.startNode()
	return blocks
}

func TestTheManualsReleaseIsReal(t *testing.T) {
	u := newUser(t)
	want := releasesPage(u, "console")[0]
	var got strings.Builder
	for line := range strings.Lines(want) {
		if command, typed := strings.CutPrefix(line, "$ "); typed {
			got.WriteString(line + u.shell.MustRun("sh", "-c", command).Stdout)
		}
	}
	text := duration.ReplaceAllString(strings.ReplaceAll(got.String(), u.ns, "shop"), " in 0.1s")
	text = regexp.MustCompile(`\d{4}-\S+Z`).ReplaceAllString(text, "2027-01-01T12:00:00Z")
	bed.Equal(t, "the words of docs/releases.md", strings.Fields(want), strings.Fields(text))
}

func TestTheManualsWaysBackWork(t *testing.T) {
	for i, check := range []func(*user){
		func(u *user) {
			u.kubectlWith(configMap("flags", "other: x"), "apply")
			u.has("cm/flags", "{.data}", `{"other":"x"}`)
		},
		func(u *user) {
			u.has("deploy/web", `{.metadata.labels.app\.kubernetes\.io/managed-by} {.metadata.annotations.meta\.helm\.sh/release-name}`, "Helm shop")
		},
	} {
		t.Run([]string{"kubectl", "Helm"}[i], func(t *testing.T) {
			u := newUser(t)
			commands := releasesPage(u, "sh")[i]
			u.shell.MustRun("kubectl", "hstage", "apply", "-f", "shop.yaml", prune, shop)
			template := u.get("deploy/web", "{.metadata.uid}{.spec.template}")
			u.shell.MustRun("sh", "-ec", commands)
			u.has("deploy/web", "{.metadata.uid}{.spec.template}", template)
			u.contains(u.hstage(t.Context(), "", "sets").Stderr, "no sets")
			check(u)
		})
	}
}
