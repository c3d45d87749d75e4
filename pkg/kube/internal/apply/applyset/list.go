package applyset

import (
	"context"
	"fmt"
	"net/url"
	"time"

	"github.com/hstage/hstage/pkg/kube/internal/api"
)

// List returns hstage's sets in a namespace, or with "" in all.
func List(ctx context.Context, client *api.Client, namespace string) (found []Set, _ error) {
	parents, err := client.List(ctx, api.Secrets.In(namespace, ""), url.Values{"labelSelector": {IDLabel}})
	if err != nil {
		return nil, fmt.Errorf("listing the Secrets that are the sets' parents: %w", err)
	}
	for _, parent := range parents {
		if set, err := Named(parent.GetNamespace(), parent.GetName()); err == nil && set.check(parent) == nil {
			found = append(found, set.as(parent))
		}
	}
	return found, nil
}

// LastWritten returns when hstage last changed an object.
func LastWritten(object *api.Object) (last time.Time) {
	for _, entry := range object.GetManagedFields() {
		if entry.Manager == api.FieldManager && entry.Time != nil && entry.Time.After(last) {
			last = entry.Time.Time
		}
	}
	return last
}
