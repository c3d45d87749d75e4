package cli

import (
	"cmp"
	"context"
	"fmt"

	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/kubernetes"

	"github.com/hstage/hstage/pkg/console"
	"github.com/hstage/hstage/pkg/kube/internal/api"
)

// cluster is the cluster that kubectl's connection flags name.
type cluster struct {
	flags *genericclioptions.ConfigFlags
}

func (c cluster) connect(ctx context.Context) (*api.Client, error) {
	return console.Await(ctx, func() (*api.Client, error) { return api.Connect(c.flags) }) // a kubeconfig may be a pipe
}

// choose makes a stage file's context the one to connect to. No flag may lead elsewhere.
func (c cluster) choose(name string) error {
	if cmp.Or(*c.flags.Context, name) != name || *c.flags.ClusterName+*c.flags.APIServer != "" {
		return fmt.Errorf("the stage file names the context %q, so --context, --cluster and --server cannot choose another cluster", name)
	}
	*c.flags.Context = name
	return nil
}

// connectTyped is connect, with a typed client for the same cluster.
func (c cluster) connectTyped(ctx context.Context) (*api.Client, kubernetes.Interface, error) {
	client, err := c.connect(ctx)
	if err != nil {
		return nil, nil, err
	}
	typed, err := kubernetes.NewForConfig(client.Config)
	return client, typed, err
}
