package server

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource/network"
)

// On one server. The API's reference gives no limit, so this only orders steps.
const usualMaxNetworks = 3

func planNetworks(f facts, d *draft) error {
	if f.want.Networks == nil {
		return nil
	}
	if err := claimAddresses(f, d); err != nil {
		return err
	}
	var join, leave []edit
	d.after.Networks = nil
	for _, a := range f.attachments {
		edits := planAttachment(f, d, a)
		if err := hetzner.CheckZone(a.network, f.server.Location); err != nil && edits != nil {
			return err
		}
		join = append(join, edits...)
	}
	overlaps := false
	var first action // gives the server back the first network that it leaves
	for _, attachment := range f.server.PrivateNet {
		current := currentAttachment(f.server, networkOf(attachment, f.attachedNetworks))
		if !slices.ContainsFunc(f.attachments, current.sameNetwork) {
			if leave = append(leave, edit{action: detach{current}, effect: disruption(f)}); first == nil {
				first = current
			}
			overlaps = overlaps || slices.ContainsFunc(f.attachments, current.overlaps)
		}
	}
	// The order is such that a failure does not cut the server off.
	switch {
	case len(f.attachments) == 0 && !d.before.public():
		d.late = append(d.late, leave...) // once it has an IP, or is off
	case overlaps || len(f.attachments)+len(leave) > usualMaxNetworks:
		if len(join) > 0 {
			if _, isAttach := join[0].action.(attach); isAttach {
				join[0].undo = first
			}
		}
		d.early = slices.Concat(d.early, leave, join)
	default:
		d.early = slices.Concat(d.early, join, leave)
	}
	return nil
}

// planAttachment returns what gives the server the wanted addresses in one network.
func planAttachment(f facts, d *draft, want attach) []edit {
	if hetzner.Attachment(f.server, want.network.ID) == nil {
		d.after.attach(want.network, want.IP, want.Aliases)
		return []edit{{action: want}}
	}
	have := currentAttachment(f.server, want.network)
	if want.Aliases == nil {
		want.Aliases = slices.DeleteFunc(slices.Clone(have.Aliases), func(alias netip.Addr) bool { return alias == want.IP })
	}
	if !want.Accepts(have.IP) {
		d.after.attach(want.network, want.IP, want.Aliases)
		return []edit{{action: detach{have}, effect: disruption(f)}, {action: want, undo: have}}
	}
	d.after.attach(want.network, have.IP, want.Aliases)
	switch {
	case slices.ContainsFunc(have.Aliases, func(alias netip.Addr) bool { return !slices.Contains(want.Aliases, alias) }):
		return []edit{{action: setAliases{want}, effect: disruption(f)}}
	case len(want.Aliases) > len(have.Aliases):
		return []edit{{action: setAliases{want}}}
	}
	return nil
}

// currentAttachment returns the action that gives a server the addresses that it has in a network.
func currentAttachment(s *hcloud.Server, in *hcloud.Network) attach {
	have := hetzner.Attachment(s, in.ID)
	return attach{in, network.Attachment{IP: hetzner.Addr(have.IP), Aliases: addrs(have.Aliases)}}
}

type attach struct {
	network *hcloud.Network
	network.Attachment
}

func (a attach) String() string {
	if a.IP.IsValid() {
		return fmt.Sprintf("attach network %s as %s", a.network.Name, a.IP)
	}
	return "attach network " + a.network.Name
}

func (a attach) done(s seen) bool {
	have := hetzner.Attachment(s.Server, s.ids.Of(a.network.ID))
	return have != nil && a.Accepts(hetzner.Addr(have.IP))
}

func (a attach) send(ctx context.Context, j *converge.Job, s *hcloud.Server) (converge.Sent, error) {
	opts := hcloud.ServerAttachToNetworkOpts{Network: &hcloud.Network{ID: j.IDs.Of(a.network.ID)}, IP: a.IP.AsSlice(), AliasIPs: netIPs(a.Aliases)}
	if a.Range.IsValid() {
		opts.IPRange = hetzner.IPNet(a.Range)
	}
	return converge.Action(j.Client.Server.AttachToNetwork(ctx, s, opts))
}

func (a attach) sameNetwork(other attach) bool { return a.network.ID == other.network.ID }

func (a attach) overlaps(other attach) bool {
	return hetzner.Prefix(a.network.IPRange).Overlaps(hetzner.Prefix(other.network.IPRange))
}

type detach struct{ current attach }

func (d detach) String() string { return "detach network " + d.current.network.Name }

func (d detach) done(s seen) bool { return !d.current.done(s) }

func (d detach) send(ctx context.Context, j *converge.Job, s *hcloud.Server) (converge.Sent, error) {
	return converge.Action(j.Client.Server.DetachFromNetwork(ctx, s, hcloud.ServerDetachFromNetworkOpts{Network: d.current.network}))
}

type setAliases struct{ want attach }

func (a setAliases) String() string { return "set alias IPs in " + a.want.network.Name }

func (a setAliases) done(s seen) bool {
	have := hetzner.Attachment(s.Server, a.want.network.ID)
	return have != nil && slices.Equal(sortedText(a.want.Aliases), sortedText(addrs(have.Aliases)))
}

func (a setAliases) send(ctx context.Context, j *converge.Job, s *hcloud.Server) (converge.Sent, error) {
	return converge.Action(j.Client.Server.ChangeAliasIPs(ctx, s, hcloud.ServerChangeAliasIPsOpts{Network: a.want.network, AliasIPs: netIPs(a.want.Aliases)}))
}

func netIPs(addresses []netip.Addr) (ips []net.IP) {
	for _, address := range addresses {
		ips = append(ips, address.AsSlice())
	}
	return ips
}
