package sim

import (
	"cmp"
	"slices"
	"strconv"
	"time"
)

type primaryIP struct {
	entity
	address
	Location   *location `json:"location"`
	AutoDelete bool      `json:"auto_delete"`

	server   *server
	balancer *loadBalancer
}

func (ip *primaryIP) assigned() bool { return ip.server != nil || ip.balancer != nil }

func (ip *primaryIP) view(*call) any {
	v := struct {
		*primaryIP
		Protection   protection `json:"protection"`
		AssigneeType string     `json:"assignee_type"`
		AssigneeID   *int64     `json:"assignee_id"`
	}{ip, protection{ip.protected}, "unassigned", nil}
	if ip.server != nil {
		v.AssigneeType, v.AssigneeID = "server", &ip.server.ID
	} else if ip.balancer != nil {
		v.AssigneeType, v.AssigneeID = "load_balancer", &ip.balancer.ID
	}
	return v
}

func (p *Project) routePrimaryIPs() {
	r, t := p.routes, &p.primaryIPs
	routeReads(r, t, listing[*primaryIP]{sorts: []string{"id", "created"}, filters: map[string]filter[*primaryIP]{
		"ip": {value: func(ip *primaryIP) string { return ip.IP }},
	}})
	routeHistory(r, t)
	routeAction(r, t, "change_protection", func(c *call, ip *primaryIP, in protection) (object, error) {
		if in.Delete && ip.AutoDelete {
			return nil, invalid("delete", "cannot be set while auto_delete is true")
		}
		return c.act("change_protection", ip, func() { ip.protected = in.Delete })
	})
	routeDelete(r, t, func(_ *call, ip *primaryIP) error {
		if ip.assigned() {
			return refuse("must_be_unassigned", "primary IP must be unassigned first")
		}
		return nil
	})
	r["POST /primary_ips"] = takes((*call).createPrimaryIP)
	r["PUT /primary_ips/{id}"] = on(t, (*call).updatePrimaryIP)
	routeAction(r, t, "assign", (*call).assignPrimaryIP)
	routeAction(r, t, "unassign", (*call).unassignPrimaryIP)
	routeAction(r, t, "change_dns_ptr", func(c *call, ip *primaryIP, in pointerInput) (object, error) {
		return c.changePointer(ip, in, &ip.address)
	})
}

type assignee struct {
	Type string `json:"assignee_type"`
	ID   *int64 `json:"assignee_id"`
}

type createPrimaryIPInput struct {
	naming
	assignee
	Family     string `json:"type"`
	Location   reference
	AutoDelete bool `json:"auto_delete"`
}

func (c *call) createPrimaryIP(in createPrimaryIPInput) (object, error) {
	e, err := newEntity(c, &c.primaryIPs, in.naming)
	if err = cmp.Or(err, oneOf("type", in.Family, ipv4, ipv6)); err != nil {
		return nil, err
	}
	ip := &primaryIP{entity: e, address: newAddress(in.Family, c.nextAddress(in.Family)), AutoDelete: in.AutoDelete}
	if in.ID == nil {
		if ip.Location, err = c.locations.field("location", in.Location); err != nil {
			return nil, err
		}
		return object{"primary_ip": c.primaryIPs.add(ip).view(c)}, nil
	}
	if in.Location != "" {
		return nil, invalid("location", "cannot be given with assignee_id")
	}
	in.Type = cmp.Or(in.Type, "server")
	s, err := c.findAssignee(in.assignee, ip.Type)
	if err != nil {
		return nil, err
	}
	ip.Location = s.location
	a := c.startAssigning(c.primaryIPs.add(ip), s)
	return object{"primary_ip": ip.view(c), "action": a}, nil
}

type updatePrimaryIPInput struct {
	renaming
	AutoDelete *bool `json:"auto_delete"`
}

func (c *call) updatePrimaryIP(ip *primaryIP, in updatePrimaryIPInput) (object, error) {
	if _, err := c.primaryIPs.update(c, ip, in.renaming); err != nil {
		return nil, err
	}
	ip.AutoDelete = *cmp.Or(in.AutoDelete, &ip.AutoDelete)
	return object{"primary_ip": ip.view(c)}, nil
}

// findAssignee returns a server that can take an address of the family now.
func (c *call) findAssignee(in assignee, family string) (*server, error) {
	if err := oneOf("assignee_type", in.Type, "server"); err != nil {
		return nil, err
	}
	if in.ID == nil {
		return nil, missing("assignee_id")
	}
	s, err := c.servers.get(*in.ID)
	if err != nil {
		return nil, err
	}
	if err := s.stopped(); err != nil {
		return nil, err
	}
	if s.addresses[family] != nil {
		return nil, refuse("server_has_"+family, "server already has an %s address", family)
	}
	return s, nil
}

func (c *call) assignPrimaryIP(ip *primaryIP, in assignee) (object, error) {
	if ip.assigned() {
		return nil, refuse("primary_ip_already_assigned", "primary IP is already assigned")
	}
	s, err := c.findAssignee(in, ip.Type)
	if err != nil {
		return nil, err
	}
	if s.location != ip.Location {
		return nil, refuse("primary_ip_datacenter_mismatch", "primary IP is in another location")
	}
	return c.startAssigning(ip, s).reply()
}

func (c *call) startAssigning(ip *primaryIP, s *server) *action {
	ip.assign(s)
	return c.start("assign_primary_ip", ip, s).orElse(ip.unassign)
}

func (c *call) unassignPrimaryIP(ip *primaryIP, _ nothing) (object, error) {
	s := ip.server
	if s == nil {
		return nil, refuse("service_error", "primary IP is not assigned to a server")
	}
	if err := s.stopped(); err != nil {
		return nil, err
	}
	if ip.Type == ipv4 && slices.ContainsFunc(c.loadBalancers.items, func(lb *loadBalancer) bool { return lb.reachesPublicly(s) }) {
		return nil, refuse("server_is_load_balancer_target", "a load balancer reaches the server by this address")
	}
	return c.start("unassign_primary_ip", ip, s).then(ip.unassign).reply()
}

// addAutomatic adds an IP that comes with a server or a load balancer, and goes with it.
func (c *call) addAutomatic(ip *primaryIP, created time.Time, listed bool) {
	ip.entity = entity{ID: c.nextID(), Labels: labels{}, Created: created}
	if ip.Name, ip.AutoDelete = "primary_ip-"+strconv.FormatInt(ip.ID, 10), true; listed {
		c.primaryIPs.add(ip)
	}
}

// fits refuses an IP that something new in l cannot get.
func (ip *primaryIP) fits(family string, l *location) error {
	switch {
	case ip == nil:
	case ip.Type != family:
		return refuse("primary_ip_version_mismatch", "primary IP %d is not of type %s", ip.ID, family)
	case ip.assigned():
		return refuse("primary_ip_assigned", "primary IP %d is already assigned", ip.ID)
	case ip.Location != l:
		return refuse("primary_ip_datacenter_mismatch", "primary IP %d is in another location", ip.ID)
	}
	return nil
}

func (ip *primaryIP) assign(s *server) { ip.server, s.addresses[ip.Type] = s, ip }

func (ip *primaryIP) unassign() {
	delete(ip.server.addresses, ip.Type)
	ip.server = nil
}
