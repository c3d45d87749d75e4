package ansible

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// convert follows AnsibleModule's rules for one value. The wording of the errors is Ansible's.
func convert(value any, to Type) (any, error) {
	switch to {
	case Str:
		return Text(value), nil
	case Path:
		return ExpandPath(Text(value)), nil
	case Bool:
		return toBool(value)
	case Int:
		return toInt(value)
	case List:
		return toList(value)
	case Dict:
		return toDict(value)
	default:
		return value, nil
	}
}

var (
	trueWords  = []string{"y", "yes", "on", "1", "true", "t"}
	falseWords = []string{"n", "no", "off", "0", "false", "f"}
)

func toBool(value any) (bool, error) {
	var word string
	switch value := value.(type) {
	case bool:
		return value, nil
	case string:
		word = strings.ToLower(strings.TrimSpace(value))
	case json.Number:
		if n, err := toInt(value); err == nil {
			word = strconv.FormatInt(n, 10)
		}
	default:
		return false, cannotConvert(value, Bool)
	}
	if !slices.Contains(trueWords, word) && !slices.Contains(falseWords, word) {
		return false, fmt.Errorf("The value '%s' is not a valid boolean. Valid booleans include: '%s'", //nolint:staticcheck // Ansible's wording
			Text(value), strings.Join(slices.Concat(trueWords, falseWords), "', '"))
	}
	return slices.Contains(trueWords, word), nil
}

var wholeNumber = regexp.MustCompile(`^([+-]?\d+)(?:\.(\d*))?(?:[eE]\+?(\d{1,2}))?$`)

// toInt refuses true and false, which Python counts as numbers: `id: yes` must not mean server 1.
func toInt(value any) (int64, error) {
	if parts := wholeNumber.FindStringSubmatch(strings.ReplaceAll(strings.TrimSpace(Text(value)), "_", "")); parts != nil {
		exponent, _ := strconv.Atoi(parts[3])
		fraction := strings.TrimRight(parts[2], "0")
		if len(fraction) <= exponent {
			if n, err := strconv.ParseInt(parts[1]+fraction+strings.Repeat("0", exponent-len(fraction)), 10, 64); err == nil {
				return n, nil
			}
		}
	}
	return 0, fmt.Errorf(`"%s" cannot be converted to an int`, repr(value))
}

func toList(value any) ([]any, error) {
	switch value := value.(type) {
	case []any:
		// Before ansible-core 2.19, "{{ omit }}" leaves a marker in a list.
		return slices.DeleteFunc(slices.Clone(value), func(item any) bool {
			text, _ := item.(string)
			return strings.HasPrefix(text, "__omit_place_holder__")
		}), nil
	case string:
		var items []any
		for item := range strings.SplitSeq(value, ",") {
			items = append(items, item)
		}
		return items, nil
	case json.Number, bool:
		return []any{Text(value)}, nil
	}
	return nil, cannotConvert(value, List)
}

func toDict(value any) (map[string]any, error) {
	switch value := value.(type) {
	case map[string]any:
		return value, nil
	case string:
		if len(value) > maxDictText {
			return nil, fmt.Errorf("as text it may have no more than %d MiB", maxDictText>>20)
		}
		if strings.HasPrefix(value, "{") {
			return parseLiteral(value)
		}
		if strings.Contains(value, "=") {
			return parsePairs(value)
		}
		return nil, errors.New("dictionary requested, could not parse JSON or key=value")
	}
	return nil, cannotConvert(value, Dict)
}

func cannotConvert(value any, to Type) error {
	return fmt.Errorf("<class '%s'> cannot be converted to a %s", typeName(value), to)
}

// parsePairs reads `a=1, b="two words"`.
func parsePairs(text string) (map[string]any, error) {
	fields := [][]rune{nil}
	var quote rune
	escaped := false
	for _, r := range strings.TrimSpace(text) {
		last := &fields[len(fields)-1]
		switch {
		case escaped:
			*last, escaped = append(*last, r), false
		case r == '\\':
			escaped = true
		case quote == 0 && (r == '"' || r == '\''):
			quote = r
		case quote != 0 && r == quote:
			quote = 0
		case quote == 0 && (r == ',' || r == ' '):
			if len(*last) > 0 {
				fields = append(fields, nil)
			}
			if len(fields) > maxItems {
				return nil, fmt.Errorf("it has more than the limit of %d pairs", maxItems)
			}
		default:
			*last = append(*last, r)
		}
	}
	pairs := map[string]any{}
	for _, field := range fields {
		key, value, ok := strings.Cut(string(field), "=")
		if ok {
			pairs[key] = value
		} else if len(field) > 0 {
			return nil, errors.New(`unable to evaluate string in the "key=value" format as dictionary`)
		}
	}
	return pairs, nil
}

var variable = regexp.MustCompile(`\$(\w+|\{[^}]*\})`)

// ExpandPath does what the type Path does. It leaves unset variables as they are, like Python.
func ExpandPath(path string) string {
	path = variable.ReplaceAllStringFunc(path, func(ref string) string {
		if value, ok := os.LookupEnv(strings.Trim(ref, "${}")); ok {
			return value
		}
		return ref
	})
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		return home + path[1:]
	}
	return path
}
