package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
)

// checkCreatable refuses a Spec that does not add up to a new server. It needs no facts.
func checkCreatable(want Spec) error {
	var problems converge.Problems
	var missing []string
	for _, option := range [][2]string{{"name", want.Name}, {"server_type", want.Type}, {"image", want.Image}} {
		if option[1] == "" {
			missing = append(missing, option[0])
		}
	}
	if missing != nil {
		problems.Add("", fmt.Errorf("missing required arguments: %s", strings.Join(missing, ", ")))
	} else {
		problems.Add("name", checkName(want.Name))
	}
	problems.Add("user_data", checkUserData(want.UserData))
	return problems.Err()
}

func planCreation(f facts, d *draft) error {
	d.after = newOutline(f)
	d.claim(hcloud.ErrorCodeUniquenessError, "the name %q", f.want.Name)
	var locations []*hcloud.Location
	locate := func(f facts, _ *draft) (err error) {
		locations, err = usableLocations(f)
		return err
	}
	if err := d.add(f, []topic{
		{"image", checkImage}, {"", claimNewIPs}, {"volumes", claimVolumes}, {"private_networks", claimAddresses},
		{"firewalls", checkNewFirewalls}, {"", checkBootable}, {"", locate}, {"placement_group", claimGroup},
	}); err != nil {
		return err
	}
	d.location = predictLocation(f, d, locations)

	s := targetOf(f)
	creation := create{s, createOpts(f, d.after), locations, f.location != nil}
	// The request has no field for a particular address. Those are attached before the first boot, so that
	// cloud-init finds its network.
	var attachments []converge.Step
	for _, a := range f.attachments {
		if a.Plain() {
			creation.opts.Networks = append(creation.opts.Networks, a.network)
		} else {
			attachments = append(attachments, s.step(edit{action: a}))
		}
	}
	runs := d.after.Status == hcloud.ServerStatusRunning
	creation.opts.StartAfterCreate = new(runs && attachments == nil)
	d.Steps = append([]converge.Step{{Change: creation, Detail: creation.detail()}}, attachments...)
	if runs && attachments != nil {
		creation.opts.Labels[ResumeLabel] = labelValue
		d.Steps = append(d.Steps, recoverWith(resumeStep(f, d), converge.Step{Change: start{target: s}}, s.setLabel(""))...)
	}
	for _, late := range []struct {
		wanted bool
		action action
	}{{d.after.Rescue, enableRescue{f.sshKeys}}, {d.after.Backups, setBackups{true}}, {d.after.Protected, setProtection{true}}} {
		if late.wanted {
			d.Steps = append(d.Steps, s.step(edit{action: late.action}))
		}
	}
	return nil
}

func newOutline(f facts) *Outline {
	want := f.want
	o := &Outline{
		Name: want.Name, Status: hcloud.ServerStatusRunning, Type: f.serverType.Name, Disk: f.serverType.Disk,
		Image: hetzner.ImageTitle(f.image), Location: converge.Unknown, Labels: UserLabels(want.Labels), UserData: size(want.UserData),
		Firewalls: names(hetzner.Firewalls, f.firewalls), SSHKeys: names(hetzner.SSHKeys, f.sshKeys), Volumes: names(hetzner.Volumes, f.volumes),
		Backups: is(want.Backups, true), Rescue: want.Rescue, Protected: is(want.Protected, true),
	}
	if want.State == Created || want.State == Stopped {
		o.Status = hcloud.ServerStatusOff
	}
	if f.group != nil {
		o.PlacementGroup = f.group.Name
	}
	for _, family := range families {
		if !want.publicIP(family).None() {
			o.setAddress(family, cmp.Or(Address(f.primaryIPs[family]), converge.Unknown))
		}
	}
	for _, a := range f.attachments {
		o.attach(a.network, a.IP, a.Aliases)
	}
	return o
}

func createOpts(f facts, after *Outline) hcloud.ServerCreateOpts {
	opts := hcloud.ServerCreateOpts{
		Name: f.want.Name, ServerType: f.serverType, Image: f.image, Labels: maps.Clone(after.Labels), UserData: *cmp.Or(f.want.UserData, new("")),
		SSHKeys: f.sshKeys, Volumes: f.volumes, PlacementGroup: f.group,
		PublicNet: &hcloud.ServerCreatePublicNet{
			EnableIPv4: after.IPv4 != "", IPv4: f.primaryIPs[hcloud.PrimaryIPTypeIPv4],
			EnableIPv6: after.IPv6 != "", IPv6: f.primaryIPs[hcloud.PrimaryIPTypeIPv6],
		},
	}
	if f.want.NoteUserData {
		opts.Labels[UserDataLabel] = newUserDataLabel(f.want.UserData)
	}
	for _, firewall := range f.firewalls {
		opts.Firewalls = append(opts.Firewalls, &hcloud.ServerCreateFirewall{Firewall: *firewall})
	}
	return opts
}

func checkBootable(_ facts, d *draft) error {
	if d.after.Status == hcloud.ServerStatusRunning && !d.after.connected() {
		return KeepAnInterface.For(hetzner.Invalid("public_net", "server %q would have neither a public IP nor a private network, and cannot run without one", d.after.Name))
	}
	return nil
}

// create makes a server in the first of its locations that has capacity.
type create struct {
	target
	opts      hcloud.ServerCreateOpts
	locations []*hcloud.Location // none lets Hetzner choose
	preferred bool               // the user named the first
}

func (create) String() string { return "create" }

func (c create) detail() string {
	if len(c.locations) == 1 {
		return fmt.Sprintf("create a %s in %s", c.opts.ServerType.Name, c.locations[0].Name)
	}
	return "create a " + c.opts.ServerType.Name
}

func (c create) Make(ctx context.Context, j *converge.Job) (result converge.Result, err error) {
	if len(c.locations) == 0 {
		return c.makeIn(ctx, j)
	}
	for i, location := range c.locations {
		c.opts.Location = location
		result, err = c.makeIn(ctx, j)
		if result != converge.Unchanged && i > 0 && c.preferred {
			j.Warn("server %q is in %s, because Hetzner had no capacity in %s", c.name, location.Name, c.locations[0].Name)
		}
		if result != converge.Unchanged || len(c.locations) == 1 || !hetzner.HasCode(err, hcloud.ErrorCodeResourceUnavailable, hcloud.ErrorCodePlacementError) {
			return result, err
		}
	}
	return result, fmt.Errorf("none of %d locations has capacity: %w", len(c.locations), err)
}

// makeIn returns ErrMoved for a server that exists but may lack something, so that a new plan finishes it.
func (c create) makeIn(ctx context.Context, j *converge.Job) (converge.Result, error) {
	result, err := j.Write(ctx, c)
	switch {
	case result == converge.Unconfirmed && hetzner.ActionFailed(err):
		if _, lookErr := c.awaitStatus(ctx, j); errors.Is(lookErr, errGone) {
			j.Password = ""
			return converge.Unchanged, err // Hetzner has taken it back
		}
		j.Warn("server %q was created, but %s; what was missing is done again", c.name, err.Error())
		return converge.Changed, converge.ErrMoved
	case result == converge.ReplyLost && len(c.opts.SSHKeys) == 0:
		j.Warn("the reply that held the root password of server %q was lost; reset the password if you need it", c.name)
	}
	if err == nil && result != converge.Changed {
		err = converge.ErrMoved
	}
	return result, err
}

func (create) Locks() converge.Address { return converge.Address{} }

// Done goes by the name, which is unique.
func (c create) Done(v *hetzner.View, _ *converge.IDs) bool {
	return hetzner.Servers.Named(v, c.name) != nil
}

func (c create) Send(ctx context.Context, j *converge.Job) (converge.Sent, error) {
	result, _, err := j.Client.Server.Create(ctx, withRealIDs(c.opts, j.IDs))
	if err != nil {
		return converge.Sent{}, err
	}
	if notice := hetzner.OfferOf(result.Server.ServerType, result.Server.Location.Name).Notice(time.Now()); notice != "" {
		j.Warn("%s", notice)
	}
	return converge.Sent{Actions: append(result.NextActions, result.Action), ID: result.Server.ID, Password: result.RootPassword, Partial: true}, nil
}

// withRealIDs returns opts with the ids of what the run has created meanwhile.
func withRealIDs(opts hcloud.ServerCreateOpts, ids *converge.IDs) hcloud.ServerCreateOpts {
	opts.Networks, opts.Volumes, opts.SSHKeys, opts.Firewalls = slices.Clone(opts.Networks), slices.Clone(opts.Volumes), slices.Clone(opts.SSHKeys), slices.Clone(opts.Firewalls)
	for i, network := range opts.Networks {
		opts.Networks[i] = &hcloud.Network{ID: ids.Of(network.ID)}
	}
	for i, volume := range opts.Volumes {
		opts.Volumes[i] = &hcloud.Volume{ID: ids.Of(volume.ID)}
	}
	for i, key := range opts.SSHKeys {
		opts.SSHKeys[i] = &hcloud.SSHKey{ID: ids.Of(key.ID)}
	}
	for i, applied := range opts.Firewalls {
		opts.Firewalls[i] = &hcloud.ServerCreateFirewall{Firewall: hcloud.Firewall{ID: ids.Of(applied.Firewall.ID)}}
	}
	if opts.PlacementGroup != nil {
		opts.PlacementGroup = &hcloud.PlacementGroup{ID: ids.Of(opts.PlacementGroup.ID)}
	}
	opts.PublicNet = new(*opts.PublicNet)
	for _, ip := range []**hcloud.PrimaryIP{&opts.PublicNet.IPv4, &opts.PublicNet.IPv6} {
		if *ip != nil {
			*ip = &hcloud.PrimaryIP{ID: ids.Of((*ip).ID)}
		}
	}
	return opts
}
