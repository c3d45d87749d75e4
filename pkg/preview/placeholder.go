package preview

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"reflect"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/hetzner"
)

// ID returns the placeholder for a converge.PlannedID, and any other id as it is.
func ID(id int64) int64 {
	if id >= 0 {
		return id
	}
	return hetzner.FirstPlaceholder + -id%1e12
}

// replacePlannedIDs goes through a whole record, in which no other int64 is negative.
func replacePlannedIDs(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		replacePlannedIDs(v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			replacePlannedIDs(v.Index(i))
		}
	case reflect.Struct:
		for _, field := range v.Fields() {
			replacePlannedIDs(field)
		}
	case reflect.Int64:
		if v.CanSet() {
			v.SetInt(ID(v.Int()))
		}
	default:
	}
}

// The addresses are from the ranges that are set aside for documentation, which reach nothing.
func ipv4(id int64) net.IP { return net.IPv4(192, 0, 2, byte(1+id%254)) }

func ipv6(id int64) (net.IP, *net.IPNet) {
	network := hetzner.IPNet(netip.MustParsePrefix(fmt.Sprintf("2001:db8:%x:%x::/64", uint16(id>>16), uint16(id))))
	return network.IP, network
}

func address[T ~string](family T, id int64) (net.IP, *net.IPNet) {
	if family == "ipv6" {
		return ipv6(id)
	}
	return ipv4(id), nil
}

// fillIn gives a record what Hetzner would choose, since later tasks may pass that on.
func fillIn(v *hetzner.View, record any) {
	somewhere := func(known *hcloud.Location) *hcloud.Location {
		if known == nil && len(hetzner.Locations.All(v, nil)) > 0 {
			return hetzner.Locations.All(v, nil)[0]
		}
		return known
	}
	switch r := record.(type) {
	case *hcloud.Server:
		r.Location = somewhere(r.Location)
		if v4 := &r.PublicNet.IPv4; v4.ID != 0 && v4.IP == nil {
			v4.IP = ipv4(v4.ID)
		}
		if v6 := &r.PublicNet.IPv6; v6.ID != 0 && v6.IP == nil {
			v6.IP, v6.Network = ipv6(v6.ID)
		}
	case *hcloud.LoadBalancer:
		if hetzner.IsPlaceholder(r.ID) {
			r.PublicNet.IPv4.IP = ipv4(r.ID)
			r.PublicNet.IPv6.IP, _ = ipv6(r.ID)
		}
	case *hcloud.PrimaryIP:
		if r.IP == nil {
			r.IP, r.Network = address(r.Type, r.ID)
		}
	case *hcloud.FloatingIP:
		if r.IP == nil {
			r.IP, r.Network = address(r.Type, r.ID)
		}
	case *hcloud.Volume:
		r.Location, r.LinuxDevice = somewhere(r.Location), cmp.Or(r.LinuxDevice, fmt.Sprint("/dev/disk/by-id/scsi-0HC_Volume_", r.ID))
	case *hcloud.Network:
		for i := range r.Subnets {
			r.Subnets[i].Gateway = hetzner.Addr(r.IPRange.IP).Next().AsSlice()
		}
	}
}
