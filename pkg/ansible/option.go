// Package ansible speaks Ansible's protocol for binary modules: it reads a task's arguments, checks and
// converts them against a table of options as AnsibleModule would, and writes the one JSON result.
package ansible

import (
	"reflect"
	"strings"
)

// Type is an option's type, in Ansible's spelling.
type Type string

// The types. A Raw value is left as encoding/json decodes it, with numbers as json.Number.
const (
	Str  Type = "str"
	Path Type = "path" // a Str with ~ and $VARIABLES expanded
	Bool Type = "bool"
	Int  Type = "int"
	List Type = "list"
	Dict Type = "dict"
	Raw  Type = "raw"
)

// Option is one row of a module's table: what is accepted, and what the documentation says.
type Option struct {
	Name     string
	Type     Type
	Elements Type   // of a List
	Doc      string // plain sentences; `code` in backticks
	Default  any    // a string, bool or int
	Required bool
	Choices  []string
	NoLog    bool // the value is masked wherever it appears in the result

	Aliases           []string
	DeprecatedAliases []string
	Deprecated        string // what to use instead; giving the option draws a deprecation notice

	// Nested describes a Dict, or the objects in a List.
	Nested *Spec
	// Shorthand lets a List with Nested hold plain values too: each stands for this nested option.
	Shorthand string
}

// Spec is a table of options and the rules among them.
type Spec struct {
	Options           []Option
	MutuallyExclusive [][]string
	RequiredOneOf     [][]string
	RequiredTogether  [][]string
	RequiredIf        []Requirement
}

// Requirement says that where Option has Value, the task must have the key Needs.
type Requirement struct{ Option, Value, Needs string }

// Return documents one key of a module's result.
type Return struct {
	Name     string
	Type     Type
	Elements Type
	Returned string // when, such as "always"
	Doc      string
	Contains []Return
}

// ReturnOf documents a value from its Go type. A struct's fields have the tags json and doc.
func ReturnOf(name, doc string, t reflect.Type) Return {
	r := Return{Name: name, Doc: doc}
	switch t.Kind() {
	case reflect.Pointer:
		return ReturnOf(name, doc, t.Elem())
	case reflect.Slice:
		r = ReturnOf(name, doc, t.Elem())
		r.Type, r.Elements = List, r.Type
	case reflect.Struct:
		r.Type = Dict
		for _, field := range reflect.VisibleFields(t) {
			if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" {
				r.Contains = append(r.Contains, ReturnOf(key, field.Tag.Get("doc"), field.Type))
			}
		}
	case reflect.Map:
		r.Type = Dict
	case reflect.Bool:
		r.Type = Bool
	case reflect.Int, reflect.Int64:
		r.Type = Int
	case reflect.Float32:
		r.Type = "float"
	default:
		r.Type = Str
	}
	return r
}
