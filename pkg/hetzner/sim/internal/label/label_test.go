package label

import (
	"slices"
	"strings"
	"testing"
)

func TestCheck(t *testing.T) {
	longest := strings.Repeat("a", 63)
	for _, tc := range []struct {
		key, value string
		valid      bool
	}{
		{"a", "", true},
		{"A-b_c.9", "A-b_c.9", true},
		{"example.com/" + longest, longest, true},
		{"", "a", false},
		{longest + "a", "", false},
		{"a", longest + "a", false},
		{"-a", "", false},
		{"a", "b.", false},
		{"a", "b c", false},
		{"a", "é", false},
		{"a", "b\n", false},
		{"a/b/c", "", false},
		{"Example.com/a", "", false},
		{strings.Repeat("a.", 127) + "a/b", "", false},
		{"hetzner.cloud/a", "", false},
	} {
		if err := Check(map[string]string{tc.key: tc.value}); (err == nil) != tc.valid {
			t.Errorf("%q=%q: %v", tc.key, tc.value, err)
		}
	}
}

func TestSelector(t *testing.T) {
	labels := map[string]string{"stage": "dev", "hcloud/node-group": "a", "manual": ""}
	for text, want := range map[string][2]bool{ // the second is with negationNeedsLabel
		"": {true, true}, "stage": {true, true}, "!stage": {}, "role": {}, "!role": {true, true},
		"stage=dev": {true, true}, "stage == dev": {true, true}, "stage=de": {}, "manual=": {true, true}, "role=": {},
		"stage!=dev": {}, "stage!=prod": {true, true}, "role!=db": {true, false},
		"stage in (prod, dev)": {true, true}, "stage in (prod)": {}, "role in (db)": {},
		"stage notin (prod,dev)": {}, "stage notin (prod)": {true, true}, "role notin (db)": {true, false},
		"stage in (a,dev), hcloud/node-group=a,!role": {true, true}, "stage=dev,stage=prod": {},
	} {
		for i, needsLabel := range []bool{false, true} {
			if selector, err := Parse(text, needsLabel); err != nil || selector.Matches(labels) != want[i] {
				t.Errorf("%q (negationNeedsLabel: %t) should match: %t; error: %v", text, needsLabel, want[i], err)
			}
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for _, text := range []string{",", "a,", "=b", "a=b=c", "a b", "a=b or a=c", "a in ()", "a in (b", "a in b", "!a=b", "a=*"} {
		if _, err := Parse(text, false); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

// FuzzSelector writes an accepted selector out in its most general form, which must mean the same.
func FuzzSelector(f *testing.F) {
	for _, seed := range []string{"a", "!a, b == c", "a!=", "a in (b, c),d/e notin (f,)", "a in (b", "a=(,)"} {
		f.Add(seed, "a", "b")
	}
	f.Fuzz(func(t *testing.T, text, key, value string) {
		selector, err := Parse(text, false)
		if err != nil {
			return
		}
		labels, want := map[string]string{key: value}, true
		var parts []string
		for _, term := range selector.terms {
			part, opposite := term.key, "!"+term.key
			if term.values != nil {
				set := " (" + strings.Join(term.values, ",") + "," + term.values[0] + ")"
				part, opposite = term.key+" in"+set, term.key+" notin"+set
			}
			holds := term.key == key && (term.values == nil || slices.Contains(term.values, value))
			if term.negated {
				part, holds = opposite, !holds
			}
			parts, want = append(parts, part), want && holds
		}
		again, err := Parse(strings.Join(parts, ","), false)
		if err != nil || selector.Matches(labels) != want || again.Matches(labels) != want {
			t.Errorf("%q and %q should match %v: %t; error: %v", text, parts, labels, want, err)
		}
	})
}
