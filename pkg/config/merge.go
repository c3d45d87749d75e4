package config

import (
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/hstage/hstage/pkg/yamlsyntax"
)

// overlaid returns the file with the map that keys lead to taken out, and merged over it.
func (v Value) overlaid(keys []string) *yaml.Node {
	over, removal := v.node, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}
	for i, key := range keys {
		entries := v.entriesOf(over)
		at := slices.IndexFunc(entries, func(e yamlsyntax.Entry) bool { return e.Key.Value == key })
		if at < 0 {
			return v.node
		}
		over = yamlsyntax.Target(entries[at].Value)
		removal = &yaml.Node{Kind: yaml.MappingNode, Tag: "!!map", Content: []*yaml.Node{{Kind: yaml.ScalarNode, Value: keys[len(keys)-1-i]}, removal}}
	}
	if over.Kind != yaml.MappingNode {
		return v.node // decoding says so, unless it is null
	}
	return v.merge(v.merge(v.node, removal), over)
}

// merge lays the map over on base, and changes neither. Maps merge by key, null removes a key, and anything else replaces.
func (v Value) merge(base, over *yaml.Node) *yaml.Node {
	entries, positions := v.entriesOf(base), map[string]int{}
	for i, e := range entries {
		positions[e.Key.Value] = i
	}
	for _, e := range v.entriesOf(over) {
		at, inBase := positions[e.Key.Value]
		if !inBase {
			at, entries = len(entries), append(entries, yamlsyntax.Entry{Key: e.Key, Value: &yaml.Node{}})
		}
		switch value := yamlsyntax.Target(e.Value); {
		case isNull(value):
			entries[at].Value = nil
		case value.Kind == yaml.MappingNode:
			entries[at].Value = v.merge(entries[at].Value, value)
		default:
			entries[at] = e // with its line
		}
	}
	merged := *over
	merged.Content = nil
	for _, e := range entries {
		if e.Value != nil {
			merged.Content = append(merged.Content, e.Key, e.Value)
		}
	}
	return &merged
}

func (v Value) entriesOf(node *yaml.Node) []yamlsyntax.Entry {
	if v.node = yamlsyntax.Target(node); !v.IsMap() {
		return nil
	}
	return v.entries()
}
