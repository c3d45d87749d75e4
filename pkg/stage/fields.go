package stage

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hstage/hstage/pkg/config"
	"github.com/hstage/hstage/pkg/convert"
	"github.com/hstage/hstage/pkg/resource"
)

// Fields returns a line for each field that an update changes.
func (r Row) Fields() (lines []string) {
	for _, diff := range r.Diffs {
		if r.Action == Updated {
			lines = append(lines, differences("", plain(diff.Before), plain(diff.After))...)
		}
	}
	return lines
}

func plain(outline any) (value any) {
	text, _ := json.Marshal(outline) // an outline is plain data
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&value)
	return value
}

func differences(path string, before, after any) (lines []string) {
	beforeMap, wasMap := before.(map[string]any)
	afterMap, isMap := after.(map[string]any)
	beforeList, wasList := before.([]any)
	afterList, isList := after.([]any)
	switch label := path + ": "; {
	case spell(before) == spell(after), path == "restarted": // the row says that it stops
	case wasMap && isMap:
		keys := slices.AppendSeq(slices.Collect(maps.Keys(beforeMap)), maps.Keys(afterMap))
		for _, key := range resource.Texts(keys, strings.Clone) {
			lines = append(lines, differences(config.Join(path, key), beforeMap[key], afterMap[key])...)
		}
	case wasList || isList:
		if path == "rules" {
			label = "" // a rule says what it is
		}
		had, has := resource.Texts(beforeList, spell), resource.Texts(afterList, spell)
		lines = slices.Concat(missingFrom(has, had, "- "+label), missingFrom(had, has, "+ "+label))
	case before == nil || before == "" && after != nil:
		lines = append(lines, "+ "+label+spell(after))
	case after == nil || after == "":
		lines = append(lines, "- "+label+spell(before))
	default:
		lines = append(lines, label+spell(before)+" -> "+spell(after))
	}
	return lines
}

func missingFrom(known, items []string, prefix string) (lines []string) {
	for _, item := range items {
		if !slices.Contains(known, item) {
			lines = append(lines, prefix+item)
		}
	}
	return lines
}

// spell puts a value on one line, without the parts that are empty or false.
func spell(value any) string {
	var parts []string
	switch value := value.(type) {
	case nil:
		return "null"
	case []any:
		return "[" + strings.Join(convert.Each(value, spell), ", ") + "]"
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if text := spell(value[key]); !slices.Contains([]string{"null", "[]", "false"}, text) {
				parts = append(parts, key+": "+text)
			}
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return cmp.Or(fmt.Sprint(value), `""`)
}
