package stageplan

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hstage/hstage/pkg/console"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/stage"
	"github.com/hstage/hstage/pkg/stage/expiry"
	"github.com/hstage/hstage/pkg/stage/file"
)

// parent returns the set's, which holds the expiry of a stage that has nothing at Hetzner.
func (c *cluster) parent() api.Ref { return api.Secrets.In(c.Namespace, c.set.ApplySet) }

// planExpiry adds what the cluster's part does to the expiry.
func (u *up) planExpiry(ctx context.Context) error {
	ttl, differs := time.Duration(u.file.TTL), false
	if !u.file.HasResources() {
		parent, err := u.cluster.Get(ctx, u.cluster.parent())
		if err != nil {
			return err
		}
		differs = parent != nil && expiry.Parse(parent.GetAnnotations()).TTL != ttl
	}
	if differs || u.objectsChange && ttl > 0 {
		u.Expires, u.Changed, u.Differs = expiry.Planned(ttl), true, true
	}
	return nil
}

// renewExpiry counts the ttl from now, also after a failure: the next run may never come.
func (u *up) renewExpiry(ctx context.Context, report *Report) (err error) {
	ctx, release := console.Linger(ctx, api.WriteGrace)
	defer release()
	switch {
	case u.Expires == "":
	case !u.file.HasResources():
		mark, annotations := expiry.After(time.Duration(u.file.TTL)), map[string]any{}
		for key, value := range mark.Labels() {
			annotations[key] = value
		}
		patch := map[string]any{"metadata": map[string]any{"annotations": annotations, "labels": map[string]any{hetzner.StageLabel: u.file.Stage}}}
		if _, err = u.cluster.Patch(ctx, u.cluster.parent(), types.MergePatchType, patch, api.ForReal); apierrors.IsNotFound(err) {
			return nil
		} else if err == nil {
			report.Expires, report.Changed, report.Differs = mark.String(), true, true
		}
	case u.objectsChange:
		report.Expires, err = stage.RenewExpiry(ctx, u.opts.Hetzner, u.file)
	}
	return err
}

// Expired returns the stages that have expired, of those in a file's project or, if the file has nothing
// at Hetzner, on its cluster. They may be other files' stages.
func Expired(ctx context.Context, f *file.File, opts Options) (names []string, _ error) {
	marks := map[string]expiry.Mark{}
	if f.HasCluster() && !f.HasResources() {
		client, err := opts.Connect(ctx)
		if err != nil {
			return nil, err
		}
		parents, err := client.List(ctx, api.Secrets.In("", ""), url.Values{"labelSelector": {hetzner.StageLabel}})
		if err != nil {
			return nil, fmt.Errorf("listing the sets of context %q: %w", f.Kubernetes.Context, err)
		}
		for _, parent := range parents {
			// A stage that has moved to another namespace has left an old mark behind.
			if name := parent.GetLabels()[hetzner.StageLabel]; name != f.Stage || parent.GetNamespace() == cmp.Or(f.Kubernetes.Namespace, "default") {
				marks[name] = expiry.Parse(parent.GetAnnotations())
			}
		}
	} else {
		stages, err := expiry.Read(ctx, hetzner.NewProject(opts.Hetzner))
		if err != nil {
			return nil, err
		}
		for name, resources := range stages {
			marks[name], _ = expiry.Of(resources)
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(marks)), func(name string) bool { return !marks[name].Expired() }), nil
}
