package module

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/hstage/hstage/pkg/ansible"
	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/savedtest"
)

// shell runs the command with nothing but its command line and the environment.
func (w *world) shell(args ...string) (stdout, stderr string, code int) {
	var out, errOut bytes.Buffer
	code = command{stdout: &out, stderr: &errOut, dial: w.dial}.run(w.t.Context(), append([]string{"hcloud-server"}, args...))
	return out.String(), errOut.String(), code
}

func TestTheCommandLine(t *testing.T) {
	inWorld(t, realistic, nil, func(w *world) {
		for _, c := range []struct {
			args           string
			stdout, stderr string
			code           int
		}{
			{"--version", "hcloud-server ", "", 0},
			{"-h", "Examples:", "", 0},
			{"--api_token=SECRET", "", "error: unknown flag: --api_token; see hcloud-server --help\n", 1},
			{"--check", "", "error: give options as key=value, or a file of arguments; see hcloud-server --help\n", 1},
			{"name=a SECRET", `"msg":"argument 2 is not of the form key=value"`, "", 1},
			{"no-such-file", `"msg":"no-such-file: no such file`, "", 1},
		} {
			stdout, stderr, code := w.shell(strings.Fields(c.args)...)
			w.contains(c.args, stdout, c.stdout)
			w.equal(c.args, []any{stdout == "", stderr, code}, []any{c.stdout == "", c.stderr, c.code})
		}
	})
}

func TestArgumentFilesAsPeopleSaveThem(t *testing.T) {
	inWorld(t, realistic, with(running), func(w *world) {
		clean := fmt.Sprintf("{\n\t\"name\": \"a\", \"api_token\": \"%s\\n\", \"api_endpoint\": %q, \"backups\": \"no\"}\n", w.Token, w.URL)
		for form, content := range savedtest.Forms(clean) {
			stdout, _, _ := w.shell(bed.WriteFile(w.t, w.t.TempDir(), "a=b/é é.JSON", content))
			w.contains(form, stdout, `"id":7`)
		}
		_, stderr, _ := w.shell("name=a", "-api_token="+w.Token)
		w.equal("a flag with a token", stderr, "error: unknown shorthand flag: 'a' in -a; see hcloud-server --help\n")
	})
}

func TestTheActiveContextIsNeverUsedUnasked(t *testing.T) {
	for _, name := range []string{"HCLOUD_TOKEN", "HCLOUD_TOKEN_FILE", "HETZNER_CLOUD_TOKEN", "HCLOUD_CONTEXT"} {
		t.Setenv(name, "") // restores it afterwards
		os.Unsetenv(name)
	}
	t.Setenv("HCLOUD_CONFIG", bed.WriteFile(t, t.TempDir(), "cli.toml",
		fmt.Sprintf("active_context = 'prod'\n[[contexts]]\nname = 'prod'\ntoken = '%s'\n", sim.DefaultToken)))
	inWorld(t, realistic, with(running), func(w *world) {
		stdout, _, _ := w.shell("name=a", "endpoint="+w.URL)
		w.contains("without a token", stdout, "missing required arguments: api_token")
		stdout, _, _ = w.shell("name=a", "endpoint="+w.URL, "hcloud_context=prod")
		w.contains("with a context", stdout, `"id":7`)
	})
}

func TestTheManualListsTheOptions(t *testing.T) {
	for page, module := range map[string]*ansible.Module{"server.md": &serverModule, "stage.md": &stageModule, "snapshots.md": new(snapshotModule().Module)} {
		path := bed.Repo(t, "docs", page)
		manual, err := os.ReadFile(path)
		bed.Must(t, err)
		before, rest, _ := strings.Cut(string(manual), "| Option | Type | Meaning |\n")
		_, after, _ := strings.Cut(rest, "\n\n")
		bed.Golden(t, path, before+module.Markdown()+"\n"+after)
		for _, returned := range module.Returns {
			for _, key := range append(returned.Contains, returned) {
				bed.Mentions(t, string(manual), "`"+key.Name+"`")
			}
		}
	}
}

func TestTheManualListsTheModules(t *testing.T) {
	manual, err := os.ReadFile(bed.Repo(t, "docs", "modules.md"))
	bed.Must(t, err)
	for name := range modules {
		bed.Mentions(t, string(manual), "`"+name+"`")
		bed.Mentions(t, modules[name]().Examples, "hstage.hcloud."+name+":")
	}
}

func TestEveryKeyOfAResultIsDocumented(t *testing.T) {
	documented := map[string]bool{"changed": true, "failed": true, "msg": true}
	for _, returned := range append(serverModule.Returns, serverReturn().Contains...) {
		documented[returned.Name] = true
	}
	seen := map[string]bool{}
	inWorld(t, realistic, nil, func(w *world) {
		created := w.ok(fresh)
		record, _ := json.Marshal(created.Server)
		for _, text := range []string{created.text, string(record), w.run("servers: [{id: 1}]").text} {
			var keys map[string]any
			_ = json.Unmarshal([]byte(text), &keys) // run has parsed it
			for key := range keys {
				seen[key] = true
			}
		}
		w.equal("keys", seen, documented)
	})
}

func FuzzOptions(f *testing.F) {
	for _, seed := range []string{
		`{"name": "a", "labels": {"a/b/c": 1, "": null, "é": "é"}, "user_data": [{}], "shutdown_timeout": 9223372036854775807}`,
		`{"servers": [1, null, {"id": 0, "private_networks": [{"name": 1, "ip": "::1", "ip_range": "1.2.3.4/0", "alias_ips": ""}]}], "serial": 1e18}`,
		`{"id": null, "delete_protection": null, "rebuild_protection": true, "ssh_keys": ",,"}`,
	} {
		f.Add(seed)
	}
	f.Setenv("HCLOUD_TOKEN", sim.DefaultToken)
	f.Setenv("HCLOUD_ENDPOINT", "http://127.0.0.1:1/v1")
	f.Fuzz(func(t *testing.T, input string) {
		ended, cancel := context.WithCancel(t.Context())
		cancel()
		var stdout, stderr bytes.Buffer
		command{stdin: strings.NewReader(input), stdout: &stdout, stderr: &stderr, dial: func(context.Context, string, string) (net.Conn, error) {
			return nil, errors.New("no network")
		}}.run(ended, []string{"hcloud-server", "-"})
		var r result
		if err := json.Unmarshal(stdout.Bytes(), &r); err != nil || stderr.Len() > 0 || strings.Contains(r.Msg, "hstage hit a bug") {
			t.Errorf("%v\n%s\n%s", err, &stdout, &stderr)
		}
	})
}
