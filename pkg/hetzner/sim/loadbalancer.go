package sim

import (
	"cmp"
	"slices"
	"strings"
)

type loadBalancer struct {
	entity
	Location  *location  `json:"location"`
	Type      *lbType    `json:"load_balancer_type"`
	Algorithm algorithm  `json:"algorithm"`
	Services  []*service `json:"services"`

	public     bool
	ipv4, ipv6 address
	networks   []*attachment
	targets    []*target
}

type algorithm struct {
	Type string `json:"type"`
}

func (a algorithm) check() error { return oneOf("type", a.Type, "round_robin", "least_connections") }

func (lb *loadBalancer) view(c *call) any {
	private, targets := []object{}, []object{}
	for _, i := range interfaceViews(lb.networks) {
		private = append(private, object{"network": i.Network, "ip": i.IP})
	}
	for _, t := range lb.targets {
		targets = append(targets, t.view(c, lb))
	}
	public := func(a address) object {
		v := object{"ip": a.IP, "dns_ptr": nil}
		if len(a.DNSPtr) > 0 {
			v["dns_ptr"] = a.DNSPtr[0].DNSPtr
		}
		return v
	}
	return struct {
		*loadBalancer
		PublicNet       object     `json:"public_net"`
		PrivateNet      []object   `json:"private_net"`
		Targets         []object   `json:"targets"`
		Protection      protection `json:"protection"`
		IncludedTraffic int64      `json:"included_traffic"`
		IngoingTraffic  int64      `json:"ingoing_traffic"`
		OutgoingTraffic int64      `json:"outgoing_traffic"`
	}{
		lb, object{"enabled": lb.public, ipv4: public(lb.ipv4), ipv6: public(lb.ipv6)},
		private, targets, protection{lb.protected}, includedTraffic, 0, 0,
	}
}

func (p *Project) routeLoadBalancers() {
	r, t := p.routes, &p.loadBalancers
	routeReads(r, t, listing[*loadBalancer]{sorts: usualSorts})
	routeHistory(r, t)
	routeProtection(r, t)
	routeDelete(r, t, func(_ *call, lb *loadBalancer) error {
		lb.leaveNetworks()
		return nil
	})
	r["POST /load_balancers"] = takes((*call).createLoadBalancer)
	r["PUT /load_balancers/{id}"] = on(t, func(c *call, lb *loadBalancer, in renaming) (object, error) { return t.update(c, lb, in) })
	routeAction(r, t, "attach_to_network", (*call).attachLoadBalancer)
	routeAction(r, t, "detach_from_network", func(c *call, lb *loadBalancer, in detachInput) (object, error) {
		return c.detach(lb, lb.networks, in)
	})
	routeAction(r, t, "enable_public_interface", func(c *call, lb *loadBalancer, _ nothing) (object, error) {
		return c.act("enable_public_interface", lb, func() { lb.public = true })
	})
	routeAction(r, t, "disable_public_interface", (*call).disablePublicInterface)
	routeAction(r, t, "change_algorithm", (*call).changeAlgorithm)
	routeAction(r, t, "change_type", (*call).changeLoadBalancerType)
	routeAction(r, t, "change_dns_ptr", func(c *call, lb *loadBalancer, in pointerInput) (object, error) {
		return c.changePointer(lb, in, &lb.ipv4, &lb.ipv6)
	})
	routeAction(r, t, "add_target", (*call).addTarget)
	routeAction(r, t, "remove_target", (*call).removeTarget)
	routeAction(r, t, "add_service", (*call).addService)
	routeAction(r, t, "update_service", (*call).updateService)
	routeAction(r, t, "delete_service", (*call).deleteService)
}

func (lb *loadBalancer) leaveNetworks() {
	for _, a := range slices.Clone(lb.networks) {
		a.release()
	}
}

type lbTypeInput struct {
	Type reference `json:"load_balancer_type"`
}

type createLoadBalancerInput struct {
	naming
	lbTypeInput
	Location        reference
	Zone            string `json:"network_zone"`
	Algorithm       algorithm
	Network         *int64
	PublicInterface *bool `json:"public_interface"`
	Services        []serviceInput
	Targets         []targetInput
}

func (c *call) createLoadBalancer(in createLoadBalancerInput) (object, error) {
	var places []attachInput
	if in.Network != nil {
		places = append(places, attachInput{Network: *in.Network})
	}
	lb, err := c.newLoadBalancer(in, places)
	if err != nil {
		return nil, err
	}
	a := c.start("create_load_balancer", lb).orElse(func() {
		lb.leaveNetworks()
		c.loadBalancers.remove(lb)
	})
	return object{"load_balancer": lb.view(c), "action": a}, nil
}

func (c *call) newLoadBalancer(in createLoadBalancerInput, places []attachInput) (*loadBalancer, error) {
	lb := &loadBalancer{
		Algorithm: algorithm{cmp.Or(in.Algorithm.Type, "round_robin")}, Services: []*service{},
		public: *cmp.Or(in.PublicInterface, new(true)), ipv4: newAddress(ipv4, c.nextAddress(ipv4)),
		ipv6: newAddress(ipv6, strings.Replace(c.nextAddress(ipv6), "/64", "1", 1)),
	}
	if i := slices.IndexFunc(c.locations.items, func(l *location) bool { return l.Zone == in.Zone }); i >= 0 {
		in.Location = cmp.Or(in.Location, reference(c.locations.items[i].Name))
	}
	var nameErr, typeErr, locationErr error
	lb.entity, nameErr = newEntity(c, &c.loadBalancers, in.naming)
	lb.Type, typeErr = c.lbTypes.field("load_balancer_type", in.Type)
	lb.Location, locationErr = c.locations.field("location", in.Location)
	if err := cmp.Or(nameErr, typeErr, locationErr, lb.Algorithm.check()); err != nil {
		return nil, err
	}
	if err := c.planParts(lb, in, places); err != nil {
		return nil, err
	}
	for _, a := range lb.networks {
		a.claim(lb, &lb.networks)
	}
	return c.loadBalancers.add(lb), nil
}

func (c *call) planParts(lb *loadBalancer, in createLoadBalancerInput, places []attachInput) error {
	for _, place := range places {
		a, err := c.planAttachment(lb.Location, lb.networks, place)
		if err != nil {
			return err
		}
		lb.networks = append(lb.networks, a)
	}
	for _, wanted := range in.Services {
		s, err := lb.planService(wanted)
		if err != nil {
			return err
		}
		lb.Services = append(lb.Services, s)
	}
	for _, wanted := range in.Targets {
		t, err := c.planTarget(lb, wanted)
		if err != nil {
			return err
		}
		lb.targets = append(lb.targets, t)
	}
	return nil
}

func (c *call) attachLoadBalancer(lb *loadBalancer, in attachInput) (object, error) {
	if in.AliasIPs != nil {
		return nil, invalid("alias_ips", "is not a known field")
	}
	if attachmentTo(lb.networks, in.Network) != nil {
		return nil, refuse("load_balancer_already_attached", "load balancer is already attached to this network")
	}
	return c.attach(lb, lb.Location, &lb.networks, in)
}

func (c *call) disablePublicInterface(lb *loadBalancer, _ nothing) (object, error) {
	if len(lb.networks) == 0 {
		return nil, refuse("load_balancer_not_attached_to_network", "load balancer is not attached to a network")
	}
	if slices.ContainsFunc(lb.targets, func(t *target) bool { return !t.private }) {
		return nil, refuse("targets_without_use_private_ip", "load balancer has targets that use their public address")
	}
	return c.act("disable_public_interface", lb, func() { lb.public = false })
}

func (c *call) changeAlgorithm(lb *loadBalancer, in algorithm) (object, error) {
	if err := in.check(); err != nil {
		return nil, err
	}
	return c.act("change_algorithm", lb, func() { lb.Algorithm = in })
}

func (c *call) changeLoadBalancerType(lb *loadBalancer, in lbTypeInput) (object, error) {
	t, err := c.lbTypes.field("load_balancer_type", in.Type)
	if err != nil {
		return nil, err
	}
	if len(lb.Services) > t.MaxServices || len(lb.targets) > t.MaxTargets {
		return nil, refuse("invalid_load_balancer_type", "the type is too small for this load balancer")
	}
	return c.act("change_load_balancer_type", lb, func() { lb.Type = t })
}
