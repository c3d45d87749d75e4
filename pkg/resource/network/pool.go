package network

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/convert"
	"github.com/hstage/hstage/pkg/hetzner"
)

const maxAliases = 5

// Hetzner's gateway for public traffic, which no network may hand out.
var publicGateway = netip.MustParseAddr("172.31.1.1")

// Pool is a network's addresses, as one of its members sees them.
type Pool struct {
	Network *hcloud.Network
	Own     []netip.Addr // the member's address and its aliases, if it is attached

	taken    map[netip.Addr]*hetzner.Entry // by others
	claimed  []string                      // by the run's plans
	previews bool                          // later tasks need an address, which Hetzner will not choose
}

// serverAddresses returns a server's address in a network, and its aliases. The first is zero while it is not chosen.
func serverAddresses(s *hcloud.Server, network int64) []netip.Addr {
	attachment := hetzner.Attachment(s, network)
	if attachment == nil {
		return nil
	}
	return append([]netip.Addr{hetzner.Addr(attachment.IP)}, convert.Each(attachment.Aliases, hetzner.Addr)...)
}

func balancerAddresses(b *hcloud.LoadBalancer, network int64) []netip.Addr {
	if attachment := b.PrivateNetFor(&hcloud.Network{ID: network}); attachment != nil {
		return []netip.Addr{hetzner.Addr(attachment.IP)}
	}
	return nil
}

// ReadPool returns the pool for a member that wants a. It reads who else has addresses only if that matters,
// and waits for the earlier plans that give up a wanted one.
func ReadPool(v *converge.View, network *hcloud.Network, member hetzner.Entry, a Attachment) Pool {
	p := Pool{Network: network, taken: map[netip.Addr]*hetzner.Entry{}, previews: v.Previews()}
	p.claimed = v.Claimed(p.String())
	switch record := member.Record.(type) {
	case *hcloud.Server:
		p.Own = serverAddresses(record, network.ID)
	case *hcloud.LoadBalancer:
		p.Own = balancerAddresses(record, network.ID)
	}
	lacking := a.Lacking(p.Own)
	if len(lacking) == 0 && (p.Satisfies(a) || len(p.claimed) == 0 && !v.Bulk && !p.previews) {
		return p
	}
	if len(network.Servers) > 0 {
		noteTaken(v, p, hetzner.Servers, serverAddresses, member, lacking)
	}
	if len(network.LoadBalancers) > 0 {
		noteTaken(v, p, hetzner.LoadBalancers, balancerAddresses, member, lacking)
	}
	return p
}

func noteTaken[T any](v *converge.View, p Pool, kind hetzner.Kind[T], addresses func(*T, int64) []netip.Addr, member hetzner.Entry, lacking []netip.Addr) {
	for _, other := range kind.All(v.View, nil) {
		for _, ip := range addresses(other, p.Network.ID) {
			holder := kind.Entry(other)
			// Another run may have just created the member.
			if holder.Kind == member.Kind && (holder.ID == member.ID || member.ID < 0 && holder.Name == member.Name) {
				continue
			}
			if server, ok := holder.Record.(*hcloud.Server); ok && server.Status == hcloud.ServerStatusDeleting {
				continue
			}
			after, planned := converge.Planned(v, kind, holder.ID)
			if planned && slices.Contains(lacking, ip) && (after == nil || !slices.Contains(addresses(after, p.Network.ID), ip)) {
				v.WaitFor(kind.Name, holder.ID)
			} else {
				p.taken[ip] = holder
			}
		}
	}
}

func (p Pool) String() string { return hetzner.Title(hetzner.Networks.Name, p.Network.Name) }

// Satisfies reports whether the member's own address will do for a.
func (p Pool) Satisfies(a Attachment) bool { return len(p.Own) > 0 && a.Accepts(p.Own[0]) }

// claim keeps the other plans from choosing an address, or any in a subnet.
func (p Pool) claim(what fmt.Stringer) converge.Claim {
	return converge.Claim{What: fmt.Sprintf("%s in %s", what, p), Within: p.String(), Code: hcloud.ErrorCodeIPNotAvailable}
}

// subnets returns the ranges in which a may get its address.
func (p Pool) subnets(a Attachment) (ranges []netip.Prefix) {
	for _, s := range hetzner.CloudSubnets(p.Network) {
		if r := hetzner.Prefix(s.IPRange); !a.Range.IsValid() || a.Range == r {
			ranges = append(ranges, r)
		}
	}
	return ranges
}

// Choose returns a with the lowest free address, wherever Hetzner's choice could be one that another plan claims.
func (p Pool) Choose(a Attachment) (Attachment, error) {
	if a.IP.IsValid() || len(p.claimed) == 0 || p.Satisfies(a) || p.subnets(a) == nil {
		return a, nil
	}
	return p.lowestFree(a)
}

// Expected returns the address for a plan's Record. That is zero where Hetzner chooses, except in a preview.
func (p Pool) Expected(a Attachment) netip.Addr {
	if p.previews && !a.IP.IsValid() {
		a, _ = p.lowestFree(a)
	}
	return a.IP
}

func (p Pool) lowestFree(a Attachment) (Attachment, error) {
	for _, r := range p.subnets(a) {
		closed := !a.Range.IsValid() && slices.Contains(p.claimed, p.claim(r).What)
		for ip := r.Addr(); r.Contains(ip) && !closed; ip = ip.Next() {
			if !p.reserves(r, ip) && p.taken[ip] == nil && !slices.Contains(p.Own, ip) && !slices.Contains(p.claimed, p.claim(ip).What) {
				a.IP, a.chosen = ip, true
				return a, nil
			}
		}
	}
	return a, hetzner.Refuse(hcloud.ErrorCodeNoSubnetAvailable, "%s has no address left that no other server asks for", p)
}

func (p Pool) reserves(subnet netip.Prefix, ip netip.Addr) bool {
	return ip == publicGateway || ip == subnet.Addr() || ip == hetzner.Prefix(p.Network.IPRange).Addr().Next() || !subnet.Contains(ip.Next())
}

// Claims checks a, and returns what the member does not have yet.
func (p Pool) Claims(a Attachment) (claims []converge.Claim, err error) {
	if a.Range.IsValid() && p.subnets(a) == nil {
		return nil, hetzner.Invalid("ip_range", "%s has no subnet %s", p, a.Range)
	}
	if len(a.Aliases) > maxAliases {
		return nil, hetzner.Invalid("alias_ips", "%s is given %d alias_ips, and Hetzner allows %d", p, len(a.Aliases), maxAliases)
	}
	all := p.subnets(Attachment{})
	for _, ip := range a.Lacking(p.Own) {
		switch at := slices.IndexFunc(all, func(r netip.Prefix) bool { return r.Contains(ip) }); {
		case at < 0:
			return nil, hetzner.Invalid("ip", "%s is in no subnet of %s", ip, p)
		case p.reserves(all[at], ip):
			return nil, hetzner.Refuse(hcloud.ErrorCodeIPNotAvailable, "%s is not available in %s: Hetzner reserves it", ip, p)
		case p.taken[ip] != nil:
			return nil, hetzner.Refuse(hcloud.ErrorCodeIPNotAvailable, "%s is not available in %s: %s has it", ip, p, p.taken[ip])
		}
		claims = append(claims, p.claim(ip))
	}
	if !a.IP.IsValid() && !p.Satisfies(a) && all != nil {
		claims = append(claims, p.claimAnyAddress(a))
	}
	return claims, nil
}

func (p Pool) claimAnyAddress(a Attachment) converge.Claim {
	claim := converge.Claim{What: "an address in " + p.String(), Code: hcloud.ErrorCodeNoSubnetAvailable}
	if a.Range.IsValid() {
		claim.What = fmt.Sprintf("an address in %s of %s", a.Range, p)
	}
	claim.Excess = "there is no longer " + claim.What
	for _, r := range p.subnets(a) {
		if claim.Room += 1<<(32-r.Bits()) - 2; p.reserves(r, r.Addr().Next()) {
			claim.Room--
		}
		for ip := range p.taken {
			if r.Contains(ip) {
				claim.Room--
			}
		}
	}
	return claim
}
