package hcloud

import (
	"net"
	"net/netip"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
)

// address returns the first that the server has of those that connect_with names, or "".
func (b *builder) address(server *hcloud.Server) string {
	addresses := map[string]string{
		"public_ipv4":  publicIPv4(server),
		"private_ipv4": b.privateIP(server),
		"public_ipv6":  publicIPv6(server),
		"hostname":     server.Name,
		"ipv4_dns_ptr": server.PublicNet.IPv4.DNSPtr,
	}
	for _, kind := range b.ConnectWith {
		if addresses[kind] != "" {
			return addresses[kind]
		}
	}
	return ""
}

func publicIPv4(server *hcloud.Server) string { return text(server.PublicNet.IPv4.IP) }

// publicIPv6 returns the address that Hetzner's images take from the server's /64.
func publicIPv6(server *hcloud.Server) string {
	if network := server.PublicNet.IPv6.Network; network != nil {
		if base, ok := netip.AddrFromSlice(network.IP); ok {
			return base.Next().String()
		}
	}
	return ""
}

// privateIP returns the address in the configured network. Without one it is that in the last network
// that matches the selector, or else in the first.
func (b *builder) privateIP(server *hcloud.Server) string {
	for _, attachment := range slices.Backward(server.PrivateNet) {
		if id := attachment.Network.ID; b.network != nil && id == b.network.ID || b.network == nil && b.selected[id] {
			return text(attachment.IP)
		}
	}
	if b.network != nil || len(server.PrivateNet) == 0 {
		return ""
	}
	return text(server.PrivateNet[0].IP)
}

func (b *builder) balancerAddresses(balancer *hcloud.LoadBalancer) (public, private string) {
	if balancer.PublicNet.Enabled {
		public = text(balancer.PublicNet.IPv4.IP)
	}
	for _, attachment := range balancer.PrivateNet {
		if b.network == nil || attachment.Network.ID == b.network.ID {
			return public, text(attachment.IP)
		}
	}
	return public, ""
}

func text(ip net.IP) string {
	if ip == nil || ip.IsUnspecified() {
		return ""
	}
	return ip.String()
}
