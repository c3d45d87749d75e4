package hetzner

import (
	"maps"
	"regexp"
	"strings"
	"sync"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
)

// OwnPrefix begins the keys of the labels that hstage keeps for itself.
const OwnPrefix = "hstage/"

// StageLabel names the stage whose file has made a resource.
const StageLabel = OwnPrefix + "stage"

// ReplacingLabel marks a server that is being made anew, until whoever asked for that removes it. Its value is
// Successor or, for a rebuild, the id of the last action before.
const (
	ReplacingLabel = OwnPrefix + "replacing"
	Successor      = "successor"
)

// KeepOwnLabels returns a copy of wanted with those of hstage's own that a resource has, since a PUT replaces all.
func KeepOwnLabels(wanted, has map[string]string) map[string]string {
	labels := map[string]string{}
	for key, value := range has {
		if strings.HasPrefix(key, OwnPrefix) {
			labels[key] = value
		}
	}
	maps.Copy(labels, wanted)
	return labels
}

// CheckLabel refuses a label that Hetzner would. hcloud-go does not know its rules for a prefix.
func CheckLabel(key, value string) error {
	const rule = "use at most 63 letters, digits and -_. that begin and end with a letter or digit"
	prefix, _, prefixed := strings.Cut(key, "/")
	switch {
	case prefixed && prefix == "hetzner.cloud":
		return Invalid("labels", "label %q has a prefix that Hetzner reserves", key)
	case prefixed && !IsHostName(prefix):
		return Invalid("labels", "label %q has a prefix that is not a domain name", key)
	case isLabel(key, value):
		return nil
	case isLabel(key, ""):
		return Invalid("labels", "label %q has the invalid value %q; %s", key, value, rule)
	}
	return Invalid("labels", "label %q has an invalid key; %s", key, rule)
}

func isLabel(key, value string) bool {
	valid, _ := hcloud.ValidateResourceLabels(map[string]any{key: value})
	return valid
}

var hostName = sync.OnceValue(func() *regexp.Regexp {
	const part = `[a-zA-Z0-9]([a-zA-Z0-9-]{0,61}[a-zA-Z0-9])?`
	return regexp.MustCompile(`^` + part + `(\.` + part + `)*$`)
})

// IsHostName reports whether Hetzner takes name for a server.
func IsHostName(name string) bool { return len(name) <= 253 && hostName().MatchString(name) }
