package hetzner

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/hstage/hstage/pkg/suggest"
	"github.com/hstage/hstage/pkg/textfile"
)

// ErrNoToken means that no source holds a token.
var ErrNoToken = errors.New("no Hetzner Cloud token; set HCLOUD_TOKEN, or name a context of the hcloud CLI in HCLOUD_CONTEXT")

const (
	maxCredentialFile = 64 << 10 // six hundred contexts
	// The TOML parser has no limit, and keeps the whole path of every key.
	maxTOMLLine    = 1024
	maxTOMLNesting = 500 // braces and dots, wherever they are
)

// tokenVariables are the variables that can give the token, strongest first.
var tokenVariables = []string{"HCLOUD_TOKEN", "HCLOUD_TOKEN_FILE", "HETZNER_CLOUD_TOKEN", "HCLOUD_CONTEXT"}

func findToken(opts Options) (string, error) {
	switch {
	case strings.TrimSpace(opts.Token) != "":
		return cleanToken(opts.Token, "api_token")
	case opts.TokenEnv != "":
		return namedVariableToken(opts.TokenEnv)
	case opts.TokenFile != "":
		return fileToken("api_token_file", opts.TokenFile)
	case opts.Context != "":
		return contextToken(opts.Context)
	}
	for _, name := range tokenVariables {
		if value, set := os.LookupEnv(name); set {
			return variableToken(name, strings.TrimSpace(value))
		}
	}
	if opts.UseActiveContext {
		return contextToken("")
	}
	return "", ErrNoToken
}

func variableToken(name, value string) (string, error) {
	switch {
	case value == "":
		return "", EmptyVariable(name)
	case name == "HCLOUD_CONTEXT":
		return contextToken(value)
	case name == "HCLOUD_TOKEN_FILE":
		return fileToken(name, value)
	}
	return cleanToken(value, name)
}

func namedVariableToken(name string) (string, error) {
	switch value, set := os.LookupEnv(name); {
	case strings.TrimSpace(value) != "":
		return cleanToken(value, name)
	case set:
		return "", EmptyVariable(name)
	case len(name) >= 64: // the length of a token, put here by mistake
		return "", errors.New("api_token_env must be the name of a variable, not the token")
	}
	return "", fmt.Errorf("api_token_env names %s, which is not set", name)
}

func fileToken(setting, path string) (string, error) {
	var token string
	text, err := textfile.ReadFile(path, maxCredentialFile)
	if err == nil {
		token, err = cleanToken(string(text), path)
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", setting, err)
	}
	return token, nil
}

// EmptyVariable is the error for what a missing CI secret gives. The next source of a token may be another project's.
func EmptyVariable(name string) error {
	return fmt.Errorf("no Hetzner Cloud token: %s is set but empty; give it a value, or unset it", name)
}

func cleanToken(token, source string) (string, error) {
	token = strings.TrimSpace(token)
	if token == "" {
		return "", fmt.Errorf("%s holds no token", source)
	}
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", fmt.Errorf("the token in %s holds a space, a line break or a character that is not ASCII; it should be one word", source)
	}
	return token, nil
}

type cliConfig struct {
	ActiveContext string `toml:"active_context"`
	Contexts      []struct {
		Name  string `toml:"name"`
		Token string `toml:"token"`
	} `toml:"contexts"`
}

// contextToken returns the token of one of the hcloud CLI's contexts; "" names the active one.
func contextToken(name string) (string, error) {
	path := cliConfigPath()
	if path == "" {
		return "", EmptyVariable("HCLOUD_CONFIG")
	}
	config, err := readCLIConfig(path)
	if name == "" && (errors.Is(err, fs.ErrNotExist) || err == nil && config.ActiveContext == "") {
		return "", ErrNoToken
	}
	if err != nil {
		return "", fmt.Errorf("the hcloud CLI's config: %w", err)
	}
	if name == "" {
		name = config.ActiveContext
	}
	var names []string
	for _, context := range config.Contexts {
		if context.Name == name {
			return cleanToken(context.Token, fmt.Sprintf("context %q of %s", name, path))
		}
		names = append(names, context.Name)
	}
	return "", fmt.Errorf("%s has no context %q%s", path, name, suggest.Hint(name, names))
}

func readCLIConfig(path string) (cliConfig, error) {
	var config cliConfig
	text, err := textfile.ReadFile(path, maxCredentialFile)
	if err != nil {
		return config, err
	}
	if err := checkTOMLSize(path, text); err != nil {
		return config, err
	}
	err = toml.Unmarshal(text, &config)
	if syntax, ok := errors.AsType[toml.ParseError](err); ok {
		// The parser's own message can quote a token.
		return config, fmt.Errorf("%s:%d: not valid TOML", path, syntax.Position.Line)
	}
	if err != nil {
		return config, fmt.Errorf("%s: %w", path, err)
	}
	return config, nil
}

func checkTOMLSize(path string, text []byte) error {
	number, nesting := 0, 0
	for line := range bytes.Lines(text) {
		number++
		nesting += bytes.Count(line, []byte("{")) + bytes.Count(line, []byte("."))
		switch {
		case len(line) > maxTOMLLine:
			return fmt.Errorf("%s:%d: a line longer than the limit of %d bytes", path, number, maxTOMLLine)
		case nesting > maxTOMLNesting:
			return fmt.Errorf("%s:%d: more than the limit of %d braces and dots", path, number, maxTOMLNesting)
		}
	}
	return nil
}

// cliConfigPath follows the hcloud CLI, which uses ~/.config on macOS too.
func cliConfigPath() string {
	if path, set := os.LookupEnv("HCLOUD_CONFIG"); set {
		return path
	}
	if appData := os.Getenv("APPDATA"); appData != "" && filepath.Separator == '\\' {
		return filepath.Join(appData, "hcloud", "cli.toml")
	}
	home, err := os.UserHomeDir()
	if err != nil {
		home = "~"
	}
	return filepath.Join(home, ".config", "hcloud", "cli.toml")
}
