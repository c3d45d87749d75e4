// Package secret keeps the values of Secrets out of what is shown.
package secret

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
	"github.com/hstage/hstage/pkg/redact"
)

// Mask replaces a value.
const Mask = "***"

// minContent is the shortest value that is looked for in other objects. One such as "1" or "app" is no secret.
const minContent = 4

// Is reports whether an object is a Secret.
func Is(object *api.Object) bool {
	return object != nil && object.GroupVersionKind().GroupKind() == kinds.Secret
}

// Values are those of some Secrets. The zero value has none.
type Values struct{ decode func() []value }

type value struct {
	encoded, plain string
	raw            []byte
}

// Of returns the values of the Secrets among objects, and the passwords inside those. It decodes nothing
// until there is text to mask, which most runs lack.
func Of(objects ...*api.Object) Values {
	return Values{sync.OnceValue(func() (values []value) {
		seen := map[string]bool{}
		for _, object := range objects {
			if !Is(object) {
				continue
			}
			data, _ := object.Object["data"].(map[string]any)
			for _, entry := range data {
				if encoded, _ := entry.(string); !seen[encoded] {
					raw, _ := base64.StdEncoding.DecodeString(encoded)
					seen[encoded], values = true, append(values, value{encoded, strings.TrimSpace(string(raw)), raw})
					for _, part := range redact.Within(string(raw)) {
						values = append(values, value{plain: part})
					}
				}
			}
		}
		return values
	})}
}

// With returns the values of both.
func (v Values) With(other Values) Values {
	switch {
	case v.decode == nil:
		return other
	case other.decode == nil:
		return v
	}
	return Values{sync.OnceValue(func() []value { return slices.Concat(v.decode(), other.decode()) })}
}

// InContent masks the values, and any URL's password, in the content of an object or in a message about it.
func (v Values) InContent(text string) string {
	return redact.URLPasswords(redact.Words(text, Mask, v.forms(text, minContent)...), Mask)
}

// InWarning also masks the shortest values where they are whole words. The text may be a webhook's, or the server's own.
func (v Values) InWarning(text string) string { return redact.Words(text, Mask, v.forms(text, 1)...) }

// InDenial masks every value everywhere, in the text of a webhook or a policy.
func (v Values) InDenial(text string) string { return redact.Secrets(text, Mask, v.forms(text, 1)...) }

func (v Values) forms(text string, shortest int) (forms []string) {
	if v.decode == nil {
		return nil
	}
	for _, value := range v.decode() {
		if len(value.plain) >= shortest {
			forms = append(forms, value.encoded, value.plain)
			if len(value.raw) > 0 && strings.Contains(text, "["+strconv.Itoa(int(value.raw[0]))) {
				forms = append(forms, fmt.Sprintf("%d", value.raw)) // as a webhook in Go prints bytes
			}
		}
	}
	return forms
}
