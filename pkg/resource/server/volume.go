package server

import (
	"context"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
)

// planVolumes attaches before any boot, so that the server can mount them.
func planVolumes(f facts, d *draft) error {
	d.after.Volumes = names(hetzner.Volumes, f.attachedVolumes, f.volumes)
	if err := claimVolumes(f, d); err != nil {
		return err
	}
	for _, volume := range f.volumes {
		if volume.Server == nil {
			if err := checkVolumeLocation(volume, f.server.Location); err != nil {
				return err
			}
			d.early = append(d.early, edit{action: attachVolume{volume}})
		}
	}
	return nil
}

func claimVolumes(f facts, d *draft) error {
	for _, volume := range f.volumes {
		switch holder := volume.Server; {
		case holder == nil && len(d.after.Volumes) > hetzner.MaxVolumes:
			return hetzner.Refuse(hcloud.ErrorCodeResourceLimitExceeded, "server %q would have %d volumes, and Hetzner allows %d", d.after.Name, len(d.after.Volumes), hetzner.MaxVolumes)
		case holder == nil:
			d.claim(hcloud.ErrorCodeVolumeAlreadyAttached, "volume %q", volume.Name)
		case holder.ID != d.Address.ID:
			return hetzner.Refuse(hcloud.ErrorCodeVolumeAlreadyAttached, "volume %q is attached to server %d; detach it first", volume.Name, holder.ID)
		}
	}
	return nil
}

func checkVolumeLocation(volume *hcloud.Volume, location *hcloud.Location) error {
	if volume.Location.Name != location.Name {
		return hetzner.Invalid("volumes", "volume %q is in %s, and cannot be attached to a server in %s", volume.Name, volume.Location.Name, location.Name)
	}
	return nil
}

// writesToVolumes reports whether a power cut, which Hetzner's rebuild and deletion are, could damage
// data that outlives the server's disk.
func writesToVolumes(s *hcloud.Server) bool { return !isOff(s) && len(s.Volumes) > 0 }

type attachVolume struct{ volume *hcloud.Volume }

func (a attachVolume) String() string { return "attach volume " + a.volume.Name }

func (a attachVolume) done(s seen) bool {
	return slices.ContainsFunc(s.Volumes, func(v *hcloud.Volume) bool { return v.ID == s.ids.Of(a.volume.ID) })
}

func (a attachVolume) send(ctx context.Context, j *converge.Job, s *hcloud.Server) (converge.Sent, error) {
	return converge.Action(j.Client.Volume.Attach(ctx, &hcloud.Volume{ID: j.IDs.Of(a.volume.ID)}, s))
}
