package inventory_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/simtest"
)

func member(name, stage, key string) sim.Server {
	return sim.Server{Name: name, Labels: table{"stage": stage, "hstage/stage": stage, "hstage/key": key}}
}

// None of the files that it names exists.
const stageFile = `stage: dev
ssh_keys: {ops: {public_key_file: ops.pub}}
server_defaults: {user_data_file: all.yaml}
servers:
  web: {count: 2, user_data_file: web.yaml, members: {2: {user_data_file: two.yaml}}}
  web-1: {}
  db: {renamed_from: postgres}
  2nd.line: {count: 0}
  all: {labels: {release: "${given_to_up}"}}
`

func TestAStageFileAddsItsServerGroups(t *testing.T) {
	cloud := stage(t)
	copied := member("copied", "prod", "web-1")
	copied.Labels["stage"] = "dev"
	successor := member("dev-web-1-new", "dev", "web-1")
	successor.Labels["hstage/replacing"], successor.Status = "successor", "off"
	cloud.Add(successor, member("dev-web-1", "dev", "web-1"), member("by-hand", "dev", "web-2"), member("dev-web-3", "dev", "web-3"), member("dev-web-1-1", "dev", "web-1-1"),
		member("dev-postgres-1", "dev", "postgres-1"), member("dev-all-1", "dev", "all-1"), member("dev-gone-1", "dev", "gone-1"), copied)
	setenv(t, cloud.Env()...)
	dir := t.TempDir()
	path := bed.WriteFile(t, dir, "stage.yaml", stageFile)

	want := run(t, file(t, "stage: dev")).listing()
	maps.Copy(want.groups, table{"web": "by-hand dev-web-1 dev-web-3", "web_1": "dev-web-1-1", "db": "dev-postgres-1", "_2nd_line": "", "_all": "dev-all-1"})
	for _, config := range []string{
		path, bed.WriteFile(t, dir, "hosts/a.hstage", "stage_file: ../stage.yaml"), bed.WriteFile(t, dir, "b.hstage", "sources: [{stage_file: stage.yaml}]"),
	} {
		got := run(t, config, "--list").listing()
		equal(t, config+": groups", got.groups, want.groups)
		equal(t, config+": variables", got.vars, want.vars)
	}
	bed.Mentions(t, run(t, path, "--host", "by-hand").ok(), `"hcloud_name": "by-hand"`)
}

func TestAStageFileChoosesStageAndProject(t *testing.T) {
	cloud := simtest.Start(t, sim.Options{}, member("dev-a", "dev", "web-1"), member("qa-a", "qa", "web-1"), member("prod-a", "prod", "web-1"))
	other := cloud.NewProject(strings.Repeat("b", 64), member("prod-b", "prod", "web-1"))
	setenv(t, cloud.Env()...)
	dir := t.TempDir()
	bed.WriteFile(t, dir, "stages/prod.token", other.Token)
	several := bed.WriteFile(t, dir, "stages/several.yaml", "stage: dev\nservers: {web: {}}\nstages: {qa: {}, prod: {api_token_file: prod.token}}")
	one, nameless := bed.WriteFile(t, dir, "one.yaml", "stage: dev\nservers: {web: {}}"), bed.WriteFile(t, dir, "nameless.yaml", "servers: {web: {}}")
	config := func(keys string) string {
		return bed.WriteFile(t, dir, "a.hstage", "stage_file: stages/several.yaml\n"+keys)
	}
	web := func(path string) string { return run(t, path).listing().groups["web"] }

	equal(t, "the file's own", web(several), "dev-a")
	equal(t, "its project beats an inherited one", web(config("api_token_env: HCLOUD_TOKEN\nsources: [{stage: qa}, {stage: prod}]")), "prod-b qa-a")
	equal(t, "the source's own token beats it", web(config("stage: prod\napi_token_env: HCLOUD_TOKEN")), "prod-a")
	run(t, config("stage: prd")).fails(`several.yaml:3: the file has no stage "prd"; did you mean prod?`)
	run(t, nameless).fails("nameless.yaml:1: no stage is named")

	setenv(t, "HETZNER_STAGE=prod")
	equal(t, "the variable", []string{web(several), web(config("")), web(nameless)}, []string{"prod-b", "prod-b", "prod-a"})
	equal(t, "the key beats it", web(config("stage: qa")), "qa-a")
	run(t, one).fails(`one.yaml has only the stage dev, but HETZNER_STAGE is "prod"`)

	setenv(t, "HETZNER_STAGE=")
	equal(t, "nothing to choose", web(one), "dev-a")
	run(t, several).fails("HETZNER_STAGE is set but empty")
}

func TestStageFileErrorsNameFileAndLine(t *testing.T) {
	setenv(t, stage(t).Env()...)
	dir := t.TempDir()
	config := bed.WriteFile(t, dir, "a.hstage", "cache: false\nstage_file: stage.yaml")
	run(t, config).fails("a.hstage:2: stage_file: ", "stage.yaml: no such file")
	for text, want := range (table{
		"stage: dev\nservers:\n  web: {cont: 2}":                              `stage.yaml:3: unknown key "cont" in servers.web; did you mean count?`,
		"stage: dev\nservers:\n  web: {count: -1}":                            "stage.yaml:3: servers.web.count: a group has 0 to 1000 members",
		"stage: dev\nservers:\n  web: {user_data: a, user_data_file: b}":      "stage.yaml:3: servers.web.user_data_file: give user_data or user_data_file",
		"stage: dev\nservers:\n  a-b: {}\n  a.b: {}":                          "stage.yaml:4: servers.a.b: servers.a-b gives the Ansible group a_b too",
		"stage: dev\nnetworks: {main: {}}\nserver: {web: {}}":                 `stage.yaml:3: unknown key "server"; did you mean servers?`,
		"stage: dev\nservers: {web: {}}\nhcloud_context: ''":                  "stage.yaml:3: hcloud_context is empty",
		"stage: dev\nservers: {web: {}}\nvolumes:\n  data: {for_each: webs}":  "stage.yaml:4: volumes.data.for_each: the file has no group",
		"stage: dev\nservers: {web: {}}\nvolumes:\n  data: {size: [1}\n\n# a": "stage.yaml:4: ",
		"stage: new\nservers: {web: {}}":                                      "run hstage up, or set allow_empty: true in a config that has stage_file",
	}) {
		run(t, bed.WriteFile(t, dir, "stage.yaml", text)).fails(want)
		run(t, config).fails(want)
	}
	run(t, file(t, "stage_file: ''")).fails(":1: stage_file is empty")
	run(t, file(t, "stage: dev\nlocation: fsn1\nnetworks: [dev]\nlabels: {a: b}")).fails("did you mean locations?", "did you mean network?")
}

func TestTheCacheFollowsTheStageFileAndTheBastion(t *testing.T) {
	emptyCache(t)
	cloud := withBastions(t)
	cloud.Add(member("a", "dev", "app-1"))
	other := cloud.NewProject(strings.Repeat("b", 64), member("b", "dev", "app-1"))
	setenv(t, append(cloud.Env(), "OTHER="+other.Token)...)
	dir := t.TempDir()
	config := bed.WriteFile(t, dir, "a.hstage", "stage_file: stage.yaml\ncache: true")
	groups := func(text string) table {
		bed.WriteFile(t, dir, "stage.yaml", "stage: dev\n"+text)
		return run(t, config).listing().groups
	}
	equal(t, "at first", groups("servers: {app: {}}")["app"], "a")
	equal(t, "asks again", asks(t, cloud, config), false)
	equal(t, "another group", groups("servers: {shop: {renamed_from: app}}")["shop"], "a")
	equal(t, "another project", groups("servers: {app: {}}\napi_token_env: OTHER")["app"], "b")

	for _, bastion := range []string{"192.0.2.1", "192.0.2.2", "192.0.2.1"} {
		bed.Mentions(t, run(t, file(t, "stage: dev\ncache: true\nbastion: "+bastion), "--table").ok(), bastion)
	}
}
