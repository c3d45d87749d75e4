package sim

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
)

const (
	maxNetworkMembers = 100
	maxAliasIPs       = 5
)

var publicGateway = netip.MustParseAddr("172.31.1.1")

// attachment is the place of a server or load balancer in a network.
type attachment struct {
	network *network
	ip      netip.Addr
	aliases []netip.Addr

	owner   record
	list    *[]*attachment // the owner's
	pending bool           // its addresses are taken, but the owner does not show it yet
}

type interfaceView struct {
	Network  int64        `json:"network"`
	IP       netip.Addr   `json:"ip"`
	AliasIPs []netip.Addr `json:"alias_ips"`
	MAC      string       `json:"mac_address"`
}

func interfaceViews(attachments []*attachment) []interfaceView {
	views := []interfaceView{}
	for _, a := range attachments {
		if !a.pending {
			b := a.ip.As4()
			views = append(views, interfaceView{a.network.ID, a.ip, orEmpty(a.aliases), fmt.Sprintf("86:00:%02x:%02x:%02x:%02x", b[0], b[1], b[2], b[3])})
		}
	}
	return views
}

type attachInput struct {
	Network  int64
	IP       string
	IPRange  string   `json:"ip_range"`
	AliasIPs []string `json:"alias_ips"`
}

// planAttachment finds a place for something in l that already has others. It changes nothing.
func (c *call) planAttachment(l *location, others []*attachment, in attachInput) (*attachment, error) {
	n, err := c.networks.get(in.Network)
	if err != nil {
		return nil, err
	}
	if attachmentTo(others, n.ID) != nil {
		return nil, refuse("server_already_attached", "server is already attached to this network")
	}
	if slices.ContainsFunc(others, func(a *attachment) bool { return a.network.IPRange.Overlaps(n.IPRange) }) {
		return nil, refuse("networks_overlap", "the range of network %s overlaps that of another of the server's networks", n.Name)
	}
	subnets := slices.DeleteFunc(slices.Clone(n.Subnets), func(s *subnet) bool {
		return s.Zone != l.Zone || s.Type == "vswitch" || (in.IPRange != "" && s.IPRange.String() != in.IPRange)
	})
	if len(subnets) == 0 {
		return nil, refuse("no_subnet_available", "network %s has no such subnet in the zone %s", n.Name, l.Zone)
	}
	a := &attachment{network: n}
	if in.IP != "" {
		if a.ip, err = n.usable("ip", in.IP, subnets, nil); err != nil {
			return nil, err
		}
	}
	if a.aliases, err = a.planAliases(in.AliasIPs); err != nil {
		return nil, err
	}
	if in.IP == "" {
		a.ip, err = n.firstFree(subnets, a.aliases)
	}
	return a, err
}

func (a *attachment) planAliases(wanted []string) ([]netip.Addr, error) {
	if len(wanted) > maxAliasIPs {
		return nil, invalid("alias_ips", "holds more than %d addresses", maxAliasIPs)
	}
	var aliases []netip.Addr
	for _, text := range wanted {
		ip, err := a.network.usable("alias_ips", text, a.network.Subnets, a.aliases)
		if err != nil {
			return nil, err
		}
		if ip == a.ip || slices.Contains(aliases, ip) {
			return nil, refuse("ip_not_available", "IP %s is not available", ip)
		}
		aliases = append(aliases, ip)
	}
	return aliases, nil
}

func (n *network) reserved(ip netip.Addr) bool { return ip == n.gateway() || ip == publicGateway }

func (s *subnet) holdsHost(ip netip.Addr) bool {
	return s.IPRange.Contains(ip.Prev()) && s.IPRange.Contains(ip.Next())
}

// usable parses an address that must be in one of the subnets, and either free or among own.
func (n *network) usable(field, text string, subnets []*subnet, own []netip.Addr) (netip.Addr, error) {
	ip, err := netip.ParseAddr(text)
	i := slices.IndexFunc(subnets, func(s *subnet) bool { return s.IPRange.Contains(ip) })
	if err != nil || i < 0 {
		return ip, invalid(field, "%q is not an address in the subnet", text)
	}
	if !subnets[i].holdsHost(ip) || n.reserved(ip) || (n.taken[ip] && !slices.Contains(own, ip)) {
		return ip, refuse("ip_not_available", "IP %s is not available", ip)
	}
	return ip, nil
}

func (n *network) firstFree(subnets []*subnet, except []netip.Addr) (netip.Addr, error) {
	for _, s := range subnets {
		if !s.searchFrom.IsValid() {
			s.searchFrom = s.IPRange.Addr().Next()
		}
		for n.taken[s.searchFrom] || n.reserved(s.searchFrom) {
			s.searchFrom = s.searchFrom.Next()
		}
		for ip := s.searchFrom; s.holdsHost(ip); ip = ip.Next() {
			if !n.taken[ip] && !n.reserved(ip) && !slices.Contains(except, ip) {
				return ip, nil
			}
		}
	}
	return netip.Addr{}, refuse("no_subnet_available", "network %s has no free address", n.Name)
}

func (n *network) hasRoom() error {
	if len(n.members) >= maxNetworkMembers {
		return overLimit("servers_per_network", "network has too many attached resources")
	}
	return nil
}

// claim makes a planned attachment real.
func (a *attachment) claim(owner record, list *[]*attachment) {
	a.owner, a.list = owner, list
	if !slices.Contains(*list, a) {
		*list = append(*list, a)
	}
	a.network.members = append(a.network.members, a)
	a.network.take(append(slices.Clip(a.aliases), a.ip))
}

func (a *attachment) release() {
	if slices.Contains(*a.list, a) {
		*a.list, a.network.members = without(*a.list, a), without(a.network.members, a)
		a.network.free(append(slices.Clip(a.aliases), a.ip))
	}
}

func (n *network) take(ips []netip.Addr) {
	for _, ip := range ips {
		n.taken[ip] = true
	}
}

func (n *network) free(ips []netip.Addr) {
	for _, ip := range ips {
		delete(n.taken, ip)
	}
	for _, s := range n.Subnets {
		s.searchFrom = netip.Addr{}
	}
}

func attachmentTo(attachments []*attachment, networkID int64) *attachment {
	for _, a := range attachments {
		if a.network.ID == networkID {
			return a
		}
	}
	return nil
}

func (c *call) startAttaching(a *attachment) *action {
	a.pending = true
	return c.start("attach_to_network", a.owner, a.network).then(func() { a.pending = false }).orElse(a.release)
}

func (c *call) attach(owner record, l *location, list *[]*attachment, in attachInput) (object, error) {
	a, err := c.planAttachment(l, *list, in)
	if err != nil {
		return nil, err
	}
	if err := a.network.hasRoom(); err != nil {
		return nil, err
	}
	a.claim(owner, list)
	return c.startAttaching(a).reply()
}

func (c *call) attachServer(s *server, in attachInput) (object, error) {
	return c.attach(s, s.location, &s.networks, in)
}

// attached returns the owner's place in a network that a request names.
func (c *call) attached(owner record, list []*attachment, networkID int64) (*attachment, error) {
	if _, err := c.networks.get(networkID); err != nil {
		return nil, err
	}
	a, kind := attachmentTo(list, networkID), owner.base().kind
	if a == nil {
		return nil, refuse(kind+"_not_attached_to_network", "%s is not attached to this network", kind)
	}
	return a, nil
}

type detachInput struct{ Network int64 }

func (c *call) detachServer(s *server, in detachInput) (object, error) {
	a, err := c.attached(s, s.networks, in.Network)
	if err != nil {
		return nil, err
	}
	return c.start("detach_from_network", s, a.network).then(a.release).reply()
}

type aliasInput struct {
	Network  int64
	AliasIPs []string `json:"alias_ips"`
}

func (c *call) changeAliasIPs(s *server, in aliasInput) (object, error) {
	if in.AliasIPs == nil {
		return nil, missing("alias_ips")
	}
	a, err := c.attached(s, s.networks, in.Network)
	if err != nil {
		return nil, err
	}
	aliases, err := a.planAliases(in.AliasIPs)
	if err != nil {
		return nil, err
	}
	// Both lists are held while the action runs, so that either outcome has its addresses.
	n := a.network
	n.take(aliases)
	keep := func(kept, dropped []netip.Addr) func() {
		return func() {
			n.free(dropped)
			n.take(kept)
			a.aliases = kept
		}
	}
	return c.start("change_alias_ips", s, n).then(keep(aliases, a.aliases)).orElse(keep(a.aliases, aliases)).reply()
}

// member is an attachment as a network lists it.
type member struct{ *attachment }

func (m member) base() *entity { return m.owner.base() }

func (m member) status() string {
	if m.pending {
		return "attaching"
	}
	return "ok"
}

func (m member) subnet() string {
	at := slices.IndexFunc(m.network.Subnets, func(s *subnet) bool { return s.IPRange.Contains(m.ip) })
	return m.network.Subnets[at].IPRange.String()
}

func (m member) view(*call) any {
	return object{"type": m.base().kind, "id": m.base().ID, "ip": m.ip, "alias_ips": orEmpty(m.aliases), "subnet": m.subnet(), "status": m.status()}
}

func (c *call) listMembers(n *network, _ nothing) (object, error) {
	var members []member
	for _, a := range n.members {
		members = append(members, member{a})
	}
	slices.SortFunc(members, func(a, b member) int { return cmp.Compare(a.base().ID, b.base().ID) })
	return listing[member]{sorts: []string{"id"}, filters: map[string]filter[member]{
		"type":   {func(m member) string { return m.base().kind }, []string{"server", "load_balancer"}},
		"status": {member.status, []string{"ok", "attaching", "detaching", "updating", "error"}},
		"subnet": {value: member.subnet},
	}}.reply(c, "members", members)
}
