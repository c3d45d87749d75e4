package apply_test

import (
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/cluster"
)

var duration = regexp.MustCompile(` in \d+\.\ds`)

// transcript runs commands as a user types them, and returns what that user sees.
func (u *user) transcript(manifests string, commands ...string) string {
	var text strings.Builder
	for _, command := range commands {
		o := u.hstage(u.t.Context(), manifests, strings.Fields(command+" -f -")...)
		text.WriteString("$ kubectl hstage " + command + "\n" + o.Stdout + o.Stderr + "exit " + string(rune('0'+o.Code)) + "\n\n")
	}
	return duration.ReplaceAllString(strings.ReplaceAll(text.String(), u.ns, "shop"), " in 0.1s")
}

func TestWhatAUserSees(t *testing.T) {
	u := newUser(t)
	u.given(docs(configMap("same", "a: b"), secret("s", "same: old-value, changes: old-value, goes: old-value"), roleBinding("b", "reader", "someone"), deployment("image: web:1", "")))
	manifests := docs(configMap("same", "a: b"), configMap("flags", `checkout: "on"`), secret("s", "same: old-value, changes: new-value, comes: new-value"),
		roleBinding("b", "writer", "someone"), deployment("image: web:2", ""))
	bed.Golden(t, "testdata/session.txt", u.transcript(manifests,
		"diff", "apply --dry-run --detailed-exitcode", "apply", "apply --detailed-exitcode", "diff --detailed-exitcode",
	)+u.transcript(docs(configMap("flags", `checkout: "off"`), deployment("image: web, env: [{name: A, value: 1.30}]", "replicas: two")),
		"diff --detailed-exitcode", "apply", "delete -o json", "diff --detailed-exitcode --strategy create_or_nothing",
	)+u.transcript(configMap("same", "a: c"), "diff --detailed-exitcode", "diff --strategy create_or_nothing"))
}

func TestAWarningIsShownOnceAndCannotDriveTheTerminal(t *testing.T) {
	u := newUser(t)
	u.given(docs(configMap("a", ""), configMap("b", ""), policy("configmaps", `expression: "false", message: "mind\u202ethe gap"`, "Warn")))
	var o outcome
	cluster.Eventually(t, "the policy to count", func() bool {
		o = u.run("apply", docs(configMap("a", "k: v"), configMap("b", "k: v")), "--dry-run")
		return o.Stderr != ""
	})
	if strings.Count(o.Stderr, "\n") != 1 || !strings.HasPrefix(o.Stderr, "warning: ") || !strings.HasSuffix(o.Stderr, `mind\u202ethe gap`+"\n") {
		t.Errorf("stderr is %q", o.Stderr)
	}
	u.lacks(u.hstage(t.Context(), configMap("a", `k: "\e[2J"`), "diff", "-f", "-").Stdout, "\x1b")
}

func TestOnATerminal(t *testing.T) {
	u := newUser(t)
	u.shell.Link("bin/kubectl-hstage", bed.Binary(t, "kubectl-hstage"))
	u.shell.PrependPath(u.shell.Dir + "/bin")
	u.shell.Write("in.yaml", configMap("c", ""))
	screen := func(verb string) string {
		cmd := u.shell.Command("kubectl", "hstage", verb, "-n", u.ns, "-f", "in.yaml")
		terminal, err := pty.Start(cmd)
		if err != nil {
			t.Fatal(err)
		}
		defer terminal.Close()
		text, _ := io.ReadAll(terminal) // ends in an error when the program does
		if err := cmd.Wait(); err != nil {
			t.Fatalf("%v: %s", err, text)
		}
		return duration.ReplaceAllString(string(text), "")
	}
	if got, want := screen("apply"), "\r1 of 1 objects\x1b[K\r\x1b[K\x1b[32mcreated  \x1b[0m  ConfigMap  "+u.ns+"/c\r\n1 created\r\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	u.shell.Env = append(u.shell.Env, "NO_COLOR=1")
	u.contains(screen("delete"), "\x1b[Kdeleted    ConfigMap")
}
