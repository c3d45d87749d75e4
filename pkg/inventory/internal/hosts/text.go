package hosts

import (
	"strings"
	"unicode"
)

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
