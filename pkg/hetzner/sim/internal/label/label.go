// Package label holds Hetzner's rules for labels and label selectors.
package label

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	word      = regexp.MustCompile(`^[a-zA-Z0-9]([-_.a-zA-Z0-9]*[a-zA-Z0-9])?$`)
	subdomain = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`)
)

// Check returns why a user may not set these labels, or nil.
func Check(labels map[string]string) error {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		switch {
		case !validKey(key):
			return fmt.Errorf("label key %q is malformed", key)
		case strings.HasPrefix(key, "hetzner.cloud/"):
			return fmt.Errorf("label key %q has a reserved prefix", key)
		case !validValue(labels[key]):
			return fmt.Errorf("the value of label %q is malformed", key)
		}
	}
	return nil
}

func validKey(key string) bool {
	if prefix, name, ok := strings.Cut(key, "/"); ok {
		return len(prefix) <= 253 && subdomain.MatchString(prefix) && validWord(name)
	}
	return validWord(key)
}

func validValue(value string) bool { return value == "" || validWord(value) }

func validWord(s string) bool { return len(s) <= 63 && word.MatchString(s) }
