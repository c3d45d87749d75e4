package hetzner

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const cliTOML = `active_context = "active"
[[contexts]]
name = "active"
token = "from-active"
[[contexts]]
name = "named"
token = "from-named"
[[contexts]]
name = "env"
token = "from-env-context"
`

func write(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "é file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func cleanEnv(t *testing.T) {
	t.Helper()
	for _, name := range []string{"HCLOUD_TOKEN", "HCLOUD_TOKEN_FILE", "HETZNER_CLOUD_TOKEN", "HCLOUD_CONTEXT"} {
		t.Setenv(name, "")
	}
	t.Setenv("HCLOUD_ENDPOINT", "http://127.0.0.1:1/v1/")
	t.Setenv("HCLOUD_CONFIG", write(t, cliTOML))
}

func TestEachSourceOfATokenBeatsTheOnesBefore(t *testing.T) {
	cleanEnv(t)
	var opts Options
	if _, err := New(opts); !errors.Is(err, ErrNoToken) {
		t.Fatalf("without leave to use the active context: %v", err)
	}
	for _, source := range []struct {
		want string
		add  func()
	}{
		{"from-active", func() { opts.UseActiveContext = true }},
		{"from-env-context", func() { t.Setenv("HCLOUD_CONTEXT", "env") }},
		{"from-old-variable", func() { t.Setenv("HETZNER_CLOUD_TOKEN", "from-old-variable") }},
		{"from-file", func() { t.Setenv("HCLOUD_TOKEN_FILE", write(t, "\ufefffrom-file\r\n")) }},
		{"from-variable", func() { t.Setenv("HCLOUD_TOKEN", "from-variable\n") }},
		{"from-named", func() { opts.Context = "named" }},
		{"from-option", func() { opts.Token = " from-option\n" }},
	} {
		source.add()
		if c, err := New(opts); err != nil || c.Token() != source.want {
			t.Fatalf("want the token %s, got %v", source.want, err)
		}
	}
}

func TestABadSourceIsAnErrorThatQuotesNoToken(t *testing.T) {
	for name, c := range map[string]struct {
		opts                Options
		variable, file, msg string
	}{
		"an unknown context":      {Options{Context: "nameed"}, "", "", `no context "nameed"; did you mean named?`},
		"broken TOML":             {Options{Context: "a"}, "HCLOUD_CONFIG", "[[contexts]]\ntoken = SECRET", ":2: not valid TOML"},
		"a context with no token": {Options{Context: "a"}, "HCLOUD_CONFIG", "[[contexts]]\nname = 'a'", "holds no token"},
		"no active context":       {Options{UseActiveContext: true}, "HCLOUD_CONFIG", "", "set HCLOUD_TOKEN"},
		"an empty file":           {Options{UseActiveContext: true}, "HCLOUD_TOKEN_FILE", "\n", "holds no token"},
		"two lines":               {Options{}, "HCLOUD_TOKEN_FILE", "SECRET\nSECRET", "one word"},
		"a token as the endpoint": {Options{Token: "a", Endpoint: "SECRET"}, "", "", "must be a URL"},
	} {
		t.Run(name, func(t *testing.T) {
			cleanEnv(t)
			if c.variable != "" {
				t.Setenv(c.variable, write(t, c.file))
			}
			if _, err := New(c.opts); err == nil || !strings.Contains(err.Error(), c.msg) || strings.Contains(err.Error(), "SECRET") {
				t.Errorf("got %v, want %q", err, c.msg)
			}
		})
	}
}

func TestTheEndpointOptionBeatsTheVariable(t *testing.T) {
	cleanEnv(t)
	for option, want := range map[string]string{"": "http://127.0.0.1:1/v1", "http://127.0.0.1:2/v1": "http://127.0.0.1:2/v1"} {
		if c, err := New(Options{Token: "a", Endpoint: option}); err != nil || c.Endpoint() != want {
			t.Errorf("with %q: want %s, got %v", option, want, err)
		}
	}
}
