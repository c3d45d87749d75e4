package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/loaderlimits"
)

// parseDocument returns the root of the one document in text, or nil if there is none.
func parseDocument(name string, text []byte) (*yaml.Node, error) {
	loader, err := yaml.NewLoader(bytes.NewReader(text), yaml.WithPlugin(loaderlimits.New(loaderlimits.DepthValue(maxDepth))))
	if err != nil {
		return nil, err
	}
	var root *yaml.Node
	for {
		var document yaml.Node
		switch err := loader.Load(&document); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, syntaxError(name, text, err)
		case len(document.Content) == 0 || isNull(document.Content[0]):
			continue
		case root != nil:
			return nil, fmt.Errorf("%s:%d: a second YAML document; this file may hold only one", name, document.Content[0].Line)
		}
		root = document.Content[0]
		if err := new(expansion).measure(root, 0); err != nil {
			return nil, fmt.Errorf("%s:%w", name, err)
		}
	}
}

func syntaxError(name string, text []byte, err error) error {
	cause, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return fmt.Errorf("%s: %w", name, err)
	}
	lines := strings.Split(strings.TrimRight(string(text), "\r\n"), "\n")
	line, message := cause.Mark.Line, cause.Message
	if line == 0 {
		line = 1 + bytes.Count(text[:min(max(cause.Mark.Index, 0), len(text))], []byte("\n"))
	}
	line = min(line, len(lines))
	indent := lines[line-1][:len(lines[line-1])-len(strings.TrimLeft(lines[line-1], " \t"))]
	switch {
	case strings.Contains(message, "unknown anchor"): // not quoted: it may be a password that starts with *
		message = "an alias without an anchor; put text that starts with * in quotes"
	case strings.Contains(message, "max depth"):
		message = fmt.Sprintf("nested more than %d levels deep", maxDepth)
	case strings.Contains(indent, "\t"):
		message = "a tab in the indentation; YAML is indented with spaces"
	case cause.ContextMsg != "" && cause.ContextMark.Line > 0 && cause.ContextMark.Line != line:
		message = fmt.Sprintf("invalid YAML: %s (%s from line %d)", message, cause.ContextMsg, cause.ContextMark.Line)
	default:
		message = "invalid YAML: " + message
	}
	return fmt.Errorf("%s:%d: %s", name, line, message)
}

// expansion counts what a document holds once its aliases are followed, so that nothing later can run away.
type expansion struct{ values, text int }

func (e *expansion) measure(node *yaml.Node, depth int) error {
	e.values++
	e.text += len(node.Value)
	switch {
	case depth > maxDepth:
		return fmt.Errorf("%d: nested more than %d levels deep, or an alias inside its own anchor", node.Line, maxDepth)
	case e.values > maxValues || e.text > maxText:
		return fmt.Errorf("%d: more than %d values or %d MiB once aliases are expanded", node.Line, maxValues, maxText>>20)
	}
	for _, child := range target(node).Content {
		if err := e.measure(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func target(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null"
}
