//go:build unix

package stage_test

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/test/bed"
)

// read runs a command with a read-only token, and checks that it does not even try to write.
func (u user) read(line string) string {
	u.t.Helper()
	u.cloud.Project().AddReadOnlyToken("reader")
	shell := *u.Shell
	shell.Env, u.Shell = append(slices.Clone(shell.Env), "HCLOUD_TOKEN=reader"), &shell
	out := u.run(0, line)
	bed.Equal(u.t, "the writes of "+line, u.cloud.Writes(), nil)
	bed.Equal(u.t, "its warnings", out.Stderr, "")
	return out.Stdout
}

func TestAProjectOfTheOfficialModulesIsAdopted(t *testing.T) {
	for playbook, golden := range map[string]string{"official.yml": "official-imported.yaml", "irregular.yml": "irregular-imported.yaml"} {
		t.Run(playbook, func(t *testing.T) {
			u := newUser(t)
			u.MustRun("ansible-playbook", playbook, "-e", "workers=5")
			text := u.read("import --stage dev")
			bed.Golden(t, "testdata/"+golden, text)
			u.Write("stage.yaml", text)
			u.run(0, "up --adopt --yes")
			for _, r := range u.cloud.Requests() {
				var body map[string]any
				if r.Method != "GET" && (r.Method != "PUT" || json.Unmarshal([]byte(r.Body), &body) != nil || len(body) != 1 || body["labels"] == nil) {
					t.Errorf("adopting has sent %s %s", r, r.Body)
				}
			}
			bed.Omits(t, u.run(0, "plan --detailed-exitcode").Stdout, "skipped")
			bed.Equal(t, "a second import", u.read("import --stage dev"), text)
		})
	}
}

func TestStagesReadsAsInTheManual(t *testing.T) {
	u := newUser(t)
	day := func(ago int) time.Time { return time.Now().AddDate(0, 0, -ago).Add(-2 * time.Hour) }
	u.cloud.Add(
		sim.Volume{Name: "data", Size: 50}, sim.Server{Name: "dev-web-1", Labels: map[string]string{"stage": "dev"}, Volumes: []string{"data"}, Created: day(12)},
		sim.Server{Name: "prod-web-1", Type: "cx33", Labels: map[string]string{"hstage/stage": "prod"}, Backups: true, Created: day(400)},
		sim.Volume{Name: "old-data", Size: 200}, sim.PrimaryIP{Name: "spare", IP: "203.0.113.9"}, sim.Image{Description: "before upgrade", Created: day(90)}, sim.Firewall{Name: "office"},
	)
	page, err := os.ReadFile(bed.Repo(t, "docs", "import.md"))
	bed.Must(t, err)
	// The simulator cannot make a volume or an IP in the past.
	bed.Mentions(t, string(page), "$ hstage stages\n"+regexp.MustCompile(`\b\d+s\b`).ReplaceAllString(u.read("stages"), "31d")+"```")
	bed.Mentions(t, u.read("stages -o json"), `"stages": [{"name": "dev", "servers": 1, "volume_gb": 50, "created": "`, `"no_stage": {"servers": 0`, `"cost": "8.80"`)
}

func TestImportAndStagesTakeAContext(t *testing.T) {
	u := newSmallUser(t)
	u.Env = slices.DeleteFunc(u.Env, func(variable string) bool { return strings.HasPrefix(variable, "HCLOUD_TOKEN=") })
	bed.WriteFile(t, u.Home, "cli.toml", "active_context = \"mine\"\n[[contexts]]\nname = \"mine\"\ntoken = \""+u.cloud.Token+"\"\n")
	bed.Omits(t, u.run(0, "import --stage dev").Stdout, "hcloud_context")
	bed.Mentions(t, u.run(0, "import --stage dev --hcloud-context mine").Stdout, "hcloud_context: mine")
	bed.Mentions(t, u.run(0, "stages").Stdout, "dev 3 0 GB 4", "EUR 12.47")
	bed.Mentions(t, u.run(1, "stages --hcloud-context other").Stderr, `"other"`)
}

func TestImportAndStagesFailClearly(t *testing.T) {
	u := newUser(t)
	u.cloud.Add(sim.Server{Name: "qa-web-1", Labels: map[string]string{"stage": "prod"}})
	for line, message := range map[string]string{
		"import": "name the stage", "import --stage a/b": "the stage's name", "import --stage dev --selector=": "is not a label selector",
		"import --stage prdo": "nothing in the project is labelled stage=prdo or named prdo-*; did you mean prod?", "import --stage dev -l team=shop": "nothing in the project matches",
		"import --stage qa": `of stage prod: server "qa-web-1"`, "import --stage dev --hcloud-context=": "--hcloud-context is empty", "stages -o yaml": "-o takes json",
	} {
		out := u.run(1, line)
		bed.Mentions(t, out.Stderr, message)
		bed.Equal(t, "the output of "+line, out.Stdout, "")
	}
	u.cloud.Inject(sim.Fault{Kind: sim.APIError, Path: "/volumes", Code: "forbidden", Times: -1})
	bed.Equal(t, "a file without the volumes", u.run(1, "import --stage prod").Stdout, "")
	for line, message := range map[string]string{"stages -o json": "listing the volumes", "stages --all -o json": "--all"} {
		var d struct {
			Stages      []any
			Cost, Error string
		}
		bed.Must(t, json.Unmarshal([]byte(u.run(1, line).Stdout), &d))
		bed.Mentions(t, d.Error, message)
		bed.Equal(t, "its stages and cost", []any{d.Stages, d.Cost}, []any{[]any{}, "unknown"})
	}
}
