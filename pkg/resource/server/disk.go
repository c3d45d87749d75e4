package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
)

func planResize(f facts, d *draft) error {
	to := f.serverType
	if to == nil || to.ID == f.server.ServerType.ID {
		if notice := hetzner.OfferOf(f.server.ServerType, f.server.Location.Name).Notice(f.now); notice != "" && f.want.Type != "" {
			d.warn("%s", notice)
		}
		return nil
	}
	if err := checkResize(f); err != nil {
		return hetzner.Refuse(hcloud.ErrorCodeInvalidServerType, "server %q cannot become a %s: %s", f.server.Name, to.Name, err.Error())
	}
	change := resize{to, f.want.UpgradeDisk}
	d.mustBeOff(change)
	if d.disk, d.after.Type = append(d.disk, edit{action: change}), to.Name; f.want.UpgradeDisk {
		d.after.Disk = to.Disk
	}
	return nil
}

func checkResize(f facts) error {
	from, to := f.server.ServerType, f.serverType
	offer := hetzner.OfferOf(to, f.server.Location.Name)
	switch {
	case to.Architecture != from.Architecture:
		return fmt.Errorf("its architecture is %s, not %s", from.Architecture, to.Architecture)
	case to.StorageType != from.StorageType:
		return fmt.Errorf("its storage is %s, not %s", from.StorageType, to.StorageType)
	case to.Disk < f.server.PrimaryDiskSize:
		return fmt.Errorf("its disk of %d GB cannot shrink to %d GB", f.server.PrimaryDiskSize, to.Disk)
	case !offer.End.IsZero():
		return fmt.Errorf("that type is deprecated, with sales ending on %s, and Hetzner resizes no server to such a type", hetzner.Day(offer.End))
	}
	return offer.Check(f.now)
}

type resize struct {
	to          *hcloud.ServerType
	upgradeDisk bool
}

func (r resize) String() string { return "resize to " + r.to.Name }

func (r resize) done(s seen) bool { return s.ServerType.ID == r.to.ID }

func (r resize) send(ctx context.Context, j *converge.Job, s *hcloud.Server) (converge.Sent, error) {
	sent, err := converge.Action(j.Client.Server.ChangeType(ctx, s, hcloud.ServerChangeTypeOpts{ServerType: r.to, UpgradeDisk: r.upgradeDisk}))
	sent.Partial = true
	return sent, err
}

func planRebuild(f facts, d *draft) error {
	switch {
	case f.want.State != Rebuild:
		return nil
	case f.want.Image == "":
		return errors.New("missing required arguments: image")
	case f.server.Protection.Rebuild && !is(f.want.Protected, false):
		return hetzner.Refuse(hcloud.ErrorCodeProtected, "server %q is protected against a rebuild; set delete_protection and rebuild_protection to false", f.server.Name)
	}
	change := edit{action: rebuild{f.image, f.want.UserData, f.history.newest()}, effect: converge.LosesData | disruption(f)}
	if f.want.Replace != nil {
		change.effect = converge.Wipes | converge.Disrupts
	}
	d.disk = append(d.disk, change)
	d.after.Image, d.after.UserData, d.after.Rebuilt = hetzner.ImageTitle(f.image), size(f.want.UserData), true
	return cmp.Or(checkUserData(f.want.UserData), checkImage(f, d))
}

// disruption is the effect of an outage: none, if the server is off.
func disruption(f facts) converge.Effect {
	if isOff(f.server) {
		return 0
	}
	return converge.Disrupts
}

func checkImage(f facts, d *draft) error {
	serverType := f.serverType
	if f.server != nil {
		serverType = f.server.ServerType
	}
	if err := hetzner.CheckImage(f.image, serverType, d.after.Disk); err != nil {
		return err
	}
	switch notice, ended := hetzner.ImageNotice(f.image, f.now); {
	case notice == "":
	case f.want.AllowDeprecatedImage:
		d.warn("%s", notice)
	case ended:
		return errors.New(notice + "; choose another")
	default:
		return AllowDeprecatedImage.For(errors.New(notice))
	}
	return nil
}

type rebuild struct {
	image    *hcloud.Image
	userData *string
	since    int64 // the newest action that the plan saw
}

func (r rebuild) String() string { return "rebuild from " + hetzner.ImageTitle(r.image) }

// done also goes by the history: a rebuild from the same image leaves no other trace.
func (r rebuild) done(s seen) bool {
	return s.history().did(r.since, commandRebuild) && s.Image != nil && s.Image.ID == r.image.ID
}

func (r rebuild) send(ctx context.Context, j *converge.Job, s *hcloud.Server) (converge.Sent, error) {
	result, _, err := j.Client.Server.RebuildWithResult(ctx, s, hcloud.ServerRebuildOpts{Image: r.image, UserData: r.userData})
	return converge.Sent{Actions: []*hcloud.Action{result.Action}, Password: result.RootPassword, Partial: true}, err
}
