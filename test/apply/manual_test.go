package apply_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/hstage/hstage/test/bed"
)

func TestTheManualsSessionIsReal(t *testing.T) {
	u := newUser(t)
	page, err := os.ReadFile(bed.Repo(t, "docs", "apply.md"))
	if err != nil {
		t.Fatal(err)
	}
	want := regexp.MustCompile("(?s)```console\n(.*?)```").FindStringSubmatch(string(page))[1]
	var got strings.Builder
	for line := range strings.Lines(want) {
		if command, typed := strings.CutPrefix(line, "$ kubectl hstage "); typed {
			args := strings.Fields(command)
			args[2] = bed.Repo(t, args[2])
			o := u.hstage(t.Context(), "", args...)
			got.WriteString(line + duration.ReplaceAllString(o.Stdout+o.Stderr, " in 0.1s"))
		}
	}
	if got.String() != want {
		t.Errorf("docs/apply.md must show:\n%s", &got)
	}
}
