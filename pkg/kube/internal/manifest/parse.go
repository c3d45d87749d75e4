package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"

	"go.yaml.in/yaml/v4"

	"github.com/hstage/hstage/internal/yamlsyntax"
	"github.com/hstage/hstage/pkg/kube/internal/parallel"
)

// Limits on one file. The API server takes 3 MiB an object, and real schemas nest about 60 deep.
const (
	maxFileSize = 64 << 20
	maxDepth    = 500
	maxAliased  = 500_000 // values that aliases stand for; 64 bytes of text count as one
	// maxEntries counts lines and commas, which bound the values: each takes some 200 bytes to parse.
	maxEntries = 2_000_000
)

var (
	errAliasBomb = fmt.Errorf("aliases expand to more than %d values", maxAliased)
	errTooDeep   = fmt.Errorf("nested more than %d levels deep, or an alias inside its own anchor", maxDepth)
)

// document is a part of a file that parses by itself.
type document struct {
	file      string
	text      []byte
	offset    int           // lines before it
	generated bool          // its lines mean nothing to the user
	aliased   *atomic.Int64 // shared by the file's documents
	inAlias   bool
}

func (d document) at(node *yaml.Node) Position {
	if d.generated {
		return Position{File: d.file}
	}
	return Position{File: d.file, Line: d.offset + node.Line}
}

// Parse reads the objects in UTF-8 text, YAML or JSON. Its error lists every faulty document.
func Parse(name string, text []byte) ([]Object, error) {
	return parse(document{file: name, text: text})
}

// ParseGenerated is Parse for text that no user has seen, so that positions have no line.
func ParseGenerated(name string, text []byte) ([]Object, error) {
	return parse(document{file: name, text: text, generated: true})
}

func parse(file document) ([]Object, error) {
	file.aliased = new(atomic.Int64)
	if !bytes.Contains(file.text, []byte("\n")) {
		file.text = bytes.ReplaceAll(file.text, []byte("\r"), []byte("\n"))
	}
	if bytes.Count(file.text, []byte("\n"))+bytes.Count(file.text, []byte(",")) > maxEntries {
		return nil, fmt.Errorf("%s: more than the limit of %d lines and commas; split it into several files", file.file, maxEntries)
	}
	file.text = bytes.ReplaceAll(file.text, []byte("\n\ufeff"), []byte("\n")) // files joined with cat keep their byte order marks
	documents := file.split()
	objects, errs := make([][]Object, len(documents)), make([]error, len(documents))
	err := parallel.Each(documents, runtime.GOMAXPROCS(0), func(i int, d document) error {
		if file.aliased.Load() <= maxAliased {
			objects[i], errs[i] = d.parse()
		}
		return nil
	})
	if err := errors.Join(append(errs, err)...); err != nil {
		return nil, err
	}
	return slices.Concat(objects...), nil
}

func (d document) parse() ([]Object, error) {
	roots, isJSON := jsonDocuments(d.text)
	if !isJSON {
		err := d.commentInJSON()
		if err != nil {
			return nil, err
		}
		if roots, err = (yamlsyntax.Text{Name: d.file, Content: d.text, Offset: d.offset, MaxDepth: maxDepth}).Documents(); err != nil {
			return nil, err
		}
	}
	var objects []Object
	for _, root := range roots {
		found, err := d.objects(root)
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

// split cuts a file at `---` and `...`, which YAML allows at the start of no other line. That lets
// documents parse at once, and finds one that follows `...` without a `---`.
func (d document) split() []document {
	var documents []document
	start, startLine, end, line := 0, 0, 0, 0
	hasContent, inDirectives := false, false
	cut := func() {
		if hasContent {
			part := d
			part.text, part.offset = d.text[start:end], startLine
			documents = append(documents, part)
		}
		start, startLine, hasContent = end, line, false
	}
	for text := range bytes.Lines(d.text) {
		rest, starts := cutMarker(text, "---")
		if starts && !inDirectives {
			cut()
		}
		rest, ends := cutMarker(rest, "...")
		inDirectives = !starts && (inDirectives || (!hasContent && text[0] == '%'))
		if rest = bytes.TrimSpace(rest); len(rest) > 0 && rest[0] != '#' {
			hasContent = true
		}
		end, line = end+len(text), line+1
		if ends {
			cut()
		}
	}
	cut()
	return documents
}

func cutMarker(line []byte, marker string) (rest []byte, found bool) {
	rest, found = bytes.CutPrefix(line, []byte(marker))
	if found && (len(rest) == 0 || bytes.IndexByte([]byte(" \t\r\n"), rest[0]) >= 0) {
		return rest, true
	}
	return line, false
}
