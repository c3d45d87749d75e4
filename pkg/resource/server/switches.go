package server

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
)

func planBackups(f facts, d *draft) error {
	switch {
	case !is(f.want.Backups, !d.before.Backups):
		return nil
	case *f.want.Backups:
		d.early = append(d.early, edit{action: setBackups{true}})
	case len(f.backups) > 0 && !f.want.AllowDataLoss:
		return AllowBackupLoss.For(fmt.Errorf("server %q has %s, which backups: false would delete", f.server.Name, backupCount(f)))
	default:
		d.late = append(d.late, edit{action: setBackups{false}, effect: noteLostBackups(f, d)})
	}
	d.after.Backups = *f.want.Backups
	return nil
}

// noteLostBackups names the backups in a warning, and returns the effect of deleting them.
func noteLostBackups(f facts, d *draft) converge.Effect {
	var titles []string
	for _, backup := range f.backups {
		titles = append(titles, fmt.Sprintf("%q (image %d, %s)", backup.Description, backup.ID, hetzner.Day(backup.Created)))
	}
	if titles == nil {
		return 0
	}
	d.warn("server %q has %s, which this deletes: %s", f.server.Name, backupCount(f), strings.Join(titles, ", "))
	return converge.LosesData
}

func backupCount(f facts) string {
	if len(f.backups) == 1 {
		return "1 backup"
	}
	return fmt.Sprint(len(f.backups), " backups")
}

type setBackups struct{ on bool }

func (b setBackups) String() string {
	if b.on {
		return "enable backups"
	}
	return "disable backups"
}

func (b setBackups) done(s seen) bool { return (s.BackupWindow != "") == b.on }

func (b setBackups) send(ctx context.Context, j *converge.Job, s *hcloud.Server) (converge.Sent, error) {
	if b.on {
		return converge.Action(j.Client.Server.EnableBackup(ctx, s, ""))
	}
	return converge.Action(j.Client.Server.DisableBackup(ctx, s))
}

func planProtection(f facts, d *draft) error {
	on := f.want.Protected
	if on == nil || f.server.Protection == (hcloud.ServerProtection{Delete: *on, Rebuild: *on}) {
		return nil
	}
	if d.after.Protected = *on; *on {
		d.late = append(d.late, edit{action: setProtection{true}})
	} else {
		d.early = append(d.early, edit{action: setProtection{false}})
	}
	return nil
}

type setProtection struct{ on bool }

func (p setProtection) String() string {
	if p.on {
		return "protect"
	}
	return "lift protection"
}

func (p setProtection) done(s seen) bool { return s.Protection.Delete == p.on }

func (p setProtection) send(ctx context.Context, j *converge.Job, s *hcloud.Server) (converge.Sent, error) {
	return converge.Action(j.Client.Server.ChangeProtection(ctx, s, hcloud.ServerChangeProtectionOpts{Delete: &p.on, Rebuild: &p.on}))
}

// planRescue times the rescue system, which the next boot uses up. A boot that the user asks for
// should enter it; one that only comes with another change should not.
func planRescue(f facts, d *draft, boots bool) {
	if f.want.KeepRescue {
		if f.server.RescueEnabled && boots {
			d.warn("server %q has the rescue system enabled, and will start into it", d.after.Name)
		}
		return
	}
	want, enabled, enable := f.want, f.server.RescueEnabled, edit{action: enableRescue{f.sshKeys}}
	asked := want.State == Restarted || want.State == Started && isOff(f.server) && !hasLabel(f.server, ResumeLabel) && !want.isNew
	d.after.Rescue = want.Rescue && !asked
	if enabled && (!want.Rescue || boots && !asked) {
		d.early = append(d.early, edit{action: disableRescue{}})
	}
	switch {
	case !want.Rescue:
	case asked && !enabled:
		d.early = append(d.early, enable)
	case !asked && (boots || !enabled):
		d.late = slices.Insert(d.late, 0, enable)
	}
}

type enableRescue struct{ keys []*hcloud.SSHKey }

func (enableRescue) String() string { return "enable rescue" }

func (enableRescue) done(s seen) bool { return s.RescueEnabled }

func (r enableRescue) send(ctx context.Context, j *converge.Job, s *hcloud.Server) (converge.Sent, error) {
	opts := hcloud.ServerEnableRescueOpts{Type: hcloud.ServerRescueTypeLinux64}
	for _, key := range r.keys {
		opts.SSHKeys = append(opts.SSHKeys, &hcloud.SSHKey{ID: j.IDs.Of(key.ID)})
	}
	result, _, err := j.Client.Server.EnableRescue(ctx, s, opts)
	return converge.Sent{Actions: []*hcloud.Action{result.Action}, Password: result.RootPassword}, err
}

type disableRescue struct{}

func (disableRescue) String() string { return "disable rescue" }

func (disableRescue) done(s seen) bool { return !s.RescueEnabled }

func (disableRescue) send(ctx context.Context, j *converge.Job, s *hcloud.Server) (converge.Sent, error) {
	return converge.Action(j.Client.Server.DisableRescue(ctx, s))
}
