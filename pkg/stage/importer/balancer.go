package importer

import (
	"slices"
	"strconv"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource/loadbalancer"
	"github.com/hstage/hstage/pkg/stage/file"
	"github.com/hstage/hstage/pkg/stage/owner"
)

func balancerSettings(v *hetzner.View, n *names, top topLevel, it *item, r *hcloud.LoadBalancer) mapping {
	m := mapping{}.with("load_balancer_type", r.LoadBalancerType.Name)
	if r.Location.Name != top.location.Name {
		m = m.with("location", r.Location.Name)
	}
	if r.Algorithm.Type != hcloud.LoadBalancerAlgorithmTypeRoundRobin {
		m = m.with("algorithm", string(r.Algorithm.Type))
	}
	if len(r.PrivateNet) > 0 {
		m = m.with("network", file.Place{Name: n.ref(hetzner.Networks.Name, r.PrivateNet[0].Network.ID), IP: r.PrivateNet[0].IP.String()})
	}
	m = append(m.with("disable_public_interface", !r.PublicNet.Enabled), dnsPtr(n, it)...)
	if owner.MadeByCluster(it.Entry) {
		it.note("The cloud controller sets its services and targets.")
		return m
	}
	var services []loadbalancer.Service
	for _, service := range r.Services {
		services = append(services, loadbalancer.Describe(service, func(id int64) string {
			hetzner.Certificates.Preload(v)
			if certificate := hetzner.Certificates.WithID(v, id); certificate != nil {
				return certificate.Name
			}
			return strconv.FormatInt(id, 10)
		}))
	}
	m = m.with("services", services)
	if slices.ContainsFunc(r.Targets, func(t hcloud.LoadBalancerTarget) bool { return isOutOfReach(v, r, t) }) { // a plan would refuse it
		it.note("Its targets are left alone, as it has a private one that is not in its network.")
		return m
	}
	return m.with("targets", targets(n, r))
}

func isOutOfReach(v *hetzner.View, r *hcloud.LoadBalancer, target hcloud.LoadBalancerTarget) bool {
	if !target.UsePrivateIP || len(r.PrivateNet) == 0 || target.Server == nil {
		return target.UsePrivateIP && len(r.PrivateNet) == 0
	}
	server := hetzner.Servers.WithID(v, target.Server.Server.ID)
	return server != nil && hetzner.Attachment(server, r.PrivateNet[0].Network.ID) == nil
}

func targets(n *names, r *hcloud.LoadBalancer) (all []file.Target) {
	for _, has := range r.Targets {
		target := file.Target{UsePrivateIP: has.UsePrivateIP}
		switch g := wholeGroup(n, r, has); {
		case g != nil:
			target.Group = g.key
		case has.Server != nil:
			target.Server = n.ref(hetzner.Servers.Name, has.Server.Server.ID)
		case has.LabelSelector != nil:
			target.Selector = withStage(has.LabelSelector.Selector, n.stage)
		case has.IP != nil:
			target.IP = has.IP.IP
		}
		if !slices.Contains(all, target) {
			all = append(all, target)
		}
	}
	return all
}

// wholeGroup returns the group of a target's server, if each member is a target in the same way.
func wholeGroup(n *names, r *hcloud.LoadBalancer, target hcloud.LoadBalancerTarget) *group {
	if target.Server == nil {
		return nil
	}
	it := n.byID[converge.Address{Kind: hetzner.Servers.Name, ID: target.Server.Server.ID}]
	if it == nil {
		return nil
	}
	for _, member := range it.group.members {
		if !slices.ContainsFunc(r.Targets, func(t hcloud.LoadBalancerTarget) bool {
			return t.Server != nil && t.Server.Server.ID == member.ID && t.UsePrivateIP == target.UsePrivateIP
		}) {
			return nil
		}
	}
	return it.group
}
