package importer

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/hstage/hstage/pkg/console"
)

// width is about the longest line that a map or a list is put on.
const width = 110

// numbered is a mapping whose keys are numbers.
type numbered mapping

// encode writes the head, and then each section that has entries, after an empty line.
func encode(head, sections mapping) (string, error) {
	parts := []*yaml.Node{toNode(reflect.ValueOf(head))}
	layOut(parts[0], 0, 1)
	for _, section := range sections {
		if len(section.value.(mapping)) > 0 {
			parts = append(parts, toNode(reflect.ValueOf(mapping{section})))
			layOut(parts[len(parts)-1], 0, 2)
		}
	}
	var texts []string
	for _, part := range parts {
		text, err := yaml.Dump(part, yaml.WithIndent(2), yaml.WithCompactSeqIndent(false), yaml.WithLineWidth(-1), yaml.WithQuotePreference(yaml.QuoteDouble))
		if err != nil {
			return "", fmt.Errorf("writing the stage file: %w", err)
		}
		texts = append(texts, string(text))
	}
	return strings.Join(texts, "\n"), nil
}

// toNode takes mappings, lists, scalars, and the structs that a file is read into.
func toNode(v reflect.Value) *yaml.Node {
	switch value := v.Interface().(type) {
	case string:
		return textNode(value)
	case numbered:
		node := toNode(reflect.ValueOf(mapping(value)))
		for pair := range slices.Chunk(node.Content, 2) {
			pair[0].Tag, pair[0].Style = "", 0
		}
		return node
	case mapping:
		node := &yaml.Node{Kind: yaml.MappingNode}
		for _, s := range value {
			key := textNode(s.key)
			for _, comment := range s.comments {
				key.HeadComment = strings.TrimPrefix(key.HeadComment+"\n# "+console.Line(comment), "\n")
			}
			node.Content = append(node.Content, key, toNode(reflect.ValueOf(s.value)))
		}
		return node
	}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return toNode(v.Elem())
	case reflect.Slice:
		node := &yaml.Node{Kind: yaml.SequenceNode}
		for _, item := range v.Seq2() {
			node.Content = append(node.Content, toNode(item))
		}
		return node
	case reflect.Struct:
		fields := fieldsOf(v)
		if isShort := v.Type().Field(0).Tag == ""; isShort && len(fields) == 1 { // file.Short, with only its first key
			return toNode(reflect.ValueOf(fields[0].value))
		}
		return toNode(reflect.ValueOf(fields))
	default:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(v)}
	}
}

// fieldsOf returns those that are not empty.
func fieldsOf(v reflect.Value) (m mapping) {
	for field, value := range v.Fields() {
		if key, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); key == "" {
			m = append(m, fieldsOf(value)...)
		} else {
			m = m.with(key, value.Interface())
		}
	}
	return m
}

func isEmpty(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Slice:
		return v.Len() == 0
	case reflect.Pointer:
		return v.IsNil() || v.Elem().Kind() == reflect.Struct && len(fieldsOf(v.Elem())) == 0
	default:
		return v.IsZero()
	}
}

// The library quotes what YAML 1.2 would not read as text. Ansible reads YAML 1.1, which has more such words.
var needsQuotes = regexp.MustCompile(`^(?i:y|n|yes|no|on|off|=|<<|[\d:_.]+:\d+)$|[^ -~]`)

func textNode(text string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	if needsQuotes.MatchString(text) {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}

// layOut puts each map or list on one line if it fits from that column. The outer levels always take a line for each key.
func layOut(node *yaml.Node, column, outerLevels int) {
	if outerLevels <= 0 && column+lengthOf(node) <= width && !hasListOfMaps(node) {
		node.Style |= yaml.FlowStyle
		return
	}
	const indent = 6 // about
	for i, child := range node.Content {
		column := indent
		if node.Kind == yaml.MappingNode && i%2 == 1 {
			column += len(node.Content[i-1].Value)
		}
		if child.Kind != yaml.ScalarNode {
			layOut(child, column, outerLevels-1)
		}
	}
}

func lengthOf(node *yaml.Node) int {
	length := len(node.Value)
	for _, child := range node.Content {
		length += lengthOf(child) + len(", ")
	}
	return length
}

// hasListOfMaps reports whether a node holds several rules, services or the like, which read better on a line each.
func hasListOfMaps(node *yaml.Node) bool {
	maps := 0
	for _, child := range node.Content {
		if child.Kind == yaml.MappingNode {
			maps++
		}
	}
	return maps > 1 || slices.ContainsFunc(node.Content, hasListOfMaps)
}
