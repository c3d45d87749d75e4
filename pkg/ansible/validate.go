package ansible

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hstage/hstage/pkg/suggest"
)

// validator checks in AnsibleModule's order, so that the first error is the one Ansible would report,
// but for one thing: a misspelt option comes first, as it explains the "missing" that would follow.
type validator struct {
	module string
	task   *Task
}

// place is the chain of options above a nested one.
type place []string

func (p place) suffix() string {
	if len(p) == 0 {
		return ""
	}
	return " found in " + strings.Join(p, " -> ")
}

func (p place) quoted(end string) string {
	if len(p) == 0 {
		return ""
	}
	return " found in '" + strings.Join(p, " -> ") + "'" + end
}

func (p place) name(option string) string {
	return strings.Join(append(slices.Clone(p), option), ".")
}

func (v validator) object(spec Spec, input map[string]any, at place) (Args, error) {
	if len(input) > maxItems {
		return Args{}, fmt.Errorf("there are %d options, more than the limit of %d%s", len(input), maxItems, at.suffix())
	}
	given := v.resolveAliases(spec, input, at)
	if err := v.refuseUnknown(spec, given, at); err != nil {
		return Args{}, err
	}
	if err := checkPresence(spec, given, at); err != nil {
		return Args{}, err
	}
	args := Args{values: map[string]any{}, named: map[string]bool{}}
	for _, option := range spec.Options {
		value, ok := given[option.Name]
		args.values[option.Name], args.named[option.Name] = defaultOf(option), ok
		if !ok || value == nil && option.Default == nil && !option.Required {
			continue
		}
		var err error
		if args.values[option.Name], err = v.value(option, value, at); err != nil {
			return Args{}, err
		}
	}
	if err := checkRequiredGroups(spec, given, at); err != nil {
		return Args{}, err
	}
	for _, r := range spec.RequiredIf {
		if args.values[r.Option] == r.Value && !args.named[r.Needs] {
			return Args{}, fmt.Errorf("%s is %s but all of the following are missing: %s%s", r.Option, r.Value, r.Needs, at.suffix())
		}
	}
	return args, nil
}

func defaultOf(option Option) any {
	if n, ok := option.Default.(int); ok {
		return int64(n)
	}
	return option.Default
}

func (v validator) resolveAliases(spec Spec, input map[string]any, at place) map[string]any {
	given := maps.Clone(input)
	for _, option := range spec.Options {
		for _, alias := range slices.Concat(option.Aliases, option.DeprecatedAliases) {
			value, ok := given[alias]
			if !ok {
				continue
			}
			if _, both := given[option.Name]; both {
				v.task.Warn(fmt.Sprintf("Both option %s and its alias %s are set.", at.name(option.Name), at.name(alias)))
			}
			if slices.Contains(option.DeprecatedAliases, alias) {
				v.task.Deprecate(fmt.Sprintf("Alias '%s' is deprecated. Use '%s'.", at.name(alias), option.Name))
			}
			given[option.Name] = value
			delete(given, alias)
		}
		if option.NoLog {
			v.task.Mask(Text(given[option.Name]))
		}
		if option.Deprecated != "" && given[option.Name] != nil {
			v.task.Deprecate(fmt.Sprintf("Param '%s' is deprecated. %s", at.name(option.Name), option.Deprecated))
		}
	}
	return given
}

// Beyond this many, unknown options are not typos, and finding the nearest name would take long.
const maxTypos = 20

func (v validator) refuseUnknown(spec Spec, given map[string]any, at place) error {
	var names, aliases, unknown []string
	for _, option := range spec.Options {
		names = append(names, option.Name)
		aliases = slices.Concat(aliases, option.Aliases, option.DeprecatedAliases)
	}
	slices.Sort(names)
	slices.Sort(aliases)
	var nearest string
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(names, key) {
			unknown = append(unknown, at.name(key))
			if nearest == "" && len(unknown) <= maxTypos {
				nearest = suggest.Nearest(key, slices.Concat(names, aliases))
			}
		}
	}
	if unknown == nil {
		return nil
	}
	supported := strings.Join(names, ", ")
	if len(aliases) > 0 {
		supported += " (" + strings.Join(aliases, ", ") + ")"
	}
	if nearest != "" {
		nearest = " Did you mean " + nearest + "?"
	}
	return fmt.Errorf("Unsupported parameters for (%s) module: %s. Supported parameters include: %s.%s", //nolint:staticcheck // Ansible's wording
		v.module, strings.Join(unknown, ", "), supported, nearest)
}

// count counts keys, as Ansible does: here null is a value.
func count(names []string, given map[string]any) (n int) {
	for _, name := range names {
		if _, ok := given[name]; ok {
			n++
		}
	}
	return n
}

func checkPresence(spec Spec, given map[string]any, at place) error {
	var clashes, missing []string
	for _, names := range spec.MutuallyExclusive {
		if count(names, given) > 1 {
			clashes = append(clashes, strings.Join(names, "|"))
		}
	}
	if clashes != nil {
		return fmt.Errorf("parameters are mutually exclusive: %s%s", strings.Join(clashes, ", "), at.suffix())
	}
	for _, option := range spec.Options {
		if _, ok := given[option.Name]; option.Required && !ok {
			missing = append(missing, option.Name)
		}
	}
	if missing != nil {
		slices.Sort(missing)
		return fmt.Errorf("missing required arguments: %s%s", strings.Join(missing, ", "), at.suffix())
	}
	return nil
}

func checkRequiredGroups(spec Spec, given map[string]any, at place) error {
	for _, names := range spec.RequiredTogether {
		if n := count(names, given); n > 0 && n < len(names) {
			return fmt.Errorf("parameters are required together: %s%s", strings.Join(names, ", "), at.suffix())
		}
	}
	for _, names := range spec.RequiredOneOf {
		if count(names, given) == 0 {
			return fmt.Errorf("one of the following is required: %s%s", strings.Join(names, ", "), at.suffix())
		}
	}
	return nil
}

func (v validator) value(option Option, input any, at place) (any, error) {
	value, err := convert(input, option.Type)
	if err != nil {
		return nil, fmt.Errorf("argument '%s' is of type %s%s and we were unable to convert to %s: %w",
			option.Name, typeName(input), at.quoted("."), option.Type, err)
	}
	if option.Type == Str && !option.NoLog && IsBoolOrFloat(input) {
		v.task.Warn(fmt.Sprintf("%s is not text and is read as %q; quote it to keep your spelling", at.name(option.Name), value))
	}
	if n := entries(value); n > maxItems && (option.Type == List || option.Type == Dict) {
		return nil, fmt.Errorf("%s has %d entries, more than the limit of %d", at.name(option.Name), n, maxItems)
	}
	switch {
	case option.Type == Raw:
		if err := checkRaw(value, 0); err != nil {
			return nil, fmt.Errorf("%s %w", at.name(option.Name), err)
		}
	case option.Type == List:
		return v.elements(option, value.([]any), at)
	case option.Nested != nil:
		return v.object(*option.Nested, value.(map[string]any), append(slices.Clone(at), option.Name))
	case option.Choices != nil && !slices.Contains(option.Choices, Text(value)):
		return nil, fmt.Errorf("value of %s must be one of: %s, got: %s%s",
			option.Name, strings.Join(option.Choices, ", "), Text(value), at.suffix())
	}
	return value, nil
}

// checkRaw holds a value of any shape to the limits, at every level.
func checkRaw(value any, depth int) error {
	if depth > maxRawDepth {
		return fmt.Errorf("is nested more than %d levels deep", maxRawDepth)
	}
	if n := entries(value); n > maxItems {
		return fmt.Errorf("has %d entries in one %s, more than the limit of %d", n, typeName(value), maxItems)
	}
	children, _ := value.([]any)
	if dict, ok := value.(map[string]any); ok {
		children = slices.Collect(maps.Values(dict))
	}
	for _, child := range children {
		if err := checkRaw(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func entries(value any) int {
	list, _ := value.([]any)
	dict, _ := value.(map[string]any)
	return len(list) + len(dict)
}

func (v validator) elements(option Option, items []any, at place) ([]any, error) {
	converted := make([]any, len(items))
	elements := option.Elements
	if option.Nested != nil {
		elements = Dict
	}
	for i, item := range items {
		if _, isObject := item.(map[string]any); option.Shorthand != "" && !isObject {
			item = map[string]any{option.Shorthand: item}
		}
		value, err := convert(item, elements)
		if err != nil {
			return nil, fmt.Errorf("Elements value for option '%s'%s is of type %s and we were unable to convert to %s: %w", //nolint:staticcheck // Ansible's wording
				option.Name, at.quoted(""), typeName(item), elements, err)
		}
		if option.Nested != nil {
			if value, err = v.object(*option.Nested, value.(map[string]any), append(slices.Clone(at), option.Name)); err != nil {
				return nil, err
			}
		}
		if option.Choices != nil && !slices.Contains(option.Choices, Text(value)) {
			return nil, fmt.Errorf("value of %s must be one or more of: %s. Got no match for: %s%s",
				option.Name, strings.Join(option.Choices, ", "), Text(value), at.suffix())
		}
		converted[i] = value
	}
	return converted, nil
}
