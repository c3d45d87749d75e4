package sim

import (
	"cmp"
	"net/netip"
	"slices"
)

const maxSubnets = 50

type network struct {
	entity
	IPRange      netip.Prefix `json:"ip_range"`
	Subnets      []*subnet    `json:"subnets"`
	Routes       []route      `json:"routes"`
	ExposeRoutes bool         `json:"expose_routes_to_vswitch"`

	members []*attachment
	taken   map[netip.Addr]bool
}

type subnet struct {
	Type      string       `json:"type"`
	IPRange   netip.Prefix `json:"ip_range"`
	Zone      string       `json:"network_zone"`
	Gateway   netip.Addr   `json:"gateway"`
	VSwitchID *int64       `json:"vswitch_id"`

	searchFrom netip.Addr // no address below it is free
}

func (n *network) view(*call) any {
	members := map[string][]int64{}
	for _, a := range n.members {
		members[a.owner.base().kind] = append(members[a.owner.base().kind], a.owner.base().ID)
	}
	return struct {
		*network
		Protection    protection `json:"protection"`
		Servers       []int64    `json:"servers"`
		LoadBalancers []int64    `json:"load_balancers"`
	}{n, protection{n.protected}, orEmpty(members["server"]), orEmpty(members["load_balancer"])}
}

func (p *Project) routeNetworks() {
	r, t := p.routes, &p.networks
	routeReads(r, t, listing[*network]{sorts: usualSorts})
	routeHistory(r, t)
	routeProtection(r, t)
	routeDelete(r, t, func(_ *call, n *network) error {
		for _, a := range slices.Clone(n.members) {
			a.release()
		}
		return nil
	})
	r["POST /networks"] = takes((*call).createNetwork)
	r["PUT /networks/{id}"] = on(t, (*call).updateNetwork)
	r["GET /networks/{id}/members"] = on(t, (*call).listMembers)
	routeAction(r, t, "add_subnet", (*call).addSubnet)
	routeAction(r, t, "delete_subnet", (*call).deleteSubnet)
	routeAction(r, t, "add_route", (*call).addRoute)
	routeAction(r, t, "delete_route", (*call).deleteRoute)
	routeAction(r, t, "change_ip_range", (*call).changeIPRange)
}

type rangeInput struct {
	IPRange string `json:"ip_range"`
}

// parse returns a private IPv4 range whose prefix is at most longest.
func (in rangeInput) parse(longest int) (netip.Prefix, error) {
	r, err := netip.ParsePrefix(in.IPRange)
	if err != nil || !isPrivate(r) || r != r.Masked() || r.Bits() > longest {
		return r, invalid("ip_range", "%q is not a private IPv4 range of /%d or more", in.IPRange, longest)
	}
	return r, nil
}

func isPrivate(r netip.Prefix) bool {
	return slices.ContainsFunc([]string{"10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"}, func(block string) bool {
		return covers(netip.MustParsePrefix(block), r)
	})
}

func covers(outer, inner netip.Prefix) bool {
	return outer.Contains(inner.Addr()) && outer.Bits() <= inner.Bits()
}

type subnetInput struct {
	rangeInput
	Type      string
	Zone      string `json:"network_zone"`
	VSwitchID *int64 `json:"vswitch_id"`
}

type createNetworkInput struct {
	naming
	rangeInput
	Subnets      []subnetInput
	Routes       []route
	ExposeRoutes bool `json:"expose_routes_to_vswitch"`
}

func (c *call) createNetwork(in createNetworkInput) (object, error) {
	e, nameErr := newEntity(c, &c.networks, in.naming)
	ipRange, rangeErr := in.parse(24)
	if err := cmp.Or(nameErr, rangeErr); err != nil {
		return nil, err
	}
	n := &network{entity: e, IPRange: ipRange, Subnets: []*subnet{}, Routes: []route{}, ExposeRoutes: in.ExposeRoutes, taken: map[netip.Addr]bool{}}
	for _, wanted := range in.Subnets {
		s, err := c.planSubnet(n, wanted)
		if err != nil {
			return nil, err
		}
		n.Subnets = append(n.Subnets, s)
	}
	for _, r := range in.Routes {
		if err := n.checkRoute(r); err != nil {
			return nil, err
		}
		n.Routes = append(n.Routes, r)
	}
	return object{"network": c.networks.add(n).view(c)}, nil
}

type updateNetworkInput struct {
	renaming
	ExposeRoutes *bool `json:"expose_routes_to_vswitch"`
}

func (c *call) updateNetwork(n *network, in updateNetworkInput) (object, error) {
	if err := n.idle(); err != nil {
		return nil, err
	}
	if _, err := c.networks.update(c, n, in.renaming); err != nil {
		return nil, err
	}
	n.ExposeRoutes = *cmp.Or(in.ExposeRoutes, &n.ExposeRoutes)
	return object{"network": n.view(c)}, nil
}

func (n *network) gateway() netip.Addr { return n.IPRange.Addr().Next() }

func (n *network) overlapsSubnet(r netip.Prefix) bool {
	return slices.ContainsFunc(n.Subnets, func(s *subnet) bool { return s.IPRange.Overlaps(r) })
}

func (n *network) behindVSwitch(ip netip.Addr) bool {
	return slices.ContainsFunc(n.Subnets, func(s *subnet) bool { return s.VSwitchID != nil && s.IPRange.Contains(ip) })
}

func (n *network) uses(vSwitch int64) bool {
	return slices.ContainsFunc(n.Subnets, func(s *subnet) bool { return s.VSwitchID != nil && *s.VSwitchID == vSwitch })
}

func (c *call) planSubnet(n *network, in subnetInput) (*subnet, error) {
	in.IPRange = cmp.Or(in.IPRange, n.freeRange().String())
	r, err := in.parse(30)
	if err = cmp.Or(oneOf("type", in.Type, "cloud", "server", "vswitch"), oneOf("network_zone", in.Zone, zones...), err); err != nil {
		return nil, err
	}
	switch {
	case !covers(n.IPRange, r):
		return nil, invalid("ip_range", "%s is not within the network's %s", r, n.IPRange)
	case n.overlapsSubnet(r), n.overlapsRoute(r):
		return nil, invalid("ip_range", "%s overlaps another subnet or a route", r)
	case len(n.Subnets) > 0 && n.Subnets[0].Zone != in.Zone:
		return nil, invalid("network_zone", "a network spans one zone")
	case (in.Type == "vswitch") != (in.VSwitchID != nil):
		return nil, invalid("vswitch_id", "goes with the type vswitch")
	case in.VSwitchID != nil && in.Zone != zones[0]:
		return nil, invalid("network_zone", "a vSwitch can only be in %s", zones[0])
	case in.VSwitchID != nil && slices.ContainsFunc(c.networks.items, func(other *network) bool { return other != n && other.uses(*in.VSwitchID) }):
		return nil, refuse("vswitch_id_already_used", "another network uses the vSwitch")
	case len(n.Subnets) >= maxSubnets:
		return nil, overLimit("subnets_per_network", "network has too many subnets")
	case in.Type == "server" && c.opts.ServerSubnetsReadAsCloud:
		in.Type = "cloud"
	}
	return &subnet{Type: in.Type, IPRange: r, Zone: in.Zone, Gateway: n.gateway(), VSwitchID: in.VSwitchID}, nil
}

// freeRange returns the first /24 that no subnet touches, which may lie beyond the network.
func (n *network) freeRange() netip.Prefix {
	r := netip.PrefixFrom(n.IPRange.Addr(), 24)
	for n.overlapsSubnet(r) {
		last := r.Addr().As4()
		last[3] = 255
		r = netip.PrefixFrom(netip.AddrFrom4(last).Next(), 24)
	}
	return r
}

func (c *call) addSubnet(n *network, in subnetInput) (object, error) {
	s, err := c.planSubnet(n, in)
	if err != nil {
		return nil, err
	}
	return c.act("add_subnet", n, func() { n.Subnets = append(n.Subnets, s) })
}

func (c *call) deleteSubnet(n *network, in rangeInput) (object, error) {
	i := slices.IndexFunc(n.Subnets, func(s *subnet) bool { return s.IPRange.String() == in.IPRange })
	if i < 0 {
		return nil, refuse("not_found", "subnet not found")
	}
	s := n.Subnets[i]
	if slices.ContainsFunc(n.members, func(a *attachment) bool { return s.IPRange.Contains(a.ip) }) {
		return nil, refuse("service_error", "subnet has attached resources")
	}
	return c.act("delete_subnet", n, func() { n.Subnets = without(n.Subnets, s) })
}

func (c *call) changeIPRange(n *network, in rangeInput) (object, error) {
	r, err := in.parse(24)
	if err != nil {
		return nil, err
	}
	if r.Addr() != n.IPRange.Addr() || r.Bits() > n.IPRange.Bits() {
		return nil, invalid("ip_range", "can only be extended")
	}
	return c.act("change_ip_range", n, func() { n.IPRange = r })
}
