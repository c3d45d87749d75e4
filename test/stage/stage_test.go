//go:build unix

// Package stage_test runs plan, up and down as a user does.
package stage_test

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/simtest"
)

// user has a copy of testdata, the link hstage, and no kubeconfig.
type user struct {
	*bed.Shell
	t      *testing.T
	cloud  *simtest.Cloud
	hstage string
}

func newUser(t *testing.T) user {
	t.Helper()
	t.Parallel()
	cloud := simtest.Start(t, sim.Options{RateLimit: -1})
	u := user{Shell: bed.NewShell(t, cloud.Env()...), t: t, cloud: cloud}
	u.hstage = u.Link("bin/hstage", bed.Binary(t, "kubectl-hstage"))
	bed.Must(t, os.CopyFS(u.Dir, os.DirFS("testdata")))
	return u
}

// run checks the exit code, and that a failure has written nothing.
func (u user) run(code int, line string) bed.Output {
	u.t.Helper()
	u.cloud.ClearRequests()
	out := u.Run(u.hstage, strings.Fields(line)...)
	if out.Code != code || code == 1 && u.cloud.Writes() != nil {
		u.t.Fatalf("hstage %s exits %d, not %d, after the writes %q\n%s%s", line, out.Code, code, u.cloud.Writes(), out.Stdout, out.Stderr)
	}
	bed.Omits(u.t, out.Stdout+out.Stderr, u.cloud.Token)
	return out
}

func (u user) edit(replacements ...string) {
	u.t.Helper()
	u.Write("stage.yaml", strings.NewReplacer(replacements...).Replace(u.stageFile()))
}

func (u user) stageFile() string { return string(must(os.ReadFile(u.Dir + "/stage.yaml"))) }

const small = `stage: dev
location: fsn1
server_defaults: {image: debian-13, server_type: cx23, ssh_keys: [], firewalls: [nodes]}
firewalls:
  nodes: {rules: []}
servers:
  web: {count: 2}
  old: {server_type: cx33}
`

func newSmallUser(t *testing.T) user {
	t.Helper()
	u := newUser(t)
	u.Write("stage.yaml", small)
	u.run(0, "up --yes")
	return u
}

func (u user) editAll() {
	u.edit("rules: []", "rules: [{direction: in, protocol: tcp, port: 443, source_ips: 0.0.0.0/0}]", "{count: 2}", "{count: 3, members: {1: {server_type: cx33}}}", "  old: {server_type: cx33}\n", "")
}

func manual(t *testing.T, language string) []string {
	t.Helper()
	return blocksOf(t, "stage.md", language)
}

func blocksOf(t *testing.T, name, language string) []string {
	t.Helper()
	page, err := os.ReadFile(bed.Repo(t, "docs", name))
	bed.Must(t, err)
	return blocksIn(string(page), language)
}

func blocksIn(page, language string) (blocks []string) {
	for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(page, -1) {
		blocks = append(blocks, block[1])
	}
	return blocks
}

func TestThePlanReadsAsInTheManual(t *testing.T) {
	u := newSmallUser(t)
	bed.Equal(t, "with nothing to do", u.run(0, "plan --detailed-exitcode"), bed.Output{Stdout: "4 unchanged; EUR 12.47 a month before VAT\n"})
	u.editAll()
	withoutID := func(text string) string {
		return regexp.MustCompile(`expect \w{8}`).ReplaceAllString(text, "expect ID")
	}
	text := u.run(2, "plan --detailed-exitcode").Stdout
	bed.Equal(t, "the plan", withoutID("$ hstage plan\n"+text), withoutID(manual(t, "console")[0]))
	bed.Mentions(t, u.run(0, "plan -o markdown").Stdout, "### Stage `dev` ```diff ! update firewall dev-nodes", "+ create server dev-web-3", "- delete server dev-old-1", "```")
	bed.Equal(t, "writes", u.cloud.Writes(), nil)
}

func TestTheManualsFileComesUp(t *testing.T) {
	u := newUser(t)
	u.Write("stage.yaml", manual(t, "yaml")[0])
	bed.Mentions(t, u.run(0, "up --yes").Stdout, "created load_balancer dev-ingress")
	u.Env = append(u.Env, "PROD_TOKEN=prod-token")
	prod := u.cloud.NewProject("prod-token")
	u.run(0, "up --yes --stage prod")
	bed.Equal(t, "prod's own project", prod.Server("prod-web-6") != nil && u.cloud.Server("prod-web-1") == nil, true)
	bed.Mentions(t, u.run(1, "up --yes --stage prdo").Stderr, `the file has no stage "prdo"; did you mean prod?`)
}

type document struct {
	Changed              bool
	Stage, Plan, Expires string
	Objects              []any
	Resources            []struct {
		Kind, Name, Action, Message string
		Changes                     []string
	}
	Cost  struct{ Currency, Before, After string }
	Error string
}

func (u user) json(code int, line string) (d document) {
	u.t.Helper()
	bed.Must(u.t, json.Unmarshal([]byte(u.run(code, line+" -o json").Stdout), &d))
	if d.Objects == nil || d.Resources == nil || (d.Error != "") != (code == 1) {
		u.t.Errorf("hstage %s prints %+v", line, d)
	}
	return d
}

func TestConsentComesFromFlagsWithoutATerminal(t *testing.T) {
	u := newSmallUser(t)
	u.run(0, "up")
	u.editAll()
	bed.Mentions(t, u.run(1, "up").Stderr, "needs --yes, and --allow-stop to stop or interrupt dev-web-1, and --allow-delete to delete dev-old-1")
	bed.Mentions(t, u.run(1, "up --allow-stop --allow-delete").Stderr, "needs --yes\n")
	bed.Omits(t, u.run(1, "up --yes --allow-stop").Stderr, "--allow-stop")
	bed.Equal(t, "changed, though refused", u.json(1, "up --yes --allow-delete").Changed, false)
	u.run(0, "up --yes --target nodes,web-3")

	plan := u.json(0, "plan")
	bed.Mentions(t, u.run(1, "up --expect 00000000 --yes --allow-stop --allow-delete").Stderr, "the plan is now "+plan.Plan)
	bed.Equal(t, "the run against its plan", u.json(2, "up --detailed-exitcode --expect "+plan.Plan), plan)
	bed.Equal(t, "the resize", plan.Resources[1].Changes, []string{"shut down", "resize to cx33", "start"})

	u.run(1, "down")
	bed.Mentions(t, u.run(0, "down --dry-run").Stdout, "4 to delete; EUR 12.47 -> 0.00")
	bed.Must(t, os.Remove(u.Dir+"/stage.yaml"))
	u.run(1, "down --yes")
	bed.Mentions(t, u.run(0, "down --yes --stage dev").Stdout, "4 deleted")
	bed.Equal(t, "what is left", len(u.cloud.Facts()), 0)
}

func TestOnATerminalItAsks(t *testing.T) {
	u := newSmallUser(t)
	u.editAll()
	answer := func(word string, meanwhile func()) string {
		cmd := u.Command(u.hstage, "up")
		terminal, err := pty.Start(cmd)
		bed.Must(t, err)
		defer terminal.Close()
		reader, asked := bufio.NewReader(terminal), ""
		for !strings.HasSuffix(asked, "[y/N]") {
			more, err := reader.ReadString(']')
			bed.Must(t, err)
			asked += more
		}
		bed.Mentions(t, asked, "In stage dev this stops 1 server, and deletes dev-old-1. Go ahead?")
		meanwhile()
		_, _ = io.WriteString(terminal, word+"\n")
		rest, _ := io.ReadAll(reader) // it ends in an error when the program closes its side
		_ = cmd.Wait()
		return string(rest)
	}
	u.cloud.ClearRequests()
	bed.Mentions(t, answer("", func() {}), "not confirmed; nothing was changed")
	bed.Mentions(t, answer("y", func() {
		_, _, err := u.cloud.Client.Server.DeleteWithResult(t.Context(), u.cloud.Server("dev-web-2"))
		bed.Must(t, err)
	}), "the stage has changed since the plan was shown")
	bed.Equal(t, "writes", u.cloud.Writes(), nil)
	bed.Mentions(t, answer("yes", func() {}), " of 5 done; dev-web-1: ", "\x1b[32mcreated", "2 created, 2 updated, 1 deleted in")
}

func TestOnlyAPlanUsesTheActiveContext(t *testing.T) {
	u := newUser(t)
	u.Env = slices.DeleteFunc(u.Env, func(variable string) bool { return strings.HasPrefix(variable, "HCLOUD_TOKEN=") })
	bed.WriteFile(t, u.Home, "cli.toml", "active_context = \"mine\"\n[[contexts]]\nname = \"mine\"\ntoken = \""+u.cloud.Token+"\"\n")
	u.Write("stage.yaml", small)
	u.run(0, "plan")
	bed.Mentions(t, u.run(1, "up --yes").Stderr+u.run(1, "down --yes").Stderr, "no Hetzner Cloud token")
	u.run(0, "up --yes --hcloud-context mine")
	u.Write("token", u.cloud.Token+"\r\n")
	for _, key := range []string{"hcloud_context: mine", "api_token_file: ../token"} {
		u.Write("elsewhere/stage.yaml", small+key)
		u.run(0, "up -f elsewhere/stage.yaml")
	}
	u.Write("stage.yaml", small+"hcloud_contxt: other\nhcloud_context: mine\n")
	bed.Mentions(t, u.run(1, "down --yes").Stderr, `unknown key "hcloud_contxt"`)
}

func TestBadCommandLines(t *testing.T) {
	u := newUser(t)
	for line, message := range map[string]string{
		"plan --stage=": "--stage is empty", "up --expect=": "--expect is empty", "plan --target wroker": "did you mean worker?", "plan --only nodes": "cloud or cluster",
		"plan --only cluster": "has no kubernetes key", "plan -f none.yaml": "none.yaml: no such file", "up --allow-stopp": "did you mean --allow-stop?",
	} {
		bed.Mentions(t, u.json(1, line).Error, message)
	}
	bed.Mentions(t, u.run(0, "up --help").Stdout, "Usage: hstage up")
	bed.Equal(t, "the schema is JSON", json.Valid([]byte(u.run(0, "schema").Stdout)), true)
}

func TestASignalAndThenAnotherRun(t *testing.T) {
	undisturbed := newUser(t)
	undisturbed.run(0, "up --yes --stage small")
	for _, signal := range []os.Signal{syscall.SIGINT, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			u := newUser(t)
			release := u.cloud.Inject(sim.Fault{Kind: sim.StallAction, Command: "attach_to_network"})
			stalled := make(chan struct{}, 1)
			u.cloud.After(func(r sim.Request) {
				if r.Fault == sim.StallAction {
					stalled <- struct{}{}
				}
			})
			var stderr strings.Builder
			cmd := u.Command(u.hstage, "up", "--yes", "--stage", "small")
			cmd.Stderr = &stderr
			bed.Must(t, cmd.Start())
			<-stalled
			bed.Must(t, cmd.Process.Signal(signal))
			if cmd.Wait() == nil || signal == syscall.SIGINT && !strings.Contains(stderr.String(), "the same command finishes the run") {
				t.Errorf("after the signal it exits %d:\n%s", cmd.ProcessState.ExitCode(), &stderr)
			}
			release()
			u.run(0, "up --yes --stage small")
			bed.Equal(t, "the project", u.cloud.Facts(), undisturbed.cloud.Facts())
		})
	}
}

func TestTheOfficialModulesFindNothingToChange(t *testing.T) {
	u := newUser(t)
	u.edit("count: 10", "count: 2")
	u.run(0, "up --yes")
	own := map[string]map[string]string{}
	for title, facts := range u.cloud.Facts() {
		own[title] = map[string]string{}
		for _, fact := range facts {
			if key, value, _ := strings.Cut(strings.TrimPrefix(fact, "label "), "="); strings.HasPrefix(key, "hstage/") {
				own[title][key] = value
			}
		}
		if name, isServer := strings.CutPrefix(title, "server "); isServer {
			own[title]["hstage/user-data"] = u.cloud.Server(name).Labels["hstage/user-data"]
		}
	}
	vars, err := json.Marshal(map[string]any{"own": own, "workers": 2})
	bed.Must(t, err)
	bed.Mentions(t, u.MustRun("ansible-playbook", "official.yml", "--check", "-e", string(vars)).Stdout, "ok=21 changed=0")
}
