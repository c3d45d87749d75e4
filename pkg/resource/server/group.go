package server

import (
	"context"
	"fmt"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
)

func planGroup(f facts, d *draft) error {
	switch current := f.server.PlacementGroup; {
	case f.group != nil && (current == nil || current.ID != f.group.ID):
		join := edit{action: joinGroup{f.group}}
		if current != nil {
			d.offline, join.undo = append(d.offline, edit{action: leaveGroup{current}}), joinGroup{current}
		}
		d.offline, d.after.PlacementGroup = append(d.offline, join), f.group.Name
		d.mustBeOff(join.action)
		return claimGroup(f, d)
	case current != nil && is(f.want.PlacementGroup, ""):
		d.early, d.after.PlacementGroup = append(d.early, edit{action: leaveGroup{current}}), ""
	}
	return nil
}

func claimGroup(f facts, d *draft) error {
	if f.group != nil {
		d.claimRoom(hcloud.ErrorCodeServiceError, fmt.Sprintf("placement group %q", f.group.Name), len(f.group.Servers), hetzner.MaxInPlacementGroup)
	}
	return nil
}

type joinGroup struct{ group *hcloud.PlacementGroup }

func (g joinGroup) String() string { return "join placement group " + g.group.Name }

func (g joinGroup) done(s seen) bool {
	return s.PlacementGroup != nil && s.PlacementGroup.ID == s.ids.Of(g.group.ID)
}

func (g joinGroup) send(ctx context.Context, j *converge.Job, s *hcloud.Server) (converge.Sent, error) {
	return converge.Action(j.Client.Server.AddToPlacementGroup(ctx, s, &hcloud.PlacementGroup{ID: j.IDs.Of(g.group.ID)}))
}

type leaveGroup struct{ group *hcloud.PlacementGroup }

func (g leaveGroup) String() string { return "leave placement group " + g.group.Name }

func (g leaveGroup) done(s seen) bool { return !joinGroup(g).done(s) }

func (leaveGroup) send(ctx context.Context, j *converge.Job, s *hcloud.Server) (converge.Sent, error) {
	return converge.Action(j.Client.Server.RemoveFromPlacementGroup(ctx, s))
}
