package teardown

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/nodes/drain"
	"github.com/hstage/hstage/pkg/kube/internal/nodes/fleet"
)

func (t *Teardown) cordon(ctx context.Context, m Machine) error {
	if m.Server == nil || m.Node == nil {
		return nil
	}
	_, err := t.Cluster.Patch(ctx, api.Nodes.In("", m.Node.Name), types.MergePatchType, map[string]any{
		"metadata": map[string]any{"annotations": map[string]any{drainedAnnotation: fleet.Group(m.Server)}},
		"spec":     map[string]any{"unschedulable": true},
	}, api.Mode(t.DryRun))
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("cordoning the Node %s: %w", m.Node.Name, err)
	}
	return nil
}

// drain waits until a Node has no Pods left. A dry run returns what would hold it up.
func (t *Teardown) drain(ctx context.Context, m Machine) (note string, err error) {
	if m.Node == nil {
		return "", nil
	}
	var obstacle string
	drained, err := api.Poll(ctx, t.Timeout, func() (_ bool, err error) {
		if obstacle != "" {
			t.Waiting(m.Node.Name + " to drain: " + obstacle)
		}
		obstacle, err = drain.Try(ctx, t.Typed, m.Node, t.DryRun)
		return obstacle == "" || t.DryRun, err
	})
	switch {
	case err != nil:
		return "", fmt.Errorf("draining it: %w", err)
	case !drained:
		return "", fmt.Errorf("not drained after %s: %s; it is kept, cordoned, until you run this again", t.Timeout, obstacle)
	case obstacle != "":
		return "would wait: " + obstacle, nil
	}
	return "", nil
}
