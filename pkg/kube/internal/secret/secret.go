// Package secret keeps the values of Secrets out of what is shown.
package secret

import (
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/hstage/hstage/internal/redact"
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

// Replacer masks the values of Secrets, be they plain, encoded, quoted or escaped.
type Replacer struct {
	objects   []*api.Object
	maskShort func(text, mask string, values ...string) string // nil leaves short values
}

// Scrubber returns a Replacer for the Secrets among objects that leaves short values alone.
func Scrubber(objects ...*api.Object) Replacer { return Replacer{objects, nil} }

// StrictScrubber is Scrubber for short values too, for text by a webhook or a policy.
func StrictScrubber(objects ...*api.Object) Replacer { return Replacer{objects, redact.Secrets} }

// WordScrubber masks a short value only where it stands alone, for text that may be a webhook's or the server's own.
func WordScrubber(objects ...*api.Object) Replacer { return Replacer{objects, redact.Words} }

// Replace returns text with Mask in place of the values.
func (r Replacer) Replace(text string) string {
	var long, short []string
	for _, object := range r.objects {
		if !Is(object) {
			continue
		}
		data, _ := object.Object["data"].(map[string]any)
		for _, value := range data {
			encoded, _ := value.(string)
			raw, _ := base64.StdEncoding.DecodeString(encoded)
			plain := strings.TrimSpace(string(raw))
			forms := []string{encoded, plain}
			if len(raw) < len(text) {
				forms = append(forms, fmt.Sprintf("%d", raw)) // as a webhook in Go prints bytes
			}
			if len(plain) >= minLength {
				long = append(long, forms...)
			} else if plain != "" {
				short = append(short, forms...)
			}
		}
	}
	if text = redact.Secrets(text, Mask, long...); r.maskShort != nil {
		text = r.maskShort(text, Mask, short...)
	}
	return text
}
