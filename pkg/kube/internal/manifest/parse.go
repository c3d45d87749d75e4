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

// document is a part of a file that parses by itself.
type document struct {
	file      string
	text      []byte
	offset    int           // lines before it
	generated bool          // its lines mean nothing to the user
	aliased   *atomic.Int64 // the Parser's
	inAlias   bool
}

func (d document) at(node *yaml.Node) Position {
	if d.generated {
		return Position{File: d.file}
	}
	return Position{File: d.file, Line: d.offset + node.Line}
}

// Parser reads the files of one input, which share the limit on aliases. Past it, it reads no more.
type Parser struct{ aliased atomic.Int64 }

// Parse reads the objects in UTF-8 text, YAML or JSON. Its error lists every faulty document.
func (p *Parser) Parse(name string, text []byte) ([]Object, error) {
	return parse(document{file: name, text: text, aliased: &p.aliased})
}

// ParseGenerated is Parse for JSON that no user has seen, so that positions have no line.
func ParseGenerated(name string, text []byte) ([]Object, error) {
	return parse(document{file: name, text: text, generated: true, aliased: new(atomic.Int64)})
}

func parse(file document) ([]Object, error) {
	file.text = plainLines(file.text)
	documents, err := file.split()
	if err != nil {
		return nil, err
	}
	objects, errs := make([][]Object, len(documents)), make([]error, len(documents))
	err = parallel.Each(documents, runtime.GOMAXPROCS(0), func(i int, d document) error {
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

// plainLines undoes an old Mac's line ends, and drops the byte order marks of files joined with cat.
func plainLines(text []byte) []byte {
	text = bytes.TrimPrefix(text, []byte("\ufeff")) // from a file that Ansible has read for us
	if !bytes.Contains(text, []byte("\n")) && bytes.Contains(text, []byte("\r")) {
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	if mark := []byte("\n\ufeff"); bytes.Contains(text, mark) { // ReplaceAll would copy the text anyway
		text = bytes.ReplaceAll(text, mark, []byte("\n"))
	}
	return text
}

func (d document) roots() ([]*yaml.Node, error) {
	if roots, isJSON := jsonDocuments(d.text); isJSON {
		return roots, nil
	}
	if err := d.commentInJSON(); err != nil {
		return nil, err
	}
	return yamlsyntax.Text{Name: d.file, Content: d.text, Offset: d.offset, MaxDepth: maxDepth}.Documents()
}

func (d document) parse() ([]Object, error) {
	roots, err := d.roots()
	if err != nil {
		return nil, err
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
func (d document) split() ([]document, error) {
	if err := checkEntries(d.file, d.text); err != nil {
		return nil, err
	}
	var documents []document
	start, startLine, end, line := 0, 0, 0, 0
	filled, inDirectives := false, false
	cut := func() {
		if filled {
			part := d
			part.text, part.offset = d.text[start:end], startLine
			documents = append(documents, part)
		}
		start, startLine, filled = end, line, false
	}
	for text := range bytes.Lines(d.text) {
		rest, starts := cutMarker(text, "---")
		if starts && !inDirectives {
			cut()
		}
		rest, ends := cutMarker(rest, "...")
		inDirectives = !starts && (inDirectives || (!filled && text[0] == '%'))
		filled = filled || hasContent(rest)
		end, line = end+len(text), line+1
		if ends {
			cut()
		}
		if len(documents) > maxDocuments {
			break
		}
	}
	if cut(); len(documents) > maxDocuments {
		return nil, fmt.Errorf("%s: more than the limit of %d documents; split it into several files", d.file, maxDocuments)
	}
	return documents, nil
}

// hasContent reports whether a line is more than space and a comment.
func hasContent(line []byte) bool {
	line = bytes.TrimSpace(line)
	return len(line) > 0 && line[0] != '#'
}

func cutMarker(line []byte, marker string) (rest []byte, found bool) {
	rest, found = bytes.CutPrefix(line, []byte(marker))
	if found && (len(rest) == 0 || bytes.IndexByte([]byte(" \t\r\n"), rest[0]) >= 0) {
		return rest, true
	}
	return line, false
}
