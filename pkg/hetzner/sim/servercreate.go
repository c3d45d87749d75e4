package sim

import (
	"cmp"
	"slices"
)

const maxUserData = 32 << 10

type createServerInput struct {
	naming
	ServerType       reference `json:"server_type"`
	Image            reference
	Location         reference
	Datacenter       reference
	StartAfterCreate *bool       `json:"start_after_create"`
	UserData         string      `json:"user_data"`
	SSHKeys          []reference `json:"ssh_keys"`
	PlacementGroup   *int64      `json:"placement_group"`
	Networks         []int64
	Volumes          []int64
	Automount        bool
	Firewalls        []struct{ Firewall int64 }
	PublicNet        struct {
		EnableIPv4 *bool `json:"enable_ipv4"`
		EnableIPv6 *bool `json:"enable_ipv6"`
		IPv4, IPv6 *int64
	} `json:"public_net"`
}

// draft is a server that is not yet in the project: it points at others, but none at it. An address
// that is nil, or not in the project, is made when the draft is installed.
type draft struct {
	*server
	places []attachInput
}

func (c *call) createServer(in createServerInput) (object, error) {
	d, err := c.draftServer(in)
	if err != nil {
		return nil, err
	}
	start := *cmp.Or(in.StartAfterCreate, new(true))
	if start && len(d.addresses)+len(d.places) == 0 {
		return nil, invalid("public_net", "a server needs a public or private interface to start")
	}
	if err := cmp.Or(c.checkDraft(d), c.checkOnSale(d.server)); err != nil {
		return nil, err
	}
	s := c.install(d)
	if len(s.details.SSHKeys) == 0 {
		s.details.RootPassword = newPassword()
	}
	create, next := c.startCreation(s, start)
	return object{"server": s.view(c), "action": create, "next_actions": next, "root_password": optional(s.details.RootPassword)}, nil
}

func (c *call) startCreation(s *server, start bool) (create *action, next []*action) {
	create = c.start("create_server", s).orElse(func() {
		c.removeServer(s)
		c.releaseAddresses(s)
	}).then(func() {
		if s.status = off; start {
			s.status = "starting"
		}
	})
	next = []*action{}
	for _, a := range s.networks {
		next = append(next, c.startAttaching(a).follow(create))
	}
	for _, v := range s.volumes {
		next = append(next, c.start("attach_volume", v, s).follow(create).orElse(v.detach))
	}
	if start {
		next = append(next, c.start("start_server", s).follow(create).then(s.boot).orElse(func() { s.status = off }))
	}
	return create, next
}

func (c *call) draftServer(in createServerInput) (draft, error) {
	e, err := newEntity(c, &c.servers, in.naming)
	if err != nil {
		return draft{}, err
	}
	d := draft{server: &server{entity: e, status: "initializing", details: ServerDetails{UserData: in.UserData}}}
	if d.serverType, err = c.serverTypes.field("server_type", in.ServerType); err != nil {
		return d, err
	}
	if d.image, err = c.findImage(in.Image, d.serverType.Architecture); err != nil {
		return d, err
	}
	if err := cmp.Or(c.draftTies(&d, in), c.draftAddresses(&d, in)); err != nil {
		return d, err
	}
	d.location, err = c.chooseLocation(d, in)
	return d, err
}

func (c *call) draftTies(d *draft, in createServerInput) error {
	var firewallIDs []int64
	for _, f := range in.Firewalls {
		firewallIDs = append(firewallIDs, f.Firewall)
	}
	var keysErr, firewallsErr, volumesErr, groupErr error
	d.details.SSHKeys, keysErr = keyNames(c.Project, in.SSHKeys)
	d.firewalls, firewallsErr = findAll(&c.firewalls, firewallIDs)
	d.volumes, volumesErr = findAll(&c.volumes, in.Volumes)
	if in.PlacementGroup != nil {
		d.placementGroup, groupErr = c.placementGroups.get(*in.PlacementGroup)
	}
	_, networksErr := findAll(&c.networks, in.Networks)
	for _, id := range in.Networks {
		d.places = append(d.places, attachInput{Network: id})
	}
	return cmp.Or(keysErr, firewallsErr, volumesErr, groupErr, networksErr)
}

func (c *call) draftAddresses(d *draft, in createServerInput) error {
	d.addresses = map[string]*primaryIP{}
	add := func(family string, enable *bool, id *int64) (err error) {
		enabled := *cmp.Or(enable, new(true))
		switch {
		case id != nil && !enabled:
			return invalid("public_net", "%s is given but not enabled", family)
		case id != nil:
			d.addresses[family], err = c.primaryIPs.get(*id)
		case enabled:
			d.addresses[family] = nil
		}
		return err
	}
	return cmp.Or(add(ipv4, in.PublicNet.EnableIPv4, in.PublicNet.IPv4), add(ipv6, in.PublicNet.EnableIPv6, in.PublicNet.IPv6))
}

// chooseLocation returns the location that was asked for, or else one that works if any does.
func (c *call) chooseLocation(d draft, in createServerInput) (*location, error) {
	switch {
	case in.Datacenter != "" && !c.opts.Datacenters:
		return nil, invalid("datacenter", "is not a known field")
	case in.Datacenter != "" && in.Location != "":
		return nil, invalid("datacenter", "cannot be given with a location")
	case in.Datacenter != "":
		dc, err := c.datacenters.field("datacenter", in.Datacenter)
		if err != nil {
			return nil, err
		}
		return dc.Location, nil
	case in.Location != "":
		return c.locations.field("location", in.Location)
	}
	var sold []*location
	for _, d.location = range c.locations.items {
		if c.checkDraft(d) == nil && c.checkOnSale(d.server) == nil {
			return d.location, nil
		}
		if d.serverType.offerIn(d.location, c.now) != nil {
			sold = append(sold, d.location)
		}
	}
	return append(sold, c.locations.items[0])[0], nil
}

// checkDraft refuses a server that could not exist.
func (c *call) checkDraft(d draft) error {
	if err := cmp.Or(checkUserData(d.details.UserData), d.addresses[ipv4].fits(ipv4, d.location), d.addresses[ipv6].fits(ipv6, d.location)); err != nil {
		return err
	}
	for _, v := range d.volumes {
		if err := cmp.Or(v.idle(), v.fits(d.location)); err != nil {
			return err
		}
	}
	if d.placementGroup != nil {
		if err := d.placementGroup.hasRoom(); err != nil {
			return err
		}
	}
	d.selectorLabels = d.Labels
	if len(c.firewallsOf(d.server)) > maxFirewalls {
		return tooManyFirewalls()
	}
	d.networks = nil
	for _, place := range d.places {
		a, err := c.planAttachment(d.location, d.networks, place)
		if err != nil {
			return err
		}
		d.networks = append(d.networks, a)
	}
	return nil
}

func checkUserData(data string) error {
	if len(data) > maxUserData {
		return invalid("user_data", "is longer than %d bytes", maxUserData)
	}
	return nil
}

// checkOnSale refuses a server that could exist, but cannot be ordered now.
func (c *call) checkOnSale(s *server) error {
	if err := s.image.installable(s.serverType.Disk, c.now); err != nil {
		return err
	}
	for _, a := range s.networks {
		if err := a.network.hasRoom(); err != nil {
			return err
		}
	}
	switch o := s.serverType.offerIn(s.location, c.now); {
	case o == nil:
		err := invalid("server_type", "%s is not sold in %s", s.serverType.Name, s.location.Name)
		err.Message = "unsupported location for server type"
		return err
	case c.opts.ServerLimit > 0 && len(c.servers.items) >= c.opts.ServerLimit:
		return overLimit("project_limit", "server limit reached")
	case o.soldOut:
		return refuse("resource_unavailable", "error during placement")
	}
	return nil
}

// install puts a checked draft into the project.
func (c *call) install(d draft) *server {
	s := c.servers.add(d.server)
	s.disk = s.serverType.Disk
	for _, family := range []string{ipv4, ipv6} {
		ip, wanted := s.addresses[family]
		if !wanted {
			continue
		}
		if ip == nil {
			ip = &primaryIP{address: newAddress(family, c.nextAddress(family)), Location: s.location}
		}
		if ip.ID == 0 {
			c.addAutomatic(ip, s.Created, true)
		}
		ip.assign(s)
	}
	for _, a := range slices.Clone(s.networks) {
		a.claim(s, &s.networks)
	}
	for _, v := range s.volumes {
		v.server = s
	}
	if g := s.placementGroup; g != nil {
		g.servers = append(g.servers, s)
	}
	return s
}
