package importer

import (
	"reflect"
	"slices"
)

// A setting is a key of the file with its value.
type setting struct {
	key   string
	value any
	// pattern is what a whole group would say to give this member the value, such as web-${index}. By default it is the value.
	pattern  any
	comments []string
}

func (s setting) general() any {
	if s.pattern != nil {
		return s.pattern
	}
	return s.value
}

// A mapping is settings in the order that they are written.
type mapping []setting

func (m mapping) set(key string, value any) mapping {
	return append(m, setting{key: key, value: value})
}

// with adds a setting, unless its value is empty.
func (m mapping) with(key string, value any) mapping {
	if isEmpty(reflect.ValueOf(value)) {
		return m
	}
	return m.set(key, value)
}

// get returns the pattern of a key's first setting, or nil.
func (m mapping) get(key string) any {
	if at := slices.IndexFunc(m, func(s setting) bool { return s.key == key }); at >= 0 {
		return m[at].general()
	}
	return nil
}

// without returns the settings that would not be inherited anyway. The first of the layers that has a key counts.
func (m mapping) without(layers ...mapping) mapping {
	inherited := slices.Concat(layers...)
	return slices.DeleteFunc(slices.Clone(m), func(s setting) bool { return reflect.DeepEqual(s.general(), inherited.get(s.key)) })
}

// patterns returns what a whole group would say.
func (m mapping) patterns() (general mapping) {
	for _, s := range m {
		general = append(general, setting{key: s.key, value: s.general()})
	}
	return general
}

func appendNew(texts, more []string) []string {
	for _, text := range more {
		if !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	return texts
}

// patternsOf returns one for each mapping that has the key.
func patternsOf(mappings []mapping, key string) (patterns []any) {
	for _, m := range mappings {
		if pattern := m.get(key); pattern != nil {
			patterns = append(patterns, pattern)
		}
	}
	return patterns
}

// mostCommon returns the first of the values that occur most often.
func mostCommon[T any](values []T) (best T, most int) {
	for i, value := range values {
		if len(values)-i <= most {
			break
		}
		count := 0
		for _, other := range values[i:] {
			if reflect.DeepEqual(value, other) {
				count++
			}
		}
		if count > most {
			best, most = value, count
		}
	}
	return best, most
}

// sharedByAll returns the setting for a key that a member cannot remove: all must have it, and two must agree.
func sharedByAll(members []mapping, key string) mapping {
	patterns := patternsOf(members, key)
	if pattern, count := mostCommon(patterns); len(patterns) == len(members) && count >= min(2, len(members)) {
		return mapping{{key: key, value: pattern}}
	}
	return nil
}

// sharedByMost returns the setting that leaves the fewest members to state their own. In a tie that is the usual one.
func sharedByMost(members []mapping, key string, usual mapping) mapping {
	patterns := patternsOf(members, key)
	if at := slices.IndexFunc(patterns, func(pattern any) bool { return reflect.DeepEqual(pattern, usual.get(key)) }); at > 0 {
		patterns[0], patterns[at] = patterns[at], patterns[0]
	}
	if best, count := mostCommon(patterns); count > 0 {
		return mapping{{key: key, value: best}}
	}
	return nil
}
