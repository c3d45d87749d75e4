package hcloud

import (
	"cmp"
	"net"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/hetzner"
)

// address returns the first that the server has of those that connect_with names, or "".
func (s Settings) address(server *hcloud.Server, private string) string {
	addresses := map[string]string{
		"public_ipv4":  publicIPv4(server),
		"private_ipv4": private,
		"public_ipv6":  publicIPv6(server),
		"hostname":     server.Name,
		"ipv4_dns_ptr": server.PublicNet.IPv4.DNSPtr,
	}
	for _, kind := range s.ConnectWith {
		if addresses[kind] != "" {
			return addresses[kind]
		}
	}
	return ""
}

func publicIP(server *hcloud.Server) string { return cmp.Or(publicIPv4(server), publicIPv6(server)) }

func publicIPv4(server *hcloud.Server) string { return ipText(server.PublicNet.IPv4.IP) }

// publicIPv6 returns the address that Hetzner's images take from the server's /64.
func publicIPv6(server *hcloud.Server) string {
	if network := server.PublicNet.IPv6.Network; network != nil {
		return hetzner.Addr(network.IP).Next().String()
	}
	return ""
}

// privateIP returns the server's address in that network, or "".
func privateIP(server *hcloud.Server, network int64) string {
	if attachment := hetzner.Attachment(server, network); attachment != nil {
		return ipText(attachment.IP)
	}
	return ""
}

// balancerAddresses takes the private address from that network, or for 0 from the load balancer's first.
func balancerAddresses(balancer *hcloud.LoadBalancer, network int64) (public, private string) {
	if balancer.PublicNet.Enabled {
		public = ipText(balancer.PublicNet.IPv4.IP)
	}
	for _, attachment := range balancer.PrivateNet {
		if network == 0 || attachment.Network.ID == network {
			return public, ipText(attachment.IP)
		}
	}
	return public, ""
}

func ipText(ip net.IP) string {
	if ip == nil || ip.IsUnspecified() {
		return ""
	}
	return ip.String()
}
