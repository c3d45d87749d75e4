package stageplan

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/hstage/hstage/pkg/kube/internal/apply"
	"github.com/hstage/hstage/pkg/kube/internal/apply/applyset"
)

// sharesOf returns the objects that another stage must not delete. A cluster-wide one counts also while it is in this
// stage's set, since another may adopt it.
func sharesOf(results []apply.Result) (names []string) {
	for _, r := range results {
		if r.InOtherSet || r.Source != nil && !r.Namespaced {
			names = append(names, applyset.ShareName(r.Ref))
		}
	}
	slices.Sort(names)
	return names
}

// noteShares brings the parent's list up to date.
func (u *up) noteShares(ctx context.Context, names []string) error {
	if slices.Equal(names, u.shares) {
		return nil
	}
	var value any
	if names != nil {
		text, _ := json.Marshal(names) // plain text
		value = string(text)
	}
	found, err := u.cluster.patchParent(ctx, map[string]any{"annotations": map[string]any{applyset.SharesAnnotation: value}})
	if found {
		u.shares = names
	}
	return err
}
