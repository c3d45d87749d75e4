// Package network plans private networks with their subnets and routes, and hands out their addresses. A
// server's or a load balancer's own plan attaches it.
package network

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/convert"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource"
)

// Spec is what one network should be.
type Spec struct {
	resource.Identity
	IPRange      string
	ExposeRoutes *bool

	Subnets  []Subnet
	Location string // gives the zone of a subnet that names none
	// KeepOtherSubnets leaves their removal to a later plan, once their members have moved, unless they are in the way.
	KeepOtherSubnets bool

	// Routes are noted in the network's labels. Any other route is deleted only if it is noted there.
	Routes []Route
	// KeepRoutes leaves the noted ones alone too.
	KeepRoutes bool
}

type (
	draft  = resource.Draft[hcloud.Network]
	action = resource.Action[hcloud.Network]
)

func (s Spec) String() string { return hetzner.Title(hetzner.Networks.Name, s.Name) }

// Plan implements converge.Resource.
func (s Spec) Plan(v *converge.View) (converge.Plan, error) {
	return resource.Plan(v, hetzner.Networks, s.Identity, s)
}

var privateRanges = []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8"), netip.MustParsePrefix("172.16.0.0/12"), netip.MustParsePrefix("192.168.0.0/16")}

// parseRange reads a private range whose prefix has at most longest bits. After a problem it returns the zero value.
func parseRange(d *draft, key, text string, longest int) netip.Prefix {
	switch r, err := netip.ParsePrefix(text); {
	case text == "":
		d.Invalid(key, "an IP range such as 10.0.0.0/16 is missing")
	case err != nil:
		d.Invalid(key, "%q is not an IP range such as 10.0.0.0/16", text)
	case r != r.Masked():
		d.Invalid(key, "%s has host bits; did you mean %s?", text, r.Masked())
	case !slices.ContainsFunc(privateRanges, func(private netip.Prefix) bool { return covers(private, r) }):
		d.Invalid(key, "%s is not within 10.0.0.0/8, 172.16.0.0/12 or 192.168.0.0/16", text)
	case r.Bits() > longest:
		d.Invalid(key, "%s is smaller than a /%d, which is Hetzner's least", text, longest)
	default:
		return r
	}
	return netip.Prefix{}
}

func covers(outer, inner netip.Prefix) bool {
	return outer.Contains(inner.Addr()) && outer.Bits() <= inner.Bits()
}

const smallestNetwork = 24

// Create implements resource.Planner.
func (s Spec) Create(d *draft) {
	ipRange := parseRange(d, "ip_range", s.IPRange, smallestNetwork)
	subnets := s.subnets(d, ipRange, nil)
	routes := s.routes(d, ipRange, subnets)
	if !ipRange.IsValid() {
		return
	}
	network := &hcloud.Network{IPRange: hetzner.IPNet(ipRange), Subnets: subnets, Routes: routes, Labels: map[string]string{}, ExposeRoutesToVSwitch: *cmp.Or(s.ExposeRoutes, new(false))}
	noteRoutes(network.Labels, routes)
	d.Create(network, resource.Creation{Body: func() any {
		request := schema.NetworkCreateRequest{Name: s.Name, IPRange: ipRange.String(), Labels: &network.Labels, ExposeRoutesToVSwitch: network.ExposeRoutesToVSwitch}
		return createRequest{request, convert.Each(subnets, subnetRequest), convert.Each(routes, hcloud.SchemaFromNetworkRoute)}
	}})
}

// createRequest replaces hcloud-go's subnets, which would carry a gateway.
type createRequest struct {
	schema.NetworkCreateRequest
	Subnets []schema.NetworkActionAddSubnetRequest `json:"subnets,omitempty"`
	Routes  []schema.NetworkRoute                  `json:"routes,omitempty"`
}

// Update implements resource.Planner.
func (s Spec) Update(d *draft) {
	if !d.Existed {
		return // the creation is whole
	}
	s.planRange(d)
	if expose := *cmp.Or(s.ExposeRoutes, &d.Now.ExposeRoutesToVSwitch); expose != d.Now.ExposeRoutesToVSwitch {
		d.Now.ExposeRoutesToVSwitch = expose
		d.Add(action{
			Text: fmt.Sprint("set expose_routes_to_vswitch to ", expose), Body: func() any { return schema.NetworkUpdateRequest{ExposeRoutesToVSwitch: &expose} },
			Done: func(n *hcloud.Network) bool { return n.ExposeRoutesToVSwitch == expose },
		})
	}
	ipRange, subnets := hetzner.Prefix(d.Now.IPRange), d.Now.Subnets
	if s.Subnets != nil {
		subnets = s.subnets(d, ipRange, d.Now.Subnets)
	}
	routes := s.routes(d, ipRange, subnets)
	if !s.KeepRoutes {
		removeRoutes(d, routes)
	}
	s.removeSubnets(d, subnets, routes)
	addSubnets(d, subnets)
	addRoutes(d, routes)
}

func (s Spec) planRange(d *draft) {
	if s.IPRange == "" {
		return
	}
	switch has, wanted := hetzner.Prefix(d.Now.IPRange), parseRange(d, "ip_range", s.IPRange, smallestNetwork); {
	case !wanted.IsValid(), wanted == has:
	case wanted.Addr() != has.Addr() || wanted.Bits() > has.Bits():
		d.Invalid("ip_range", "%s has the range %s, and cannot get %s: a range can only grow, and keeps its first address", d.Entry(), has, wanted)
	default:
		d.Now.IPRange = hetzner.IPNet(wanted)
		d.Warn("the servers in %s learn of its new range at their next boot", d.Entry())
		d.Add(action{
			Text: "extend to " + wanted.String(), Name: "change_ip_range",
			Body: func() any { return schema.NetworkActionChangeIPRangeRequest{IPRange: wanted.String()} },
			Done: func(n *hcloud.Network) bool { return hetzner.Prefix(n.IPRange) == wanted },
		})
	}
}

// Release implements resource.Planner.
func (Spec) Release(d *draft) {
	d.CheckRelease(members(d, func(netip.Addr) bool { return true })...)
}

// members returns those that keep an address in the network for which within is true.
func members(d *draft, within func(netip.Addr) bool) []resource.Holder {
	id := d.Now.ID
	servers := converge.Holders(d.View, hetzner.Servers, func(s *hcloud.Server) bool { return slices.ContainsFunc(serverAddresses(s, id), within) })
	balancers := converge.Holders(d.View, hetzner.LoadBalancers, func(b *hcloud.LoadBalancer) bool { return slices.ContainsFunc(balancerAddresses(b, id), within) })
	return slices.Concat(resource.HoldersOf(hetzner.Servers, servers...), resource.HoldersOf(hetzner.LoadBalancers, balancers...))
}

type outline struct {
	resource.Outline
	IPRange      string   `json:"ip_range"`
	Subnets      []string `json:"subnets"`
	Routes       []string `json:"routes"`
	ExposeRoutes bool     `json:"expose_routes_to_vswitch"`
}

// Outline implements resource.Planner.
func (Spec) Outline(d *draft, n *hcloud.Network) any {
	common := d.Outline(n)
	common.Labels = maps.Clone(common.Labels)
	noteRoutes(common.Labels, nil)
	return outline{common, n.IPRange.String(), resource.Texts(n.Subnets, spellSubnet), resource.Texts(n.Routes, spellRoute), n.ExposeRoutesToVSwitch}
}
