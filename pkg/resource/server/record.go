package server

import (
	"cmp"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
)

// record returns the server as the draft leaves it, for the plans of what refers to it. An address that
// Hetzner has yet to choose is nil.
func record(f facts, d *draft) *hcloud.Server {
	s := *cmp.Or(f.server, &hcloud.Server{ID: d.Address.ID, Location: d.location})
	s.Name, s.Labels, s.Status, s.ServerType = d.after.Name, d.after.Labels, d.after.Status, cmp.Or(f.serverType, s.ServerType)
	s.Image, s.PrimaryDiskSize, s.RescueEnabled = cmp.Or(f.image, s.Image), d.after.Disk, d.after.Rescue
	if protected := f.want.Protected; protected != nil {
		s.Protection = hcloud.ServerProtection{Delete: *protected, Rebuild: *protected}
	}
	if !d.after.Backups {
		s.BackupWindow = ""
	} else if s.BackupWindow == "" {
		s.BackupWindow = converge.Unknown
	}
	if s.PlacementGroup = cmp.Or(f.group, s.PlacementGroup); d.after.PlacementGroup == "" {
		s.PlacementGroup = nil
	}
	s.Volumes = distinct(hetzner.Volumes, slices.Concat(s.Volumes, f.volumes))
	if f.want.Firewalls != nil {
		s.PublicNet.Firewalls = nil
	}
	for _, firewall := range f.firewalls {
		s.PublicNet.Firewalls = append(s.PublicNet.Firewalls, &hcloud.ServerFirewallStatus{Firewall: *firewall})
	}
	if f.want.Networks != nil {
		s.PrivateNet = nil
	}
	for _, a := range f.attachments {
		attachment := hcloud.ServerPrivateNet{Network: a.network, IP: f.pools[a.network.ID].Expected(a.Attachment).AsSlice(), Aliases: netIPs(a.Aliases)}
		if own := f.pools[a.network.ID].Own; f.pools[a.network.ID].Satisfies(a.Attachment) {
			if attachment.IP = own[0].AsSlice(); a.Aliases == nil {
				attachment.Aliases = netIPs(own[1:])
			}
		}
		s.PrivateNet = append(s.PrivateNet, attachment)
	}
	if ip, changes := newIP(f, d, hcloud.PrimaryIPTypeIPv4, d.after.IPv4); changes {
		s.PublicNet.IPv4 = hcloud.ServerPublicNetIPv4{ID: ip.ID, IP: ip.IP}
	}
	if ip, changes := newIP(f, d, hcloud.PrimaryIPTypeIPv6, d.after.IPv6); changes {
		s.PublicNet.IPv6 = hcloud.ServerPublicNetIPv6{ID: ip.ID, IP: ip.IP, Network: ip.Network}
	}
	return &s
}

// newIP returns the IP that goes with the address in an Outline, unless the server has that already.
func newIP(f facts, d *draft, family hcloud.PrimaryIPType, address string) (ip *hcloud.PrimaryIP, changes bool) {
	if address == "" {
		return &hcloud.PrimaryIP{}, true
	}
	unnamed := &hcloud.PrimaryIP{ID: converge.PlannedID(string(family), d.after.Name)}
	return cmp.Or(f.primaryIPs[family], unnamed), address != Address(PrimaryIP(f.server, family))
}
