package bed

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// Must ends the test on an error.
func Must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// Equal fails the test, with a diff, unless got is want.
func Equal[T any](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		tb.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// Mentions looks for parts in text that Ansible may have wrapped.
func Mentions(tb testing.TB, text string, parts ...string) {
	tb.Helper()
	for _, part := range parts {
		if !strings.Contains(squeezed(text), squeezed(part)) {
			tb.Errorf("no %q in:\n%s", part, text)
		}
	}
}

// Omits is the opposite of Mentions.
func Omits(tb testing.TB, text string, parts ...string) {
	tb.Helper()
	for _, part := range parts {
		if strings.Contains(squeezed(text), squeezed(part)) {
			tb.Errorf("%q is in:\n%s", part, text)
		}
	}
}

func squeezed(text string) string { return strings.Join(strings.Fields(text), "") }
