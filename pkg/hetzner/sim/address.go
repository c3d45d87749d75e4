package sim

import (
	"net/netip"
	"slices"
	"strings"
)

const (
	ipv4 = "ipv4"
	ipv6 = "ipv6"
)

// address is a public IPv4 address or IPv6 network, with its reverse DNS. An IPv4 address always has one pointer.
type address struct {
	Type    string    `json:"type"`
	IP      string    `json:"ip"`
	Blocked bool      `json:"blocked"`
	DNSPtr  []pointer `json:"dns_ptr"`
}

type pointer struct {
	IP     string `json:"ip"`
	DNSPtr string `json:"dns_ptr"`
}

func newAddress(family, ip string) address {
	a := address{Type: family, IP: ip, DNSPtr: []pointer{}}
	a.point(ip, "")
	return a
}

// parseAddress takes an IPv4 address, or an IPv6 address or /64.
func parseAddress(family, text string) (address, error) {
	host, _ := strings.CutSuffix(text, "/64")
	ip, err := netip.ParseAddr(host)
	if err != nil || ip.Is4() != (family == ipv4) {
		return address{}, invalid(family, "%q is not an %s address", text, family)
	}
	if family == ipv6 {
		return newAddress(family, netip.PrefixFrom(ip, 64).Masked().String()), nil
	}
	return newAddress(family, ip.String()), nil
}

func (a *address) holds(ip netip.Addr) bool {
	network, err := netip.ParsePrefix(a.IP)
	return a.IP == ip.String() || (err == nil && network.Contains(ip))
}

// point sets an address's reverse DNS, or with no name resets it.
func (a *address) point(ip, name string) {
	if name == "" && a.Type == ipv4 {
		name = "static." + ip + ".clients.example"
	}
	a.DNSPtr = slices.DeleteFunc(a.DNSPtr, func(p pointer) bool { return p.IP == ip })
	if name != "" {
		a.DNSPtr = append(a.DNSPtr, pointer{ip, name})
	}
}

type pointerInput struct {
	IP     string
	DNSPtr string `json:"dns_ptr"`
}

func (c *call) changePointer(owner record, in pointerInput, addresses ...*address) (object, error) {
	if in.DNSPtr != "" && !isHostName(in.DNSPtr) {
		return nil, invalid("dns_ptr", "%q is not a valid host name", in.DNSPtr)
	}
	ip, err := netip.ParseAddr(in.IP)
	for _, a := range addresses {
		if err == nil && a.holds(ip) {
			return c.act("change_dns_ptr", owner, func() { a.point(ip.String(), in.DNSPtr) })
		}
	}
	return nil, invalid("ip", "%q does not belong to this %s", in.IP, owner.base().kind)
}
