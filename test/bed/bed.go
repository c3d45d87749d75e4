// Package bed gives tests the real things to run against: outside tools, our built binaries and Ansible.
// It imports no Kubernetes package; the cluster is in bed/cluster.
package bed

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Tool returns the path of an outside program. The test is skipped under -short, and fails if the
// program is missing.
func Tool(tb testing.TB, name string) string {
	tb.Helper()
	if testing.Short() {
		tb.Skipf("-short runs no outside tool, and this test needs %s", name)
	}
	path, err := exec.LookPath(name)
	if err != nil {
		tb.Fatalf("%s is not on PATH; `make test` installs it, and tools/with-tools runs any command with it", name)
	}
	return path
}

// Data returns a path below HSTAGE_TEST_DATA, the folder of other people's files that stay out of
// the repository. The test is skipped without that variable.
func Data(tb testing.TB, elem ...string) string {
	tb.Helper()
	dir := os.Getenv("HSTAGE_TEST_DATA")
	if dir == "" {
		tb.Skip("HSTAGE_TEST_DATA is not set; this test reads third-party files that are not in the repository")
	}
	path := filepath.Join(append([]string{dir}, elem...)...)
	if _, err := os.Stat(path); err != nil {
		tb.Fatalf("HSTAGE_TEST_DATA: %v", err)
	}
	return path
}

// startDir is the tested package's folder, noted before any test changes directory.
var startDir, _ = os.Getwd()

// Repo returns a path below the root of the checkout.
func Repo(tb testing.TB, elem ...string) string {
	tb.Helper()
	for dir := startDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return filepath.Join(append([]string{dir}, elem...)...)
		}
	}
	tb.Fatalf("no go.mod above %s", startDir)
	return ""
}

// WriteFile writes a file and the folders above it, and returns its path.
func WriteFile(tb testing.TB, dir, name, content string) string {
	tb.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		tb.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		tb.Fatal(err)
	}
	return path
}
