package check

import (
	"cmp"
	"net"
	"net/netip"
	"slices"
	"strconv"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/observe"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/spec"
)

// reach works out, without dialling, whether a new node can get k3s and find its server. The network may be nil.
func reach(f *findings, p *observe.Project, network *hcloud.Network) {
	h, key, server := f.file.Hetzner, f.file.K3s.ServerKey(), f.file.K3s.ServerURL()
	if network != nil {
		internet(f, network)
		downloads(f, p)
	}
	if server == nil {
		return
	}
	port, _ := strconv.Atoi(cmp.Or(server.Port(), "443")) // spec has refused all else
	address, err := netip.ParseAddr(server.Hostname())
	switch address = address.Unmap(); {
	case server.Hostname() == "localhost", address.IsLoopback(), address.IsUnspecified():
		f.errorf(key, "a node cannot reach %s, which is its own address; use the private address of a control plane or its load balancer", server)
	case address.Is6() && !h.PublicIPv6:
		f.errorf(key, "a node cannot reach %s without IPv6; set hetzner.public_ipv6, or use a private address", server)
	case network == nil:
	case err != nil && !hasIPv4(h, network) && !h.PublicIPv6:
		f.errorf(key, "a node cannot reach %s, as it has no way out to resolve the name; use a private address in network %s", server, network.Name)
	case err != nil: // a name, whose address is not known
	case address.IsPrivate():
		reachPrivate(f, p, network, address)
		listener(f, p.BalancerAt(network, address.AsSlice()), port, server.Port() != "")
	case address.Is4() && !hasIPv4(h, network):
		f.errorf(key, "a node cannot reach %s with neither public IPv4 nor a NAT router; use a private address in network %s", server, network.Name)
	default:
		listener(f, p.BalancerAt(network, address.AsSlice()), port, server.Port() != "")
		if address.Is6() || h.PublicIPv4 {
			outboundTo(f, p, address, port)
			inboundTo(f, p, p.ServerAt(network, address.AsSlice()), address, port)
		}
	}
}

func defaultRoute(network *hcloud.Network) net.IP {
	for _, route := range network.Routes {
		if route.Destination.String() == "0.0.0.0/0" {
			return route.Gateway
		}
	}
	return nil
}

func hasIPv4(h spec.Hetzner, network *hcloud.Network) bool {
	return h.PublicIPv4 || h.RouteViaGateway && defaultRoute(network) != nil
}

// internet checks that a node has a route for IPv4. k3s comes from GitHub, which has no IPv6.
func internet(f *findings, network *hcloud.Network) {
	h, nodes, router := f.file.Hetzner, f.file.Nodes, defaultRoute(network)
	switch {
	case h.PublicIPv4:
	case !h.RouteViaGateway:
		mayHaveOwnWay := h.PublicIPv6 && len(nodes.DNSServers) > 0 || len(nodes.PreInstall) > 0
		f.record(!mayHaveOwnWay, "hetzner.route_via_gateway", "a node cannot download k3s without IPv4; make sure that nodes.dns_servers are DNS64 servers, or remove route_via_gateway")
	case router == nil:
		f.errorf("hetzner.public_ipv4", "a node without public IPv4 cannot reach the internet to download k3s, as network %[1]s has no route to a NAT router; "+
			"run `hcloud network add-route %[1]s --destination 0.0.0.0/0 --gateway %[2]s`, or turn public_ipv4 on", network.Name, cmp.Or(h.NATRouter, "ROUTER"))
	case h.NATRouter != "" && router.String() != h.NATRouter:
		f.errorf("hetzner.nat_router", "network %s routes 0.0.0.0/0 to %s, not to the NAT router %s; correct one of them", network.Name, router, h.NATRouter)
	}
}

func reachPrivate(f *findings, p *observe.Project, network *hcloud.Network, address netip.Addr) {
	key, ip := f.file.K3s.ServerKey(), net.IP(address.AsSlice())
	subnet := slices.IndexFunc(network.Subnets, func(subnet hcloud.NetworkSubnet) bool { return subnet.IPRange.Contains(ip) })
	routed := slices.ContainsFunc(network.Routes, func(route hcloud.NetworkRoute) bool {
		return hetzner.Prefix(route.Destination).Bits() > 0 && route.Destination.Contains(ip)
	})
	switch {
	case subnet >= 0:
		known := slices.Concat(membersOf(p, network, func(server *hcloud.Server) bool { return groupOf(server) == "" })...)
		mayHaveIt := func(other net.IP) bool { return other == nil || other.Equal(ip) } // Hetzner has yet to choose a planned one
		if len(known) > 0 && !slices.ContainsFunc(known, mayHaveIt) && network.Subnets[subnet].Type != hcloud.NetworkSubnetTypeVSwitch {
			f.errorf(key, "no server or load balancer in network %s has the address %s; use a control plane's or its load balancer's", network.Name, address)
		}
	case routed && (network.IPRange.Contains(ip) || f.file.Hetzner.RouteViaGateway):
	case f.file.K3s.FlannelInterface != "" && len(f.file.Nodes.PreInstall) > 0:
		f.warnf(key, "%s is in no subnet of network %s; make sure that nodes.pre_install sets up a way there", address, network.Name)
	default:
		f.errorf(key, "a node cannot reach %s, which is in no subnet of network %s (%s); use the address that a control plane or its load balancer has there",
			address, network.Name, network.IPRange)
	}
}

// listener checks that something answers on the server URL's port. The load balancer may be nil.
func listener(f *findings, balancer *hcloud.LoadBalancer, port int, portGiven bool) {
	key := f.file.K3s.ServerKey()
	if balancer == nil {
		if !portGiven {
			f.errorf(key, "%s has no port, so nodes dial 443, while k3s listens on 6443; add the port, also if it is 443", key)
		}
		return
	}
	var ports []string
	for _, service := range balancer.Services {
		ports = append(ports, strconv.Itoa(service.ListenPort))
	}
	if len(ports) == 0 {
		f.errorf(key, "load balancer %s has no service; add one from port %d to the control planes", balancer.Name, port)
	} else if !slices.Contains(ports, strconv.Itoa(port)) {
		f.errorf(key, "a node cannot reach port %d of load balancer %s, which listens on %s; correct the port, or add that service", port, balancer.Name, some(ports))
	}
}
