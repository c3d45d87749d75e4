// Package server_test runs the built hcloud-server under real Ansible and from a shell.
package server_test

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/simtest"
)

// withModule returns a shell whose playbooks find the binary as the module hcloud_server.
func withModule(t *testing.T, env ...string) *bed.Shell {
	t.Helper()
	shell := bed.NewShell(t, env...)
	shell.Link("library/hcloud_server", bed.Binary(t, "hcloud-server"))
	return shell
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func TestAPlaybookInCheckModeThenForRealThenAgain(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"ansible-playbook", "ansible-playbook-2.16"} {
		t.Run(program, func(t *testing.T) { playSite(t, program) })
	}
}

func playSite(t *testing.T, program string) {
	t.Helper()
	cloud := simtest.Start(t, sim.Options{}, sim.Network{Name: "backend"}, sim.Server{Name: "db", Backups: true, Labels: map[string]string{"tier": "old"}})
	backUp(t, cloud, "db", "nightly")
	shell := withModule(t, cloud.Env()...)
	playbook := shell.Write("site.yml", read(t, "testdata/site.yml"))

	check := shell.MustRun(program, playbook, "--check", "--diff")
	wantIn(t, check.Stdout, "--- before: web (absent)", `+    "server_type": "cx23"`, `-        "tier": "old"`, `+    "server_type": "cx33"`, "+++ after: worker-2", "changed=3")
	wantIn(t, check.Stderr, `[WARNING]: server "db" has 1 backup, which this deletes`, "[DEPRECATION WARNING]: Alias 'force_upgrade' is deprecated")
	if writes := cloud.Writes(); writes != nil {
		t.Errorf("check mode wrote %q", writes)
	}
	first := shell.MustRun(program, playbook, "--diff")
	if diff := cmp.Diff(diffLines(check.Stdout), diffLines(first.Stdout)); diff != "" {
		t.Errorf("the diff of the real run is not the one that check mode showed:\n%s", diff)
	}
	if db := cloud.Server("db"); db.ServerType.Name != "cx33" || db.Status != "running" || cloud.Details("web").UserData != "#cloud-config\n# {{ é }}\n" {
		t.Errorf("db is a %s and %s; web has %q", db.ServerType.Name, db.Status, cloud.Details("web").UserData)
	}
	cloud.ClearRequests()
	wantIn(t, shell.MustRun(program, playbook, "--diff").Stdout, "changed=0")
	if writes := cloud.Writes(); writes != nil {
		t.Errorf("the second run wrote %q", writes)
	}
}

func diffLines(output string) []string {
	return regexp.MustCompile(`(?m)^[-+].*$`).FindAllString(output, -1)
}

func TestSecretsReachNoOutputAndNoFile(t *testing.T) {
	t.Parallel()
	cloud := simtest.Start(t, sim.Options{})
	cloud.Inject(sim.Fault{Kind: sim.APIError, Code: "forbidden", Contains: "refused", Message: "not with " + cloud.Token[:32]})
	shell := withModule(t, "HCLOUD_ENDPOINT="+cloud.URL, "MARKED_TOKEN="+cloud.Token, "MARKED_DATA=marked-user-data")
	shell.Env = append(shell.Env, "ANSIBLE_LOG_PATH="+filepath.Join(shell.Home, "log"), "TMPDIR="+shell.Home)
	out := shell.MustRun("ansible-playbook", shell.Write("secrets.yml", read(t, "testdata/secrets.yml")), "-vvvv", "--diff")

	wantIn(t, out.Stdout, "not with ********")
	// Ansible removes the arguments of an async task a few seconds after its end.
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := hetzner.Poll(ctx, func() (bool, error) {
		left, err := filepath.Glob(filepath.Join(shell.Home, ".ansible", "tmp", "ansible-tmp-*"))
		return left == nil, err
	}); err != nil {
		t.Errorf("Ansible's temporary files stay: %v", err)
	}
	places := map[string]string{"the output": out.Stdout + out.Stderr}
	err := filepath.WalkDir(shell.Home, func(path string, entry os.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			places[path] = read(t, path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for place, text := range places {
		for _, secret := range []string{cloud.Token[:16], "marked-user-data", cloud.Details("quiet").RootPassword} {
			if strings.Contains(text, secret) {
				t.Errorf("%s is in %s", secret, place)
			}
		}
	}
}

func TestTheDocumentationLoadsAndItsExamplesRun(t *testing.T) {
	t.Parallel()
	cloud := simtest.Start(t, sim.Options{}, sim.Network{Name: "backend"}, sim.SSHKey{Name: "ops"})
	shell := withModule(t, cloud.Env()...)
	shell.Write("docs/server.py", "# The documentation is beside this file.\n")
	shell.Write("docs/server.yml", shell.MustRun(bed.Binary(t, "hcloud-server"), "--ansible-doc").Stdout)
	doc := shell.MustRun("ansible-doc", "-M", "docs", "server")
	if wantIn(t, doc.Stdout, "fallback_locations", "alias_ips", "root_passwords", "Create many at once"); doc.Stderr != "" {
		t.Errorf("ansible-doc complains: %s", doc.Stderr)
	}

	tasks := []string{read(t, bed.Repo(t, "pkg", "module", "server_examples.yml"))}
	for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(read(t, bed.Repo(t, "docs", "server.md")), -1) {
		tasks = append(tasks, block[1])
	}
	shell.Write("tasks.yml", strings.ReplaceAll(strings.Join(tasks, ""), "hstage.hcloud.server", "hcloud_server"))
	shell.MustRun("ansible-playbook", shell.Write("examples.yml", "- {hosts: localhost, gather_facts: false, tasks: [import_tasks: tasks.yml]}"))
	if cloud.Server("db-1").BackupWindow == "" || cloud.Server("worker-2") != nil || cloud.Server("app-3") == nil {
		t.Error("the examples did not do what they say")
	}
}
