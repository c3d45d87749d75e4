package observe

import (
	"context"
	"net/url"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply/write"
)

// Cluster answers the questions that planning has beyond the Snapshot. Most runs ask none.
type Cluster interface {
	// Get reads an object again.
	Get(ctx context.Context, ref api.Ref) (*api.Object, error)
	// List returns the objects of a kind that a label selector picks. The namespace "" is every one.
	List(ctx context.Context, kind schema.GroupKind, namespace, selector string) ([]*api.Object, error)
	// Owner returns what an object's owner reference points to, or nil.
	Owner(ctx context.Context, of *api.Object, owner metav1.OwnerReference) (*api.Object, error)
	// Try sends a request as a dry run.
	Try(ctx context.Context, request write.Request) (*api.Object, error)
}

// NewCluster returns a Cluster that reads each list and each owner once. A later plan needs a new one.
func NewCluster(client *api.Client) Cluster { return &server{Client: client} }

type server struct {
	*api.Client
	answers sync.Map // by question
}

func (s *server) List(ctx context.Context, kind schema.GroupKind, namespace, selector string) ([]*api.Object, error) {
	return once(ctx, s, kind, [2]string{namespace, selector}, func(resource api.Resource) ([]*api.Object, error) {
		if namespace != "" && !resource.Namespaced {
			return nil, nil
		}
		query := url.Values{}
		if selector != "" {
			query.Set("labelSelector", selector)
		}
		return s.Client.List(ctx, resource.In(namespace, ""), query)
	})
}

func (s *server) Owner(ctx context.Context, of *api.Object, owner metav1.OwnerReference) (*api.Object, error) {
	kind := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind()
	return once(ctx, s, kind, owner.UID, func(resource api.Resource) (*api.Object, error) {
		return s.Get(ctx, resource.In(of.GetNamespace(), owner.Name))
	})
}

func (s *server) Try(ctx context.Context, request write.Request) (*api.Object, error) {
	return request.Send(ctx, s.Client, api.DryRun)
}

// once answers a question about a kind from its first answer. A kind that the cluster lacks has no objects.
func once[T any](ctx context.Context, s *server, kind schema.GroupKind, question any, read func(api.Resource) (T, error)) (none T, _ error) {
	catalog, err := s.Catalog(ctx)
	if err != nil || len(catalog.Versions(kind)) == 0 {
		return none, err
	}
	answer, _ := s.answers.LoadOrStore([2]any{kind, question}, sync.OnceValues(func() (T, error) { return read(catalog.Versions(kind)[0]) }))
	return answer.(func() (T, error))()
}
