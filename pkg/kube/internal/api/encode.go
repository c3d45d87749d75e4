package api

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
)

// encode writes JSON that also reads the same as YAML, which is how the server parses an apply: YAML
// refuses some characters that JSON leaves raw, and folds U+0085 into a space.
func encode(content any) ([]byte, error) {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(content); err != nil {
		return nil, err
	}
	if !bytes.ContainsFunc(body.Bytes(), troublesYAML) {
		return body.Bytes(), nil
	}
	var escaped strings.Builder
	for _, r := range body.String() {
		if troublesYAML(r) {
			fmt.Fprintf(&escaped, `\u%04x`, r)
		} else {
			escaped.WriteRune(r)
		}
	}
	return []byte(escaped.String()), nil
}

func troublesYAML(r rune) bool {
	return (r >= 0x7f && r <= 0x9f) || r == 0xfeff || r == 0xfffe || r == 0xffff
}
