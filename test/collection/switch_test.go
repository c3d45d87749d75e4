package collection_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hstage/hstage/test/bed"
)

// installOfficial copies hetzner.hcloud, which comes with the newest Ansible only, to beside the playbooks.
func (s *stage) installOfficial() string {
	s.t.Helper()
	var shown map[string]struct{ Doc struct{ Filename string } }
	bed.Must(s.t, json.Unmarshal([]byte(s.MustRun("ansible-doc", "--json", "hetzner.hcloud.server").Stdout), &shown))
	source, found := strings.CutSuffix(shown["hetzner.hcloud.server"].Doc.Filename, "/plugins/modules/server.py")
	if !found {
		s.t.Fatal("Ansible has no hetzner.hcloud; `make test` installs it")
	}
	official := filepath.Join(s.Dir, "collections/ansible_collections/hetzner/hcloud")
	bed.Must(s.t, os.CopyFS(official, os.DirFS(source)))
	return official
}

func rewrite(t *testing.T, path, pattern, replacement string) {
	t.Helper()
	content, err := os.ReadFile(path)
	bed.Must(t, err)
	bed.Must(t, os.WriteFile(path, regexp.MustCompile(pattern).ReplaceAll(content, []byte(replacement)), 0o600))
}

func TestSwitch(t *testing.T) {
	onBothCores(t, func(t *testing.T, s *stage) {
		t.Helper()
		s.withCluster()
		official := s.installOfficial()
		s.Env = append(s.Env, "ANSIBLE_CONFIG="+bed.WriteFile(t, s.Home, "ansible.cfg", manualBlock(t, "collection.md", "ini")))

		output := s.play("unchanged.yml", "-e", "switched=true")
		bed.Equal(t, "servers", s.servers(), "full old short short-old bare in-role in-handler")
		bed.Equal(t, "ConfigMaps", s.configMaps(), map[string]string{"namesake": "beside the playbook", "legacy": "an included role"})
		bed.Mentions(t, output, "hetzner.hcloud.server runs hstage.hcloud.server")
		bed.Omits(t, output, "has been upgraded", "v2_playbook_on_start") // a callback's failure is only a warning
		s.keptSecret(output)

		rewrite(t, filepath.Join(official, "MANIFEST.json"), `"version": "6\.[^"]*"`, `"version": "7.1.0"`)
		rewrite(t, filepath.Join(official, "plugins/modules/server.py"), "(?m)^options:\n( +)", "options:\n${1}gpu: {description: New.}\n${1}")
		rewrite(t, filepath.Join(official, "plugins/doc_fragments/hcloud.py"), `aliases: \[endpoint\]`, "aliases: [endpoint, url]\n  proxy: {description: New.}")
		bed.Mentions(t, s.play("unchanged.yml", "-e", "switched=true", "--tags", "one"),
			"hetzner.hcloud has been upgraded: it is now 7.1.0", "options that hstage.hcloud.server refuses: gpu, proxy, url.")

		bed.WriteFile(t, s.Home, "ansible.cfg", "")
		bed.Omits(t, s.play("unchanged.yml", "-e", "switched=false", "--tags", "one"), "hcloud-server", "kubectl-hstage")
	})
}

func TestSwitchStopsWhereItCannotWork(t *testing.T) {
	onBothCores(t, func(t *testing.T, s *stage) {
		t.Helper()
		const official = "collections/ansible_collections/hetzner/hcloud/"
		s.Write(official+"meta/runtime.yml", "plugin_routing: {modules: {server: {redirect: hetzner.hcloud.machine}}}")
		s.Write(official+"plugins/modules/machine.py", "")
		s.Env = append(s.Env, "ANSIBLE_CALLBACKS_ENABLED=hstage.hcloud.switch")

		out := s.Run("ansible-playbook"+s.suffix, s.Write("renamed.yml", "[{hosts: localhost, tasks: [{hetzner.hcloud.server: {name: web}}]}]"))
		bed.Equal(t, "exit code", out.Code, 1)
		bed.Mentions(t, out.Stderr, "cannot take over hetzner.hcloud.server")
		bed.Omits(t, out.Stdout, "TASK")
	})
}
