package preview

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/convert"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource/server"
)

// others works out the other side of a change: Hetzner lists a server's volumes, and also names each volume's server.
type others struct {
	view    *hetzner.View
	overlay hetzner.Overlay
	updates []update
}

type update struct {
	converge.Address
	record any
}

// find asks the overlay first, since the view does not know what this task has added to that.
func (t *others) find(kind hetzner.AnyKind, name string, id int64) any {
	if record, known := t.overlay[name][id]; known {
		return record
	}
	return cmp.Or(kind.EntryWithID(t.view, id), &hetzner.Entry{}).Record
}

// side calls set on a copy of each resource that only one of before and after names.
func side[Own, Other any](t *others, before, after *Own, kind hetzner.Kind[Other], ids func(*Own) []int64, set func(other *Other, tied bool)) {
	was, is := ids(cmp.Or(before, new(Own))), ids(cmp.Or(after, new(Own)))
	for _, id := range slices.Concat(was, is) {
		if slices.Contains(was, id) == slices.Contains(is, id) {
			continue
		}
		if other, _ := t.find(kind, kind.Name, id).(*Other); other != nil {
			other = new(*other)
			set(other, slices.Contains(is, id))
			t.updates = append(t.updates, update{converge.Address{Kind: kind.Name, ID: id}, other})
		}
	}
}

// listed returns a copy of items with item or without it.
func listed[T any](items []T, item T, tied bool, id func(T) int64) []T {
	items = slices.DeleteFunc(slices.Clone(items), func(other T) bool { return id(other) == id(item) })
	if tied {
		items = append(items, item)
	}
	return items
}

func serverID(s *hcloud.Server) int64                 { return cmp.Or(s, &hcloud.Server{}).ID }
func volumeID(v *hcloud.Volume) int64                 { return v.ID }
func firewallID(s *hcloud.ServerFirewallStatus) int64 { return s.Firewall.ID }
func appliedID(r hcloud.FirewallResource) int64 {
	return cmp.Or(r.Server, &hcloud.FirewallResourceServer{}).ID
}

func balancerID(b *hcloud.LoadBalancer) int64 { return b.ID }
func floatingID(ip *hcloud.FloatingIP) int64  { return ip.ID }
func targetID(t hcloud.LoadBalancerTarget) int64 {
	return serverID(cmp.Or(t.Server, &hcloud.LoadBalancerTargetServer{}).Server)
}

func as[T any](record any) *T {
	typed, _ := record.(*T)
	return typed
}

// follow takes a record before and after its change; either may be nil.
func (t *others) follow(before, after any) {
	switch r := cmp.Or(after, before).(type) {
	case *hcloud.Server:
		t.followServer(r.ID, as[hcloud.Server](before), as[hcloud.Server](after))
		t.followOwnIPs(r, after == nil)
	case *hcloud.LoadBalancer:
		t.followBalancer(r.ID, as[hcloud.LoadBalancer](before), as[hcloud.LoadBalancer](after))
	case *hcloud.Network:
		if after == nil {
			t.emptyNetwork(r)
		}
	case *hcloud.Volume:
		side(t, as[hcloud.Volume](before), as[hcloud.Volume](after), hetzner.Servers, func(v *hcloud.Volume) []int64 { return []int64{serverID(v.Server)} },
			func(s *hcloud.Server, tied bool) {
				s.Volumes = listed(s.Volumes, &hcloud.Volume{ID: r.ID}, tied, volumeID)
			})
	case *hcloud.FloatingIP:
		side(t, as[hcloud.FloatingIP](before), as[hcloud.FloatingIP](after), hetzner.Servers, func(ip *hcloud.FloatingIP) []int64 { return []int64{serverID(ip.Server)} },
			func(s *hcloud.Server, tied bool) {
				s.PublicNet.FloatingIPs = listed(s.PublicNet.FloatingIPs, &hcloud.FloatingIP{ID: r.ID}, tied, floatingID)
			})
	case *hcloud.PrimaryIP:
		side(t, as[hcloud.PrimaryIP](before), as[hcloud.PrimaryIP](after), hetzner.Servers, func(ip *hcloud.PrimaryIP) []int64 { return []int64{ip.AssigneeID} },
			func(s *hcloud.Server, tied bool) { setPrimaryIP(s, r.Type, ifTied(r, tied)) })
	case *hcloud.Firewall:
		side(t, as[hcloud.Firewall](before), as[hcloud.Firewall](after), hetzner.Servers, func(f *hcloud.Firewall) []int64 { return convert.Each(f.AppliedTo, appliedID) },
			func(s *hcloud.Server, tied bool) {
				s.PublicNet.Firewalls = listed(s.PublicNet.Firewalls, &hcloud.ServerFirewallStatus{Firewall: hcloud.Firewall{ID: r.ID}}, tied, firewallID)
			})
	}
}

func ifTied[T any](record *T, tied bool) *T {
	if tied {
		return record
	}
	return nil
}

func setPrimaryIP(s *hcloud.Server, family hcloud.PrimaryIPType, ip *hcloud.PrimaryIP) {
	ip = cmp.Or(ip, &hcloud.PrimaryIP{})
	if family == hcloud.PrimaryIPTypeIPv4 {
		s.PublicNet.IPv4 = hcloud.ServerPublicNetIPv4{ID: ip.ID, IP: ip.IP}
	} else {
		s.PublicNet.IPv6 = hcloud.ServerPublicNetIPv6{ID: ip.ID, IP: ip.IP, Network: ip.Network}
	}
}

func (t *others) followServer(id int64, before, after *hcloud.Server) {
	self := &hcloud.Server{ID: id}
	side(t, before, after, hetzner.Networks,
		func(s *hcloud.Server) []int64 {
			return convert.Each(s.PrivateNet, func(n hcloud.ServerPrivateNet) int64 { return n.Network.ID })
		},
		func(n *hcloud.Network, tied bool) { n.Servers = listed(n.Servers, self, tied, serverID) })
	side(t, before, after, hetzner.Volumes, func(s *hcloud.Server) []int64 { return convert.Each(s.Volumes, volumeID) },
		func(v *hcloud.Volume, tied bool) { v.Server = ifTied(self, tied) })
	side(t, before, after, hetzner.FloatingIPs, func(s *hcloud.Server) []int64 { return convert.Each(s.PublicNet.FloatingIPs, floatingID) },
		func(ip *hcloud.FloatingIP, tied bool) { ip.Server = ifTied(self, tied) })
	side(t, before, after, hetzner.PrimaryIPs, func(s *hcloud.Server) []int64 { return []int64{s.PublicNet.IPv4.ID, s.PublicNet.IPv6.ID} },
		func(ip *hcloud.PrimaryIP, tied bool) {
			ip.AssigneeID, ip.AssigneeType = serverID(ifTied(self, tied)), hetzner.Servers.Name
		})
	side(t, before, after, hetzner.Firewalls, func(s *hcloud.Server) []int64 { return convert.Each(s.PublicNet.Firewalls, firewallID) },
		func(f *hcloud.Firewall, tied bool) {
			f.AppliedTo = listed(f.AppliedTo, hcloud.FirewallResource{Type: hcloud.FirewallResourceTypeServer, Server: &hcloud.FirewallResourceServer{ID: id}}, tied, appliedID)
		})
	side(t, before, after, hetzner.PlacementGroups, func(s *hcloud.Server) []int64 { return []int64{cmp.Or(s.PlacementGroup, &hcloud.PlacementGroup{}).ID} },
		func(g *hcloud.PlacementGroup, tied bool) {
			g.Servers = listed(g.Servers, id, tied, func(id int64) int64 { return id })
		})
	if after == nil {
		side(t, before, nil, hetzner.LoadBalancers, func(s *hcloud.Server) []int64 { return convert.Each(s.LoadBalancers, balancerID) },
			func(b *hcloud.LoadBalancer, _ bool) {
				b.Targets = slices.DeleteFunc(slices.Clone(b.Targets), func(t hcloud.LoadBalancerTarget) bool { return targetID(t) == id })
			})
	}
}

// followOwnIPs makes the IPs that come with a server, and deletes those that go with it.
func (t *others) followOwnIPs(s *hcloud.Server, deleted bool) {
	for _, family := range []hcloud.PrimaryIPType{hcloud.PrimaryIPTypeIPv4, hcloud.PrimaryIPTypeIPv6} {
		ip := server.PrimaryIP(s, family)
		if ip == nil {
			continue
		}
		address := converge.Address{Kind: hetzner.PrimaryIPs.Name, ID: ip.ID}
		switch known := as[hcloud.PrimaryIP](t.find(hetzner.PrimaryIPs, address.Kind, ip.ID)); {
		case deleted && known != nil && known.AutoDelete:
			t.updates = append(t.updates, update{Address: address})
		case !deleted && known == nil:
			ip.Name, ip.Location, ip.AutoDelete = fmt.Sprint("primary_ip-", ip.ID), s.Location, true
			ip.AssigneeID, ip.AssigneeType = s.ID, hetzner.Servers.Name
			t.updates = append(t.updates, update{address, ip})
		}
	}
}

func (t *others) followBalancer(id int64, before, after *hcloud.LoadBalancer) {
	self := &hcloud.LoadBalancer{ID: id}
	side(t, before, after, hetzner.Networks,
		func(b *hcloud.LoadBalancer) []int64 {
			return convert.Each(b.PrivateNet, func(n hcloud.LoadBalancerPrivateNet) int64 { return n.Network.ID })
		},
		func(n *hcloud.Network, tied bool) { n.LoadBalancers = listed(n.LoadBalancers, self, tied, balancerID) })
	side(t, before, after, hetzner.Servers, func(b *hcloud.LoadBalancer) []int64 { return convert.Each(b.Targets, targetID) },
		func(s *hcloud.Server, tied bool) { s.LoadBalancers = listed(s.LoadBalancers, self, tied, balancerID) })
}

func (t *others) emptyNetwork(deleted *hcloud.Network) {
	side(t, deleted, nil, hetzner.Servers, func(n *hcloud.Network) []int64 { return convert.Each(n.Servers, serverID) }, func(s *hcloud.Server, _ bool) {
		s.PrivateNet = slices.DeleteFunc(slices.Clone(s.PrivateNet), func(n hcloud.ServerPrivateNet) bool { return n.Network.ID == deleted.ID })
	})
	side(t, deleted, nil, hetzner.LoadBalancers, func(n *hcloud.Network) []int64 { return convert.Each(n.LoadBalancers, balancerID) },
		func(b *hcloud.LoadBalancer, _ bool) { b.PrivateNet = nil })
}
