package stageplan

import (
	"context"
	"errors"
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

// parent returns the set's. It has the stage's expiry too, since the stage may have nothing at Hetzner.
func (c *cluster) parent() api.Ref { return api.Secrets.In(c.Namespace, c.set.ApplySet) }

// planParentsExpiry makes it a change that the set has another ttl than the file.
func (u *up) planParentsExpiry(ctx context.Context) error {
	parent, err := u.cluster.Get(ctx, u.cluster.parent())
	ttl := time.Duration(u.file.TTL)
	differs := parent != nil && expiry.Parse(parent.GetAnnotations()).TTL != ttl
	if u.marksExpiry = differs || u.Changed && ttl > 0; u.marksExpiry {
		u.ChangeExpiry(expiry.Planned(ttl))
	}
	return err
}

// markExpiry is called before a run, so that the stage does not expire under it, and afterwards.
func (u *up) markExpiry(ctx context.Context, report *Report) error {
	if !u.marksExpiry {
		return nil
	}
	ctx, release := console.Linger(ctx, api.WriteGrace)
	defer release()
	if u.opts.Hetzner != nil && (u.cloud == nil || u.cloud.Expires == "") { // or the cloud's plan does it
		if err := stage.MarkExpiry(ctx, u.opts.Hetzner, u.file, &report.Report, nil); err != nil {
			return err
		}
	}
	mark := expiry.After(time.Duration(u.file.TTL))
	patch := map[string]any{"metadata": map[string]any{"annotations": mark.Labels(), "labels": map[string]any{hetzner.StageLabel: u.file.Stage}}}
	_, err := u.cluster.Patch(ctx, u.cluster.parent(), types.MergePatchType, patch, api.ForReal)
	if err == nil {
		report.ChangeExpiry(mark.String())
	} else if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// Expired returns the stages that have expired, in a file's project and on its cluster. One that is in both must
// have expired in both. They may be other files' stages.
func Expired(ctx context.Context, f *file.File, opts Options) ([]string, error) {
	marks := map[string]expiry.Mark{}
	note := func(name string, mark expiry.Mark) {
		if other, known := marks[name]; known {
			mark = expiry.Later(mark, other)
		}
		marks[name] = mark
	}
	if opts.Hetzner != nil {
		stages, err := expiry.Read(ctx, hetzner.NewProject(opts.Hetzner))
		if err != nil {
			return nil, err
		}
		for name, resources := range stages {
			note(name, expiry.Of(resources))
		}
	}
	if f.HasCluster() && opts.Only != Cloud {
		parents, err := markedParents(ctx, f, opts)
		if err != nil && (!f.HasResources() || !errors.As(err, new(absent))) {
			return nil, err
		}
		for _, parent := range parents {
			note(parent.GetLabels()[hetzner.StageLabel], expiry.Parse(parent.GetAnnotations()))
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(marks)), func(name string) bool { return !marks[name].Expired() }), nil
}

func markedParents(ctx context.Context, f *file.File, opts Options) ([]*api.Object, error) {
	c, err := reach(ctx, f, opts)
	if err != nil {
		return nil, err
	}
	parents, err := c.List(ctx, api.Secrets.In("", ""), url.Values{"labelSelector": {hetzner.StageLabel}})
	if err != nil {
		return nil, fmt.Errorf("listing the sets of context %q: %w", f.Kubernetes.Context, err)
	}
	return parents, nil
}
