package rdns

import (
	"maps"
	"slices"
	"strings"

	"github.com/hstage/hstage/pkg/hetzner"
)

// Describe returns the Host of the Spec that a resource meets, or "". others has, by address, each record that
// someone has set and that Spec does not cover.
func Describe(owner any) (host string, others map[string]string) {
	pointers, others := pointersOf(owner), map[string]string{}
	for _, p := range pointers {
		if _, many := locate(owner, p.ip); many != nil {
			maps.Copy(others, *many)
		} else {
			others[p.ip.String()] = p.host
		}
		host = strings.TrimSuffix(p.host, ".")
	}
	if pointsAt(host, "") || !hetzner.IsHostName(host) || slices.ContainsFunc(pointers, func(p pointer) bool { return !p.is(host) }) {
		host, pointers = "", nil
	}
	for _, p := range pointers {
		delete(others, p.ip.String())
	}
	maps.DeleteFunc(others, func(_, has string) bool { return pointsAt(has, "") })
	return host, others
}
