package collection_test

import (
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/hstage/hstage/test/bed"
)

func TestServerTakesEveryTaskKeyword(t *testing.T) {
	onBothCores(t, func(t *testing.T, s *stage) {
		t.Helper()
		// Ansible leaves become out where the user stays the same, so no sudo is needed.
		output := s.play("server.yml", "-e", "me="+currentUser(t))

		bed.Equal(t, "servers", s.servers(), "loop-1 loop-2 from-environment vaulted marker-of-no-log in-background delegated became")
		bed.Equal(t, "labels", s.cloud.Server("vaulted").Labels, map[string]string{"since": "2024-01-02", "owner": "vaulted-owner"})
		bed.Equal(t, "labels in the background", s.cloud.Server("in-background").Labels, map[string]string{"owner": "vaulted-owner"})
		bed.Mentions(t, output, `+    "name": "only-checked"`, "Hetzner has removed datacenters")
		bed.Omits(t, output, "marker-of-no-log")
		s.keptSecret(output)
		if copied := regexp.MustCompile(`PUT \S*/bin/hcloud-server`).FindString(output); copied != "" {
			t.Errorf("a task on the controller copied the binary: %s", copied)
		}
	})
}

func TestAStageRunsFromAPlaybook(t *testing.T) {
	onBothCores(t, func(t *testing.T, s *stage) {
		t.Helper()
		output := s.play("stage.yml")
		bed.Mentions(t, output, `+++ after: server "dev-web-2"`, `+    "server_type": "cx23"`)
		bed.Equal(t, "servers", s.servers(), "")
		s.keptSecret(output)
	})
}

func TestKubeSetupFindsFilesAsCopyDoes(t *testing.T) {
	onBothCores(t, func(t *testing.T, s *stage) {
		t.Helper()
		s.withCluster()
		output := s.play("kube.yml")

		bed.Equal(t, "ConfigMaps", s.configMaps(), map[string]string{
			"app": "the role's files", "namesake": "the playbook's files", "shop": "a folder", "inline": "2024-01-02",
			"vaulted": "the vault", "vaulted-on-windows": "Zürich",
		})
		bed.Mentions(t, output, "+  from: check mode")
	})
}

func TestATaskOfKubernetesCoreMovesOver(t *testing.T) {
	onBothCores(t, func(t *testing.T, s *stage) {
		t.Helper()
		s.withCluster()
		s.Link("own config", filepath.Join(s.Home, "kubeconfig"))
		s.play("k8s.yml")
		bed.Equal(t, "ConfigMaps", s.configMaps(), map[string]string{
			"plain": "a template {{ unrendered }}", "brackets": "a template", "namesake": "the playbook's files", "vaulted": "the vault",
			"nested": "a subfolder", "built-nested": "a subfolder",
		})
	})
}

func TestBinaryThatCannotRun(t *testing.T) {
	t.Parallel()
	s := newStage(t, "")
	for name, content := range map[string]string{"hcloud-server": "\xcf\xfa\xed\xfe", "kubectl-hstage": "#!/bin/sh\necho out of memory >&2\nexit 2\n"} {
		path := filepath.Join(s.collection, "bin", name)
		bed.Must(t, os.Remove(path))
		bed.Must(t, os.WriteFile(path, []byte(content), 0o700))
	}
	s.Write("broken.yml", `- hosts: localhost
  gather_facts: false
  ignore_errors: true
  tasks:
    - hstage.hcloud.server: name=web
    - hstage.hcloud.kube_setup: file=shop
`)
	bed.Mentions(t, s.play("broken.yml"), "hcloud-server: Exec format error; it must be built for", "kubectl-hstage gave no result: out of memory", "ignored=2")
}

func TestAKeyThatYAMLHasChangedIsRefused(t *testing.T) {
	t.Parallel()
	s := newStage(t, "")
	s.Write("keys.yml", `- hosts: localhost
  gather_facts: false
  ignore_errors: true
  tasks:
    - hstage.hcloud.server: {name: web, server_type: cx23, image: debian-13, api_token: "{{ token }}", labels: {on: a}}
    - hstage.hcloud.kube_setup: {definition: {kind: ConfigMap, data: {1.30: a}}}
`)
	bed.Mentions(t, s.play("keys.yml"), "YAML has read as True; put the key in quotes", "YAML has read as 1.3; put the key in quotes", "ignored=2")
	bed.Equal(t, "servers", s.servers(), "")
}

func TestBinaryOnTheTasksPath(t *testing.T) {
	t.Parallel()
	s := newStage(t, "")
	bed.Must(t, os.Rename(filepath.Join(s.collection, "bin"), filepath.Join(s.Dir, "opt")))
	s.Write("path.yml", `- hosts: localhost
  gather_facts: false
  environment: {PATH: "{{ playbook_dir }}/opt"}
  tasks:
    - hstage.hcloud.server: name=web server_type=cx23 image=debian-13 api_token={{ token }}
`)
	bed.Mentions(t, s.play("path.yml"), "EXEC "+filepath.Join(s.Dir, "opt", "hcloud-server"))
	bed.Equal(t, "servers", s.servers(), "web")
}

func currentUser(t *testing.T) string {
	t.Helper()
	me, err := user.Current()
	bed.Must(t, err)
	return me.Username
}
