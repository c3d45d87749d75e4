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
		at := indexOf(entries, key)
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

// merge changes neither node. Maps merge by key, null removes a key, and anything else replaces.
func (v Value) merge(base, over *yaml.Node) *yaml.Node {
	if over = yamlsyntax.Target(over); over.Kind != yaml.MappingNode {
		return over
	}
	entries := v.entriesOf(base)
	for _, e := range v.entriesOf(over) {
		switch at := indexOf(entries, e.Key.Value); {
		case isNull(yamlsyntax.Target(e.Value)):
			entries = slices.DeleteFunc(entries, func(other yamlsyntax.Entry) bool { return other.Key.Value == e.Key.Value })
		case at < 0:
			entries = append(entries, yamlsyntax.Entry{Key: e.Key, Value: v.merge(&yaml.Node{}, e.Value)})
		case yamlsyntax.Target(e.Value).Kind == yaml.MappingNode:
			entries[at].Value = v.merge(entries[at].Value, e.Value)
		default:
			entries[at] = e // with its line
		}
	}
	merged := *over
	merged.Content = nil
	for _, e := range entries {
		merged.Content = append(merged.Content, e.Key, e.Value)
	}
	return &merged
}

func (v Value) entriesOf(node *yaml.Node) []yamlsyntax.Entry {
	if v.node = yamlsyntax.Target(node); !v.IsMap() {
		return nil
	}
	return v.entries()
}

func indexOf(entries []yamlsyntax.Entry, key string) int {
	return slices.IndexFunc(entries, func(e yamlsyntax.Entry) bool { return e.Key.Value == key })
}
