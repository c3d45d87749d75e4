package hetzner

import (
	"net"
	"net/netip"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
)

// Hetzner's limits on servers.
const (
	MaxInNetwork        = 100
	MaxInPlacementGroup = 10
	MaxVolumes          = 16
	MaxFirewalls        = 5
)

// Attachment returns a server's place in a network, or nil.
func Attachment(server *hcloud.Server, network int64) *hcloud.ServerPrivateNet {
	for i, attachment := range server.PrivateNet {
		if attachment.Network.ID == network {
			return &server.PrivateNet[i]
		}
	}
	return nil
}

// CloudSubnets returns the subnets that servers can be in.
func CloudSubnets(network *hcloud.Network) []hcloud.NetworkSubnet {
	return slices.DeleteFunc(slices.Clone(network.Subnets), func(s hcloud.NetworkSubnet) bool { return s.Type == hcloud.NetworkSubnetTypeVSwitch })
}

// CheckZone refuses a network that a server in that location cannot join.
func CheckZone(network *hcloud.Network, location *hcloud.Location) error {
	if !slices.ContainsFunc(CloudSubnets(network), func(s hcloud.NetworkSubnet) bool { return s.NetworkZone == location.NetworkZone }) {
		return Refuse(hcloud.ErrorCodeNoSubnetAvailable, "network %q has no subnet in %s, the zone of %s", network.Name, location.NetworkZone, location.Name)
	}
	return nil
}

// Addr converts an address of hcloud-go.
func Addr(ip net.IP) netip.Addr {
	address, _ := netip.AddrFromSlice(ip)
	return address.Unmap()
}

// IPNet converts a range for hcloud-go.
func IPNet(prefix netip.Prefix) *net.IPNet {
	return &net.IPNet{IP: prefix.Addr().AsSlice(), Mask: net.CIDRMask(prefix.Bits(), prefix.Addr().BitLen())}
}

// Prefix converts a range of hcloud-go.
func Prefix(ipRange *net.IPNet) netip.Prefix {
	if ipRange == nil {
		return netip.Prefix{}
	}
	bits, _ := ipRange.Mask.Size()
	return netip.PrefixFrom(Addr(ipRange.IP), bits)
}
