// Package install_test installs hstage in each of the ways that docs/install.md gives, with the real installers.
package install_test

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/cluster"
)

func TestMain(m *testing.M) { cluster.Main(m) }

var binaries = []string{"ansible-hcloud-inventory", "hcloud-server", "kubectl-hstage"}

// newShell has an empty home, and a PATH without the developer's own hstage or Krew.
func newShell(t *testing.T, env ...string) *bed.Shell {
	t.Helper()
	var dirs []string
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		dirs = append(dirs, withoutHstage(t, dir))
	}
	sh := bed.NewShell(t, append(env, "PATH="+strings.Join(dirs, string(os.PathListSeparator)), "KREW_NO_UPGRADE_CHECK=1")...)
	sh.Env = append(sh.Env, "TMPDIR="+t.TempDir())
	return sh
}

// withoutHstage returns dir, or if hstage is installed there, a folder of links to the rest.
func withoutHstage(t *testing.T, dir string) string {
	t.Helper()
	entries, _ := os.ReadDir(dir) // PATH may name folders that do not exist
	var rest []string
	for _, entry := range entries {
		if name := entry.Name(); !strings.HasSuffix(name, "hstage") && !strings.Contains(name, "hcloud-") && name != "kubectl-krew" {
			rest = append(rest, name)
		}
	}
	if len(rest) == len(entries) {
		return dir
	}
	links := t.TempDir()
	for _, name := range rest {
		bed.Must(t, os.Symlink(filepath.Join(dir, name), filepath.Join(links, name)))
	}
	return links
}

// newClone commits the work tree as it is to a new repository, and returns that repository's URL
// and a shell in a clone of it. The shell's Go has our caches and no network.
func newClone(t *testing.T) (sh *bed.Shell, url string) {
	t.Helper()
	for _, tool := range []string{"git", "goreleaser", "ansible-playbook"} {
		bed.Tool(t, tool) // or tools/with-tools would install it
	}
	sh = newShell(t, "GOPROXY=off", "GOTOOLCHAIN=local", "GOFLAGS=-trimpath -buildvcs=false", "CGO_ENABLED=0", "GIT_CONFIG_NOSYSTEM=1",
		"GOCACHE="+goEnv(t, "GOCACHE"), "GOMODCACHE="+goEnv(t, "GOMODCACHE"))
	sh.PrependPath(filepath.Join(goEnv(t, "GOROOT"), "bin"))
	bed.WriteFile(t, sh.Home, ".gitconfig", "[user]\nname = Test\nemail = test@example.com\n[gc]\nauto = 0\n[maintenance]\nauto = false\n")
	sh.MustRun("go", "telemetry", "off") // or it writes into the home after we have ended

	origin := t.TempDir()
	files, err := exec.CommandContext(t.Context(), "git", "-C", bed.Repo(t), "ls-files", "-z", "--cached", "--others", "--exclude-standard").Output()
	bed.Must(t, err)
	for name := range strings.SplitSeq(strings.TrimSuffix(string(files), "\x00"), "\x00") {
		if err := copyFile(t, name, origin); !errors.Is(err, fs.ErrNotExist) { // deleted, and not yet committed
			bed.Must(t, err)
		}
	}
	sh.MustRun("git", "-C", origin, "init")
	sh.MustRun("git", "-C", origin, "add", ".")
	sh.MustRun("git", "-C", origin, "commit", "--message", "All of it")
	url = "file://" + origin
	sh.Dir = filepath.Join(sh.Dir, "a clone")
	bed.Must(t, os.Mkdir(sh.Dir, 0o700))
	sh.MustRun("git", "clone", url, ".")
	return sh, url
}

func copyFile(t *testing.T, name, dir string) error {
	t.Helper()
	info, err := os.Stat(bed.Repo(t, name))
	if err != nil {
		return err
	}
	content, err := os.ReadFile(bed.Repo(t, name))
	if err != nil {
		return err
	}
	return os.Chmod(bed.WriteFile(t, dir, name, string(content)), info.Mode())
}

// overlay returns a new folder that is dir, by links, but for an empty folder at path.
func overlay(t *testing.T, dir string, path ...string) string {
	t.Helper()
	root := t.TempDir()
	level := root
	for _, own := range path {
		entries, err := os.ReadDir(dir)
		bed.Must(t, err)
		for _, entry := range entries {
			if entry.Name() != own {
				bed.Must(t, os.Symlink(filepath.Join(dir, entry.Name()), filepath.Join(level, entry.Name())))
			}
		}
		dir, level = filepath.Join(dir, own), filepath.Join(level, own)
		bed.Must(t, os.Mkdir(level, 0o700))
	}
	return root
}

func goEnv(t *testing.T, name string) string {
	t.Helper()
	value, err := exec.CommandContext(t.Context(), "go", "env", name).Output()
	bed.Must(t, err)
	return strings.TrimSpace(string(value))
}

// typed runs a line in a shell, which finds programs on the bed's PATH, and returns its output.
func typed(t *testing.T, sh *bed.Shell, line string) string {
	t.Helper()
	return strings.TrimSpace(sh.MustRun("sh", "-ec", line).Stdout)
}

// manual returns the lines of the first block of code under a heading of docs/install.md.
func manual(t *testing.T, heading string) string {
	t.Helper()
	_, section, _ := strings.Cut(read(t, bed.Repo(t, "docs", "install.md")), "# "+heading+"\n")
	_, rest, found := strings.Cut(section, "```sh\n")
	if !found {
		t.Fatalf("docs/install.md has no commands under %q", heading)
	}
	block, _, _ := strings.Cut(rest, "```")
	return block
}

// unpacked returns the files of a .tar.gz by name.
func unpacked(t *testing.T, path string) map[string]string {
	t.Helper()
	unzipped, err := gzip.NewReader(strings.NewReader(read(t, path)))
	bed.Must(t, err)
	files := map[string]string{}
	for archive := tar.NewReader(unzipped); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		bed.Must(t, err)
		content, err := io.ReadAll(archive)
		bed.Must(t, err)
		files[header.Name] = string(content)
	}
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	bed.Must(t, err)
	return string(content)
}
