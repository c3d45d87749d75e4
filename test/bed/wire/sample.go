package wire

import (
	"hash/crc32"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var digits = regexp.MustCompile(`\d+`)

// Sample returns the steps for a test against a cluster, whose cases are dear: every write, and a
// quarter of the others, seeded by the test's name. With HSTAGE_TEST_FAULTS=all, as in CI, it is all.
func Sample(tb testing.TB, steps []Step) []Step {
	tb.Helper()
	if os.Getenv("HSTAGE_TEST_FAULTS") == "all" {
		return steps
	}
	return slices.DeleteFunc(slices.Clone(steps), func(s Step) bool {
		writes := !strings.HasPrefix(s.Request, http.MethodGet) && !strings.Contains(s.Request, "dryRun")
		name := digits.ReplaceAllString(s.Request, "") // a namespace's number differs from run to run
		return !writes && (crc32.ChecksumIEEE([]byte(name+tb.Name()))>>8+uint32(s.Nth))%4 != 0
	})
}
