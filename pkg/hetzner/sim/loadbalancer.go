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
	ipv4, ipv6 *primaryIP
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
	public := func(ip *primaryIP) object {
		v := object{"id": ip.ID, "ip": strings.Replace(ip.IP, "/64", "1", 1), "blocked": ip.Blocked, "dns_ptr": nil}
		if len(ip.DNSPtr) > 0 {
			v["dns_ptr"] = ip.DNSPtr[0].DNSPtr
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
	r["DELETE /load_balancers/{id}"] = on(t, (*call).deleteLoadBalancer)
	r["POST /load_balancers"] = takes((*call).createLoadBalancer)
	r["PUT /load_balancers/{id}"] = on(t, func(c *call, lb *loadBalancer, in renaming) (object, error) { return t.update(c, lb, in) })
	routeAction(r, t, "attach_to_network", (*call).attachLoadBalancer)
	routeAction(r, t, "detach_from_network", (*call).detachLoadBalancer)
	routeAction(r, t, "enable_public_interface", func(c *call, lb *loadBalancer, _ nothing) (object, error) {
		return c.act("enable_public_interface", lb, func() { lb.public = true })
	})
	routeAction(r, t, "disable_public_interface", (*call).disablePublicInterface)
	routeAction(r, t, "change_algorithm", (*call).changeAlgorithm)
	routeAction(r, t, "change_type", (*call).changeLoadBalancerType)
	routeAction(r, t, "change_dns_ptr", func(c *call, lb *loadBalancer, in pointerInput) (object, error) {
		return c.changePointer(lb, in, &lb.ipv4.address, &lb.ipv6.address)
	})
	routeAction(r, t, "add_target", (*call).addTarget)
	routeAction(r, t, "remove_target", (*call).removeTarget)
	routeAction(r, t, "add_service", (*call).addService)
	routeAction(r, t, "update_service", (*call).updateService)
	routeAction(r, t, "delete_service", (*call).deleteService)
}

func (c *call) deleteLoadBalancer(lb *loadBalancer, _ nothing) (object, error) {
	if err := lb.deletable(); err != nil {
		return nil, err
	}
	if c.opts.BalancerDeletedAtOnce {
		c.removeLoadBalancer(lb)
		return nil, nil
	}
	c.created = true
	return c.act("delete_load_balancer", lb, func() { c.removeLoadBalancer(lb) })
}

func (p *Project) removeLoadBalancer(lb *loadBalancer) {
	for _, a := range slices.Clone(lb.networks) {
		a.release()
	}
	for _, ip := range []*primaryIP{lb.ipv4, lb.ipv6} {
		if ip.balancer = nil; ip.AutoDelete {
			p.primaryIPs.remove(ip)
		}
	}
	p.loadBalancers.remove(lb)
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
	PublicInterface *bool                       `json:"public_interface"`
	PublicNet       struct{ IPv4, IPv6 *int64 } `json:"public_net"`
	Services        []serviceInput
	Targets         []targetInput
}

func (c *call) createLoadBalancer(in createLoadBalancerInput) (object, error) {
	var places []attachInput
	if in.Network != nil {
		places = append(places, attachInput{Network: *in.Network})
	} else if in.PublicInterface != nil && !*in.PublicInterface {
		return nil, refuse("load_balancer_not_attached_to_network", "a load balancer without a public interface needs a network")
	}
	lb, err := c.newLoadBalancer(in, places)
	if err != nil {
		return nil, err
	}
	a := c.start("create_load_balancer", lb).orElse(func() { c.removeLoadBalancer(lb) })
	return object{"load_balancer": lb.view(c), "action": a}, nil
}

func (c *call) newLoadBalancer(in createLoadBalancerInput, places []attachInput) (*loadBalancer, error) {
	lb := &loadBalancer{
		Algorithm: algorithm{cmp.Or(in.Algorithm.Type, "round_robin")}, Services: []*service{},
		public: *cmp.Or(in.PublicInterface, new(true)),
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
	var v4Err, v6Err error
	lb.ipv4, v4Err = c.planPublicIP(lb, ipv4, in.PublicNet.IPv4)
	lb.ipv6, v6Err = c.planPublicIP(lb, ipv6, in.PublicNet.IPv6)
	if err := cmp.Or(v4Err, v6Err, c.planParts(lb, in, places)); err != nil {
		return nil, err
	}
	for _, ip := range []*primaryIP{lb.ipv4, lb.ipv6} {
		if ip.balancer = lb; ip.ID == 0 {
			c.addAutomatic(ip, lb.Created, !c.opts.UnlistedBalancerIPs)
		}
	}
	for _, a := range lb.networks {
		a.claim(lb, &lb.networks)
	}
	return c.loadBalancers.add(lb), nil
}

func (c *call) planPublicIP(lb *loadBalancer, family string, id *int64) (*primaryIP, error) {
	if id == nil {
		return &primaryIP{address: newAddress(family, c.nextAddress(family)), Location: lb.Location}, nil
	}
	ip, err := c.primaryIPs.get(*id)
	return ip, cmp.Or(err, ip.fits(family, lb.Location))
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
		s, err := c.planService(lb, wanted)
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
	if len(lb.networks) > 0 {
		return nil, refuse("load_balancer_already_attached", "load balancer is already attached to a network")
	}
	return c.attach(lb, lb.Location, &lb.networks, in)
}

func (c *call) detachLoadBalancer(lb *loadBalancer, in detachInput) (object, error) {
	a, err := c.attached(lb, lb.networks, in.Network)
	if err != nil {
		return nil, err
	}
	return c.start("detach_from_network", lb, a.network).then(func() {
		a.release()
		lb.targets = slices.DeleteFunc(lb.targets, func(t *target) bool { return t.private && !c.opts.PrivateTargetsStay })
	}).reply()
}

func (c *call) disablePublicInterface(lb *loadBalancer, _ nothing) (object, error) {
	if len(lb.networks) == 0 {
		return nil, refuse("load_balancer_not_attached_to_network", "load balancer is not attached to a network")
	}
	if slices.ContainsFunc(lb.targets, func(t *target) bool { return t.public() }) {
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
	if len(lb.Services) > t.MaxServices || len(lb.targets) > t.MaxTargets || len(certificatesOf(lb.Services)) > t.MaxCertificates {
		return nil, refuse("invalid_load_balancer_type", "the type is too small for this load balancer")
	}
	return c.act("change_load_balancer_type", lb, func() { lb.Type = t })
}
