package settings

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hstage/hstage/pkg/config"
	"github.com/hstage/hstage/pkg/inventory/internal/hosts"
	"github.com/hstage/hstage/pkg/suggest"
)

// choosingKeys decide the project or the hosts, so a misspelling of one is never ignored.
var choosingKeys = []string{
	"api_endpoint", "api_token", "api_token_env", "api_token_file", "hcloud_context", "images", "label_selector", "locations",
	"network", "source", "sources", "stage", "stage_file", "stage_kube", "status", "token", "types",
}

// heatOnlyKeys count as unknown here: other clouds' plugins have keys of these names, which people copy.
var heatOnlyKeys = []string{"hostnames", "private", "server_groups", "group_regex", "region", "project_id", "project_name", "username", "interface"}

const (
	writeToken  = "api_token, api_token_env, api_token_file or hcloud_context"
	writeFilter = "label_selector, locations, types, images, status or network"
)

// replacements are for keys that the rules below would get wrong. token_env is the official plugin's old name.
var replacements = map[string]string{"token_env": "api_token_env", "state": "status", "states": "status", "names": "label_selector"}

// purposes say what an unknown key was meant for, by a word in it. The first that fits counts, so group_by_label
// only makes groups, while exclude_groups chooses hosts.
var purposes = []struct{ words, write string }{
	{"token credential project context account profile auth apikey", writeToken},
	{"endpoint url", "api_endpoint"},
	{"filter select selector exclude include only limit match query where skip ignore placement", writeFilter},
	{"group prefix suffix var hostvar cache ansible ssh compose timeout", ""},
	{"api hcloud", writeToken},
	{"stage env environment", "stage or label_selector"},
	{"location region zone datacenter dc", "locations"},
	{"type arch architecture", "types"},
	{"image os", "images"},
	{"status state running", "status"},
	{"network net subnet vpc", "network"},
	{"stack", "source: heat and stacks"},
	{"label tag role host server instance id pattern regex", "label_selector"},
}

// replacementFor returns the keys to write in place of one that was meant to choose the project or the hosts, or "".
func replacementFor(key string) string {
	if write := replacements[key]; write != "" {
		return write
	}
	words := strings.Split(hosts.Identifier(strings.ToLower(key)), "_")
	for _, purpose := range purposes {
		for meant := range strings.FieldsSeq(purpose.words) {
			if slices.ContainsFunc(words, func(word string) bool { return isSpellingOf(strings.TrimSuffix(word, "s"), meant) }) {
				return purpose.write
			}
		}
	}
	return ""
}

func isSpellingOf(word, meant string) bool {
	const short = 5 // shorter words are all near each other, and so are connect and context
	if strings.HasPrefix(word, "connect") || len(word) < short || len(meant) < short {
		return word == meant
	}
	return strings.Contains(word, meant) || word[0] == meant[0] && suggest.Nearest(word, []string{meant}) != ""
}

// ignoredKeys collects the keys that the plugins we replace ignore, so that their files keep working.
type ignoredKeys struct {
	allowed bool
	paths   []string
}

// isForOlderPlugin reports whether the file could have been written for hetzner.hcloud.hcloud or netgo-hcloud.
func isForOlderPlugin(root config.Value) bool {
	plugin, _ := root.Lookup("plugin")
	_, source := root.Lookup("source")
	_, sources := root.Lookup("sources")
	return strings.Contains(plugin, "hcloud") && !source && !sources
}

func (k *ignoredKeys) skip(path string, known bool) bool {
	if !k.allowed {
		return false
	}
	skipped := slices.Contains(heatOnlyKeys, path) || replacements[path] != "" || !known && !slices.Contains(choosingKeys, suggest.Nearest(path, config.Keys[document]()))
	if skipped {
		k.paths = append(k.paths, path)
	}
	return skipped
}

// report records an error for each key that was meant to choose, and returns a warning for each other.
func (k *ignoredKeys) report(file *config.File) (warnings []string) {
	known := slices.DeleteFunc(config.Keys[document](), func(key string) bool { return slices.Contains(heatOnlyKeys, key) })
	for _, path := range k.paths {
		if write := replacementFor(path); write != "" && !strings.HasPrefix(path, "keyed_groups[") {
			file.Errorf(path, "unknown key %q, which seems meant to choose the project or the hosts; write %s, or remove it", path, write)
		} else {
			warnings = append(warnings, fmt.Sprintf("%s: the key %q has no effect%s", file.Position(path), path, suggest.Hint(path, known)))
		}
	}
	return warnings
}
