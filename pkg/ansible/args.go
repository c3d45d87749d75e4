package ansible

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// Args holds options that have been checked and converted. A getter returns the zero value for an
// option that is unset or null, and panics on a name that is not in the table.
type Args struct {
	values map[string]any // has a key for every option
	named  map[string]bool
}

// Named reports whether the task has the option's key, even if with null.
func (a Args) Named(name string) bool { return a.named[name] }

// Given reports whether the task itself gave the option a value other than null.
func (a Args) Given(name string) bool {
	return a.Raw(name) != nil && a.named[name]
}

// Raw returns an option's value, or nil.
func (a Args) Raw(name string) any {
	value, ok := a.values[name]
	if !ok {
		panic(fmt.Sprintf("option %q is not declared", name))
	}
	return value
}

func (a Args) String(name string) string { return as[string](a.Raw(name)) }

func (a Args) Bool(name string) bool { return as[bool](a.Raw(name)) }

func (a Args) Int(name string) int64 { return as[int64](a.Raw(name)) }

// Dict returns a Dict without Nested. Its values are as the task gave them; see Text.
func (a Args) Dict(name string) map[string]any { return as[map[string]any](a.Raw(name)) }

// Strings returns a List of Str or Path. It is nil only if the option is unset.
func (a Args) Strings(name string) []string { return each[string](a.Raw(name)) }

// Object returns a Dict with Nested, and reports whether it is set.
func (a Args) Object(name string) (Args, bool) {
	object, set := a.Raw(name).(Args)
	return object, set
}

// Objects returns a List with Nested. It is nil only if the option is unset.
func (a Args) Objects(name string) []Args { return each[Args](a.Raw(name)) }

// Over returns a's options, with what defaults was given for those that a was not.
func (a Args) Over(defaults Args) Args {
	merged := Args{values: maps.Clone(a.values), named: maps.Clone(a.named)}
	for name := range a.values {
		if !a.Given(name) && defaults.named[name] {
			merged.values[name], merged.named[name] = defaults.values[name], true
		}
	}
	return merged
}

// CheckRepeated holds the options that the task gave, but for those named, to the limits of all arguments as
// if they were written out that many times.
func (a Args) CheckRepeated(times int, except ...string) error {
	var total size
	for name, value := range a.values {
		if a.named[name] && !slices.Contains(except, name) {
			total.add(value)
		}
	}
	switch {
	case times*total.values > maxValues:
		return errValues
	case times*total.bytes > maxArgs:
		return fmt.Errorf("the arguments are larger than the limit of %d MiB", maxArgs>>20)
	}
	return nil
}

type size struct{ values, bytes int }

func (s *size) add(value any) {
	s.values++
	switch value := value.(type) {
	case string:
		s.bytes += len(value)
	case json.Number:
		s.bytes += len(value)
	case Args:
		for name := range value.values {
			if value.named[name] {
				s.add(value.values[name])
			}
		}
	case []any:
		for _, item := range value {
			s.add(item)
		}
	case map[string]any:
		for key, item := range value {
			s.bytes += len(key)
			s.add(item)
		}
	}
}

func as[T any](value any) (typed T) {
	if value != nil {
		typed = value.(T)
	}
	return typed
}

func each[T any](value any) []T {
	if value == nil {
		return nil
	}
	typed := []T{}
	for _, item := range value.([]any) {
		typed = append(typed, item.(T))
	}
	return typed
}
