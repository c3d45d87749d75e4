package apply

import (
	"context"
	"net/url"
	"sync"

	"github.com/hstage/hstage/pkg/kube/internal/api"
)

// listing lists one resource when first asked, once for each namespace.
type listing struct {
	resource api.Resource
	query    url.Values
	lists    sync.Map // namespace to func() ([]*api.Object, error)
}

func (l *listing) in(ctx context.Context, client *api.Client, namespace string) ([]*api.Object, error) {
	list, _ := l.lists.LoadOrStore(namespace, sync.OnceValues(func() ([]*api.Object, error) {
		return client.List(ctx, l.resource.In(namespace, ""), l.query)
	}))
	return list.(func() ([]*api.Object, error))()
}
