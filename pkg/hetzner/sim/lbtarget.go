package sim

import "slices"

// target is a server or a label selector. Targets by IP are dedicated servers, which no project here owns.
type target struct {
	subject
	private bool
}

type targetInput struct {
	scope
	IP           *struct{ IP string }
	UsePrivateIP bool `json:"use_private_ip"`
}

func (t *target) reaches(s *server) bool {
	return t.server == s || (t.server == nil && t.selector.Matches(s.selectorLabels))
}

func (t *target) view(c *call, lb *loadBalancer) object {
	if t.server != nil {
		return t.serverView(lb, t.server)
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
	status, health := "unhealthy", []object{}
	if s.status == running {
		status = "healthy"
	}
	for _, service := range lb.Services {
		health = append(health, object{"listen_port": service.ListenPort, "status": status})
	}
	return object{"type": "server", "server": object{"id": s.ID, "ip": t.addressOf(lb, s)}, "use_private_ip": t.private, "health_status": health}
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
		err = refuse("ip_not_owned", "IP %s is not owned by the project's owner", in.IP.IP)
	case in.Type == "server" && in.Server != nil:
		t.server, err = c.servers.get(in.Server.ID)
	default:
		t.subject, err = c.subject(in.scope)
	}
	return t, err
}

func (lb *loadBalancer) targetIndex(t *target) int {
	return slices.IndexFunc(lb.targets, func(other *target) bool { return other.same(t.subject) })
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
	case t.private && len(lb.networks) == 0:
		return nil, refuse("load_balancer_not_attached_to_network", "load balancer is not attached to a network")
	case !t.private && !lb.public:
		return nil, refuse("load_balancer_public_interface_disabled", "the public interface is disabled")
	case t.server == nil || t.addressOf(lb, t.server) != "":
		return t, nil
	case t.private:
		return nil, refuse("resolve_cloud_private_targets_error", "the server is not in the load balancer's network")
	}
	return nil, refuse("resolve_cloud_public_targets_error", "the server has no public IPv4 address")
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
		return nil, refuse("not_found", "target not found")
	}
	t = lb.targets[i]
	return c.act("remove_target", lb, func() { lb.targets = without(lb.targets, t) })
}
