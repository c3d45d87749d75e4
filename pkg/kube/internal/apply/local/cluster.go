// Package local answers dry runs without the server, for a user who may only read. Kubernetes asks for
// the same rights for a dry run as for the write.
package local

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply/observe"
	"github.com/hstage/hstage/pkg/kube/internal/apply/refusal"
	"github.com/hstage/hstage/pkg/kube/internal/apply/write"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
)

// Warning is in the report of a run that has compared locally.
const Warning = "this user may only read, so the comparison is local and the server did not check the changes"

// ErrNoApply answers a server-side apply. The caller merges by itself, and tries a write.Overwrite.
var ErrNoApply = errors.New("this user may not try a server-side apply")

// NewCluster returns the Cluster for a dry run in some namespaces. It asks the server, until RBAC refuses
// a request and the user turns out to have no right to write there. A user who has any keeps the refusal,
// since it says what their real run would do.
func NewCluster(ctx context.Context, client *api.Client, namespaces ...string) observe.Cluster {
	return &cluster{
		Cluster: observe.NewCluster(client), client: client, schemas: &schemas{client: client},
		readsOnly: sync.OnceValues(func() (bool, error) { return readsOnly(ctx, client, namespaces) }),
	}
}

type cluster struct {
	observe.Cluster
	client    *api.Client
	schemas   *schemas
	readsOnly func() (bool, error)
	isLocal   atomic.Bool
}

func (c *cluster) Try(ctx context.Context, request write.Request) (*api.Object, error) {
	if !c.isLocal.Load() {
		after, refused := c.Cluster.Try(ctx, request)
		if !refusal.ByRBAC(refused) {
			return after, refused
		}
		if reader, err := c.readsOnly(); err != nil {
			return nil, fmt.Errorf("asking for this user's rights: %w", err)
		} else if !reader {
			return nil, refused
		}
		c.isLocal.Store(true)
		c.client.Warn(Warning)
	}
	switch request := request.(type) {
	case write.Apply:
		return nil, ErrNoApply
	case write.Overwrite:
		return c.overwrite(ctx, request)
	case write.Create:
		return request.Body, c.checkNamespace(ctx, request.Namespace)
	case write.Post:
		return request.Body, c.checkNamespace(ctx, request.Namespace)
	default:
		return nil, nil
	}
}

func (c *cluster) overwrite(ctx context.Context, request write.Overwrite) (*api.Object, error) {
	after := Stored(request.Body, request.Live, request.Resource)
	if kinds.BuiltIn(request.Group) {
		return after, checkImmutable(request.Ref, request.Live, after)
	}
	schema, err := c.schemas.of(ctx, request.GroupVersionKind)
	if err != nil {
		return nil, fmt.Errorf("reading its schema: %w", err)
	}
	fillFromSchema(after.Object, schema)
	return after, nil
}

// checkNamespace refuses a new object in a Namespace that is missing or being deleted, if the user may see that.
func (c *cluster) checkNamespace(ctx context.Context, name string) error {
	if name == "" {
		return nil
	}
	switch found, err := c.List(ctx, kinds.Namespace, "", corev1.LabelMetadataName+"="+name); {
	case apierrors.IsForbidden(err):
		return nil
	case err != nil:
		return err
	case len(found) == 0:
		return fmt.Errorf("the Namespace %s does not exist", name)
	case found[0].GetDeletionTimestamp() != nil:
		return fmt.Errorf("the Namespace %s is being deleted", name)
	default:
		return nil
	}
}
