package hosts

import (
	"strconv"
	"strings"
	"unicode"

	"github.com/hstage/hstage/pkg/console"
)

// Template is text of our own that Ansible is to evaluate.
type Template string

// AnsibleHostOf follows a host's ansible_host, wherever the user sets it. A plain {{ ansible_host }} would not do:
// for a task that is delegated to the host, Ansible also evaluates it with the variables of the task's own host.
func AnsibleHostOf(host string) Template {
	name := strconv.Quote(safeName(host))
	return Template("{{ ansible_host if inventory_hostname == " + name + " else hostvars[" + name + "].ansible_host }}")
}

// IsTemplate reports whether Ansible would evaluate text. A #jinja2: header can choose other delimiters.
func IsTemplate(text string) bool {
	return strings.Contains(text, "{{") || strings.Contains(text, "{%") || strings.Contains(text, "{#") ||
		strings.HasPrefix(text, "#jinja2:")
}

// safeName removes templates and control characters from a host's or a group's name, which cannot be marked unsafe.
func safeName(name string) string {
	template := IsTemplate(name)
	return strings.Map(func(r rune) rune {
		if console.IsControl(r) || template && strings.ContainsRune("{}#", r) {
			return '_'
		}
		return r
	}, name)
}

// GroupName returns a name for a group that Ansible accepts without a warning.
func GroupName(text string) string {
	name := Identifier(text)
	if IsReservedGroup(name) || strings.IndexFunc(name, unicode.IsDigit) == 0 {
		return "_" + name
	}
	return name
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
