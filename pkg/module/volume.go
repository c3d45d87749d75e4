package module

import (
	"errors"
	"fmt"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/convert"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource"
	"github.com/hstage/hstage/pkg/resource/volume"
)

type volumeResult struct {
	protectedHead
	Size        int     `json:"size" doc:"In GB."`
	Location    string  `json:"location" doc:"The location's name."`
	Server      *string `json:"server" doc:"The name of its server, or null."`
	LinuxDevice string  `json:"linux_device" doc:"Its device on that server."`
}

func describeVolume(_ *call, v *hetzner.View, has *hcloud.Volume) *volumeResult {
	return &volumeResult{headOf(hetzner.Volumes, has), has.Size, has.Location.Name, holderName(v, has.Server), has.LinuxDevice}
}

func holderName(v *hetzner.View, s *hcloud.Server) *string {
	if s == nil {
		return nil
	}
	return new(nameOf(v, hetzner.Servers, s.ID))
}

// namedServer returns the server that the task names, or nil.
func (c *call) namedServer(v *converge.View) (*hcloud.Server, error) {
	if c.ref("server") == "" {
		return nil, nil
	}
	return find(c, v, hetzner.Servers, "server")
}

func volumeModule() module {
	spec := identified(
		number("size", "In GB; needed to create. A volume grows, and never shrinks."),
		text("location", "Where to create it. This or `server` is needed for that."),
		text("server", "A server to attach it to. Omitted, that is left alone. To move it, use `volume_attachment`."),
		withDefault(false, flag("automount", "Mount it when it is attached.")),
		text("format", "The file system of a new volume.", "xfs", "ext4"), protectionOption,
	)
	spec.MutuallyExclusive = [][]string{{"location", "server"}}
	return writer[hcloud.Volume, volumeResult]{
		name: "volume", summary: "Manage a volume", spec: spec, kind: hetzner.Volumes, result: describeVolume, plan: whole(hetzner.Volumes, []string{"size"}, planVolume),
	}.module()
}

func planVolume(c *call, v *converge.View, want resource.Identity, has *hcloud.Volume) (converge.Plan, error) {
	if want.Absent {
		// As in the official module, an id alone does not delete data.
		if err := c.need("name"); err != nil {
			return converge.Plan{}, err
		}
		if has.Name != want.Name {
			return converge.Plan{}, hetzner.Invalid("name", "volume %d is named %q, not %q, and is left alone", has.ID, has.Name, want.Name)
		}
		want.MayRelease = always
		return volume.Spec{Identity: want}.Plan(v)
	}
	spec := volume.Spec{Identity: want, Size: convert.OrNil(int(c.Int("size"))), Format: c.String("format"), Location: c.ref("location"), Server: convert.OrNil(c.ref("server"))}
	spec.Automount = c.Bool("automount") && spec.Server != nil
	holder, err := c.namedServer(v)
	switch {
	case err != nil:
		return converge.Plan{}, err
	case has == nil && spec.Server == nil && spec.Location == "":
		return converge.Plan{}, errors.New("server or location is required")
	case has != nil && has.Server != nil && holder != nil && has.Server.ID != holder.ID && hetzner.Servers.WithID(v.View, has.Server.ID) != nil:
		return converge.Plan{}, hetzner.Refuse(hcloud.ErrorCodeVolumeAlreadyAttached, "volume %q is attached to server %q; a volume_attachment task moves it", has.Name, *holderName(v.View, has.Server))
	case has != nil && spec.Size != nil && *spec.Size < has.Size:
		c.Warn(fmt.Sprintf("Shrinking of volumes is not supported: volume %q keeps its %d GB", has.Name, has.Size))
		spec.Size = nil
	}
	return spec.Plan(v)
}

type volumeAttachmentResult struct {
	Volume string  `json:"volume" doc:"The volume's name."`
	Server *string `json:"server" doc:"The name of its server, or null."`
}

func volumeAttachmentModule() module {
	plan := partOf(hetzner.Volumes, "volume", func(c *call, v *converge.View, has *hcloud.Volume) (converge.Plan, error) {
		spec := volume.Spec{Identity: resource.Identity{ID: has.ID}, Server: new(""), Automount: c.Bool("automount")}
		if !c.absent() {
			spec.Server = new(c.ref("server"))
		}
		return spec.Plan(v)
	})
	return writer[hcloud.Volume, volumeAttachmentResult]{
		name: "volume_attachment", summary: "Attach a volume to a server", kind: hetzner.Volumes, outlasts: true, foretells: true,
		spec: table(reference("volume"), text("server", "Its name or id; needed to attach. The volume is detached from any other. `state: absent` detaches it from any."), flag("automount", "Mount it when it is attached.")),
		plan: func(c *call, v *converge.View) (converge.Plan, error) {
			if err := c.need("server"); err != nil && !c.absent() {
				return converge.Plan{}, err
			}
			return plan(c, v)
		},
		result: func(_ *call, v *hetzner.View, has *hcloud.Volume) *volumeAttachmentResult {
			return &volumeAttachmentResult{has.Name, holderName(v, has.Server)}
		},
	}.module()
}

func volumeInfoModule() module {
	return reader[hcloud.Volume, volumeResult]{kind: hetzner.Volumes, options: selectorOption, result: describeVolume}.module()
}
