package collection_test

import (
	"encoding/json"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/hstage/hstage/test/bed"
)

// binaries has the command that prints each module's documentation.
var binaries = map[string]string{"server": "hcloud-server", "stage": "hcloud-server --module=stage", "kube_setup": "kubectl-hstage"}

func TestSidecarsAreWhatTheBinariesPrint(t *testing.T) {
	t.Parallel()
	for module, binary := range binaries {
		// In block style, because `ansible-doc --list` looks for the summary line by line.
		sidecar := &strings.Builder{}
		sidecar.WriteString("# Generated from `" + binary + " --ansible-doc`; see docs/collection.md.\n")
		encoder := yaml.NewEncoder(sidecar)
		encoder.SetIndent(2)
		bed.Must(t, encoder.Encode(definition[any](t, module)))
		bed.Must(t, encoder.Close())
		bed.Golden(t, bed.Repo(t, "ansible", "plugins", "modules", module+".yml"), sidecar.String())
	}
}

// field is an option or a return value.
type field struct {
	Description, Type, Elements, Returned string
	Default                               any
	Required                              bool
	Choices, Aliases                      []string
	Suboptions, Contains                  map[string]field
}

type moduleDoc struct {
	Documentation struct{ Options map[string]field }
	Examples      string
	Return        map[string]field
}

// definition asks a module's binary for its documentation.
func definition[T any](t *testing.T, module string) (doc T) {
	t.Helper()
	words := strings.Fields(binaries[module] + " --ansible-doc")
	printed := bed.NewShell(t).MustRun(bed.Binary(t, words[0]), words[1:]...).Stdout
	bed.Must(t, json.Unmarshal([]byte(printed), &doc))
	return doc
}

func TestAnsibleDocShowsEverything(t *testing.T) {
	onBothCores(t, func(t *testing.T, s *stage) {
		t.Helper()
		ansibleDoc := func(args ...string) string {
			out := s.MustRun("ansible-doc"+s.suffix, args...)
			bed.Equal(t, "stderr", out.Stderr, "")
			return out.Stdout
		}
		var shown map[string]struct {
			Doc      struct{ Options map[string]field }
			Examples string
			Return   map[string]field
		}
		bed.Must(t, json.Unmarshal([]byte(ansibleDoc("--json", "hstage.hcloud.server", "hstage.hcloud.stage", "hstage.hcloud.kube_setup")), &shown))
		for module := range binaries {
			got, want := shown["hstage.hcloud."+module], definition[moduleDoc](t, module)
			bed.Equal(t, module+"'s options", got.Doc.Options, want.Documentation.Options)
			bed.Equal(t, module+"'s examples", got.Examples, want.Examples)
			bed.Equal(t, module+"'s return values", got.Return, want.Return)
		}
		bed.Mentions(t, ansibleDoc("hstage.hcloud.server", "hstage.hcloud.kube_setup"), "alias_ips", "root_passwords", "kubectl_opts")
		bed.Mentions(t, ansibleDoc("-t", "callback", "hstage.hcloud.switch"), "callbacks_enabled")

		var listed map[string]string
		bed.Must(t, json.Unmarshal([]byte(ansibleDoc("--json", "--list", "hstage.hcloud")), &listed))
		bed.Equal(t, "modules", slices.Sorted(maps.Keys(listed)), []string{"hstage.hcloud.kube_setup", "hstage.hcloud.server", "hstage.hcloud.stage"})
		bed.Mentions(t, listed["hstage.hcloud.server"], "Hetzner Cloud servers")
	})
}

// manualBlock returns the first block of code in that language on a page of docs/.
func manualBlock(t *testing.T, page, language string) string {
	t.Helper()
	manual, err := os.ReadFile(bed.Repo(t, "docs", page))
	bed.Must(t, err)
	block := regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindSubmatch(manual)
	if block == nil {
		t.Fatalf("docs/%s has no %s block", page, language)
	}
	return string(block[1])
}

func TestExamplesRun(t *testing.T) {
	t.Parallel()
	s := newStage(t, "")
	s.withCluster()
	s.Env = append(s.Env, "HCLOUD_TOKEN="+token)
	s.Write("server-examples.yml", definition[moduleDoc](t, "server").Examples)
	s.Write("stage-examples.yml", strings.ReplaceAll(definition[moduleDoc](t, "stage").Examples, "file: stage.yaml", "file: dev-stage.yaml"))
	s.Write("kube-examples.yml", strings.ReplaceAll(definition[moduleDoc](t, "kube_setup").Examples, "namespace: shop", "namespace: "+s.namespace))
	s.Write("kube-manual.yml", manualBlock(t, "apply.md", "yaml"))
	s.Write("examples.yml", manualBlock(t, "collection.md", "yaml")+`
- hosts: localhost
  gather_facts: false
  tasks:
    - import_tasks: server-examples.yml
    - import_tasks: stage-examples.yml
    - import_tasks: kube-examples.yml
    - import_tasks: kube-manual.yml
`)
	s.keptSecret(s.play("examples.yml", "-e", `{"vault_hcloud_token": "{{ token }}"}`))

	bed.Equal(t, "servers", slices.Sorted(strings.FieldsSeq(s.servers())), []string{"app-1", "db-1", "dev-web-1", "dev-web-2", "web-1", "worker-1"})
	bed.Equal(t, "web-1's type", s.cloud.Server("web-1").ServerType.Name, "cx33")
	bed.Equal(t, "ConfigMaps", s.configMaps(), map[string]string{"shop": "a folder"})
}
