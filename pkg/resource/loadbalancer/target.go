package loadbalancer

import (
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource"
)

// Target is where traffic goes: some servers, a label selector, or the address of a dedicated server.
type Target struct {
	Servers           []string
	LabelSelector, IP string
	UsePrivateIP      bool
}

type target = hcloud.LoadBalancerTarget

// identify returns what Hetzner knows a target by.
func identify(d *draft, t target) string {
	switch {
	case t.Server != nil:
		return fmt.Sprint(d.ID(t.Server.Server.ID))
	case t.LabelSelector != nil:
		selector, _ := hetzner.ParseSelector(t.LabelSelector.Selector) // Hetzner may respell it
		if selector == nil {
			return t.LabelSelector.Selector
		}
		return fmt.Sprint(selector)
	}
	return net.ParseIP(t.IP.IP).String()
}

func indexOf(d *draft, targets []target, t target) int {
	wanted := identify(d, t)
	return slices.IndexFunc(targets, func(other target) bool { return other.Type == t.Type && identify(d, other) == wanted })
}

func contains(d *draft, targets []target, t target) bool {
	at := indexOf(d, targets, t)
	return at >= 0 && targets[at].UsePrivateIP == t.UsePrivateIP
}

func isPublic(t target) bool {
	if t.IP != nil {
		ip, _ := netip.ParseAddr(t.IP.IP)
		return !ip.IsPrivate()
	}
	return !t.UsePrivateIP
}

func spellTarget(d *draft, t target) (text string) {
	switch {
	case t.Server != nil:
		text = d.ServerName(t.Server.Server)
	case t.LabelSelector != nil:
		text = t.LabelSelector.Selector
	default:
		text = t.IP.IP
	}
	if t.UsePrivateIP {
		text += " (private)"
	}
	return text
}

func targetRequest(d *draft, t target) schema.LoadBalancerActionAddTargetRequest {
	request := schema.LoadBalancerActionAddTargetRequest{Type: string(t.Type), UsePrivateIP: &t.UsePrivateIP}
	switch {
	case t.Server != nil:
		request.Server = &schema.LoadBalancerActionAddTargetRequestServer{ID: d.ID(t.Server.Server.ID)}
	case t.LabelSelector != nil:
		request.LabelSelector = &schema.LoadBalancerActionAddTargetRequestLabelSelector{Selector: t.LabelSelector.Selector}
	default:
		request.IP, request.UsePrivateIP = &schema.LoadBalancerActionAddTargetRequestIP{IP: t.IP.IP}, nil
	}
	return request
}

// resolve returns the targets that one entry stands for.
func (t Target) resolve(d *draft, key string) (targets []target) {
	for _, ref := range t.Servers {
		server, err := converge.Find(d.View, hetzner.Servers, ref)
		if d.Problem(key, err); server != nil {
			targets = append(targets, target{Type: hcloud.LoadBalancerTargetTypeServer, Server: &hcloud.LoadBalancerTargetServer{Server: server}, UsePrivateIP: t.UsePrivateIP})
		}
	}
	if t.LabelSelector != "" {
		_, err := hetzner.ParseSelector(t.LabelSelector)
		d.Problem(key, err)
		targets = append(targets, target{Type: hcloud.LoadBalancerTargetTypeLabelSelector, LabelSelector: &hcloud.LoadBalancerTargetLabelSelector{Selector: t.LabelSelector}, UsePrivateIP: t.UsePrivateIP})
	}
	if ip, err := netip.ParseAddr(t.IP); t.IP != "" && (err != nil || t.UsePrivateIP) {
		d.Invalid(key, "ip must be an address, and takes no use_private_ip")
	} else if t.IP != "" {
		targets = append(targets, target{Type: hcloud.LoadBalancerTargetTypeIP, IP: &hcloud.LoadBalancerTargetIP{IP: ip.String()}})
	}
	return targets
}

// targets returns those that are wanted, which without a list are those that it has. The plan waits for the
// servers that it adds.
func (s Spec) targets(d *draft) (targets []target) {
	if s.Targets == nil {
		targets = slices.Clone(d.Now.Targets)
		if s.attaches() {
			targets = append(targets, slices.DeleteFunc(notedTargets(d), func(t target) bool { return indexOf(d, targets, t) >= 0 || s.hasLeft(d, t) })...)
		}
		return slices.DeleteFunc(targets, func(t target) bool { return goes(d, t) })
	}
	for i, entry := range s.Targets {
		key := fmt.Sprintf("targets[%d]", i)
		for _, t := range entry.resolve(d, key) {
			switch {
			case indexOf(d, targets, t) < 0:
				if targets = append(targets, t); t.Server != nil && !contains(d, d.Now.Targets, t) {
					d.View.WaitFor(hetzner.Servers.Name, t.Server.Server.ID)
				}
			case !contains(d, targets, t):
				d.Problem(key, hetzner.Refuse(hcloud.ErrorCodeTargetAlreadyDefined, "%s is listed both with and without use_private_ip", spellTarget(d, t)))
			}
		}
	}
	return targets
}

// goes reports whether a target's server is deleted by an earlier plan, which ends the target too.
func goes(d *draft, t target) bool {
	if t.Server == nil {
		return false
	}
	server, planned := converge.Planned(d.View, hetzner.Servers, t.Server.Server.ID)
	return planned && server == nil
}

// planTargets adds before it removes, where there is room, so that traffic always has somewhere to go.
func planTargets(d *draft, wanted []target) {
	var others []target
	for _, t := range d.Now.Targets {
		if indexOf(d, wanted, t) < 0 {
			others = append(others, t)
		}
	}
	removeOthers := func() {
		for _, t := range others {
			removeTarget(d, t, 0)
		}
		others = nil
	}
	if len(wanted)+len(others) > d.Now.LoadBalancerType.MaxTargets {
		removeOthers()
	}
	for _, t := range wanted {
		if contains(d, d.Now.Targets, t) {
			continue
		}
		if at := indexOf(d, d.Now.Targets, t); at >= 0 {
			removeTarget(d, d.Now.Targets[at], 0)
		}
		if t.Server != nil {
			d.View.WaitFor(hetzner.Servers.Name, t.Server.Server.ID)
		}
		d.Now.Targets = append(slices.Clip(d.Now.Targets), t)
		d.Add(action{
			Text: "add target " + spellTarget(d, t), Name: "add_target", Body: func() any { return targetRequest(d, t) },
			Done: func(b *hcloud.LoadBalancer) bool { return contains(d, b.Targets, t) },
		})
	}
	removeOthers()
}

func removeTarget(d *draft, t target, effect converge.Effect) {
	at := indexOf(d, d.Now.Targets, t)
	if d.Now.Targets = slices.Delete(slices.Clone(d.Now.Targets), at, at+1); goes(d, t) {
		d.View.WaitFor(hetzner.Servers.Name, t.Server.Server.ID)
		return
	}
	d.Add(action{
		Text: "remove target " + spellTarget(d, t), Name: "remove_target", Effect: effect, CheckFirst: true,
		Body: func() any {
			request := targetRequest(d, t)
			request.UsePrivateIP = nil
			return request
		},
		Done: func(b *hcloud.LoadBalancer) bool { return !contains(d, b.Targets, t) },
	})
}

// checkTargets refuses those that the balancer could not reach in the end. Those that are left alone count only if
// its network or its public interface changes.
func (s Spec) checkTargets(d *draft, changes bool) {
	if s.attaches() && len(d.Now.PrivateNet) == 0 {
		return // the network's problem has been reported
	}
	if s.Targets == nil && changes {
		resource.ListIfSeveral(d.View.View, hetzner.Servers, len(d.Now.Targets))
		for _, t := range d.Now.Targets {
			d.Problem("", checkTarget(d, t))
		}
	}
	for i, entry := range s.Targets {
		key := fmt.Sprintf("targets[%d]", i)
		for _, t := range entry.resolve(d, key) {
			d.Problem(key, checkTarget(d, t))
		}
	}
}

func checkTarget(d *draft, t target) error {
	b, name := d.Now, spellTarget(d, t)
	var server *hcloud.Server
	if t.Server != nil && !d.View.Failed(hetzner.Servers.Name, t.Server.Server.ID) {
		server = converge.After(d.View, hetzner.Servers, t.Server.Server.ID)
	}
	switch {
	case isPublic(t) && !b.PublicNet.Enabled:
		return hetzner.Refuse(hcloud.ErrorCodeTargetsWithoutUsePrivateIP, "target %s needs use_private_ip, as %s has no public interface", name, d.Entry())
	case !isPublic(t) && len(b.PrivateNet) == 0:
		return hetzner.Refuse(hcloud.ErrorCodeLoadBalancerNotAttachedToNetwork, "%s needs a network to reach target %s", d.Entry(), name)
	case server != nil && t.UsePrivateIP && hetzner.Attachment(server, b.PrivateNet[0].Network.ID) == nil:
		return hetzner.Refuse(hcloud.ErrorCodeServerNotAttachedToNetwork, "server %q is not in the network of %s", server.Name, d.Entry())
	case server != nil && !t.UsePrivateIP && server.PublicNet.IPv4.ID == 0:
		return hetzner.Refuse(hcloud.ErrorCodeMissingIPv4, "server %q has no public IPv4, so it needs use_private_ip", server.Name)
	case t.IP != nil:
		return checkIPTarget(d, t)
	}
	return nil
}

// checkIPTarget cannot know who owns a public address outside the project.
func checkIPTarget(d *draft, t target) error {
	ip, _ := netip.ParseAddr(t.IP.IP)
	if isPublic(t) {
		is := func(address net.IP, block *net.IPNet) bool {
			return hetzner.Addr(address) == ip || hetzner.Prefix(block).Contains(ip)
		}
		if slices.ContainsFunc(hetzner.PrimaryIPs.All(d.View.View, nil), func(p *hcloud.PrimaryIP) bool { return is(p.IP, p.Network) }) ||
			slices.ContainsFunc(hetzner.FloatingIPs.All(d.View.View, nil), func(f *hcloud.FloatingIP) bool { return is(f.IP, f.Network) }) {
			return hetzner.Refuse(hcloud.ErrorCodeCloudResourceIPNotAllowed, "%s is a cloud address, and an ip target must be a dedicated server; name the server", ip)
		}
		return nil
	}
	if network := converge.After(d.View, hetzner.Networks, d.Now.PrivateNet[0].Network.ID); network != nil &&
		!slices.ContainsFunc(network.Subnets, func(s hcloud.NetworkSubnet) bool { return s.VSwitchID != 0 && hetzner.Prefix(s.IPRange).Contains(ip) }) {
		return hetzner.Refuse("ip_not_in_vswitch_subnet", "%s is in no vswitch subnet of network %q; for a cloud server, name the server", ip, network.Name)
	}
	return nil
}
