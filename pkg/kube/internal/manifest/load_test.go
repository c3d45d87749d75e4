package manifest

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/hstage/hstage/test/bed"
)

func loadNames(t *testing.T, in Input) string {
	t.Helper()
	objects, err := Load(t.Context(), in)
	if err != nil {
		return err.Error()
	}
	var names []string
	for _, object := range objects {
		names = append(names, object.GetName())
	}
	return strings.Join(names, " ")
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "mes données, [1]")
	wide, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+thing("utf16"))))
	bed.WriteFile(t, dir, "1.YAML", "\ufeff"+thing("bom"))
	bed.WriteFile(t, dir, "2 é.yml", string(wide))
	bed.WriteFile(t, dir, "3.yaml", thing("first")+"---\n\ufeff"+thing("concatenated"))
	bed.WriteFile(t, dir, "4.yaml", strings.ReplaceAll(thing("old-mac")+"...\n"+thing("too"), "\n", "\r"))
	bed.WriteFile(t, dir, "._1.yaml", "\x00\x05\x16\x07")
	if got, want := loadNames(t, Input{Paths: []string{dir}}), "bom utf16 first concatenated old-mac too"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestPathsAsKubectlTakesThem(t *testing.T) {
	t.Chdir(t.TempDir())
	bed.WriteFile(t, ".", "a.yaml", thing("a"))
	bed.WriteFile(t, ".", "b.txt", thing("b"))
	bed.WriteFile(t, "only/below", "c.yaml", thing("c"))
	for path, want := range map[string]string{
		"b.txt": "b", "*.yaml": "a", "a.yaml,b.txt": "a b", "missing.yaml": "missing.yaml: ", "only": "no objects in only; a folder gives",
	} {
		if got := loadNames(t, Input{Paths: []string{path}}); !strings.HasPrefix(got, want) {
			t.Errorf("-f %s: got %s, want %s", path, got, want)
		}
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return copy(p, strings.Repeat("a: b\n", len(p)/5+1)), nil }

func TestAnEndlessStreamIsRefused(t *testing.T) {
	if got := loadNames(t, Input{Paths: []string{"-"}, Stdin: endless{}}); !strings.HasPrefix(got, "stdin") || !strings.Contains(got, "64 MiB") {
		t.Error(got)
	}
}

func TestASilentStreamEndsWithTheRun(t *testing.T) {
	silent, writer := io.Pipe()
	defer writer.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Load(ctx, Input{Paths: []string{"-"}, Stdin: silent}); err == nil || !strings.Contains(err.Error(), "interrupted") {
		t.Error(err)
	}
}

func TestAURLsCredentialsStayWithItsHost(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization")+r.Header.Get("Referer") != "" {
			t.Errorf("another host was sent %v", r.Header)
		}
		http.NotFound(w, r)
	}))
	defer other.Close()
	server := httptest.NewServer(http.RedirectHandler(other.URL, http.StatusFound))
	defer server.Close()
	address := strings.Replace(server.URL, "//", "//user:marker@", 1) + "/a.yaml?token=marker"
	if got, want := loadNames(t, Input{Paths: []string{address}}), server.URL+"/a.yaml: the server answered 404 Not Found"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestKustomizesErrorsQuoteNoSecret(t *testing.T) {
	const secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {a: %s}\n"
	for name, files := range map[string][2]string{
		"a literal without a key": {"secretGenerator: [{name: s, literals: [marker]}]", ""},
		"a Secret without a name": {"resources: [s.yaml]", "apiVersion: v1\nkind: Secret\nstringData: {a: marker}"},
		"a bad inline patch":      {"resources: [s.yaml]\npatches: [{patch: 'stringData: [marker'}]", fmt.Sprintf(secret, "b")},
		"an unquoted star":        {"resources: [s.yaml]", fmt.Sprintf(secret, "*marker")},
		"a repeated literal":      {"secretGenerator: [{name: s, literals: [a=marker, a=marker]}]", ""},
	} {
		dir := t.TempDir()
		bed.WriteFile(t, dir, "kustomization.yaml", files[0])
		bed.WriteFile(t, dir, "s.yaml", files[1])
		if got := loadNames(t, Input{Kustomize: dir}); !strings.HasPrefix(got, "kustomization "+dir) || strings.Contains(got, "marker") {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestAKustomizationIsHeldToTheLimits(t *testing.T) {
	for want, resource := range map[string]string{
		"aliases expand to more than":     aliasBomb(),
		"an alias inside its own anchor":  header + "a: &a [*a]\n",
		"larger than the limit of 64 MiB": strings.Repeat(" ", maxFileSize+1),
	} {
		dir := t.TempDir()
		bed.WriteFile(t, dir, "kustomization.yaml", "resources: [r.yaml]")
		bed.WriteFile(t, dir, "r.yaml", resource)
		if got := loadNames(t, Input{Kustomize: dir}); !strings.Contains(got, "r.yaml") || !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
