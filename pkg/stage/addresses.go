package stage

import (
	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/convert"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource/server"
)

// Addresses say where to find a resource that exists.
type Addresses struct {
	ID          int64    `json:"id,omitempty"`
	IPv4        string   `json:"ipv4_address,omitempty"`
	IPv6        string   `json:"ipv6,omitempty"`
	PrivateIPs  []string `json:"private_ips,omitempty"`
	LinuxDevice string   `json:"linux_device,omitempty"`
}

func addressesOf(e *hetzner.Entry) (a Addresses) {
	if e == nil {
		return a
	}
	public := func(ip *hcloud.PrimaryIP) {
		if ip != nil && ip.Type == hcloud.PrimaryIPTypeIPv4 {
			a.IPv4 = server.Address(ip)
		} else if ip != nil {
			a.IPv6 = server.Address(ip)
		}
	}
	switch r := e.Record.(type) {
	case *hcloud.Server:
		public(server.PrimaryIP(r, hcloud.PrimaryIPTypeIPv4))
		public(server.PrimaryIP(r, hcloud.PrimaryIPTypeIPv6))
		a.PrivateIPs = convert.Each(r.PrivateNet, func(n hcloud.ServerPrivateNet) string { return n.IP.String() })
	case *hcloud.PrimaryIP:
		public(r)
	case *hcloud.FloatingIP:
		public(&hcloud.PrimaryIP{Type: hcloud.PrimaryIPType(r.Type), IP: r.IP, Network: r.Network})
	case *hcloud.LoadBalancer:
		a.PrivateIPs = convert.Each(r.PrivateNet, func(n hcloud.LoadBalancerPrivateNet) string { return n.IP.String() })
		if r.PublicNet.Enabled {
			a.IPv4, a.IPv6 = r.PublicNet.IPv4.IP.String(), r.PublicNet.IPv6.IP.String()
		}
	case *hcloud.Volume:
		a.LinuxDevice = r.LinuxDevice
	}
	a.ID = e.ID
	return a
}
