package manifest

import (
	"bytes"
	"fmt"
	"time"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

// scalarAt is an unquoted key or value, and where in the file it starts.
type scalarAt struct {
	Position
	column int
	text   string
}

func (s scalarAt) refusal() error {
	return s.Errorf("kustomize would respell the key or date at column %d; put it in quotes", s.column)
}

// respelt appends, in the file's order, what kustomize would not keep as written.
func (d document) respelt(found []scalarAt, node *yaml.Node, viaJSON bool) []scalarAt {
	for i, child := range node.Content {
		isKey := node.Kind == yaml.MappingNode && i%2 == 0
		if child.Kind == yaml.ScalarNode && child.Style == 0 && child.Value != "" && isRespelt(child, isKey, viaJSON) {
			found = append(found, scalarAt{d.at(child), child.Column, child.Value})
		}
		found = d.respelt(found, child, viaJSON)
	}
	return found
}

func isRespelt(node *yaml.Node, isKey, viaJSON bool) bool {
	switch tag := node.ShortTag(); {
	case viaJSON: // by YAML 1.1: on becomes true, and 1.10 becomes 1.1
		return isKey && fmt.Sprint(plain(node.Value)) != node.Value
	case isKey:
		return tag != "!!str" && tag != "!!merge"
	case tag == "!!timestamp": // 2024-01-01 gains a time of day
		exact, err := time.Parse(time.RFC3339Nano, node.Value)
		return err != nil || exact.Format(time.RFC3339Nano) != node.Value
	}
	return false
}

// quote puts the scalars in quotes, and leaves every line where it is.
func quote(text []byte, scalars []scalarAt) ([]byte, error) {
	if len(scalars) == 0 {
		return text, nil
	}
	var quoted []byte
	line, column := 1, 1
	for _, s := range scalars {
		for len(text) > 0 && (line < s.Line || line == s.Line && column < s.column) {
			r, width := utf8.DecodeRune(text)
			if column++; r == '\n' {
				line, column = line+1, 1
			}
			quoted, text = append(quoted, text[:width]...), text[width:]
		}
		var found bool
		if text, found = bytes.CutPrefix(text, []byte(s.text)); !found { // as behind an anchor
			return nil, s.refusal()
		}
		quoted, column = fmt.Appendf(quoted, "%q", s.text), column+len(s.text)
	}
	return append(quoted, text...), nil
}

// withPlainMarkers starts each document with --- on a line of its own. Kustomize cuts a file only
// there, and reads one document of each part.
func withPlainMarkers(text []byte) []byte {
	marked := make([]byte, 0, len(text))
	between := true // two documents, where directives may be
	for line := range bytes.Lines(text) {
		rest, starts := cutMarker(line, "---")
		comment, ends := cutMarker(line, "...")
		switch {
		case ends:
			line = append([]byte("---"), comment...)
		case starts && hasContent(rest):
			line = append([]byte("---\n"), rest...)
		case between && line[0] == '%':
			line = append([]byte("#"), line...)
		}
		marked, between = append(marked, line...), ends || between && !hasContent(line)
	}
	return marked
}
