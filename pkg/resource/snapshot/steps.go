package snapshot

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource"
)

// create sends Label with the request, so that the snapshot is found after a lost reply or a kill.
func (s Spec) create(server *hcloud.Server, labels map[string]string) converge.Step {
	creation := resource.Creation{
		Server: server.ID,
		Exists: func(v *hetzner.View) bool {
			return slices.ContainsFunc(s.made(v, server), func(image *hcloud.Image) bool { return image.Description == s.Description })
		},
		Post: func(ctx context.Context, c *hetzner.Client) ([]*hcloud.Action, int64, error) {
			result, _, err := c.Server.CreateImage(ctx, server, &hcloud.ServerCreateImageOpts{Type: hcloud.ImageTypeSnapshot, Description: &s.Description, Labels: labels})
			if err != nil {
				return nil, 0, err
			}
			return []*hcloud.Action{result.Action}, result.Image.ID, nil
		},
	}
	return converge.Step{Change: resource.Create(hetzner.Images, "", creation)}
}

func setLabels(id int64, labels map[string]string) converge.Step {
	return converge.Step{Change: resource.Action[hcloud.Image]{
		Text: "set labels", Body: func() any { return map[string]any{"labels": labels} },
		Done: func(image *hcloud.Image) bool { return maps.Equal(image.Labels, labels) },
	}.On(hetzner.Images, id)}
}

type deletion struct {
	image *hcloud.Image
	after int64 // the newer snapshot that must be available first, or 0
}

func (d deletion) String() string { return fmt.Sprintf("delete %q", d.image.Description) }

func (d deletion) Make(ctx context.Context, j *converge.Job) (converge.Result, error) {
	if d.after != 0 {
		newer, err := resource.Look(ctx, j, hetzner.Images, d.after)
		if err != nil {
			return converge.Unchanged, err
		}
		if newer.Status != hcloud.ImageStatusAvailable {
			return converge.Unchanged, fmt.Errorf("%w: snapshot %q is %s", converge.ErrMoved, newer.Description, newer.Status)
		}
	}
	result, err := resource.Delete(hetzner.Images, d.image.ID).Make(ctx, j)
	if hetzner.HasCode(err, hcloud.ErrorCodeProtected) { // it was protected while the new one was made
		err = fmt.Errorf("%w: %w", converge.ErrMoved, err)
	}
	return result, err
}
