package sim

import (
	"net/netip"
	"slices"
)

// target is a server, a label selector or the address of a dedicated server.
type target struct {
	subject
	ip      netip.Addr
	private bool
}

func (t *target) public() bool { return !t.private && !t.ip.IsPrivate() }

type targetInput struct {
	scope
	IP           *struct{ IP string }
	UsePrivateIP bool `json:"use_private_ip"`
}

func (t *target) reaches(s *server) bool {
	return t.server == s || (t.selector.text != "" && t.selector.Matches(s.selectorLabels))
}

func (t *target) view(c *call, lb *loadBalancer) object {
	if t.server != nil {
		return t.serverView(lb, t.server)
	}
	if t.ip.IsValid() {
		return object{"type": "ip", "ip": object{"ip": t.ip}, "health_status": healthOf(lb, true)}
	}
	matches := []object{}
	for _, s := range c.servers.items {
		if t.reaches(s) {
			matches = append(matches, t.serverView(lb, s))
		}
	}
	return object{"type": "label_selector", "label_selector": selectorRef{t.selector.text}, "use_private_ip": t.private, "targets": matches}
}

func (t *target) serverView(lb *loadBalancer, s *server) object {
	return object{"type": "server", "server": object{"id": s.ID, "ip": t.addressOf(lb, s)}, "use_private_ip": t.private, "health_status": healthOf(lb, s.status == running)}
}

func healthOf(lb *loadBalancer, answers bool) []object {
	health := []object{}
	for _, service := range lb.Services {
		status := object{"listen_port": service.ListenPort, "status": "healthy"}
		if !answers {
			status["status"], status["detail"] = "unhealthy", "layer4_no_connection"
		}
		health = append(health, status)
	}
	return health
}

// addressOf returns the address by which lb reaches s, or "".
func (t *target) addressOf(lb *loadBalancer, s *server) string {
	if ip := s.addresses[ipv4]; ip != nil && !t.private {
		return ip.IP
	}
	for _, own := range lb.networks {
		if a := attachmentTo(s.networks, own.network.ID); a != nil && t.private {
			return a.ip.String()
		}
	}
	return ""
}

func (p *Project) balancersOf(s *server) (balancers []*loadBalancer) {
	for _, lb := range p.loadBalancers.items {
		if slices.ContainsFunc(lb.targets, func(t *target) bool { return t.reaches(s) }) {
			balancers = append(balancers, lb)
		}
	}
	return balancers
}

func (lb *loadBalancer) reachesPublicly(s *server) bool {
	return slices.ContainsFunc(lb.targets, func(t *target) bool { return !t.private && t.reaches(s) })
}

func (c *call) readTarget(in targetInput) (*target, error) {
	t := &target{private: in.UsePrivateIP}
	var err error
	switch {
	case in.Type == "ip" && in.IP != nil:
		if t.ip, err = netip.ParseAddr(in.IP.IP); err != nil || t.private {
			err = invalid("ip", "must be an address, and takes no use_private_ip")
		}
	case in.Type == "server" && in.Server != nil:
		t.server, err = c.servers.get(in.Server.ID)
	default:
		t.subject, err = c.subject(in.scope)
	}
	return t, err
}

func (lb *loadBalancer) targetIndex(t *target) int {
	return slices.IndexFunc(lb.targets, func(other *target) bool { return other.same(t.subject) && other.ip == t.ip })
}

func (c *call) planTarget(lb *loadBalancer, in targetInput) (*target, error) {
	t, err := c.readTarget(in)
	switch {
	case err != nil:
		return nil, err
	case lb.targetIndex(t) >= 0:
		return nil, refuse("target_already_defined", "the target is already defined")
	case len(lb.targets) >= lb.Type.MaxTargets:
		return nil, overLimit("targets_per_load_balancer", "load balancer has too many targets")
	case !t.public() && len(lb.networks) == 0:
		return nil, refuse("load_balancer_not_attached_to_network", "load balancer is not attached to a network")
	case t.public() && !lb.public:
		return nil, refuse("load_balancer_public_interface_disabled", "the public interface is disabled")
	case t.ip.IsValid():
		return t, c.checkIPTarget(lb, t.ip)
	case t.server == nil || t.addressOf(lb, t.server) != "":
		return t, nil
	case t.private:
		return nil, refuse("resolve_cloud_private_targets_error", "the server is not in the load balancer's network")
	}
	return nil, refuse("resolve_cloud_public_targets_error", "the server has no public IPv4 address")
}

func (c *call) checkIPTarget(lb *loadBalancer, ip netip.Addr) error {
	switch {
	case slices.ContainsFunc(c.primaryIPs.items, func(own *primaryIP) bool { return own.holds(ip) }),
		slices.ContainsFunc(c.floatingIPs.items, func(own *floatingIP) bool { return own.holds(ip) }):
		return refuse("cloud_resource_ip_not_allowed", "IP %s belongs to a cloud resource", ip)
	case !ip.IsPrivate() && !slices.Contains(c.opts.DedicatedIPs, ip.String()):
		return refuse("ip_not_owned", "IP %s is not owned by the project's owner", ip)
	case ip.IsPrivate() && !slices.ContainsFunc(lb.networks[0].network.Subnets, func(s *subnet) bool { return s.VSwitchID != nil }):
		return refuse("network_has_no_vswitch_subnet", "the network has no vswitch subnet")
	case ip.IsPrivate() && !lb.networks[0].network.behindVSwitch(ip):
		return refuse("ip_not_in_vswitch_subnet", "IP %s is not in the vswitch subnet", ip)
	}
	return nil
}

func (c *call) addTarget(lb *loadBalancer, in targetInput) (object, error) {
	t, err := c.planTarget(lb, in)
	if err != nil {
		return nil, err
	}
	lb.targets = append(lb.targets, t)
	return c.start("add_target", lb).orElse(func() { lb.targets = without(lb.targets, t) }).reply()
}

func (c *call) removeTarget(lb *loadBalancer, in targetInput) (object, error) {
	t, err := c.readTarget(in)
	if err != nil {
		return nil, err
	}
	i := lb.targetIndex(t)
	if i < 0 {
		return nil, refuse("load_balancer_target_not_found", "target not found")
	}
	t = lb.targets[i]
	return c.act("remove_target", lb, func() { lb.targets = without(lb.targets, t) })
}
