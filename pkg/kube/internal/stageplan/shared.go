package stageplan

import (
	"context"
	"encoding/json"
	"net/url"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply"
	"github.com/hstage/hstage/pkg/kube/internal/apply/applyset"
)

// sharesAnnotation lists, on a stage's parent, the objects of its manifests that are in another set. Previews have
// the same cluster-wide objects, and the first would otherwise take them down with it.
const sharesAnnotation = "hstage/shares"

func shareName(ref api.Ref) string { return ref.GroupKind().String() + "/" + ref.FullName() }

func sharesOf(parent *api.Object) (names []string) {
	_ = json.Unmarshal([]byte(parent.GetAnnotations()[sharesAnnotation]), &names) // most have none
	return names
}

// noteShares brings the annotation up to date with a plan's or a run's results, if the parent exists.
func (u *up) noteShares(ctx context.Context, results []apply.Result) error {
	var names []string
	for _, r := range results {
		if r.InOtherSet {
			names = append(names, shareName(r.Ref))
		}
	}
	if slices.Sort(names); slices.Equal(names, u.shares) {
		return nil
	}
	var value any
	if names != nil {
		text, _ := json.Marshal(names) // plain text
		value = string(text)
	}
	found, err := u.cluster.patchParent(ctx, map[string]any{"annotations": map[string]any{sharesAnnotation: value}})
	if found {
		u.shares = names
	}
	return err
}

// otherStages returns, for each of the objects that another stage shares, one such stage.
func (c *cluster) otherStages(ctx context.Context, refs []api.Ref) (map[api.Ref]string, error) {
	isParent := url.Values{"labelSelector": {applyset.IDLabel}}
	parents, err := c.List(ctx, api.Secrets.In("", ""), isParent)
	if apierrors.IsForbidden(err) {
		parents, err = c.List(ctx, c.parent().Collection(), isParent)
	}
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	stages := map[api.Ref]string{}
	for _, parent := range parents {
		shares := sharesOf(parent)
		for _, ref := range refs {
			if slices.Contains(shares, shareName(ref)) && api.Secrets.In(parent.GetNamespace(), parent.GetName()) != c.parent() {
				stages[ref] = "the stage " + parent.GetName()
			}
		}
	}
	return stages, nil
}
