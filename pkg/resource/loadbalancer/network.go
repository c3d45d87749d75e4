package loadbalancer

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource/network"
)

// place is where the balancer is to be in a network.
type place struct {
	network.Attachment
	Pool network.Pool
}

// place returns nil if no network is named, and after a problem.
func (s Spec) place(d *draft) *place {
	if s.Network == nil {
		return nil
	}
	found, err := converge.One(d.View, hetzner.Networks, s.Network.Network)
	if d.Problem("network", err); found == nil {
		return nil
	}
	p := &place{Pool: network.ReadPool(d.View, found, *d.Entry(), *s.Network)}
	p.Attachment, err = p.Pool.Choose(*s.Network)
	d.Problem("network", err)
	if at := d.Now.Location; !p.satisfied() && (at != nil || s.Zone != "") {
		d.Problem("network", hetzner.CheckZone(found, cmp.Or(at, &hcloud.Location{Name: "the load balancer", NetworkZone: hcloud.NetworkZone(s.Zone)})))
	}
	return p
}

// satisfied is also true of an address that Hetzner has yet to choose.
func (p place) satisfied() bool {
	return p.Pool.Satisfies(p.Attachment) || len(p.Pool.Own) > 0 && !p.Pool.Own[0].IsValid()
}

// enter claims the place, and puts it into the record.
func (p place) enter(d *draft) {
	claims, err := p.Pool.Claims(p.Attachment)
	d.Problem("network", err)
	for _, claim := range claims {
		claim.Key = "network"
		d.Claims = append(d.Claims, claim)
	}
	d.Now.PrivateNet = []hcloud.LoadBalancerPrivateNet{{Network: p.Pool.Network, IP: p.IP.AsSlice()}}
}

func (s Spec) attaches() bool { return s.Network != nil && s.Network.Network != "" }

// planNetwork takes the targets that the balancer is to have in the end.
func (s Spec) planNetwork(d *draft, targets []target) {
	p := s.place(d)
	if s.Network == nil || p == nil && s.Network.Network != "" || p != nil && p.satisfied() {
		return
	}
	if len(d.Now.PrivateNet) > 0 {
		if s.Targets == nil && p != nil {
			noteTargets(d, d.Now.PrivateNet[0].Network.ID, slices.DeleteFunc(slices.Clone(targets), isPublic))
		}
		detach(d)
	}
	if p == nil {
		return
	}
	p.enter(d)
	d.Add(action{
		Text: "attach network " + spellNetwork(d, d.Now), Name: "attach_to_network",
		Body: func() any {
			request := schema.LoadBalancerActionAttachToNetworkRequest{Network: d.ID(p.Pool.Network.ID)}
			if p.IP.IsValid() {
				request.IP = new(p.IP.String())
			} else if p.Range.IsValid() {
				request.IPRange = new(p.Range.String())
			}
			return request
		},
		Done: func(b *hcloud.LoadBalancer) bool {
			has := b.PrivateNetFor(&hcloud.Network{ID: d.ID(p.Pool.Network.ID)})
			return has != nil && p.Accepts(hetzner.Addr(has.IP))
		},
	})
}

// detach removes the private targets first, since Hetzner may or may not drop them with the network.
func detach(d *draft) {
	old := d.Now.PrivateNet[0]
	if !d.Now.PublicNet.Enabled {
		d.Problem("network", hetzner.Refuse(hcloud.ErrorCodeLoadBalancerNotAttachedToNetwork, "%s cannot leave its address in a network while it has no public interface", d.Entry()))
	}
	for _, t := range slices.DeleteFunc(slices.Clone(d.Now.Targets), isPublic) {
		removeTarget(d, t, converge.Disrupts)
	}
	d.View.WaitFor(hetzner.Networks.Name, old.Network.ID) // it may be renamed
	text := "detach network " + spellNetwork(d, d.Now)
	d.Now.PrivateNet = nil
	d.Add(action{
		Text: text, Name: "detach_from_network", Effect: converge.Disrupts,
		Body: func() any { return schema.LoadBalancerActionDetachFromNetworkRequest{Network: old.Network.ID} },
		Done: func(b *hcloud.LoadBalancer) bool {
			has := b.PrivateNetFor(old.Network)
			return has == nil || !has.IP.Equal(old.IP)
		},
	})
}

func spellNetwork(d *draft, b *hcloud.LoadBalancer) string {
	if len(b.PrivateNet) == 0 {
		return ""
	}
	has := b.PrivateNet[0]
	name := fmt.Sprint(has.Network.ID)
	if known := converge.After(d.View, hetzner.Networks, has.Network.ID); known != nil {
		name = known.Name
	}
	if has.IP == nil {
		return name
	}
	return name + " as " + has.IP.String()
}
