package hetzner

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Selector is a label selector: terms that must all hold.
type Selector []selectorTerm

type selectorTerm struct {
	key     string
	values  []string // nil for any
	negated bool
}

var firstTerm = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*(?:(!?)([\w./-]+)|([\w./-]+)\s*(==?|!=)\s*([\w.-]*)|([\w./-]+)\s+(in|notin)\s*\(([\w\s.,-]+)\))\s*(,|$)`)
})

// ParseSelector refuses a selector that Hetzner would.
func ParseSelector(text string) (Selector, error) {
	const maxLength = 1000
	var selector Selector
	for rest := text; len(text) <= maxLength; {
		m := firstTerm().FindStringSubmatch(rest)
		if m == nil {
			break
		}
		term := selectorTerm{key: m[2] + m[3] + m[6], negated: m[1] == "!" || m[4] == "!=" || m[7] == "notin"}
		if m[2] == "" {
			term.values = strings.Split(m[5]+m[8], ",")
		}
		for i, value := range term.values {
			term.values[i] = strings.TrimSpace(value)
		}
		if !isLabel(term.key, "") || slices.ContainsFunc(term.values, func(value string) bool { return !isLabel(term.key, value) }) {
			break
		}
		if selector, rest = append(selector, term), rest[len(m[0]):]; m[9] == "" {
			return selector, nil
		}
	}
	return nil, Invalid("label_selector", "%q is not a label selector such as role=web,tier in (a,b)", text)
}

// Matches reports whether labels surely match. Hetzner does not say whether k!=v holds where k is missing.
func (s Selector) Matches(labels map[string]string) bool {
	return !slices.ContainsFunc(s, func(t selectorTerm) bool {
		value, present := labels[t.key]
		if t.values == nil {
			return present == t.negated
		}
		return !present || slices.Contains(t.values, value) == t.negated
	})
}
