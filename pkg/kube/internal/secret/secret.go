// Package secret keeps the values of Secrets out of what is shown.
package secret

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
)

// Mask stands in for a value.
const Mask = "***"

// minLength spares messages from values such as "1" or "app", which would match all over them. Only
// a webhook or a policy would quote such a value: the server's own checks are forestalled on input.
const minLength = 6

// Is reports whether an object is a Secret.
func Is(object *api.Object) bool {
	return object != nil && object.GroupVersionKind().GroupKind() == kinds.Secret
}

// Scrubber returns a replacer that masks the values, plain and encoded, of the Secrets among objects.
func Scrubber(objects ...*api.Object) *strings.Replacer { return scrubber(minLength, objects) }

// StrictScrubber is Scrubber for short values too, for text by a webhook or a policy.
func StrictScrubber(objects ...*api.Object) *strings.Replacer { return scrubber(1, objects) }

func scrubber(minLength int, objects []*api.Object) *strings.Replacer {
	var values []string
	for _, object := range objects {
		if !Is(object) {
			continue
		}
		data, _ := object.Object["data"].(map[string]any)
		for _, value := range data {
			encoded, _ := value.(string)
			raw, _ := base64.StdEncoding.DecodeString(encoded)
			if plain := strings.TrimSpace(string(raw)); len(plain) >= minLength {
				values = append(values, encoded, plain)
			}
		}
	}
	slices.SortFunc(values, func(a, b string) int { return cmp.Compare(len(b), len(a)) }) // one may start another
	var pairs []string
	for _, value := range values {
		pairs = append(pairs, value, Mask)
	}
	return strings.NewReplacer(pairs...)
}
