// Package config reads a YAML file into a struct, strictly, and reports every problem with its line.
//
// A field's key is its `yaml:"name"` tag; `yaml:",inline"` lifts a struct's keys into its parent, and
// `choices:"a,b"` limits text or a list of text. Absent and null keys leave a field as it was, so defaults
// go in first. Text is taken as it is written: 1.30, 007 and no stay what they look like.
//
// A key's path is written as in messages: pools[0].labels.tier.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/hstage/hstage/pkg/redact"
)

// Limits on a file, far above real use.
const (
	MaxSize     = 1 << 20
	maxDepth    = 64
	maxValues   = 200_000  // with aliases expanded
	maxText     = 16 << 20 // likewise
	maxPath     = 512      // bytes in the keys that lead to one value, as each value keeps its path
	maxShown    = 20       // problems in one error
	maxProblems = 1000     // any more are only counted
)

// File knows where the keys of a parsed file are, and collects its problems.
type File struct {
	Name string

	start    int // the line of a part
	lines    map[string]int
	given    map[string]bool
	rejected map[string]bool
	misspelt map[string]bool
	problems []problem
	unlisted int
}

type problem struct {
	line    int
	message string
}

// Options adjust Parse. The zero value is strict.
type Options struct {
	// IgnoreUnknown is for a file that another program owns.
	IgnoreUnknown bool
	// Skip is asked about each key of a struct, and whether the struct has it. A key that it skips keeps only its line.
	Skip func(path string, known bool) bool
	// Values replace what the file has at their paths, as after decrypting or templating. An error rejects the key.
	Values map[string]any
	// Overlay are the keys that lead to a map which is merged over the top of the file: maps by key, while null
	// removes a key and all else replaces it.
	Overlay []string
	// Text rewrites each single value before it is decoded.
	Text func(string) string
}

// Parse decodes text into the struct that into points to. The File is nil only if text is not YAML that
// can be read at all. Otherwise the error is File.Err, and a caller may add its own findings first.
func Parse(name string, text []byte, into any) (*File, error) {
	return Options{}.Parse(name, text, into)
}

// Parse is the function Parse with these options.
func (o Options) Parse(name string, text []byte, into any) (*File, error) {
	root, err := parseDocument(name, text)
	if err != nil {
		return nil, err
	}
	return o.decode(name, 1, root, into)
}

// ParsePart is Parse for a part of a file. Paths start at that part, and lines are the whole file's.
func (o Options) ParsePart(part Value, into any) (*File, error) {
	return o.decode(part.file.Name, part.file.Line(part.path), part.node, into)
}

func (o Options) decode(name string, start int, root *yaml.Node, into any) (*File, error) {
	file := &File{Name: name, start: start, lines: map[string]int{}, given: map[string]bool{}, rejected: map[string]bool{}, misspelt: map[string]bool{}}
	if root != nil {
		top := Value{file: file, options: &o, node: root}
		if o.Overlay != nil {
			top.node = top.overlaid(o.Overlay)
		}
		top.decode(reflect.ValueOf(into).Elem())
	}
	return file, file.Err()
}

// Has reports whether the file gives path a value other than null.
func (f *File) Has(path string) bool { return f.given[path] }

// Mentions reports whether the file has the key at path, even if it is null.
func (f *File) Mentions(path string) bool { return f.lines[path] > 0 }

// IsEmpty reports whether the file has none of the keys that were read.
func (f *File) IsEmpty() bool { return len(f.lines) == 0 }

// Line returns the line of path, or else of the nearest key above it, or else the first.
func (f *File) Line(path string) int {
	for ; path != ""; path = parent(path) {
		if line, ok := f.lines[path]; ok {
			return line
		}
	}
	return f.start
}

// Position returns "NAME:LINE" for path.
func (f *File) Position(path string) string { return fmt.Sprintf("%s:%d", f.Name, f.Line(path)) }

// Errorf records a problem at the line of path. It is dropped if decoding has already rejected that
// key or one above it, or found it misspelt, because it would only follow from that.
func (f *File) Errorf(path, format string, args ...any) {
	for above := path; ; above = parent(above) {
		if f.rejected[above] || f.misspelt[above] && !f.given[above] {
			return
		}
		if above == "" {
			break
		}
	}
	f.add(f.Line(path), format, args...)
}

func (f *File) add(line int, format string, args ...any) {
	if f.full() {
		f.unlisted++
		return
	}
	f.problems = append(f.problems, problem{line, fmt.Sprintf(format, args...)})
}

func (f *File) full() bool { return len(f.problems) >= maxProblems }

// Err returns the problems found so far, one "NAME:LINE: message" a line in the file's order, or nil.
// Of many it names the first and counts the rest.
func (f *File) Err() error { return errors.Join(f.first(maxShown)...) }

// Problems is Err with an error for each problem, up to far more than a real file has.
func (f *File) Problems() []error { return f.first(maxProblems) }

func (f *File) first(n int) []error {
	problems := slices.Clone(f.problems)
	slices.SortStableFunc(problems, func(a, b problem) int { return cmp.Compare(a.line, b.line) })
	seen := map[problem]bool{} // an anchor's fault shows wherever it is used
	problems = slices.DeleteFunc(problems, func(p problem) bool {
		repeated := seen[p]
		seen[p] = true
		return repeated
	})
	var errs []error
	for _, p := range problems[:min(n, len(problems))] {
		errs = append(errs, fmt.Errorf("%s:%d: %s", f.Name, p.line, redact.Logins(p.message)))
	}
	if more := len(problems) - len(errs) + f.unlisted; more > 0 {
		errs = append(errs, fmt.Errorf("%s: and %d more", f.Name, more))
	}
	return errs
}

// Resolve turns a path that the file names into one to open: ~ is the home folder, and a relative path
// starts at the file's folder. An empty path stays empty.
func (f *File) Resolve(path string) string {
	if path = ExpandHome(path); path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(f.Name), path)
}

// ExpandHome replaces a leading ~ by the home folder.
func ExpandHome(path string) string {
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		return filepath.Join(home, path[1:])
	}
	return path
}

// Join returns the path of key inside the map at path, which is "" for the top of the file.
func Join(path, key string) string {
	if path == "" {
		return key
	}
	return path + "." + key
}

func parent(path string) string {
	return path[:max(0, strings.LastIndexAny(path, ".["))]
}
