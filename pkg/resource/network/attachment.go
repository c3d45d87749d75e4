package network

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/hstage/hstage/pkg/hetzner"
)

// Attachment is a place in a private network.
type Attachment struct {
	Network string
	IP      netip.Addr   // zero for any
	Range   netip.Prefix // zero for any
	Aliases []netip.Addr // nil leaves them alone

	chosen bool // a Pool has picked IP, and any other would do
}

// ParseAttachment reads what a user has written. All but the network may be empty.
func ParseAttachment(network, ip, ipRange string, aliases []string) (a Attachment, err error) {
	a.Network = strings.TrimSpace(network)
	if ip != "" {
		if a.IP, err = parseAddress("ip", ip); err != nil {
			return a, err
		}
	}
	if ipRange != "" {
		if a.Range, err = netip.ParsePrefix(strings.TrimSpace(ipRange)); err != nil || a.Range != a.Range.Masked() {
			return a, hetzner.Invalid("ip_range", "ip_range %q is not a subnet like 10.0.1.0/24", ipRange)
		}
		if a.IP.IsValid() && !a.Range.Contains(a.IP) {
			return a, hetzner.Invalid("ip", "ip %s is outside ip_range %s", a.IP, a.Range)
		}
	}
	if aliases != nil {
		a.Aliases = []netip.Addr{}
	}
	for _, text := range aliases {
		alias, err := parseAddress("alias_ips", text)
		if err != nil {
			return a, err
		}
		if alias == a.IP || slices.Contains(a.Aliases, alias) {
			return a, hetzner.Invalid("alias_ips", "%s is given twice", alias)
		}
		a.Aliases = append(a.Aliases, alias)
	}
	return a, nil
}

func parseAddress(field, text string) (netip.Addr, error) {
	address, err := netip.ParseAddr(strings.TrimSpace(text))
	if err != nil || !address.Is4() {
		return address, hetzner.Invalid(field, "%s %q is not an IPv4 address", field, text)
	}
	return address, nil
}

// Plain reports whether any address will do, so that the request that creates the member can attach it.
func (a Attachment) Plain() bool { return !a.IP.IsValid() && !a.Range.IsValid() && len(a.Aliases) == 0 }

// Accepts reports whether ip may be the member's own address.
func (a Attachment) Accepts(ip netip.Addr) bool {
	return (!a.IP.IsValid() || a.chosen || a.IP == ip) && (!a.Range.IsValid() || a.Range.Contains(ip)) && !slices.Contains(a.Aliases, ip)
}

// Lacking returns the particular addresses that are asked for, and that a member does not have. Its own is the first of has.
func (a Attachment) Lacking(has []netip.Addr) []netip.Addr {
	wanted := append([]netip.Addr{a.IP}, a.Aliases...)
	if len(has) > 0 && a.Accepts(has[0]) {
		wanted = wanted[1:]
	}
	return slices.DeleteFunc(wanted, func(ip netip.Addr) bool { return !ip.IsValid() || slices.Contains(has, ip) })
}
