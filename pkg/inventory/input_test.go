package inventory_test

import (
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/hstage/hstage/internal/simtest"
	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/test/bed"
)

func TestCommandLine(t *testing.T) {
	t.Parallel()
	bed.Golden(t, "testdata/help.txt", run(t, "--help").ok())
	equal(t, "version", strings.HasPrefix(run(t, "--version").ok(), "ansible-hcloud-inventory "), true)
	for args, want := range (table{
		"--lits":            "unknown flag --lits; did you mean --list?",
		"--pasword=hunter2": "unknown flag --pasword; did you mean --password?",
		"-phunter2":         "unknown flag -p; --help lists the flags",
		"--host":            "flag needs an argument: --host",
		"--list --host a":   "give only one of --list, --host and --table",
		"--source aws":      `--source must be hcloud or heat, not "aws"`,
		"--username ops":    "--username is for OpenStack; add --source heat",
		"one two":           "2 arguments, where one config file fits; stacks need --source heat",
		"gone.hstage":       "gone.hstage: no such file or directory",
		"/dev/zero":         "/dev/zero: larger than the limit of 1 MiB",
		"--list":            "no Hetzner Cloud token; set HCLOUD_TOKEN, or name a context of the hcloud CLI in HCLOUD_CONTEXT",
	}) {
		out := run(t, strings.Fields(args)...)
		out.fails()
		equal(t, args, out.Stderr, "error: "+want+"\n")
	}
}

func TestConfigErrorsNameFileAndLine(t *testing.T) {
	t.Parallel()
	for text, want := range (table{
		"stage: dev\nlabel_selectr: a":             `F:2: unknown key "label_selectr"; did you mean label_selector?`,
		"cache: true\ncache_timeout: soon":         `F:2: cache_timeout must be a whole number, not "soon"`,
		"cache_timeout: -1\ntimeout: 0":            "F:1: cache_timeout must be a number of seconds, or 0 for no limit\nF:2: timeout must be at least 1 second",
		"stage: [dev]":                             "F:1: stage must be text, not a list",
		"connect_with: [public_ipv4, privat_ipv4]": `F:1: connect_with[1] must be one of public_ipv4, private_ipv4, public_ipv6, hostname, ipv4_dns_ptr, not "privat_ipv4"; did you mean private_ipv4?`,
		"connect_with: []":                         "F:1: connect_with needs at least one kind of address",
		"group_by: [locaton]":                      `F:1: group_by takes architecture, image, location, server_type, status and label:KEY, not "locaton"; did you mean location?`,
		"group_by:\n- label: role":                 "F:2: group_by[0] must be text, not a map",
		"hostvars_prefix: hz-":                     `F:1: hostvars_prefix gives "hz-id"; a variable's name has only letters, digits and _, and no digit first`,
		"hostvars_suffix: .x":                      `F:1: hostvars_suffix gives "id.x"; a variable's name has only letters, digits and _, and no digit first`,
		"service_groups:\n  all: [web]":            `F:2: service_groups cannot make the group "all"`,
		"group: _meta":                             `F:1: group cannot be "_meta"`,
		"api_token: ''":                            "F:1: api_token is empty; give it a value, or remove it to use the environment's token",
		"sources:\n- token:":                       "F:2: token is empty; give it a value, or remove it to use the environment's token",
		"api_token: a\ntoken: b":                   "F:2: api_token and token both give the token; keep one",
		"api_token: '{{ t }}'":                     "F:1: api_token is a template, which only the Ansible plugin fills in",
		"api_token: !vault x":                      "F:1: api_token is encrypted with Ansible Vault, which only Ansible can read",
		"stacks: [a]":                              "F:1: stacks needs source: heat, and this source is hcloud",
		"source: heat\nstage: dev":                 "F:2: stage needs source: hcloud, and this source is heat",
		"source: haet\nstacks: [a]":                `F:1: source must be one of hcloud, heat, not "haet"; did you mean heat?`,
		"source: heat\ngroup_regex: '(?!a)'":       "F:2: group_regex: error parsing regexp: invalid or unsupported Perl syntax: `(?!`; the syntax is RE2's, without lookaround and backreferences",
		"compose: {a: b}":                          "F:1: only the Ansible plugin applies compose; add plugin: hstage.hcloud.inventory",
		"plugin: x\nkeyed_groups:\n- prefx: a":     `F:3: unknown key "prefx" in keyed_groups[0]; did you mean prefix?`,
		"sources: []":                              "F:1: sources needs at least one source",
		"sources:":                                 "F:1: sources needs at least one source",
		"sources:\n- {}\nstacks: [a]":              "F:3: stacks needs source: heat, and no source is of that kind",
		"sources:\n- stge: a\n- cloud: b\n-":       "F:2: unknown key \"stge\" in sources[0]; did you mean stage?\nF:3: cloud needs source: heat, and this source is hcloud\nF:4: sources[2] is empty",
	}) {
		path := file(t, text)
		out := run(t, path)
		out.fails()
		equal(t, text, strings.ReplaceAll(out.Stderr, path, "F"), "error: "+want+"\n")
	}
}

func TestAnEmptyValueNeverWidensTheInventory(t *testing.T) {
	for kind, keys := range map[string][]string{
		"hcloud": {"stage", "hcloud_context"},
		"heat":   {"stacks", "cloud", "region", "project_id", "project_name"},
	} {
		for _, key := range keys {
			for _, empty := range []string{"", "''", "' '"} {
				run(t, file(t, "source: "+kind+"\n"+key+": "+empty)).fails(":2: " + key + " is empty")
			}
		}
	}
	run(t, file(t, "sources:\n- source: heat\n  stacks: []")).fails(":3: stacks is empty")

	cloud := stage(t)
	t.Setenv("HETZNER_STAGE", "prod")
	equal(t, "an old plugin's blanks", run(t, configFor(t, cloud, "stage:\nlabel_selector: ''\nnetwork: ''\ntypes: []")).listing().hosts(), "web-1")
	run(t, configFor(t, cloud, "stage: ''")).fails("stage is empty")
}

func asUTF16(text string) string {
	encoded := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(text)) {
		encoded = append(encoded, byte(unit), byte(unit>>8))
	}
	return string(encoded)
}

func TestConfigsAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	cloud := simtest.Start(t, sim.Options{},
		sim.Server{Name: "right", Labels: labels("1.30", "007"), Status: "off"}, sim.Server{Name: "wrong", Labels: labels("1.3", "7"), Status: "off"})
	clean := "# café\napi_endpoint: " + cloud.URL + "\napi_token: |\n  " + cloud.Token + "\nstage: 1.30\nstatus: [off]\nservice_groups: {on: [007]}\n"
	for name, text := range (table{
		"clean": clean, "BOM": "\ufeff" + clean, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "UTF-16": asUTF16(clean),
		"no final newline": strings.TrimSpace(clean), "document marks": "---\n" + clean + "...\n",
		"merge key":      "x-base: &base {stage: wrong, ansible_ssh_host: no}\n<<: *base\n" + clean,
		"for the plugin": "plugin: hstage.hcloud.inventory\nstrict: yes\ncompose: {a: b}\n" + clean,
	}) {
		equal(t, name, run(t, bed.WriteFile(t, t.TempDir(), "mon café/DEV.YML", text)).listing().groups["on"], "right")
	}
}
