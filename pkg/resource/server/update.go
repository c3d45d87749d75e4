package server

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource"
)

func planUpdate(f facts, d *draft) error {
	if isReplaced(f) {
		f.want.State, f.want.Image = Started, ""
	} else if since := f.want.since; since != nil && f.want.State == Restarted && f.history.did(*since, commandStart, commandResize) {
		f.want.State = Started
	} else if since != nil && f.want.State == Rebuild && f.history.did(*since, commandRebuild) {
		f.want.State = Created
	}
	d.before, d.after = outline(f), outline(f)
	d.after.Status = finalStatus(f)
	if err := d.add(f, []topic{
		{"name", planIdentity}, {"private_networks", planNetworks}, {"placement_group", planGroup}, {"", planPublicIPs},
		{"firewalls", planFirewalls}, {"volumes", planVolumes}, {"server_type", planResize}, {"image", planRebuild},
		{"backups", planBackups}, {"delete_protection", planProtection}, {"", warnOfUnapplied},
	}); err != nil {
		return err
	}
	return sequence(f, d)
}

func planIdentity(f facts, d *draft) error {
	var change update
	if name := f.want.Name; name != "" && name != f.server.Name {
		if err := checkName(name); err != nil {
			return err
		}
		if f.nameOwner != nil {
			return hetzner.Refuse(hcloud.ErrorCodeUniquenessError, "server %q cannot be renamed: server %d is named %q", f.server.Name, f.nameOwner.ID, name)
		}
		change.name, d.after.Name = name, name
		d.claim(hcloud.ErrorCodeUniquenessError, "the name %q", name)
	}
	if labels := hetzner.KeepOwnLabels(UserLabels(f.want.Labels), f.server.Labels); f.want.Labels != nil && !maps.Equal(labels, f.server.Labels) {
		change.labels, d.after.Labels = labels, UserLabels(labels)
	}
	if change.name != "" || change.labels != nil {
		d.early = append(d.early, edit{action: change})
	}
	return nil
}

// update sets the name, the labels or both.
type update struct {
	name   string
	labels map[string]string
}

func (u update) String() string {
	var parts []string
	if u.name != "" {
		parts = append(parts, "rename to "+u.name)
	}
	if u.labels != nil {
		parts = append(parts, "set labels")
	}
	return strings.Join(parts, " and ")
}

func (u update) done(s seen) bool {
	return cmp.Or(u.name, s.Name) == s.Name && (u.labels == nil || maps.Equal(u.labels, s.Labels))
}

func (u update) send(ctx context.Context, j *converge.Job, s *hcloud.Server) (converge.Sent, error) {
	updated, _, err := j.Client.Server.Update(ctx, s, hcloud.ServerUpdateOpts{Name: u.name, Labels: u.labels})
	if err == nil {
		hetzner.Servers.Keep(j.Latest(), updated)
	}
	return converge.Sent{}, err
}

// warnOfUnapplied warns where a server differs from an option that does nothing to it. Playbooks rely on
// such options being ignored, so they are not even looked up.
func warnOfUnapplied(f facts, d *draft) error {
	want, have := f.want, f.server
	for _, difference := range differences(f) {
		d.Warnings = append(d.Warnings, resource.Recreate.For(fmt.Errorf("server %q %s; %s", d.after.Name, difference.what, difference.rule)))
	}
	if want.UpgradeDisk && d.after.Type == d.before.Type && have.PrimaryDiskSize < have.ServerType.Disk {
		d.warn("server %q has a disk of %d GB, not the %d GB of a %s; upgrade_disk applies only in a resize",
			d.after.Name, have.PrimaryDiskSize, have.ServerType.Disk, have.ServerType.Name)
	}
	return nil
}
