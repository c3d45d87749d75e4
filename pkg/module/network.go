package module

import (
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/convert"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource"
	"github.com/hstage/hstage/pkg/resource/network"
)

type networkResult struct {
	protectedHead
	IPRange      string `json:"ip_range" doc:"The range."`
	ExposeRoutes bool   `json:"expose_routes_to_vswitch" doc:"Whether a vSwitch sees its routes."`
}

func describeNetwork(_ *call, _ *hetzner.View, n *hcloud.Network) *networkResult {
	return &networkResult{headOf(hetzner.Networks, n), n.IPRange.String(), n.ExposeRoutesToVSwitch}
}

func networkModule() module {
	return writer[hcloud.Network, networkResult]{
		name: "network", summary: "Manage a private network", kind: hetzner.Networks, result: describeNetwork,
		spec: identified(
			text("ip_range", "Needed to create. It can grow, but keeps its first address."),
			flag("expose_routes_to_vswitch", "Let a vSwitch see the routes."), protectionOption,
		),
		plan: whole(hetzner.Networks, []string{"ip_range"}, func(c *call, v *converge.View, want resource.Identity, _ *hcloud.Network) (converge.Plan, error) {
			want.MayRelease = always
			return network.Spec{Identity: want, IPRange: c.ref("ip_range"), ExposeRoutes: given(c.Args, "expose_routes_to_vswitch", c.Bool), KeepRoutes: true}.Plan(v)
		}),
	}.module()
}

type subnetInfo struct {
	IPRange string                   `json:"ip_range" doc:"The range."`
	Type    hcloud.NetworkSubnetType `json:"type" doc:"The type."`
	Zone    hcloud.NetworkZone       `json:"network_zone" doc:"The zone."`
	Gateway string                   `json:"gateway" doc:"The gateway's address."`
}

func describeSubnet(s hcloud.NetworkSubnet) subnetInfo {
	return subnetInfo{s.IPRange.String(), s.Type, s.NetworkZone, s.Gateway.String()}
}

type subnetResult struct {
	subnetInfo
	Network   string `json:"network" doc:"The network's name."`
	VSwitchID *int64 `json:"vswitch_id" doc:"The vSwitch, or null."`
}

func subnetworkModule() module {
	return writer[hcloud.Network, subnetResult]{
		name: "subnetwork", summary: "Manage a subnet of a private network", kind: hetzner.Networks,
		spec: table(
			reference("network"), required(text("ip_range", "The range, which identifies the subnet.")),
			required(text("network_zone", "Such as `eu-central`. It cannot be changed.")),
			required(text("type", "`server` is an older word for `cloud`.", "server", "cloud", "vswitch")),
			number("vswitch_id", "Needed for the type `vswitch`."),
		),
		plan: partOf(hetzner.Networks, "network", planSubnet),
		result: func(c *call, _ *hetzner.View, n *hcloud.Network) *subnetResult {
			for _, s := range n.Subnets {
				if s.IPRange.String() == c.ref("ip_range") {
					return &subnetResult{describeSubnet(s), n.Name, convert.OrNil(s.VSwitchID)}
				}
			}
			return nil
		},
	}.module()
}

func planSubnet(c *call, v *converge.View, n *hcloud.Network) (converge.Plan, error) {
	want := network.Subnet{IPRange: c.ref("ip_range"), Type: c.String("type"), Zone: c.ref("network_zone")}
	all := each(n.Subnets, func(s hcloud.NetworkSubnet) network.Subnet {
		return network.Subnet{IPRange: s.IPRange.String(), Type: string(s.Type), Zone: string(s.NetworkZone), VSwitchID: s.VSwitchID}
	})
	subnets := slices.DeleteFunc(all, func(s network.Subnet) bool { return s.IPRange == want.IPRange })
	if want.Type == "vswitch" && !c.absent() {
		if err := c.need("vswitch_id"); err != nil {
			return converge.Plan{}, err
		}
		want.VSwitchID = c.Int("vswitch_id")
	}
	if !c.absent() {
		subnets = append(subnets, want)
	}
	return network.Spec{Identity: resource.Identity{ID: n.ID}, Subnets: subnets, KeepRoutes: true}.Plan(v)
}

type routeInfo struct {
	Destination string `json:"destination" doc:"The range that it is for."`
	Gateway     string `json:"gateway" doc:"Where that traffic goes."`
}

type routeResult struct {
	routeInfo
	Network string `json:"network" doc:"The network's name."`
}

func routeModule() module {
	routeOf := func(c *call) network.Route {
		return network.Route{Destination: c.ref("destination"), Gateway: c.ref("gateway")}
	}
	return writer[hcloud.Network, routeResult]{
		name: "route", summary: "Manage a route of a private network", kind: hetzner.Networks,
		spec: table(reference("network"), required(text("destination", "The range that it is for.")), required(text("gateway", "The address in the network that gets that traffic."))),
		plan: partOf(hetzner.Networks, "network", func(c *call, v *converge.View, n *hcloud.Network) (converge.Plan, error) {
			return routeOf(c).PlanIn(v, n.ID, c.absent())
		}),
		result: func(c *call, _ *hetzner.View, n *hcloud.Network) *routeResult {
			if !slices.ContainsFunc(n.Routes, routeOf(c).Is) {
				return nil
			}
			return &routeResult{routeInfo(routeOf(c)), n.Name}
		},
	}.module()
}

type networkInfo struct {
	networkResult
	Subnets []subnetInfo  `json:"subnetworks" doc:"The subnets."`
	Routes  []routeInfo   `json:"routes" doc:"The routes."`
	Servers []serverBrief `json:"servers" doc:"The attached servers."`
}

func networkInfoModule() module {
	return reader[hcloud.Network, networkInfo]{kind: hetzner.Networks, options: selectorOption, result: func(c *call, v *hetzner.View, n *hcloud.Network) *networkInfo {
		routes := each(n.Routes, func(r hcloud.NetworkRoute) routeInfo { return routeInfo{r.Destination.String(), r.Gateway.String()} })
		info := &networkInfo{*describeNetwork(c, v, n), each(n.Subnets, describeSubnet), routes, []serverBrief{}}
		resource.ListIfSeveral(v, hetzner.Servers, len(n.Servers))
		for _, member := range n.Servers {
			if s := hetzner.Servers.WithID(v, member.ID); s != nil {
				info.Servers = append(info.Servers, briefOf(s))
			}
		}
		return info
	}}.module()
}
