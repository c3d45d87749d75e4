package file

import (
	"errors"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/hstage/hstage/pkg/config"
	"github.com/hstage/hstage/pkg/schema"
)

// Schema returns the file's JSON Schema.
func Schema() ([]byte, error) { return schema.Document("hstage's stage file", document{}) }

// Short is a map that may be written as the text of its first key alone.
type Short[T any] struct{ Value T }

// UnmarshalConfig implements config.Unmarshaler.
func (s *Short[T]) UnmarshalConfig(v config.Value) {
	into := reflect.ValueOf(&s.Value).Elem()
	for !v.IsMap() && into.Kind() == reflect.Struct {
		into = into.Field(0)
	}
	v.Decode(into.Addr().Interface())
}

// Schema implements schema.Custom.
func (s Short[T]) Schema(schema.Schema) schema.Schema {
	return schema.Either(schema.Text(), schema.Of(s.Value))
}

// overlay is an entry of stages.
type overlay struct {
	Body `yaml:",inline"`
}

// Schema implements schema.Custom.
func (overlay) Schema(plain schema.Schema) schema.Schema { return orNull(plain) }

// orNull lets null stand for any value that is merged.
func orNull(s schema.Schema) schema.Schema {
	properties, _ := s["properties"].(schema.Schema)
	for key, property := range properties {
		properties[key] = orNull(property.(schema.Schema))
	}
	if entry, isMap := s["additionalProperties"].(schema.Schema); isMap {
		s["additionalProperties"] = orNull(entry)
	}
	return schema.Either(schema.Schema{"type": "null"}, s)
}

// Duration is written as in Go, or in whole days.
type Duration time.Duration

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	duration, err := time.ParseDuration(string(text))
	if number, inDays := strings.CutSuffix(string(text), "d"); inDays {
		var days int64
		days, err = strconv.ParseInt(number, 10, 16)
		duration = time.Duration(days) * 24 * time.Hour
	}
	if err != nil || duration < time.Second {
		return errors.New("write a duration of at least a second, such as 90m, 48h or 7d")
	}
	*d = Duration(duration)
	return nil
}

// Schema implements schema.Custom.
func (Duration) Schema(schema.Schema) schema.Schema { return schema.Schema{"type": "string"} }
