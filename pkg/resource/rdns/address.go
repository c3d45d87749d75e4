package rdns

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource"
)

// locate finds where a resource keeps the record of ip: in one text, or among those of a network. Both are
// nil if the address is not the resource's.
func locate(owner any, ip netip.Addr) (one *string, many *map[string]string) {
	switch r := owner.(type) {
	case *hcloud.Server:
		if v4 := &r.PublicNet.IPv4; hetzner.Addr(v4.IP) == ip {
			one = &v4.DNSPtr
		} else if v6 := &r.PublicNet.IPv6; hetzner.Prefix(v6.Network).Contains(ip) {
			many = &v6.DNSPtr
		}
	case *hcloud.LoadBalancer:
		if v4 := &r.PublicNet.IPv4; hetzner.Addr(v4.IP) == ip {
			one = &v4.DNSPtr
		} else if v6 := &r.PublicNet.IPv6; hetzner.Addr(v6.IP) == ip {
			one = &v6.DNSPtr
		}
	case *hcloud.PrimaryIP:
		if hetzner.Addr(r.IP) == ip || hetzner.Prefix(r.Network).Contains(ip) {
			many = &r.DNSPtr
		}
	case *hcloud.FloatingIP:
		if hetzner.Addr(r.IP) == ip || hetzner.Prefix(r.Network).Contains(ip) {
			many = &r.DNSPtr
		}
	}
	return one, many
}

// HostOf returns the PTR record that a resource has for one address, or "".
func HostOf(owner any, ip netip.Addr) string {
	one, many := locate(owner, ip)
	if many == nil {
		return *cmp.Or(one, new(""))
	}
	for text, host := range *many {
		if parsed, _ := netip.ParseAddr(text); parsed == ip {
			return host
		}
	}
	return ""
}

// pointsAt reports whether a record is the wanted one. For "" that is none, or the one that Hetzner gives an
// address by itself, such as static.4.3.2.1.clients.your-server.de.
func pointsAt(has, wanted string) bool {
	return pointer{host: has}.is(wanted) || wanted == "" && strings.HasPrefix(has, "static.") && strings.Contains(has, ".clients.")
}

// PlanAddress plans the record of one of owner's addresses. An empty host resets it.
func PlanAddress[T any](kind hetzner.Kind[T], owner *T, ip netip.Addr, host string) (converge.Plan, error) {
	entry, has, after := kind.Entry(owner), HostOf(owner, ip), new(*owner)
	p := converge.Plan{Address: converge.Address{Kind: kind.Name, ID: entry.ID}, Record: after}
	host = strings.TrimSuffix(host, ".")
	switch one, many := locate(after, ip); {
	case one == nil && many == nil:
		return p, hetzner.Invalid("ip_address", "The selected %s does not have this IP address: %s is not of %s", hetzner.Words(kind.Name), ip, entry)
	case pointsAt(has, host):
		return p, nil
	case host != "" && !hetzner.IsHostName(host):
		return p, hetzner.Invalid("dns_ptr", "%q is not a valid host name", host)
	case one != nil:
		*one = host
	default:
		hosts := map[string]string{}
		maps.Copy(hosts, *many)
		hosts[ip.String()], *many = host, hosts
	}
	text, request := fmt.Sprintf("point %s at %s", ip, host), schema.ServerActionChangeDNSPtrRequest{IP: ip.String(), DNSPtr: &host}
	if host == "" {
		text, request.DNSPtr = fmt.Sprint("reset the record of ", ip), nil
	}
	change := resource.Action[T]{Text: text, Name: "change_dns_ptr", Body: func() any { return request }, Done: func(now *T) bool { return pointsAt(HostOf(now, ip), host) }}
	p.Steps = []converge.Step{{Change: change.On(kind, entry.ID)}}
	p.Before, p.After = outline{map[string]string{ip.String(): has}}, outline{map[string]string{ip.String(): host}}
	return p, nil
}
