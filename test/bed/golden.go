package bed

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/aymanbagabas/go-udiff"
)

// Update is the -update flag: rewrite expected output instead of comparing with it.
var Update = flag.Bool("update", false, "rewrite golden files")

// Golden compares got with the file at path, or rewrites that file under -update.
func Golden(tb testing.TB, path, got string) {
	tb.Helper()
	if *Update {
		WriteFile(tb, filepath.Dir(path), filepath.Base(path), got)
		return
	}
	want, err := os.ReadFile(path)
	if err != nil {
		tb.Fatalf("%v; -update writes it", err)
	}
	if diff := udiff.Unified(path, "got", string(want), got); diff != "" {
		tb.Errorf("output differs; -update rewrites the file\n%s", diff)
	}
}
