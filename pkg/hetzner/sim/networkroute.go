package sim

import (
	"net/netip"
	"slices"
)

const maxRoutes = 100

type route struct {
	Destination string `json:"destination"`
	Gateway     string `json:"gateway"`
}

// overlapsRoute leaves out the default route, which would overlap everything.
func (n *network) overlapsRoute(r netip.Prefix) bool {
	return slices.ContainsFunc(n.Routes, func(other route) bool {
		destination := netip.MustParsePrefix(other.Destination)
		return destination == r || destination.Bits() > 0 && r.Bits() > 0 && destination.Overlaps(r)
	})
}

func (n *network) checkRoute(r route) error {
	destination, err := netip.ParsePrefix(r.Destination)
	gateway, _ := netip.ParseAddr(r.Gateway)
	switch isDefault := r.Destination == "0.0.0.0/0"; {
	case err != nil || destination != destination.Masked() || !isDefault && !isPrivate(destination):
		return invalid("destination", "%q is neither a private IPv4 range nor 0.0.0.0/0", r.Destination)
	case n.overlapsRoute(destination) || !isDefault && (n.overlapsSubnet(destination) || destination.Contains(publicGateway)):
		return invalid("destination", "%s overlaps a subnet, another route or %s", destination, publicGateway)
	case !n.IPRange.Contains(gateway) || n.reserved(gateway) || n.behindVSwitch(gateway):
		return invalid("gateway", "%q is not a usable address of the network", r.Gateway)
	case len(n.Routes) >= maxRoutes:
		return overLimit("routes_per_network", "network has too many routes")
	}
	return nil
}

func (c *call) addRoute(n *network, in route) (object, error) {
	if err := n.checkRoute(in); err != nil {
		return nil, err
	}
	return c.act("add_route", n, func() { n.Routes = append(n.Routes, in) })
}

func (c *call) deleteRoute(n *network, in route) (object, error) {
	if !slices.Contains(n.Routes, in) {
		return nil, refuse("not_found", "route not found")
	}
	return c.act("delete_route", n, func() { n.Routes = without(n.Routes, in) })
}
