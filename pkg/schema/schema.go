// Package schema writes the JSON Schema of a file that package config reads, for editors. Beside config's
// tags it reads `doc:"..."` and `required:"true"`.
package schema

import (
	"encoding/json"
	"maps"
	"reflect"
	"strings"
)

// Schema describes one value.
type Schema = map[string]any

// Custom is a type that is not written only as its Go type suggests.
type Custom interface {
	// Schema is given the schema of the Go type.
	Schema(plain Schema) Schema
}

// Document returns the schema of a file that is read into the struct defaults, which holds the defaults.
func Document(title string, defaults any) ([]byte, error) {
	root := Of(defaults)
	root["$schema"] = "http://json-schema.org/draft-07/schema#"
	root["title"] = title
	root["patternProperties"] = Schema{`^(x-|\.)`: Schema{"description": "A place for YAML anchors."}}
	text, err := json.MarshalIndent(root, "", "  ")
	return append(text, '\n'), err
}

// Of describes the type of value.
func Of(value any) Schema { return of(reflect.ValueOf(value)) }

// Text also allows numbers and booleans, since config reads those as they are written.
func Text() Schema { return Schema{"type": []string{"string", "number", "boolean"}} }

// Either allows both forms.
func Either(a, b Schema) Schema { return Schema{"anyOf": []Schema{a, b}} }

func of(value reflect.Value) Schema {
	if custom, ok := value.Interface().(Custom); ok && value.Kind() != reflect.Pointer {
		return custom.Schema(ofKind(value))
	}
	return ofKind(value)
}

func ofKind(value reflect.Value) Schema {
	element := func() Schema { return of(reflect.Zero(value.Type().Elem())) }
	switch value.Kind() {
	case reflect.Struct:
		return ofStruct(value)
	case reflect.Map:
		item := element()
		if item["type"] == "object" {
			item["type"] = []string{"object", "null"} // a bare key is an entry with defaults
		}
		return Schema{"type": "object", "additionalProperties": item}
	case reflect.Slice:
		return Schema{"type": "array", "items": element()}
	case reflect.Pointer:
		return element()
	case reflect.String:
		return Text()
	case reflect.Bool:
		return Schema{"type": "boolean"}
	case reflect.Interface:
		return Schema{}
	default:
		return Schema{"type": "integer"}
	}
}

func ofStruct(value reflect.Value) Schema {
	properties, required := Schema{}, []string{}
	for field, fallback := range value.Fields() {
		if !field.IsExported() {
			continue
		}
		key, flags, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		if flags == "inline" {
			inner := ofStruct(fallback)
			maps.Copy(properties, inner["properties"].(Schema))
			needed, _ := inner["required"].([]string)
			required = append(required, needed...)
			continue
		}
		property := of(fallback)
		if choices := field.Tag.Get("choices"); choices != "" {
			if property = (Schema{"enum": strings.Split(choices, ",")}); fallback.Kind() == reflect.Slice {
				property = Schema{"type": "array", "items": property}
			}
		}
		if doc := field.Tag.Get("doc"); doc != "" {
			property["description"] = doc
		}
		if fallback.Kind() != reflect.Struct && !fallback.IsZero() {
			property["default"] = fallback.Interface()
		}
		if field.Tag.Get("required") != "" {
			required = append(required, key)
		}
		properties[key] = property
	}
	object := Schema{"type": "object", "properties": properties, "additionalProperties": false}
	if len(required) > 0 {
		object["required"] = required
	}
	return object
}
