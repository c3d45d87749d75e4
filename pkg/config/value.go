package config

import (
	"cmp"
	"fmt"
	"reflect"

	"go.yaml.in/yaml/v4"

	"github.com/hstage/hstage/pkg/yamlsyntax"
)

// Unmarshaler is a type that may be written in more than one shape.
type Unmarshaler interface {
	UnmarshalConfig(Value)
}

// Value is the part of a file that an Unmarshaler has to read. As a field's type, it delays decoding.
type Value struct {
	file    *File
	options *Options
	node    *yaml.Node
	path    string
	choices []string
}

// UnmarshalConfig implements Unmarshaler.
func (v *Value) UnmarshalConfig(from Value) { *v = from }

// IsMap reports whether the value is a map of keys.
func (v Value) IsMap() bool { return v.node.Kind == yaml.MappingNode }

// IsList reports whether the value is a list.
func (v Value) IsList() bool { return v.node.Kind == yaml.SequenceNode }

// Lookup returns the text of one of a map's keys, as it is written, without decoding the map.
func (v Value) Lookup(key string) (text string, found bool) {
	if v.node == nil || !v.IsMap() {
		return "", false
	}
	for _, e := range v.entries() {
		if e.Key.Value == key {
			return yamlsyntax.Target(e.Value).Value, true
		}
	}
	return "", false
}

// Decode fills what into points to, and records any problem in the File.
func (v Value) Decode(into any) {
	if v.node != nil { // a field that the file left out
		v.decode(reflect.ValueOf(into).Elem())
	}
}

// Errorf rejects the value. The message is put after its path: "must be ...".
func (v Value) Errorf(format string, args ...any) {
	v.file.Errorf(v.path, "%s %s", cmp.Or(v.path, "the file"), fmt.Sprintf(format, args...))
	v.file.rejected[v.path] = true
}

// List is a list that may be written as its only item.
type List[T any] []T

// UnmarshalConfig implements Unmarshaler.
func (l *List[T]) UnmarshalConfig(v Value) {
	if v.IsList() {
		v.Decode((*[]T)(l))
		return
	}
	*l = make(List[T], 1)
	v.Decode(&(*l)[0])
}

// Schema implements package schema's Custom.
func (List[T]) Schema(list map[string]any) map[string]any {
	return map[string]any{"anyOf": []any{list, list["items"]}}
}

// child returns the value at path, which is written on line.
func (v Value) child(path string, line int, node *yaml.Node) Value {
	v.path, v.node = path, yamlsyntax.Target(node)
	v.file.lines[path] = line
	replacement, replaced := v.options.Values[path]
	if err, failed := replacement.(error); failed {
		v.Errorf("cannot be filled in: %v", err)
	} else if replaced {
		v.node = new(yaml.Node)
		if err := v.node.Encode(replacement); err != nil {
			v.Errorf("has a value that cannot be used: %v", err)
		}
	}
	if v.options.Text != nil && v.node.Kind == yaml.ScalarNode {
		v.node = new(*v.node)
		v.node.Value = v.options.Text(v.node.Value)
	}
	v.file.given[path] = !isNull(v.node)
	return v
}

func (v Value) entries() []yamlsyntax.Entry {
	return yamlsyntax.Entries(v.node, func(line int, err error) { v.file.add(line, "%v", err) })
}
