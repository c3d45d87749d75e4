package hosts

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// EncodeVars returns variables as indented JSON in which Ansible finds nothing to evaluate. Values are what
// encoding/json decodes to, or else numbers, or map[string]string.
func EncodeVars(vars map[string]any) (json.RawMessage, error) {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(inert(vars)); err != nil {
		return nil, err
	}
	var indented bytes.Buffer
	err := json.Indent(&indented, escapeControls(bytes.TrimSpace(encoded.Bytes())), "", "  ")
	return indented.Bytes(), err
}

func inert(value any) any {
	switch value := value.(type) {
	case string:
		if IsTemplate(value) {
			return map[string]string{"__ansible_unsafe": value}
		}
	case map[string]any:
		return inertMap(value)
	case map[string]string:
		return inertMap(value)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = inert(item)
		}
		return items
	}
	return value
}

func inertMap[V any](values map[string]V) map[string]any {
	safe := make(map[string]any, len(values))
	for key, value := range values {
		// Ansible's JSON reader takes such a key as an order, for example to decrypt the value.
		if strings.HasPrefix(key, "__") && strings.HasPrefix(strings.TrimLeft(key, "_"), "ansible_") {
			key = "_" + key
		}
		safe[key] = inert(value)
	}
	return safe
}

// IsTemplate reports whether Ansible would evaluate text. A #jinja2: header can choose other delimiters.
func IsTemplate(text string) bool {
	return strings.Contains(text, "{{") || strings.Contains(text, "{%") || strings.Contains(text, "{#") ||
		strings.HasPrefix(text, "#jinja2:")
}

// plainName defuses a host's or a group's name, which cannot be marked unsafe and yet ends up in variables.
func plainName(name string) string {
	template := IsTemplate(name)
	return strings.Map(func(r rune) rune {
		if isControl(r) || template && strings.ContainsRune("{}#", r) {
			return '_'
		}
		return r
	}, name)
}

// Identifier replaces all that Ansible does not allow inside a variable's or a group's name.
func Identifier(text string) string {
	return strings.Map(func(r rune) rune {
		if r <= unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
			return r
		}
		return '_'
	}, text)
}

func isControl(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.Is(unicode.Bidi_Control, r)
}

// escapeControls covers those that encoding/json leaves raw, and that could drive a terminal.
func escapeControls(compact []byte) []byte {
	if !slices.ContainsFunc(compact, func(b byte) bool { return b >= unicode.MaxASCII }) {
		return compact
	}
	var escaped []byte
	for _, r := range string(compact) {
		if isControl(r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		} else {
			escaped = utf8.AppendRune(escaped, r)
		}
	}
	return escaped
}
