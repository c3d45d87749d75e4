package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"
)

// jsonDocuments reads JSON objects in a row as YAML nodes, which have lines and keep duplicate keys.
// A YAML parser cannot: it refuses a second object, surrogate pairs and long keys.
func jsonDocuments(text []byte) (roots []*yaml.Node, isJSON bool) {
	if !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		return nil, false
	}
	reader := jsonReader{decoder: json.NewDecoder(bytes.NewReader(text)), text: text, line: 1}
	reader.decoder.UseNumber()
	for reader.decoder.More() {
		root, err := reader.node(0)
		if err != nil {
			return nil, false // perhaps YAML in flow style; if not, that parser names the fault
		}
		roots = append(roots, root)
	}
	_, err := reader.decoder.Token()
	return roots, errors.Is(err, io.EOF)
}

var (
	jsonComment = regexp.MustCompile(`(?m)(^|[,{\[])[ \t]*/[/*]`)
	jsonStart   = regexp.MustCompile(`^\s*(/[/*]|\{\s*["/])`) // a pipe or a URL has no extension
)

// commentInJSON finds what YAML's parser would take for the start of the next key.
func (d document) commentInJSON() error {
	if !strings.EqualFold(filepath.Ext(d.file), ".json") && !jsonStart.Match(d.text) {
		return nil
	}
	at := jsonComment.FindIndex(d.text)
	if at == nil {
		return nil
	}
	return Position{d.file, d.offset + 1 + bytes.Count(d.text[:at[1]], []byte("\n"))}.Errorf("a comment, which JSON does not allow")
}

type jsonReader struct {
	decoder *json.Decoder
	text    []byte
	read    int64
	line    int
}

func (r *jsonReader) node(depth int) (*yaml.Node, error) {
	if depth > maxDepth {
		return nil, errors.New("too deep")
	}
	token, err := r.decoder.Token()
	if err != nil {
		return nil, err
	}
	r.line += bytes.Count(r.text[r.read:r.decoder.InputOffset()], []byte("\n"))
	r.read = r.decoder.InputOffset()
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: r.line}
	switch token := token.(type) {
	case json.Delim:
		return node, r.children(node, token, depth)
	case string:
		node.Value, node.Style = token, yaml.DoubleQuotedStyle
	case json.Number, bool:
		node.Value = fmt.Sprint(token)
	}
	return node, nil
}

func (r *jsonReader) children(node *yaml.Node, opening json.Delim, depth int) error {
	node.Kind = yaml.SequenceNode
	if opening == '{' {
		node.Kind = yaml.MappingNode
	}
	for r.decoder.More() {
		child, err := r.node(depth + 1)
		if err != nil {
			return err
		}
		node.Content = append(node.Content, child)
	}
	_, err := r.decoder.Token()
	return err
}
