package preview

import (
	"cmp"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
)

// ties works out the other side of a change: Hetzner lists a server's volumes, and also names each volume's server.
type ties struct {
	view    *hetzner.View
	overlay hetzner.Overlay
	updates []update
}

type update struct {
	converge.Address
	record any
}

// find asks the overlay first, since the view does not know what this task has added to that.
func (t *ties) find(kind hetzner.AnyKind, name string, id int64) any {
	if record, known := t.overlay[name][id]; known {
		return record
	}
	return cmp.Or(kind.EntryWithID(t.view, id), &hetzner.Entry{}).Record
}

// side calls set on a copy of each resource that only one of before and after names.
func side[Own, Other any](t *ties, before, after *Own, kind hetzner.Kind[Other], ids func(*Own) []int64, set func(other *Other, tied bool)) {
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

func idsOf[T any](items []T, id func(T) int64) (ids []int64) {
	for _, item := range items {
		ids = append(ids, id(item))
	}
	return ids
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

// follow takes a record before and after its change; either may be nil.
func (t *ties) follow(before, after any) {
	switch r := cmp.Or(after, before).(type) {
	case *hcloud.Server:
		t.followServer(r.ID, as[hcloud.Server](before), as[hcloud.Server](after))
	case *hcloud.Volume:
		side(t, as[hcloud.Volume](before), as[hcloud.Volume](after), hetzner.Servers, func(v *hcloud.Volume) []int64 { return []int64{serverID(v.Server)} },
			func(s *hcloud.Server, tied bool) {
				s.Volumes = listed(s.Volumes, &hcloud.Volume{ID: r.ID}, tied, volumeID)
			})
	case *hcloud.Firewall:
		side(t, as[hcloud.Firewall](before), as[hcloud.Firewall](after), hetzner.Servers, func(f *hcloud.Firewall) []int64 { return idsOf(f.AppliedTo, appliedID) },
			func(s *hcloud.Server, tied bool) {
				s.PublicNet.Firewalls = listed(s.PublicNet.Firewalls, &hcloud.ServerFirewallStatus{Firewall: hcloud.Firewall{ID: r.ID}}, tied, firewallID)
			})
	case *hcloud.LoadBalancer:
		id := func(b *hcloud.LoadBalancer) int64 { return b.ID }
		side(t, as[hcloud.LoadBalancer](before), as[hcloud.LoadBalancer](after), hetzner.Networks,
			func(b *hcloud.LoadBalancer) []int64 {
				return idsOf(b.PrivateNet, func(n hcloud.LoadBalancerPrivateNet) int64 { return n.Network.ID })
			},
			func(n *hcloud.Network, tied bool) {
				n.LoadBalancers = listed(n.LoadBalancers, &hcloud.LoadBalancer{ID: r.ID}, tied, id)
			})
	}
}

func as[T any](record any) *T {
	typed, _ := record.(*T)
	return typed
}

func (t *ties) followServer(id int64, before, after *hcloud.Server) {
	holder := map[bool]*hcloud.Server{true: {ID: id}}
	side(t, before, after, hetzner.Networks,
		func(s *hcloud.Server) []int64 {
			return idsOf(s.PrivateNet, func(n hcloud.ServerPrivateNet) int64 { return n.Network.ID })
		},
		func(n *hcloud.Network, tied bool) { n.Servers = listed(n.Servers, holder[true], tied, serverID) })
	side(t, before, after, hetzner.Volumes, func(s *hcloud.Server) []int64 { return idsOf(s.Volumes, volumeID) },
		func(v *hcloud.Volume, tied bool) { v.Server = holder[tied] })
	side(t, before, after, hetzner.PrimaryIPs, func(s *hcloud.Server) []int64 { return []int64{s.PublicNet.IPv4.ID, s.PublicNet.IPv6.ID} },
		func(ip *hcloud.PrimaryIP, tied bool) {
			ip.AssigneeID, ip.AssigneeType = serverID(holder[tied]), hetzner.Servers.Name
		})
	side(t, before, after, hetzner.Firewalls, func(s *hcloud.Server) []int64 { return idsOf(s.PublicNet.Firewalls, firewallID) },
		func(f *hcloud.Firewall, tied bool) {
			f.AppliedTo = listed(f.AppliedTo, hcloud.FirewallResource{Type: hcloud.FirewallResourceTypeServer, Server: &hcloud.FirewallResourceServer{ID: id}}, tied, appliedID)
		})
	side(t, before, after, hetzner.PlacementGroups, func(s *hcloud.Server) []int64 { return []int64{cmp.Or(s.PlacementGroup, &hcloud.PlacementGroup{}).ID} },
		func(g *hcloud.PlacementGroup, tied bool) {
			g.Servers = listed(g.Servers, id, tied, func(id int64) int64 { return id })
		})
}
