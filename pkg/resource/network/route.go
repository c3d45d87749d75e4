package network

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource"
)

const (
	maxRoutes = 100
	// A route has no labels, so the network has one for each of ours: hstage/route-192.168.0.0-24=10.0.1.11.
	routeLabelPrefix = hetzner.OwnPrefix + "route-"
)

// Route sends the traffic for a range to one address of the network.
type Route struct{ Destination, Gateway string }

type route = hcloud.NetworkRoute

func spellRoute(r route) string { return fmt.Sprintf("%s via %s", r.Destination, r.Gateway) }

func labelOf(r route) string {
	return routeLabelPrefix + strings.Replace(r.Destination.String(), "/", "-", 1)
}

// IsNoted reports whether a network's labels say that hstage has made a route to that destination.
func IsNoted(n *hcloud.Network, r hcloud.NetworkRoute) bool { return n.Labels[labelOf(r)] != "" }

// noteRoutes leaves labels with a note of just these routes.
func noteRoutes(labels map[string]string, routes []route) {
	maps.DeleteFunc(labels, func(key, _ string) bool { return strings.HasPrefix(key, routeLabelPrefix) })
	for _, r := range routes {
		labels[labelOf(r)] = r.Gateway.String()
	}
}

func contains(routes []route, r route) bool {
	return slices.ContainsFunc(routes, func(other route) bool { return spellRoute(other) == spellRoute(r) })
}

// overlaps leaves out the default route, which would overlap everything.
func overlaps(r route, other netip.Prefix) bool {
	destination := hetzner.Prefix(r.Destination)
	return destination == other || destination.Bits() > 0 && other.Bits() > 0 && destination.Overlaps(other)
}

// routes returns those that are wanted and valid.
func (s Spec) routes(d *draft, network netip.Prefix, subnets []subnet) (routes []route) {
	for i, want := range s.Routes {
		key, destination := fmt.Sprintf("routes[%d]", i), netip.MustParsePrefix("0.0.0.0/0")
		if want.Destination != destination.String() {
			destination = parseRange(d, key+".destination", want.Destination, 32)
		}
		gateway, err := netip.ParseAddr(want.Gateway)
		switch {
		case err != nil:
			d.Invalid(key+".gateway", "the gateway %q is not an IPv4 address", want.Gateway)
		case network.IsValid() && !network.Contains(gateway):
			d.Invalid(key+".gateway", "the gateway %s is not within the network's range %s", gateway, network)
		case gateway == publicGateway || gateway == network.Addr().Next():
			d.Invalid(key+".gateway", "Hetzner reserves %s, so it cannot be a gateway", gateway)
		case slices.ContainsFunc(subnets, func(s subnet) bool { return s.VSwitchID != 0 && hetzner.Prefix(s.IPRange).Contains(gateway) }):
			d.Invalid(key+".gateway", "%s is behind a vSwitch, so it cannot be a gateway", gateway)
		}
		if !destination.IsValid() {
			continue
		}
		r := route{Destination: hetzner.IPNet(destination), Gateway: gateway.AsSlice()}
		if at := slices.IndexFunc(subnets, func(s subnet) bool { return overlaps(r, hetzner.Prefix(s.IPRange)) }); at >= 0 {
			d.Invalid(key+".destination", "the route to %s overlaps subnet %s", destination, subnets[at].IPRange)
		} else if at := slices.IndexFunc(routes, func(other route) bool { return overlaps(other, destination) }); at >= 0 {
			d.Invalid(key+".destination", "the route to %s overlaps the route to %s", destination, routes[at].Destination)
		} else if overlaps(r, netip.PrefixFrom(publicGateway, 32)) {
			d.Invalid(key+".destination", "the route to %s covers %s, which Hetzner reserves", destination, publicGateway)
		} else {
			routes = append(routes, r)
		}
	}
	if len(routes) > maxRoutes {
		d.Invalid("routes", "these are %d routes, and Hetzner allows %d", len(routes), maxRoutes)
	}
	return routes
}

// removeRoutes deletes those of ours that are no longer wanted, or were given another gateway by hand. The
// labels change before any is added, so that an interrupted run leaves none of ours without one.
func removeRoutes(d *draft, wanted []route) {
	ours := slices.DeleteFunc(slices.Clone(wanted), func(r route) bool { return contains(d.Now.Routes, r) && !IsNoted(d.Now, r) })
	for _, old := range d.Now.Routes {
		replaced := IsNoted(d.Now, old) && slices.ContainsFunc(wanted, func(r route) bool { return labelOf(r) == labelOf(old) })
		if contains(wanted, old) || !replaced && d.Now.Labels[labelOf(old)] != old.Gateway.String() {
			continue
		}
		deleteRoute(d, old)
	}
	d.EditOwnLabels(func(labels map[string]string) { noteRoutes(labels, ours) })
}

func deleteRoute(d *draft, old route) {
	d.Now.Routes = slices.DeleteFunc(slices.Clone(d.Now.Routes), func(r route) bool { return labelOf(r) == labelOf(old) })
	d.Add(action{
		Text: "delete route " + spellRoute(old), Name: "delete_route", Body: func() any { return hcloud.SchemaFromNetworkRoute(old) },
		Done: func(n *hcloud.Network) bool { return !contains(n.Routes, old) },
	})
}

// Is reports whether r is that route of a network.
func (r Route) Is(other hcloud.NetworkRoute) bool {
	return r.Destination == other.Destination.String() && r.Gateway == other.Gateway.String()
}

// PlanIn adds or deletes just this route, and notes nothing in the network's labels.
func (r Route) PlanIn(v *converge.View, network int64, absent bool) (converge.Plan, error) {
	return resource.PlanPart(v, hetzner.Networks, network, Spec{}, func(d *draft) {
		switch at := slices.IndexFunc(d.Now.Routes, r.Is); {
		case at >= 0 && absent:
			deleteRoute(d, d.Now.Routes[at])
		case at < 0 && !absent:
			addRoutes(d, Spec{Routes: []Route{r}}.routes(d, hetzner.Prefix(d.Now.IPRange), d.Now.Subnets))
		}
	})
}

func addRoutes(d *draft, wanted []route) {
	for _, r := range wanted {
		if contains(d.Now.Routes, r) {
			continue
		}
		if at := slices.IndexFunc(d.Now.Routes, func(other route) bool { return overlaps(other, hetzner.Prefix(r.Destination)) }); at >= 0 {
			d.Invalid("routes", "the route to %s overlaps the route %s, which has to be deleted first", r.Destination, spellRoute(d.Now.Routes[at]))
		} else if len(d.Now.Routes) == maxRoutes {
			d.Invalid("routes", "%s would have more than %d routes, which is Hetzner's limit", d.Entry(), maxRoutes)
		}
		d.Now.Routes = append(slices.Clip(d.Now.Routes), r)
		d.Add(action{
			Text: "add route " + spellRoute(r), Name: "add_route", Body: func() any { return hcloud.SchemaFromNetworkRoute(r) },
			Done: func(n *hcloud.Network) bool { return contains(n.Routes, r) },
		})
	}
}
