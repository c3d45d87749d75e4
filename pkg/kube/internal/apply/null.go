package apply

import (
	"context"
	"fmt"
	"strings"

	"github.com/hstage/hstage/pkg/kube/internal/api"
)

// serverSideApply applies body, without the nulls that its CRD does not allow. Every other kind of
// write drops those by itself, and templates leave many; a null that is allowed can mean something.
func (r *run) serverSideApply(ctx context.Context, t *target, body *api.Object, mode api.Mode) (*api.Object, error) {
	for {
		applied, err := r.client.Apply(ctx, t.Ref, body, mode)
		refused := map[string]bool{}
		for _, cause := range causes(err) {
			if strings.Contains(cause.Message, `Invalid value: "null"`) {
				refused["."+cause.Field] = true
			}
		}
		if len(refused) == 0 {
			return applied, err
		}
		if body = body.DeepCopy(); dropNulls(body.Object, "", refused) == 0 {
			return nil, err
		}
	}
}

// dropNulls removes the null entries that are named, as in .spec.items[0].note, and counts them.
func dropNulls(value any, path string, named map[string]bool) (dropped int) {
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			if child == nil && named[path+"."+key] {
				delete(value, key)
				dropped++
			}
			dropped += dropNulls(child, path+"."+key, named)
		}
	case []any:
		for i, item := range value {
			dropped += dropNulls(item, fmt.Sprintf("%s[%d]", path, i), named)
		}
	}
	return dropped
}
