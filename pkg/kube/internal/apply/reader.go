package apply

import (
	"context"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply/local"
	"github.com/hstage/hstage/pkg/kube/internal/apply/observe"
)

// NotChecked is among the warnings of a dry run that has compared locally, as its user may only read.
const NotChecked = local.Warning

// cluster returns what a plan for the objects asks. Only a dry run may do without the right to write.
func (o Options) cluster(ctx context.Context, client *api.Client, objects []observe.Object) observe.Cluster {
	if !o.DryRun {
		return observe.NewCluster(client)
	}
	namespaces := make([]string, len(objects))
	for i, object := range objects {
		namespaces[i] = object.Namespace
	}
	return local.NewCluster(ctx, client, namespaces...)
}
