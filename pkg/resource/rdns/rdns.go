// Package rdns plans the PTR records of a server, a primary IP, a floating IP or a load balancer.
package rdns

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource"
)

// Spec points each public address of a resource at one host name. Of an IPv6 network that is the first
// address, which Hetzner's images use.
type Spec struct {
	Kind, Owner string
	Host        string
}

func (s Spec) String() string { return hetzner.Title(s.Kind, s.Owner) }

// pointer is one address with its record.
type pointer struct {
	family string
	id     int64      // of the primary or floating IP
	ip     netip.Addr // zero while Hetzner has not chosen it
	host   string
}

func newPointer(family string, id int64, ip net.IP, hosts map[string]string) pointer {
	p := pointer{family: family, id: id, ip: hetzner.Addr(ip)}
	if p.ip.Is6() && p.ip == netip.PrefixFrom(p.ip, 64).Masked().Addr() {
		p.ip = p.ip.Next()
	}
	for text, host := range hosts {
		if parsed, _ := netip.ParseAddr(text); parsed == p.ip {
			p.host = host
		}
	}
	return p
}

func (p pointer) is(host string) bool {
	return strings.EqualFold(strings.TrimSuffix(p.host, "."), host)
}

func ofServer(s *hcloud.Server) (pointers []pointer) {
	if v4 := s.PublicNet.IPv4; v4.ID != 0 {
		pointers = append(pointers, pointer{"IPv4", v4.ID, hetzner.Addr(v4.IP), v4.DNSPtr})
	}
	if v6 := s.PublicNet.IPv6; v6.ID != 0 {
		pointers = append(pointers, newPointer("IPv6", v6.ID, v6.IP, v6.DNSPtr))
	}
	return pointers
}

func ofBalancer(b *hcloud.LoadBalancer) []pointer {
	v4, v6 := b.PublicNet.IPv4, b.PublicNet.IPv6
	return []pointer{{"IPv4", b.ID, hetzner.Addr(v4.IP), v4.DNSPtr}, {"IPv6", b.ID, hetzner.Addr(v6.IP), v6.DNSPtr}}
}

func pointersOf(owner any) []pointer {
	switch r := owner.(type) {
	case *hcloud.Server:
		return ofServer(r)
	case *hcloud.LoadBalancer:
		return ofBalancer(r)
	case *hcloud.PrimaryIP:
		return []pointer{newPointer(familyOf(r.Type), r.ID, r.IP, r.DNSPtr)}
	case *hcloud.FloatingIP:
		return []pointer{newPointer(familyOf(r.Type), r.ID, r.IP, r.DNSPtr)}
	}
	return nil
}

func familyOf[T ~string](kind T) string { return strings.Replace(string(kind), "ip", "IP", 1) }

// Plan implements converge.Resource.
func (s Spec) Plan(v *converge.View) (converge.Plan, error) {
	switch s.Kind {
	case hetzner.Servers.Name:
		return plan(v, s, hetzner.Servers)
	case hetzner.LoadBalancers.Name:
		return plan(v, s, hetzner.LoadBalancers)
	case hetzner.PrimaryIPs.Name:
		return plan(v, s, hetzner.PrimaryIPs)
	default:
		return plan(v, s, hetzner.FloatingIPs)
	}
}

type outline struct {
	Hosts map[string]string `json:"dns_ptr"`
}

func plan[T any](v *converge.View, s Spec, kind hetzner.Kind[T]) (converge.Plan, error) {
	host := strings.TrimSuffix(s.Host, ".")
	if !hetzner.IsHostName(host) {
		return converge.Plan{}, converge.About("dns_ptr", hetzner.Invalid("dns_ptr", "%q is not a valid host name", s.Host))
	}
	owner, err := converge.One(v, kind, s.Owner)
	if owner == nil {
		return converge.Plan{}, err
	}
	entry, before, after := kind.Entry(owner), outline{map[string]string{}}, outline{map[string]string{}}
	p := converge.Plan{Address: converge.Address{Kind: kind.Name, ID: entry.ID}, Partial: true, Before: before, After: after}
	if len(pointersOf(owner)) == 0 {
		return p, converge.About("dns_ptr", hetzner.Invalid("dns_ptr", "%s has no public address to give a PTR record", entry))
	}
	for _, have := range pointersOf(owner) {
		p.Claims = append(p.Claims, converge.Claim{What: fmt.Sprintf("the PTR record of %s %d", have.family, have.id), Key: "dns_ptr", Code: hcloud.ErrorCodeConflict})
		if !have.is(host) {
			before.Hosts[have.family], after.Hosts[have.family] = have.host, host
			p.Steps = append(p.Steps, converge.Step{Change: change[T]{kind, entry.ID, have.family, host}})
		}
	}
	return p, nil
}

// change looks its address up when it is made, as that may be new.
type change[T any] struct {
	kind         hetzner.Kind[T]
	id           int64
	family, host string
}

func (c change[T]) String() string { return fmt.Sprintf("point the %s at %s", c.family, c.host) }

func (c change[T]) in(owner *T) pointer {
	pointers := pointersOf(owner)
	if at := slices.IndexFunc(pointers, func(p pointer) bool { return p.family == c.family }); at >= 0 {
		return pointers[at]
	}
	return pointer{}
}

func (c change[T]) Make(ctx context.Context, j *converge.Job) (converge.Result, error) {
	owner, err := resource.Look(ctx, j, c.kind, c.id)
	if err != nil {
		return converge.Unchanged, err
	}
	ip := c.in(owner).ip
	if !ip.IsValid() {
		return converge.Unchanged, converge.ErrMoved
	}
	return resource.Action[T]{
		Name: "change_dns_ptr", Body: func() any { return schema.ServerActionChangeDNSPtrRequest{IP: ip.String(), DNSPtr: &c.host} },
		Done: func(owner *T) bool { return c.in(owner).is(c.host) },
	}.On(c.kind, c.id).Make(ctx, j)
}
