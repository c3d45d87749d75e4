package cli

import (
	"cmp"
	"context"
	"fmt"
	"reflect"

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

// fresh returns a copy that has not connected, for choose.
func (c cluster) fresh() cluster {
	flags, given := genericclioptions.NewConfigFlags(true), reflect.ValueOf(c.flags).Elem()
	for field, value := range reflect.ValueOf(flags).Elem().Fields() {
		if field.IsExported() {
			value.Set(given.FieldByIndex(field.Index))
		}
	}
	flags.Context = new(*flags.Context)
	return cluster{flags}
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
