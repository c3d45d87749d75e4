package file_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"

	"github.com/hstage/hstage/pkg/stage/file"
	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/savedtest"
)

// describe returns a line for each resource, or the problems.
func describe(f *file.File, err error) string {
	if err != nil {
		return err.Error()
	}
	var text strings.Builder
	for _, r := range f.Resources() {
		fmt.Fprintf(&text, "%s %s %v", r.Key, r.Name, r.Labels)
		if m, ok := r.Settings.(file.Member); ok {
			fmt.Fprintf(&text, " %s %s %v", m.Type, m.Location, m.Firewalls)
			if m.UserData != nil {
				fmt.Fprintf(&text, " %q", *m.UserData)
			}
		}
		text.WriteString("\n")
	}
	if f.Err() != nil {
		return f.Err().Error()
	}
	return text.String()
}

const layered = `stage: dev
labels: {team: shop, version: 1.30}
server_defaults: {server_type: cx23, firewalls: [a], labels: {tier: default}}
servers:
  web:
    count: 2
    firewalls: [b, c]
    labels: {tier: web, host: "${name}"}
    user_data: ${stage} stays
    members: {2: {location: hel1, labels: {canary: yes}}}
  db: {name: "db${index}.${stage}"}
volumes:
  disk: {for_each: web}
stages:
  test:
  prod:
    labels: {version: null}
    volumes: null
    servers:
      web: {count: 1, firewalls: [d], server_type: cx43}
      db: null
`

func TestLayers(t *testing.T) {
	const dev = `web-1 dev-web-1 map[host:dev-web-1 team:shop tier:web version:1.30] cx23  [b c] "${stage} stays"
web-2 dev-web-2 map[canary:yes host:dev-web-2 team:shop tier:web version:1.30] cx23 hel1 [b c] "${stage} stays"
db-1 db1.dev map[team:shop tier:default version:1.30] cx23  [a]
disk-1 dev-disk-1 map[team:shop version:1.30]
disk-2 dev-disk-2 map[team:shop version:1.30]
`
	for stage, want := range map[string]string{
		"":     dev,
		"test": strings.ReplaceAll(dev, "dev", "test"),
		"prod": `web-1 prod-web-1 map[host:prod-web-1 team:shop tier:web] cx43  [d] "${stage} stays"` + "\n",
		"prdo": `f:14: the file has no stage "prdo"; did you mean prod?`,
	} {
		bed.Equal(t, "stage "+stage, describe(file.Parse("f", []byte(layered), stage)), want)
	}
	for form, text := range savedtest.Forms(strings.Replace(layered, "user_data: ${stage} stays", "user_data_file: data", 1)) {
		dir := t.TempDir()
		bed.WriteFile(t, dir, "data", "\ufeff${stage} stays")
		bed.Equal(t, form, describe(file.Load(bed.WriteFile(t, dir, "stage.yaml", text), "")), dev)
	}
}

func TestProblemsHaveTheLineThatCausesThem(t *testing.T) {
	for text, want := range map[string]string{
		"servers: {a: {}}":        "f:1: no stage is named",
		"stage: my stage":         `f:1: the stage's name "my stage" must have`,
		"stage: dev\nservers: {}": "f:1: the file describes no resource",
		"stage: dev\napi_token_file: t\nstages: {dev: {api_token_env: ''}}\nservers: {a: {}}": "api_token_env is empty",
		"stage: dev\napi_token_file: t\nstages: {dev: {api_token_env: }}\nservers: {a: {}}":   "api_token_env is empty",
		"stage: dev\napi_token_env:\nservers: {a: {}}":                                        "f:2: api_token_env is empty",
		"stage: dev\napi_token_env: A\nhcloud_context: b":                                     "f:2: hcloud_context, api_token_env and api_token_file each choose the project",
		"stage: dev\nservers: {a: {count: 1}}\nstages:\n dev: {servers: {a: {count: -1}}}":    "f:4: servers.a.count: a group has 0 to 1000 members",
		"stage: dev\nservers: {a: {}}\nstages:\n prod: {servres: {}}":                         `f:4: unknown key "servres" in stages.prod; did you mean servers?`,
		"stage: dev\nservers:\n a: {members: {one: {}}}":                                      "f:3: servers.a.members.one: a member goes by its number",
		"stage: dev\nservers:\n a: {}\n b: {renamed_from: a}":                                 "f:4: servers.b.renamed_from: servers.a still has the key a",
		"stage: dev\nservers: {a: {}}\nvolumes:\n d: {for_each: a}\n d-1: {}":                 "f:5: volumes.d-1: volumes.d has the key d-1 too",
		"stage: dev\nlabels:\n n: ${index}\nnetworks: {a: {}}":                                "f:3: labels.n: ${index} is only for",
		"stage: dev\nlabels: {stage: prod}\nnetworks: {a: {}}":                                "f:2: labels.stage: the label stage is always",
		"stage: dev\nserver_defaults:\n user_data: a\n user_data_file: b\nservers: {a: }":     "f:4: server_defaults.user_data_file: give user_data or user_data_file",
		"stage: dev\nservers:\n a: {user_data_file: \"a: 1\\npassword: MARKER\"}":             "f:3: servers.a.user_data_file: this must be a path",
		"stage: dev\nservers:\n a: {rescue_mode: linux64}":                                    `f:3: unknown key "rescue_mode"`,
	} {
		got := describe(file.Parse("f", []byte(text), ""))
		bed.Mentions(t, got, want)
		bed.Omits(t, got, "MARKER")
	}
}

func TestAStagesOwnProjectReplacesTheFiles(t *testing.T) {
	f, err := file.Parse("f", []byte("api_token_env: DEV\nstages: {prod: {hcloud_context: prod}}"), "prod")
	bed.Must(t, err)
	bed.Equal(t, "the project", f.Project, file.Project{Context: "prod"})
}

func TestTheSchemaAgreesWithTheDecoder(t *testing.T) {
	text, err := file.Schema()
	bed.Must(t, err)
	compiled, err := jsonschema.NewCompiler().Compile(bed.WriteFile(t, t.TempDir(), "schema.json", string(text)))
	bed.Must(t, err)
	everyKey, err := os.ReadFile("../testdata/version1.yaml")
	bed.Must(t, err)
	for text, valid := range map[string]bool{
		string(everyKey): true, strings.NewReplacer("{2:", `{"2":`).Replace(layered): true, "stage: a\nx-a: 1\nnetworks: {a: {subnets: 10.0.0.0/24}}": true,
		"stage: a\nserver: {}": false, "stage: a\nservers: {a: {count: many}}": false, "stage: a\nvolumes: {a: {format: ntfs}}": false,
		"stage: a\nstages: {b: {servers: {a: {cuont: 1}}}}": false,
	} {
		var value any
		bed.Must(t, yaml.Unmarshal([]byte(text), &value))
		asJSON, err := json.Marshal(value)
		bed.Must(t, err)
		instance, err := jsonschema.UnmarshalJSON(bytes.NewReader(asJSON))
		bed.Must(t, err)
		f, err := file.Parse("f", []byte(text), "")
		bed.Must(t, err)
		if validation := compiled.Validate(instance); (validation == nil) != valid || (f.Err() == nil) != valid {
			t.Errorf("want valid to be %t for\n%s\nschema: %v\ndecoder: %v", valid, text, validation, f.Err())
		}
	}
}

type node struct {
	Description string
	Enum        []string
	Required    []string
	Properties  map[string]node
	Items       *node
	AnyOf       []node
	Entry       json.RawMessage `json:"additionalProperties"`
}

// keys returns the map of keys that a node is, or holds.
func (n node) keys() (inner node, suffix string) {
	var entry node
	switch {
	case n.Items != nil:
		inner, _ = n.Items.keys()
		return inner, "[]"
	case n.Properties == nil && json.Unmarshal(n.Entry, &entry) == nil:
		return entry, ""
	}
	for _, form := range n.AnyOf {
		if inner, suffix = form.keys(); inner.Properties != nil {
			return inner, suffix
		}
	}
	return n, ""
}

func TestTheManualHasEveryKey(t *testing.T) {
	text, err := file.Schema()
	bed.Must(t, err)
	var root node
	bed.Must(t, json.Unmarshal(text, &root))
	const head = "\n| Key | Meaning |\n|---|---|\n"
	shared := root.Properties["placement_groups"]
	shared, _ = shared.keys()
	delete(shared.Properties, "type")

	var rows func(prefix string, n node, leaveOut map[string]node) string
	rows = func(prefix string, n node, leaveOut map[string]node) (table string) {
		for _, key := range slices.Sorted(maps.Keys(n.Properties)) {
			property, required := n.Properties[key], ""
			if _, skipped := leaveOut[key]; skipped {
				continue
			}
			if property.Description == "" {
				t.Errorf("%s%s has no doc tag", prefix, key)
			}
			if slices.Contains(n.Required, key) {
				required = " (required)"
			}
			if property.Enum != nil {
				property.Description += " One of `" + strings.Join(property.Enum, "`, `") + "`."
			}
			table += fmt.Sprintf("| `%s%s`%s | %s |\n", prefix, key, required, property.Description)
			if inner, suffix := property.keys(); !slices.Contains([]string{"members", "stages", "server_defaults"}, key) {
				table += rows(prefix+key+suffix+".", inner, nil)
			}
		}
		return table
	}
	sections, inSections := "", map[string]node{}
	for kind := range strings.FieldsSeq("ssh_keys networks firewalls placement_groups servers volumes primary_ips floating_ips load_balancers") {
		entry, _ := root.Properties[kind].keys()
		sections += "\n## " + kind + "\n\n" + root.Properties[kind].Description + "\n" + head + rows("", entry, shared.Properties)
		inSections[kind] = entry
	}
	page := "# The stage file: every key\n\n<!-- Written by `go test ./pkg/stage/file -update`, from the types that read the file. -->\n\n" +
		"Paths are relative to [the file](stage.md). A list may be written as its only item. Keys that start with `x-` are free for YAML anchors.\n" +
		head + rows("", root, inSections) + "\nEach section below maps keys of your own to entries. Every entry takes these:\n" + head + rows("", shared, nil) + sections
	bed.Golden(t, bed.Repo(t, "docs", "stage-keys.md"), strings.NewReplacer("<stage>-<key>-<n>", "`<stage>-<key>-<n>`", "<stage>-<key>", "`<stage>-<key>`").Replace(page))
}

func FuzzParse(f *testing.F) {
	f.Add(layered, "prod")
	f.Add("a: &a {servers: {w: {<<: {count: 2}}}}\nstages: {s: *a}", "s")
	f.Fuzz(func(t *testing.T, text, stage string) {
		if strings.Contains(text, "_file") { // it would read this machine's
			return
		}
		for line := range strings.Lines(describe(file.Parse("f", []byte(text), stage))) {
			if strings.Contains(line, "%!") && !strings.Contains(text+stage, "%!") {
				t.Errorf("a message is malformed: %s", line)
			}
		}
	})
}
