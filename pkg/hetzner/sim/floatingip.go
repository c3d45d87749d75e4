package sim

import "cmp"

type floatingIP struct {
	entity
	address
	Description  *string   `json:"description"`
	HomeLocation *location `json:"home_location"`

	server *server
}

func (ip *floatingIP) view(*call) any {
	return struct {
		*floatingIP
		Protection protection `json:"protection"`
		Server     *int64     `json:"server"`
	}{ip, protection{ip.protected}, ip.server.optionalID()}
}

func (s *server) optionalID() *int64 {
	if s == nil {
		return nil
	}
	return &s.ID
}

func (p *Project) routeFloatingIPs() {
	r, t := p.routes, &p.floatingIPs
	routeReads(r, t, listing[*floatingIP]{sorts: []string{"id", "created"}})
	routeHistory(r, t)
	routeProtection(r, t)
	routeDelete(r, t, func(_ *call, ip *floatingIP) error {
		if ip.server != nil {
			return refuse("must_be_unassigned", "floating IP must be unassigned first")
		}
		return nil
	})
	r["POST /floating_ips"] = takes((*call).createFloatingIP)
	r["PUT /floating_ips/{id}"] = on(t, (*call).updateFloatingIP)
	routeAction(r, t, "assign", (*call).assignFloatingIP)
	routeAction(r, t, "unassign", func(c *call, ip *floatingIP, _ nothing) (object, error) {
		return c.act("unassign_floating_ip", ip, func() { ip.server = nil })
	})
	routeAction(r, t, "change_dns_ptr", func(c *call, ip *floatingIP, in pointerInput) (object, error) {
		return c.changePointer(ip, in, &ip.address)
	})
}

func (p *Project) floatingIPsOf(s *server) (ips []*floatingIP) {
	for _, ip := range p.floatingIPs.items {
		if ip.server == s {
			ips = append(ips, ip)
		}
	}
	return ips
}

type createFloatingIPInput struct {
	naming
	Type         string
	Description  *string
	Server       *int64
	HomeLocation reference `json:"home_location"`
}

func (c *call) createFloatingIP(in createFloatingIPInput) (object, error) {
	if err := oneOf("type", in.Type, ipv4, ipv6); err != nil {
		return nil, err
	}
	if in.Server == nil && in.HomeLocation == "" {
		err := missing("home_location")
		err.Message = "invalid input in fields 'server', 'home_location'"
		return nil, err
	}
	ip := &floatingIP{address: newAddress(in.Type, c.nextAddress(in.Type)), Description: in.Description}
	in.Name = cmp.Or(in.Name, ip.IP)
	var s *server
	var nameErr, placeErr error
	ip.entity, nameErr = newEntity(c, &c.floatingIPs, in.naming)
	s, ip.HomeLocation, placeErr = c.serverOrLocation(in.Server, "home_location", in.HomeLocation)
	if err := cmp.Or(nameErr, placeErr); err != nil {
		return nil, err
	}
	if s != nil && s.idle() != nil {
		return nil, s.idle()
	}
	result := object{"floating_ip": c.floatingIPs.add(ip).view(c)}
	if s != nil {
		result["action"] = c.start("assign_floating_ip", ip, s).then(func() { ip.server = s })
	}
	return result, nil
}

type updateFloatingIPInput struct {
	renaming
	Description *string
}

func (c *call) updateFloatingIP(ip *floatingIP, in updateFloatingIPInput) (object, error) {
	if _, err := c.floatingIPs.update(c, ip, in.renaming); err != nil {
		return nil, err
	}
	ip.Description = cmp.Or(in.Description, ip.Description)
	return object{"floating_ip": ip.view(c)}, nil
}

func (c *call) assignFloatingIP(ip *floatingIP, in struct{ Server int64 }) (object, error) {
	s, err := c.idleServer(in.Server)
	if err != nil {
		return nil, err
	}
	if ip.server != nil && c.opts.FloatingIPNeedsUnassign {
		return nil, refuse("floating_ip_assigned", "floating IP is already assigned")
	}
	if s.location.Zone != ip.HomeLocation.Zone {
		return nil, invalid("server", "is in another network zone")
	}
	return c.start("assign_floating_ip", ip, s).then(func() { ip.server = s }).reply()
}
