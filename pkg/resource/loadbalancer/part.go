package loadbalancer

import (
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource"
)

// PlanIn adds or removes just this target, which names one server at most. One that exists keeps its use_private_ip.
func (t Target) PlanIn(v *converge.View, balancer int64, absent bool) (converge.Plan, error) {
	return resource.PlanPart(v, hetzner.LoadBalancers, balancer, Spec{}, func(d *draft) {
		for _, one := range t.resolve(d, "") {
			if noted := notedTargets(d); absent && indexOf(d, noted, one) >= 0 { // or it would come back
				at := indexOf(d, noted, one)
				noteTargets(d, notedNetwork(d), slices.Delete(noted, at, at+1))
			}
			switch at := indexOf(d, d.Now.Targets, one); {
			case at >= 0 && absent:
				removeTarget(d, d.Now.Targets[at], 0)
			case at < 0 && !absent:
				d.Problem("", checkTarget(d, one))
				planTargets(d, append(slices.Clip(d.Now.Targets), one))
				checkWhole(d)
			}
		}
	})
}

// In returns the target as a balancer has it, or nil. It takes its server by id.
func (t Target) In(b *hcloud.LoadBalancer) *hcloud.LoadBalancerTarget {
	wanted := target{IP: &hcloud.LoadBalancerTargetIP{IP: t.IP}}
	if t.LabelSelector != "" {
		wanted.LabelSelector = &hcloud.LoadBalancerTargetLabelSelector{Selector: t.LabelSelector}
	}
	for _, has := range b.Targets {
		if has.Server != nil && len(t.Servers) > 0 && hetzner.ParseID(t.Servers[0]) == has.Server.Server.ID ||
			has.Server == nil && t.Servers == nil && identify(nil, has) == identify(nil, wanted) {
			return &has
		}
	}
	return nil
}

// PlanLeaving takes a balancer off a network, which ends the targets that it reaches there.
func PlanLeaving(v *converge.View, balancer int64, network *hcloud.Network) (converge.Plan, error) {
	return resource.PlanPart(v, hetzner.LoadBalancers, balancer, Spec{}, func(d *draft) {
		if notedNetwork(d) == network.ID { // a move has failed
			noteTargets(d, network.ID, nil)
		}
		if d.Now.PrivateNetFor(network) != nil {
			detach(d)
		}
	})
}
