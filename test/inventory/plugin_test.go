package inventory_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/savedtest"
	"github.com/hstage/hstage/test/bed/simtest"
)

// Each case is a file for both plugins. Its hostname keeps its hosts apart, so one run lists them all.
var officialCases = []string{
	"",
	"connect_with: public_ipv6\nlabel_selector: stage=dev",
	"connect_with: private_ipv4\nnetwork: dev",
	"connect_with: ipv4_dns_ptr\nnetwork: storage",
	"connect_with: hostname\nstatus: [running]\nlocations: [fsn1]",
	"types: [cax11]\nhostvars_suffix: _x",
	"images: [ubuntu]\nhostvars_prefix: hz_",
	"compose: {where: hcloud_location | upper}\ngroups: {arm: hcloud_architecture == 'arm'}\n" +
		"keyed_groups: [{key: hcloud_labels, prefix: l}, {key: hcloud_status}]\nleading_separator: false\nstrict: true",
}

func TestSameAsTheOfficialPlugin(t *testing.T) {
	t.Parallel()
	cloud := project(t)
	sh := newShell(t, "HCLOUD_ENDPOINT="+cloud.URL)
	for i, keys := range officialCases {
		if !strings.Contains(keys, "connect_with") {
			keys += "\nconnect_with: public_ipv4" // its default; ours falls back
		}
		keys += fmt.Sprintf("\ntoken: %s\ngroup: case%d\nhostname: 'c%[2]d-{{ hcloud_name | default(hz_name) | default(hcloud_name_x) }}'\n", cloud.Token, i)
		sh.Write(fmt.Sprintf("official/%d.hcloud.yml", i), "plugin: hetzner.hcloud.hcloud\n"+keys)
		sh.Write(fmt.Sprintf("ours/%d.hcloud.yml", i), plugin+keys)
	}
	official, ours := parse(t, sh.MustRun("ansible-inventory", "--list", "-i", "official")), list(t, sh, "-i", "ours")
	bed.Equal(t, "hosts that it lists", len(official.Vars), 4+3+2+1+2+1+2+4)

	onlyOurs := regexp.MustCompile(`^(stage_.*|ansible_ssh_host|(hcloud|hz)_(volumes|floating_ips)(_x)?)$`)
	for _, vars := range ours.Vars {
		maps.DeleteFunc(vars, func(name string, _ any) bool { return onlyOurs.MatchString(name) })
	}
	bed.Equal(t, "variables", ours.Vars, official.Vars)
	for group, hosts := range official.Groups {
		bed.Equal(t, group, strings.Fields(ours.Groups[group]), slices.Sorted(strings.FieldsSeq(hosts)))
	}
}

func TestVaultsAndTemplates(t *testing.T) {
	t.Parallel()
	first := project(t)
	second := first.NewProject(strings.Repeat("s", 64), sim.Server{Name: "web-1", Location: "hel1", Labels: table{"stage": "1.30"}})
	third := first.NewProject(strings.Repeat("t", 64), sim.Server{Name: "third"})
	sh := newShell(t, "HCLOUD_ENDPOINT="+first.URL, "SECOND="+second.Token)
	sh.Env = append(sh.Env, "ANSIBLE_VAULT_PASSWORD_FILE="+sh.Write("password", "open sesame"))
	token, whole := sh.Write("token", first.Token+"\n"), sh.Write("whole.yml", plugin+"api_token: "+third.Token)
	network := sh.Write("network", "storage\n")
	sh.MustRun("ansible-vault", "encrypt", token, network, whole)
	vaulted := func(path string) string {
		cipher, err := os.ReadFile(path)
		bed.Must(t, err)
		return strings.ReplaceAll("!vault |\n"+string(cipher), "\n", "\n      ")
	}

	config := sh.Write("projects.yml", plugin+`
x-name: &name >
  {{ hcloud_name }}.{{ hcloud_location }}
hostname: *name
sources:
  - &first
    stage: prod
    token: `+vaulted(token)+`
  - <<: *first
    stage: dev
    network: "{{ net }}"
    locations: "{{ ['fsn1'] + more }}"
  - <<: *first
    allow_empty: true
    network: `+vaulted(network)+`
  - api_token: "{{ lookup('env', 'SECOND') }}"
    stage: 1.30
`)
	out := sh.MustRun("ansible-inventory", "--graph", "hcloud", "-vvvv", "-i", config, "-i", whole, "-e", `{"net": "dev", "more": ["hil"]}`)
	bed.Mentions(t, out.Stdout, "@hcloud: |--control-1.fsn1 |--web-1.fsn1 |--web-1.hel1 |--third", "left out node-1: its location")
	bed.Equal(t, "a name ends in a newline", strings.Contains(out.Stdout, "fsn1\n\n"), false)
	for _, cloud := range []*simtest.Cloud{first, second, third} {
		bed.Equal(t, "shows a token", strings.Contains(out.Stdout+out.Stderr, cloud.Token), false)
	}
}

func TestAnsibleConnectsToTheComposedAddress(t *testing.T) {
	t.Parallel()
	sh := newShell(t, append(project(t).Env(), overcloud(t, "").Env()...)...)
	ssh := sh.Write("ssh", "#!/bin/sh\necho \"ssh $*\"\n") // a stand-in: nothing is dialled
	bed.Must(t, os.Chmod(ssh, 0o700))
	sh.Write("hosts/composed.yml", plugin+"network: storage\ncompose: {ansible_host: stage_private_server_ip}")
	sh.Write("hosts/omitted.yml", plugin+"stage: prod\nansible_ssh_host: false")
	sh.Write("hosts/host_vars/web-1.yml", "ansible_host: 192.0.2.77")
	sh.Write("hosts/renamed.yml", plugin+"source: heat\nserver_groups: false\nhostname: '{{ instance_id }}'")
	out := sh.MustRun("ansible", "all", "-i", "hosts", "-m", "raw", "-a", "hello", "-e", "ansible_ssh_executable="+ssh)
	bed.Mentions(t, out.Stdout, "10.1.0.2 hello", "192.0.2.77 hello", "192.0.2.11 hello", "192.0.2.12 hello")
	bed.Equal(t, "stderr", out.Stderr, "")
}

func TestCachePlugin(t *testing.T) {
	t.Parallel()
	cloud := project(t)
	other := cloud.NewProject(strings.Repeat("o", 64), sim.Server{Name: "other", Labels: table{"stage": "prod"}})
	sh := newShell(t, append(cloud.Env(), "HETZNER_STAGE=dev",
		"ANSIBLE_INVENTORY_CACHE=1", "ANSIBLE_INVENTORY_CACHE_PLUGIN=jsonfile", "ANSIBLE_INVENTORY_CACHE_CONNECTION=cache")...)
	config := sh.Write("stage.yml", plugin)
	first := list(t, sh, "-i", config)
	cloud.ClearRequests()
	bed.Equal(t, "from the cache", list(t, sh, "-i", config), first)
	bed.Equal(t, "requests", len(cloud.Requests()), 0)

	files, _ := filepath.Glob(filepath.Join(sh.Dir, "cache", "*"))
	bed.Equal(t, "files in Ansible's cache", len(files), 1)
	own, _ := filepath.Glob(filepath.Join(sh.Home, ".cache", "hstage", "*"))
	bed.Equal(t, "files in the binary's cache", len(own), 0)
	bed.Must(t, os.WriteFile(files[0], []byte(`"{\"hos`), 0o600))
	bed.Equal(t, "after damage", parse(t, sh.MustRun("ansible-inventory", "--list", "-i", config)), first)

	sh.Env = append(sh.Env, "HETZNER_STAGE=prod")
	bed.Equal(t, "another stage", list(t, sh, "-i", config).hosts(), "web-1")
	sh.Env = append(sh.Env, other.Env()...)
	bed.Equal(t, "another token", list(t, sh, "-i", config).hosts(), "other")
}

func TestRefreshReachesTheAPI(t *testing.T) {
	t.Parallel()
	cloud := project(t)
	sh := newShell(t, cloud.Env()...)
	sh.Write("hosts/own.yml", plugin+"stage: dev\ncache: true")
	sh.Write("hosts/ansibles.yml", plugin+"stage: prod\ncache: true\ncache_plugin: jsonfile\ncache_connection: cache")
	const show = "- debug: {msg: \"{{ groups.fresh | default([]) | sort | join('+') }};\"}\n"
	play := func(tasks string) string {
		return sh.Write("play.yml", "- hosts: localhost\n  gather_facts: false\n  tasks:\n  "+strings.ReplaceAll(tasks, "\n", "\n  "))
	}
	add := func(suffix string) {
		for _, stage := range []string{"dev", "prod"} {
			cloud.Add(sim.Server{Name: stage + suffix, Labels: table{"stage": stage, "service": "fresh"}})
		}
	}
	add("1")
	bed.Mentions(t, sh.MustRun("ansible-playbook", "-i", "hosts", play(show)).Stdout, `"dev1+prod1;"`)
	add("2")
	bed.Mentions(t, sh.MustRun("ansible-playbook", "-i", "hosts", "--flush-cache", play(show)).Stdout, `"dev1+dev2+prod1+prod2;"`)
	add("3")
	out := sh.MustRun("ansible-playbook", "-i", "hosts", play(show+"- meta: refresh_inventory\n"+show))
	bed.Mentions(t, out.Stdout, `"dev1+dev2+prod1+prod2;"`, `"dev1+dev2+dev3+prod1+prod2+prod3;"`)
}

func TestAFailedPluginFailsTheRunAndSaysWhy(t *testing.T) {
	t.Parallel()
	cloud := project(t)
	for keys, want := range (table{
		"stage: dev\nlabel_selectr: a":     `.yml:3: unknown key "label_selectr"; did you mean label_selector?`,
		"cache: true\ncache_timeout: soon": `.yml:3: cache_timeout must be a whole number, not "soon"`,
		"api_token: \"{{ lookup('env', 'UNSET') }}\"\nstage: \"{{ lookup('env', 'UNSET') }}\"\nlabel_selector: '{{ none }}'\n" +
			"network: '{{ nowhere }}'\ntypes: '{{ [] }}'\nservice_groups: [a]": ".yml:2: api_token is empty|.yml:3: stage is empty|" +
			".yml:4: label_selector is empty|.yml:5: network cannot be filled in|'nowhere' is undefined|.yml:6: types is empty|" +
			".yml:7: service_groups must be a map, not a list",
		"service_groups: {on: ['{{ 1 }}']}":                ".yml: Ansible reads a key in service_groups as True, not as text; put it in quotes",
		"groups: {007: 'true'}":                            ".yml: Ansible reads a key in groups as 7, not as text",
		"keyed_groups: [{key: hcloud_status, prefix: no}]": ".yml: Ansible reads keyed_groups[0].prefix as False, not as text",
		"locations: &a [*a, *a]":                           ".yml:2: an alias inside its own anchor",
		"api_token: wrong":                                 "unauthorized",
		"api_endpoint: http://127.0.0.1:1/v1\ntimeout: 1":  "connection refused",
		"stage: dev\nhostname: '{{ hcloud_location }}'":    `would both be the host "fsn1"; give hostname a template`,
		"sources: [{stage: prod}, {stage: prod}]":          `would both be the host "web-1"; it is one server`,
		"strict: true\ncompose: {ip: hcloud_ipv4}":         "Could not set ip for host db-1",
	}) {
		sh := newShell(t, append(cloud.Env(), "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED=0")...)
		out := sh.Run("ansible-playbook", "-i", "localhost,", "-i", sh.Write("a.yml", plugin+keys), sh.Write("play.yml", "- {hosts: all, gather_facts: false}"))
		bed.Equal(t, keys+": exit code and output", []any{out.Code, out.Stdout}, []any{1, ""})
		bed.Mentions(t, out.Stderr, strings.Split(want, "|")...)
	}
}

func TestAFailedRefreshFailsTheRun(t *testing.T) {
	t.Parallel()
	cloud := project(t)
	for _, program := range cores {
		sh := newShell(t, append(cloud.Env(), "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED=0")...)
		heal := cloud.Inject(sim.Fault{Kind: sim.APIError, Status: 403, Path: "/servers", Skip: 1, Times: -1})
		out := sh.Run(program, "-i", sh.Write("a.yml", plugin), sh.Write("play.yml", `
- hosts: localhost
  gather_facts: false
  tasks: [debug: {msg: before}, meta: refresh_inventory, debug: {msg: after}]`))
		heal()
		bed.Equal(t, program+": exit code", out.Code, 1)
		bed.Mentions(t, out.Stdout+out.Stderr, `"before"`, "a.yml failed: listing the servers: forbidden")
		bed.Omits(t, out.Stdout, `"after"`)
	}
}

func TestPluginReadsFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	cloud := simtest.Start(t, sim.Options{},
		sim.Server{Name: "right", Labels: table{"stage": "1.30", "service": "007"}}, sim.Server{Name: "wrong", Labels: table{"stage": "1.3", "service": "7"}})
	sh := newShell(t, cloud.Env()...)
	var want []string
	for form, text := range savedtest.Forms(plugin + "# café\nx-base: &base {stage: 1.30}\n<<: *base\nservice_groups: {on: [007]}\nhostname: NAME-{{ hcloud_name }}\n") {
		if !strings.Contains(form, "UTF-16") { // Ansible reads the file first, and only as UTF-8
			name := strings.ReplaceAll(form, " ", "-")
			sh.Write("mon café/"+form+".yml", strings.Replace(text, "NAME", name, 1))
			want = append(want, name+"-right")
		}
	}
	got := parse(t, sh.MustRun("ansible-inventory", "--list", "-i", "mon café"))
	bed.Equal(t, "the group on", slices.Sorted(strings.FieldsSeq(got.Groups["on"])), slices.Sorted(slices.Values(want)))
}

func TestPluginPrefersTheCollectionsOwnBinary(t *testing.T) {
	t.Parallel()
	sh := newShell(t, append(project(t).Env(), "HETZNER_STAGE=prod")...)
	config, stale := sh.Write("a.yml", plugin), sh.Write("stale/"+binary, "#!/bin/sh\nexit 3\n")
	bed.Must(t, os.Chmod(stale, 0o700))
	sh.Env = append(sh.Env, "PATH="+filepath.Dir(stale))
	bundled := sh.Link(filepath.Join(collection, "bin", binary), bed.Binary(t, binary))
	bed.Equal(t, "hosts", list(t, sh, "-i", config).hosts(), "web-1")

	bed.Must(t, os.Remove(bundled))
	bed.Must(t, os.Remove(stale))
	bed.Mentions(t, sh.Run("ansible-inventory", "--list", "-i", config).Stderr, binary+" is neither in", "nor on PATH; install")
}

func TestAnsibleDoc(t *testing.T) {
	t.Parallel()
	sh := newShell(t, "ANSIBLE_INVENTORY_PLUGINS="+collection+"/plugins/inventory")
	out := sh.MustRun("ansible-doc", "-t", "inventory", "hstage.hcloud.inventory", "netgo-hcloud")
	bed.Mentions(t, out.Stdout, "connect_with", "keyed_groups", "cache_plugin", "any_unparsed_is_failed", "ANSIBLE_INVENTORY_PLUGINS")
	bed.Equal(t, "stderr", out.Stderr, "")
}
