package label

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Selector is a parsed label selector. The zero value matches everything.
type Selector struct {
	terms              []term
	negationNeedsLabel bool
}

type term struct {
	key     string
	values  []string // nil asks only for the key
	negated bool
}

var (
	setTerm        = regexp.MustCompile(`^(\S+)\s+(in|notin)\s*\((.*\S.*)\)$`)
	comparisonTerm = regexp.MustCompile(`^([^=!\s]+)\s*(==|=|!=)\s*(.*)$`)
)

// Parse reads a selector. With negationNeedsLabel, "k!=v" and "k notin (v)" match only where k is set.
func Parse(text string, negationNeedsLabel bool) (Selector, error) {
	selector := Selector{negationNeedsLabel: negationNeedsLabel}
	if text == "" {
		return selector, nil
	}
	for _, part := range splitTerms(text) {
		t := parseTerm(strings.TrimSpace(part))
		if !validKey(t.key) || slices.ContainsFunc(t.values, func(v string) bool { return !validValue(v) }) {
			return Selector{}, fmt.Errorf("%q is not a term of a label selector", part)
		}
		selector.terms = append(selector.terms, t)
	}
	return selector, nil
}

// splitTerms cuts at the commas outside parentheses.
func splitTerms(text string) []string {
	var parts []string
	start, inSet := 0, false
	for i, r := range text {
		switch {
		case r == '(' || r == ')':
			inSet = r == '('
		case r == ',' && !inSet:
			parts, start = append(parts, text[start:i]), i+1
		}
	}
	return append(parts, text[start:])
}

func parseTerm(text string) term {
	if m := setTerm.FindStringSubmatch(text); m != nil {
		values := strings.Split(m[3], ",")
		for i := range values {
			values[i] = strings.TrimSpace(values[i])
		}
		return term{key: m[1], values: values, negated: m[2] == "notin"}
	}
	if m := comparisonTerm.FindStringSubmatch(text); m != nil {
		return term{key: m[1], values: []string{m[3]}, negated: m[2] == "!="}
	}
	key, negated := strings.CutPrefix(text, "!")
	return term{key: key, negated: negated}
}

// Matches reports whether every term holds for labels.
func (s Selector) Matches(labels map[string]string) bool {
	for _, t := range s.terms {
		value, present := labels[t.key]
		if !present && t.values != nil && s.negationNeedsLabel {
			return false
		}
		if found := present && (t.values == nil || slices.Contains(t.values, value)); found == t.negated {
			return false
		}
	}
	return true
}
