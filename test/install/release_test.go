package install_test

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/hstage/hstage/test/bed"
)

// withoutCompiler makes `go build` write down its command line in place of a binary, so that every
// platform can be packed without being compiled.
func withoutCompiler(t *testing.T, sh *bed.Shell) {
	t.Helper()
	standIn := bed.WriteFile(t, t.TempDir(), "go", `#!/bin/sh
[ "$1" = build ] || exec '`+filepath.Join(goEnv(t, "GOROOT"), "bin", "go")+`' "$@"
line="$GOOS-$GOARCH CGO_ENABLED=$CGO_ENABLED $*"
while [ "$1" != -o ]; do shift; done
echo "$line" >"$2" && chmod +x "$2"
`)
	bed.Must(t, os.Chmod(standIn, 0o700))
	sh.PrependPath(filepath.Dir(standIn))
}

func TestRelease(t *testing.T) {
	t.Parallel()
	sh, _ := newClone(t)
	withoutCompiler(t, sh)
	typed(t, sh, "git tag v1.2.3 && git tag -m candidate v1.2.3-rc.1 && make release")
	dist := filepath.Join(sh.Dir, "dist")

	want := []string{"kubectl-hstage_1.2.3_windows_amd64.zip", "kubectl-hstage_1.2.3_windows_arm64.zip", "hstage-hcloud-1.2.3.tar.gz"}
	for _, platform := range []string{"linux-amd64", "linux-arm64", "darwin-amd64", "darwin-arm64"} {
		stem := "hstage_1.2.3_" + strings.Replace(platform, "-", "_", 1)
		tarball := "hstage-hcloud-1.2.3-" + platform + ".tar.gz"
		want = append(want, tarball, stem+".tar.gz", "kubectl-"+stem+".tar.gz")
		if strings.HasPrefix(platform, "linux") {
			want = append(want, stem+".deb", stem+".rpm")
			bed.Mentions(t, read(t, dist, stem+".rpm"), installedNames...) // its header is not compressed
		}
		collection := unpacked(t, filepath.Join(dist, tarball))
		bed.Mentions(t, collection["MANIFEST.json"], `"version": "1.2.3"`)
		bed.Mentions(t, collection["LICENSE"], "Apache License")
		for _, name := range binaries {
			bed.Mentions(t, collection["bin/"+name], platform+" CGO_ENABLED=0", "-s -w", "stamped=v1.2.3", "./cmd/"+name)
		}
	}
	slices.Sort(want)

	forGalaxy := unpacked(t, filepath.Join(dist, "galaxy", "hstage-hcloud-1.2.3.tar.gz"))
	bed.Mentions(t, forGalaxy["MANIFEST.json"], `"version": "1.2.3"`)
	bed.Mentions(t, forGalaxy["LICENSE"], "Apache License")
	bed.Mentions(t, forGalaxy["CHANGELOG.md"], "# Changelog")
	for name := range forGalaxy {
		if strings.HasPrefix(name, "bin/") || strings.Contains(name, "-") && path.Dir(name) != "plugins/netgo" {
			t.Errorf("Galaxy would refuse %s", name)
		}
	}

	sums := checksums(t, dist)
	bed.Equal(t, "files with a checksum", slices.Sorted(maps.Keys(sums)), want)
	bed.Equal(t, "krew/hstage.yaml", krewManifest(t, bed.Repo(t, "krew", "hstage.yaml"), nil), krewManifest(t, filepath.Join(dist, "krew", "hstage.yaml"), sums))

	t.Run("the published files pass their checksums", func(t *testing.T) {
		release := publish(t, sh)
		bed.Equal(t, "files", strings.Fields(typed(t, sh, "LC_ALL=C ls '"+release+"'")), slices.Sorted(slices.Values(append(want, "checksums.txt", "hstage.yaml"))))
		bed.Equal(t, "checksums", checksums(t, release), sums)
	})
	t.Run("deb", func(t *testing.T) {
		if _, err := exec.LookPath("dpkg-deb"); err != nil {
			t.Skip("this system has no dpkg-deb")
		}
		typed(t, sh, "dpkg-deb --extract dist/hstage_1.2.3_linux_arm64.deb ~/root")
		bed.Mentions(t, read(t, sh.Home, "root/usr/bin/kubectl_complete-hstage"), "linux-arm64", "./cmd/kubectl-hstage")
		bed.Equal(t, "programs", strings.Fields(typed(t, sh, "ls ~/root/usr/bin")), installedNames)
	})
	t.Run("the workflow builds the tag that was pushed", func(t *testing.T) {
		step := regexp.MustCompile(`run: (make release.*)`).FindStringSubmatch(read(t, sh.Dir, ".github/workflows/release.yaml"))[1]
		typed(t, sh, "export GITHUB_REF_NAME=v1.2.3-rc.1; "+step)
		for name := range checksums(t, dist) {
			bed.Mentions(t, name, "1.2.3-rc.1")
		}
	})
	t.Run("a snapshot on a Mac, after edits", func(t *testing.T) {
		typed(t, sh, "echo >>LICENSE && GOOS=darwin GOARCH=arm64 make dist")
		bed.Equal(t, "files", slices.Sorted(maps.Keys(checksums(t, dist))), []string{
			"hstage-hcloud-1.2.3-dirty-darwin-arm64.tar.gz", "hstage-hcloud-1.2.3-dirty.tar.gz",
			"hstage_1.2.3-dirty_darwin_arm64.tar.gz", "kubectl-hstage_1.2.3-dirty_darwin_arm64.tar.gz",
		})
		bed.Mentions(t, sh.Run("make", "release").Stderr, "dirty state")
	})
}

// checksums verifies checksums.txt, and returns its sums by file name.
func checksums(t *testing.T, dist string) map[string]string {
	t.Helper()
	sums := map[string]string{}
	for line := range strings.Lines(read(t, dist, "checksums.txt")) {
		sum, name, _ := strings.Cut(strings.TrimSpace(line), "  ")
		bed.Equal(t, "checksum of "+name, sum, fmt.Sprintf("%x", sha256.Sum256([]byte(read(t, dist, name)))))
		sums[path.Base(name)] = sum
	}
	return sums
}

// publish runs the workflow's last step with a gh that copies the files into one folder, which it returns.
func publish(t *testing.T, sh *bed.Shell) string {
	t.Helper()
	_, step, _ := strings.Cut(read(t, sh.Dir, ".github/workflows/release.yaml"), "run: |\n")
	release := t.TempDir()
	gh := `gh() { for file; do [[ $file != dist/* ]] || cp "$file" '` + release + `'; done; }`
	typed(t, sh, "GITHUB_REF_NAME=v1.2.3 bash -e '"+bed.WriteFile(t, t.TempDir(), "publish", gh+"\n"+step)+"'")
	return release
}

// krewManifest reads a manifest, with its version blanked and its platforms in one order. It takes
// the checksums out, after comparing them with sums if there are any.
func krewManifest(t *testing.T, file string, sums map[string]string) map[string]any {
	t.Helper()
	var manifest map[string]any
	bed.Must(t, yaml.Unmarshal([]byte(read(t, file)), &manifest))
	spec := manifest["spec"].(map[string]any)
	version := strings.TrimPrefix(spec["version"].(string), "v")
	spec["version"] = strings.Replace(spec["version"].(string), version, "VERSION", 1)
	platforms := spec["platforms"].([]any)
	for _, entry := range platforms {
		platform := entry.(map[string]any)
		uri, sum := platform["uri"].(string), fmt.Sprint(platform["sha256"])
		if !regexp.MustCompile(`^[0-9a-f]{64}$`).MatchString(sum) || (sums != nil && sum != sums[path.Base(uri)]) {
			t.Errorf("%s: %s has the checksum %s", file, uri, sum)
		}
		platform["uri"], platform["sha256"] = strings.ReplaceAll(uri, version, "VERSION"), ""
	}
	slices.SortFunc(platforms, func(a, b any) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	return manifest
}
