package stageplan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"time"

	"github.com/hstage/hstage/pkg/console"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/stage"
	"github.com/hstage/hstage/pkg/stage/expiry"
	"github.com/hstage/hstage/pkg/stage/file"
)

// planParentsExpiry makes it a change that the set has another ttl than the file. The parent has the stage's
// expiry too, since the stage may have nothing at Hetzner.
func (u *up) planParentsExpiry(parent *api.Object) {
	ttl := time.Duration(u.file.TTL)
	differs := (parent != nil || u.needs != "") && expiry.Parse(cmp.Or(parent, new(api.Object)).GetAnnotations()).TTL != ttl
	if u.marksExpiry = differs || u.Changed && ttl > 0; u.marksExpiry {
		u.ChangeExpiry(expiry.Planned(ttl))
	}
}

// markExpiry is called before a run, so that the stage does not expire under it, and afterwards.
func (u *up) markExpiry(ctx context.Context, report *Report, extent stage.Extent) error {
	if !u.marksExpiry {
		return nil
	}
	ctx, release := console.Linger(ctx, api.WriteGrace)
	defer release()
	if u.opts.Hetzner != nil && (u.cloud == nil || u.cloud.Expires == "") { // or the cloud's plan does it
		if err := stage.MarkExpiry(ctx, u.opts.Hetzner, u.file, &report.Report, extent); err != nil {
			return err
		}
	}
	return u.markParentsExpiry(ctx, report)
}

func (u *up) markParentsExpiry(ctx context.Context, report *Report) error {
	mark := expiry.After(time.Duration(u.file.TTL))
	patched, err := u.cluster.patchParent(ctx, map[string]any{"annotations": mark.Labels(), "labels": map[string]any{hetzner.StageLabel: u.file.Stage}})
	if patched {
		report.ChangeExpiry(mark.String())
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
