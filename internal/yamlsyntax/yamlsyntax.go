// Package yamlsyntax parses YAML into nodes, with syntax errors that a person can act on.
package yamlsyntax

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/loaderlimits"
)

// Text is YAML from a file: all of it, or a part that follows Offset lines.
type Text struct {
	Name     string
	Content  []byte
	Offset   int
	MaxDepth int
}

// Documents returns the root of each document that is not empty. Node lines do not include Offset.
// An error starts with name and line, and quotes nothing of the text, which may hold secrets.
func (t Text) Documents() ([]*yaml.Node, error) {
	loader, err := yaml.NewLoader(bytes.NewReader(t.Content), yaml.WithPlugin(loaderlimits.New(loaderlimits.DepthValue(t.MaxDepth))))
	if err != nil {
		return nil, err
	}
	var roots []*yaml.Node
	for {
		var document yaml.Node
		switch err := loader.Load(&document); {
		case errors.Is(err, io.EOF):
			return roots, nil
		case err != nil:
			return nil, t.explain(err)
		case len(document.Content) > 0 && document.Content[0].ShortTag() != "!!null":
			roots = append(roots, document.Content[0])
		}
	}
}

const noBreakSpace = "\u00a0" // comes with text copied from a web page

func (t Text) explain(err error) error {
	cause, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return fmt.Errorf("%s: %w", t.Name, err)
	}
	lines := strings.Split(strings.TrimRight(string(t.Content), "\r\n"), "\n")
	line, message := cause.Mark.Line, cause.Message
	if line == 0 {
		line = 1 + bytes.Count(t.Content[:min(max(cause.Mark.Index, 0), len(t.Content))], []byte("\n"))
	}
	line = min(line, len(lines))
	indent := strings.TrimSuffix(lines[line-1], strings.TrimLeft(lines[line-1], " \t"))
	switch {
	case strings.Contains(message, "unknown anchor"): // not quoted: it may be a password that starts with *
		message = "an alias without an anchor; put text that starts with * in quotes"
	case strings.Contains(message, "max depth"):
		message = fmt.Sprintf("nested more than %d levels deep", t.MaxDepth)
	case strings.Contains(indent, "\t"):
		message = "a tab in the indentation; YAML is indented with spaces"
	case strings.HasPrefix(strings.TrimSpace(lines[line-1]), "```"):
		message = "a Markdown code fence; remove the lines that start with ```"
	case strings.Contains(lines[line-1], noBreakSpace) || strings.Contains(lines[max(line-2, 0)], noBreakSpace):
		if !strings.Contains(lines[line-1], noBreakSpace) {
			line--
		}
		message = "a no-break space (U+00A0), which YAML does not take for a space"
	case cause.ContextMsg != "" && cause.ContextMark.Line > 0 && cause.ContextMark.Line != line:
		message = fmt.Sprintf("invalid YAML: %s (%s from line %d)", message, cause.ContextMsg, t.Offset+cause.ContextMark.Line)
	default:
		message = "invalid YAML: " + message
	}
	return fmt.Errorf("%s:%d: %s", t.Name, t.Offset+line, message)
}
