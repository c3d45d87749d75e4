package stageplan

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/observe"
	"github.com/hstage/hstage/pkg/stage/file"
)

// reachPatience is how long a cluster gets for its first answer. The address of one that has gone may answer nothing.
const reachPatience = 15 * time.Second

// cluster is a stage's, once it has answered.
type cluster struct {
	*api.Client
	typed kubernetes.Interface
	set   apply.Options // for the stage's manifests

	version  string
	nodes    []corev1.Node
	nodesErr error // the user may not list them
}

// absent is the error for a cluster that may not exist, yet or any more.
type absent struct{ error }

// reach connects to the file's cluster, and reads its Nodes.
func reach(ctx context.Context, f *file.File, opts Options) (*cluster, error) {
	name := f.Kubernetes.Context
	client, err := opts.Connect(ctx)
	if errors.Is(err, api.ErrNoContext) {
		return nil, absent{fmt.Errorf("the kubeconfig has no context %q", name)}
	} else if err != nil {
		return nil, err
	}
	client.Namespace, client.NamespaceGiven = cmp.Or(f.Kubernetes.Namespace, metav1.NamespaceDefault), false
	c := &cluster{Client: client, set: apply.Options{
		ApplySet: setName(f.Stage), MakeNamespace: f.Kubernetes.Namespace != "", Adopt: opts.Adopt, AllowDataLoss: opts.AllowDataLoss,
		Wait: opts.Wait, Timeout: opts.ObjectTimeout, Progress: opts.ObjectProgress, RestartOnConfig: true, SpareShared: true,
	}}
	if c.typed, err = kubernetes.NewForConfig(client.Config); err != nil {
		return nil, err
	}
	limited, cancel := context.WithTimeout(ctx, reachPatience)
	defer cancel()
	switch err = api.Retry(limited, func() (err error) { c.version, err = observe.ClusterVersion(limited, c.typed); return err }); {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil && api.Transient(err):
		return nil, absent{fmt.Errorf("the cluster of context %q does not answer (%w)", name, err)}
	case err != nil:
		return nil, fmt.Errorf("the cluster of context %q: %w", name, err)
	}
	nodes, err := list[corev1.Node](ctx, c, api.Nodes)
	if apierrors.IsForbidden(err) {
		c.nodesErr, err = err, nil
	}
	c.nodes = nodes
	return c, err
}

// list returns the objects of a kind in all namespaces.
func list[T any](ctx context.Context, c *cluster, kind api.Resource) (typed []T, err error) {
	objects, err := c.List(ctx, kind.In("", ""), nil)
	for _, object := range objects {
		typed = append(typed, *api.As[T](object))
	}
	return typed, err
}

// setName returns the stage's name, or one made from it if a Secret cannot have that.
func setName(stage string) string {
	if len(validation.IsDNS1123Subdomain(stage)) == 0 {
		return stage
	}
	sum := sha256.Sum256([]byte(stage))
	return fmt.Sprintf("%s-%x", strings.NewReplacer("_", "-", ".", "-").Replace(strings.ToLower(stage)), sum[:3])
}

// parent returns the set's.
func (c *cluster) parent() api.Ref { return api.Secrets.In(c.Namespace, c.set.ApplySet) }

// patchParent changes the parent's metadata, if it exists.
func (c *cluster) patchParent(ctx context.Context, metadata map[string]any) (patched bool, _ error) {
	_, err := c.Patch(ctx, c.parent(), types.MergePatchType, map[string]any{"metadata": metadata}, api.ForReal)
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	return err == nil, err
}

// options returns those for the set, as a dry run or for real.
func (c *cluster) options(mode api.Mode) apply.Options {
	options := c.set
	options.DryRun = mode == api.DryRun
	return options
}

// optionsOutsideSet are for the autoscaler's objects, and for Nodes.
func (c *cluster) optionsOutsideSet(mode api.Mode) apply.Options {
	return apply.Options{DryRun: mode == api.DryRun, Wait: c.set.Wait, Timeout: c.set.Timeout, Progress: c.set.Progress}
}
