package module

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/ansible"
	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource"
	"github.com/hstage/hstage/pkg/resource/loadbalancer"
	"github.com/hstage/hstage/pkg/resource/network"
	"github.com/hstage/hstage/pkg/resource/server"
)

func placeOptions(member string, more ...ansible.Option) ansible.Spec {
	return table(append([]ansible.Option{
		reference(member), reference("network"),
		text("ip", "The address to attach it with. One that is attached keeps its address, with a warning."),
		text("ip_range", "The subnet to take an address from. One that is attached outside it is detached and attached."),
	}, more...)...)
}

// place returns where a task wants a member in a network. has is its address there, or nil.
func (c *call) place(n *hcloud.Network, has net.IP, aliases []string) (network.Attachment, error) {
	a, err := network.ParseAttachment(strconv.FormatInt(n.ID, 10), c.ref("ip"), c.ref("ip_range"), aliases)
	if own := hetzner.Addr(has); own.IsValid() && a.IP.IsValid() && a.IP != own && (!a.Range.IsValid() || a.Range.Contains(own)) {
		c.Warn(fmt.Sprintf("it has %s in network %q, and keeps that; to get %s, detach it in a task of its own", own, n.Name, a.IP))
		a.IP = netip.Addr{}
	}
	if err == nil && a.Range.IsValid() && !slices.ContainsFunc(n.Subnets, func(s hcloud.NetworkSubnet) bool { return hetzner.Prefix(s.IPRange) == a.Range }) {
		err = hetzner.Invalid("ip_range", "ip_range '%s' was not found in the network subnets", a.Range)
	}
	return a, err
}

// inNetwork plans the place of a member in the task's network. Listing the networks also finds the member's others.
func inNetwork[T any](kind hetzner.Kind[T], plan func(*call, *converge.View, *T, *hcloud.Network) (converge.Plan, error)) planner {
	return func(c *call, v *converge.View) (converge.Plan, error) {
		hetzner.Networks.Preload(v.View)
		n, err := find(c, v, hetzner.Networks, "network")
		if err != nil {
			return converge.Plan{}, err
		}
		return partOf(kind, kind.Name, func(c *call, v *converge.View, member *T) (converge.Plan, error) {
			if n == nil {
				return converge.Plan{}, nil // it has not been read yet
			}
			return plan(c, v, member, n)
		})(c, v)
	}
}

type placeResult struct {
	Network string `json:"network" doc:"The network's name."`
	IP      string `json:"ip" doc:"The address there."`
}

type serverNetworkResult struct {
	placeResult
	Server  string   `json:"server" doc:"The server's name."`
	Aliases []string `json:"alias_ips" doc:"Its further addresses there."`
}

func serverNetworkModule() module {
	return writer[hcloud.Server, serverNetworkResult]{
		name: "server_network", summary: "Attach a server to a private network", kind: hetzner.Servers,
		spec: placeOptions("server", texts("alias_ips", "Exactly these further addresses. Omitted, they are left alone.")),
		plan: inNetwork(hetzner.Servers, planServerNetwork),
		result: func(c *call, v *hetzner.View, s *hcloud.Server) *serverNetworkResult {
			n := named(c, v, hetzner.Networks, "network")
			if n == nil || hetzner.Attachment(s, n.ID) == nil {
				return nil
			}
			has := hetzner.Attachment(s, n.ID)
			return &serverNetworkResult{placeResult{n.Name, has.IP.String()}, s.Name, resource.Texts(has.Aliases, net.IP.String)}
		},
	}.module()
}

func planServerNetwork(c *call, v *converge.View, s *hcloud.Server, n *hcloud.Network) (converge.Plan, error) {
	spec := server.Spec{ID: &s.ID, State: server.Present, KeepRescue: true, Networks: []network.Attachment{}}
	var has net.IP
	for _, attached := range s.PrivateNet {
		if attached.Network.ID == n.ID {
			has = attached.IP
		} else {
			spec.Networks = append(spec.Networks, network.Attachment{Network: strconv.FormatInt(attached.Network.ID, 10)})
		}
	}
	if !c.absent() {
		a, err := c.place(n, has, refs(c.Args, "alias_ips"))
		if err != nil {
			return converge.Plan{}, err
		}
		spec.Networks = append(spec.Networks, a)
	}
	plan, err := spec.Plan(v)
	plan.Remaining = nil // it would hold this list of networks, to which another task may have added by then
	return plan, err
}

type balancerNetworkResult struct {
	placeResult
	Balancer string `json:"load_balancer" doc:"The load balancer's name."`
}

func balancerNetworkModule() module {
	return writer[hcloud.LoadBalancer, balancerNetworkResult]{
		name: "load_balancer_network", summary: "Attach a load balancer to a private network", kind: hetzner.LoadBalancers,
		spec: placeOptions("load_balancer"), plan: inNetwork(hetzner.LoadBalancers, planBalancerNetwork),
		result: func(c *call, v *hetzner.View, b *hcloud.LoadBalancer) *balancerNetworkResult {
			n := named(c, v, hetzner.Networks, "network")
			if n == nil || b.PrivateNetFor(n) == nil {
				return nil
			}
			return &balancerNetworkResult{placeResult{n.Name, b.PrivateNetFor(n).IP.String()}, b.Name}
		},
	}.module()
}

func planBalancerNetwork(c *call, v *converge.View, b *hcloud.LoadBalancer, n *hcloud.Network) (converge.Plan, error) {
	var has net.IP
	switch attached := b.PrivateNetFor(n); {
	case c.absent():
		return loadbalancer.PlanLeaving(v, b.ID, n)
	case attached != nil:
		has = attached.IP
	case len(b.PrivateNet) > 0:
		return converge.Plan{}, hetzner.Refuse(hcloud.ErrorCodeLoadBalancerAlreadyAttached,
			"load balancer %q is in network %q, and can be in only one; detach it in a task of its own", b.Name, nameOf(v.View, hetzner.Networks, b.PrivateNet[0].Network.ID))
	}
	a, err := c.place(n, has, nil)
	if err != nil {
		return converge.Plan{}, err
	}
	return loadbalancer.Spec{Identity: resource.Identity{ID: b.ID}, Network: &a}.Plan(v)
}
