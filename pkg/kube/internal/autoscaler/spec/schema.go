package spec

import (
	"encoding/json"
	"reflect"
	"strings"
)

type schema = map[string]any

// Schema returns the file's JSON Schema, for editors.
func Schema() ([]byte, error) {
	root := schemaOf(reflect.ValueOf(Defaults()).Elem())
	root["$schema"] = "http://json-schema.org/draft-07/schema#"
	root["title"] = "kubectl hstage autoscaler"
	root["patternProperties"] = schema{`^(x-|\.)`: schema{"description": "A place for YAML anchors."}}
	text, err := json.MarshalIndent(root, "", "  ")
	return append(text, '\n'), err
}

// Text is read as it is written, so an id or a label's value needs no quotes.
func textSchema() schema { return schema{"type": []string{"string", "number", "boolean"}} }

// schemaOf describes the type of value, whose fields hold their defaults.
func schemaOf(value reflect.Value) schema {
	either := func(a, b schema) schema { return schema{"anyOf": []schema{a, b}} }
	switch value.Interface().(type) {
	case Labels:
		return either(schemaOfKind(value), schema{"type": "array", "items": textSchema()})
	case Taint, Image:
		return either(schemaOfKind(value), textSchema())
	case Registries:
		return either(schemaOfKind(reflect.ValueOf(registries{})), textSchema())
	case Minutes:
		return schema{"type": []string{"integer", "string"}}
	}
	return schemaOfKind(value)
}

func schemaOfKind(value reflect.Value) schema {
	element := func() schema { return schemaOf(reflect.Zero(value.Type().Elem())) }
	switch value.Kind() {
	case reflect.Struct:
		return structSchema(value)
	case reflect.Map:
		item := element()
		if types, ok := item["type"].(string); ok && types == "object" {
			item["type"] = []string{"object", "null"} // a bare mirror turns on k3s' own registry
		}
		return schema{"type": "object", "additionalProperties": item}
	case reflect.Slice:
		return schema{"type": "array", "items": element()}
	case reflect.Pointer:
		return element()
	case reflect.String:
		return textSchema()
	case reflect.Bool:
		return schema{"type": "boolean"}
	case reflect.Interface:
		return schema{}
	default:
		return schema{"type": "integer"}
	}
}

func structSchema(value reflect.Value) schema {
	properties, required := schema{}, []string{}
	for field, fallback := range value.Fields() {
		if !field.IsExported() {
			continue
		}
		key, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		property := schemaOf(fallback)
		if choices := field.Tag.Get("choices"); choices != "" {
			property = schema{"enum": strings.Split(choices, ",")}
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
	object := schema{"type": "object", "properties": properties, "additionalProperties": false}
	if len(required) > 0 {
		object["required"] = required
	}
	return object
}
