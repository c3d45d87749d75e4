package network

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource"
)

const (
	maxSubnets     = 50
	smallestSubnet = 30
)

// Subnet is a part of a network, known by its range.
type Subnet struct {
	IPRange, Type, Zone string
	VSwitchID           int64
}

type subnet = hcloud.NetworkSubnet

func spellSubnet(s subnet) string {
	if s.VSwitchID != 0 {
		return fmt.Sprintf("%s in %s, on vSwitch %d", s.IPRange, s.NetworkZone, s.VSwitchID)
	}
	return fmt.Sprintf("%s in %s", s.IPRange, s.NetworkZone)
}

func subnetRequest(s subnet) schema.NetworkActionAddSubnetRequest {
	return schema.NetworkActionAddSubnetRequest{Type: string(s.Type), IPRange: s.IPRange.String(), NetworkZone: string(s.NetworkZone), VSwitchID: s.VSwitchID}
}

func indexOf(subnets []subnet, s subnet) int {
	return slices.IndexFunc(subnets, func(other subnet) bool { return hetzner.Prefix(other.IPRange) == hetzner.Prefix(s.IPRange) })
}

// subnets returns those that are wanted and valid. One that exists is returned as it is.
func (s Spec) subnets(d *draft, network netip.Prefix, existing []subnet) (subnets []subnet) {
	if len(s.Subnets) > maxSubnets {
		d.Invalid("subnets", "these are %d subnets, and Hetzner allows %d", len(s.Subnets), maxSubnets)
	}
	for i, want := range s.Subnets {
		key := fmt.Sprintf("subnets[%d]", i)
		r := parseRange(d, key, want.IPRange, smallestSubnet)
		if !r.IsValid() {
			continue
		}
		one := subnet{Type: hcloud.NetworkSubnetType(cmp.Or(want.Type, "cloud")), IPRange: hetzner.IPNet(r), NetworkZone: hcloud.NetworkZone(want.Zone), VSwitchID: want.VSwitchID}
		if (one.Type == hcloud.NetworkSubnetTypeVSwitch) != (one.VSwitchID != 0) {
			d.Invalid(key, "the type vswitch and vswitch_id go together")
		}
		if at := indexOf(existing, one); at >= 0 {
			one.NetworkZone = cmp.Or(one.NetworkZone, existing[at].NetworkZone)
			d.WarnIfOther("subnet", spellSubnet(existing[at]), spellSubnet(one))
			one = existing[at]
		} else {
			one.NetworkZone = s.zone(d, key, one, slices.Concat(subnets, existing))
			checkVSwitch(d, key, one)
		}
		switch at := slices.IndexFunc(subnets, func(other subnet) bool { return hetzner.Prefix(other.IPRange).Overlaps(r) }); {
		case network.IsValid() && !covers(network, r):
			d.Invalid(key, "subnet %s is not within the network's range %s", r, network)
		case at >= 0:
			d.Invalid(key, "subnet %s overlaps subnet %s", r, subnets[at].IPRange)
		case len(subnets) > 0 && subnets[0].NetworkZone != one.NetworkZone && subnets[0].NetworkZone != "" && one.NetworkZone != "":
			d.Invalid(key, "subnet %s is in %s and another in %s, but a network spans one zone", r, one.NetworkZone, subnets[0].NetworkZone)
		default:
			subnets = append(subnets, one)
		}
	}
	return subnets
}

// zone returns the zone for a new subnet, or "" after a problem.
func (s Spec) zone(d *draft, key string, one subnet, others []subnet) hcloud.NetworkZone {
	switch {
	case one.NetworkZone != "":
		err := CheckZoneName(d.View, string(one.NetworkZone))
		if d.Problem(key+".network_zone", err); err == nil {
			return one.NetworkZone
		}
	case s.Location != "":
		if location := d.Location("location", s.Location); location != nil {
			return location.NetworkZone
		}
	case len(others) > 0:
		return others[0].NetworkZone
	default:
		d.Invalid(key, "subnet %s needs a network_zone, or a location to take it from", one.IPRange)
	}
	return ""
}

// CheckZoneName refuses a network zone that Hetzner does not have.
func CheckZoneName(v *converge.View, zone string) error {
	zones := resource.Texts(hetzner.Locations.All(v.View, nil), func(l *hcloud.Location) string { return string(l.NetworkZone) })
	if !slices.Contains(zones, zone) {
		return hetzner.Invalid("network_zone", "the network zone is one of %s, not %q", resource.List(zones), zone)
	}
	return nil
}

func checkVSwitch(d *draft, key string, one subnet) {
	if one.VSwitchID == 0 {
		return
	}
	if one.NetworkZone != "" && one.NetworkZone != hcloud.NetworkZoneEUCentral {
		d.Invalid(key, "a vSwitch can only be in %s", hcloud.NetworkZoneEUCentral)
	}
	for _, other := range converge.Holders(d.View, hetzner.Networks, func(n *hcloud.Network) bool {
		return n.ID != d.Address.ID && slices.ContainsFunc(n.Subnets, func(s subnet) bool { return s.VSwitchID == one.VSwitchID })
	}) {
		d.Problem(key, hetzner.Refuse(hcloud.ErrorCodeVSwitchAlreadyUsed, "vSwitch %d is used by network %q", one.VSwitchID, other.Name))
	}
}

func (s Spec) removeSubnets(d *draft, wanted []subnet, routes []route) {
	crowded := len(d.Now.Subnets)+len(wanted) > maxSubnets
	for _, old := range d.Now.Subnets {
		r := hetzner.Prefix(old.IPRange)
		if indexOf(wanted, old) >= 0 || slices.ContainsFunc(s.Subnets, func(named Subnet) bool { return named.IPRange == r.String() }) {
			continue
		}
		inTheWay := crowded || slices.ContainsFunc(routes, func(route route) bool { return overlaps(route, r) }) ||
			slices.ContainsFunc(wanted, func(w subnet) bool { return hetzner.Prefix(w.IPRange).Overlaps(r) || w.NetworkZone != old.NetworkZone })
		if s.KeepOtherSubnets && !inTheWay {
			d.Claims = append(d.Claims, Pool{Network: d.Now}.claim(r))
			continue
		}
		if holders := members(d, r.Contains); holders != nil {
			d.Problem("subnets", resource.InUse{What: fmt.Sprintf("subnet %s of %s", r, d.Entry()), Holders: holders})
		}
		d.Now.Subnets = slices.DeleteFunc(slices.Clone(d.Now.Subnets), func(s subnet) bool { return hetzner.Prefix(s.IPRange) == r })
		d.Add(action{
			Text: "delete subnet " + r.String(), Name: "delete_subnet", Done: func(n *hcloud.Network) bool { return indexOf(n.Subnets, old) < 0 },
			Body: func() any { return schema.NetworkActionDeleteSubnetRequest{IPRange: r.String()} },
		})
	}
}

func addSubnets(d *draft, wanted []subnet) {
	for _, one := range wanted {
		if indexOf(d.Now.Subnets, one) >= 0 {
			continue
		}
		if at := slices.IndexFunc(d.Now.Routes, func(r route) bool { return overlaps(r, hetzner.Prefix(one.IPRange)) }); at >= 0 {
			d.Invalid("subnets", "subnet %s overlaps the route %s", one.IPRange, spellRoute(d.Now.Routes[at]))
		}
		d.Now.Subnets = append(slices.Clip(d.Now.Subnets), one)
		d.Add(action{
			Text: "add subnet " + one.IPRange.String(), Name: "add_subnet", Body: func() any { return subnetRequest(one) },
			Done: func(n *hcloud.Network) bool { return indexOf(n.Subnets, one) >= 0 },
		})
	}
}
