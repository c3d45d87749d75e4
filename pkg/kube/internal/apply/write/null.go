package write

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply/refusal"
)

// withoutRefusedNulls sends body, and sends it again without the nulls that its CRD does not allow or has
// no field for. Templates leave many, and kubectl drops them; but a null that is allowed can mean something.
// Unless validation is strict it also drops unknown fields, which server-side apply refuses in any case.
func withoutRefusedNulls(client *api.Client, body *api.Object, send func(*api.Object) (*api.Object, error)) (*api.Object, error) {
	for {
		written, err := send(body)
		if !refusal.Schema(err) && !apierrors.IsInvalid(err) && !apierrors.IsBadRequest(err) {
			return written, err
		}
		body = body.DeepCopy()
		message := listItem.ReplaceAllString(err.Error(), "[]")
		if drop(body.Object, "", func(path string, value any) bool {
			if value == nil {
				return namesNull(message, path)
			}
			unknown := client.Settings.Validation != "" && strings.Contains(message, fmt.Sprintf(undeclared, path))
			if unknown && client.Settings.Validation == metav1.FieldValidationWarn {
				client.Warn(fmt.Sprintf("%s %s: unknown field %q", body.GetKind(), body.GetName(), path))
			}
			return unknown
		}) == 0 {
			return nil, err
		}
	}
}

// listItem matches how a refusal names an item: by its index, or as in [name="a"].
var listItem = regexp.MustCompile(`\[(\d+|(\w+=("(\\.|[^"\\])*"|[^,\]]*),?)+)\]`)

// undeclared is how server-side apply names an unknown field.
const undeclared = ` .%s: field not declared in schema`

// drop removes the entries that are refused, and counts them.
func drop(value any, path string, refused func(path string, value any) bool) (dropped int) {
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			if below := strings.TrimPrefix(path+"."+key, "."); refused(below, child) {
				delete(value, key)
				dropped++
			} else {
				dropped += drop(child, below, refused)
			}
		}
	case []any:
		for _, item := range value {
			dropped += drop(item, path+"[]", refused)
		}
	}
	return dropped
}

func namesNull(message, path string) bool {
	return slices.ContainsFunc([]string{`%s: Invalid value: "null"`, undeclared, `unknown field "%s"`}, func(form string) bool {
		return strings.Contains(message, fmt.Sprintf(form, path))
	})
}
