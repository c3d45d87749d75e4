package stage

import (
	"cmp"
	"maps"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource"
	"github.com/hstage/hstage/pkg/resource/firewall"
	"github.com/hstage/hstage/pkg/resource/floatingip"
	"github.com/hstage/hstage/pkg/resource/loadbalancer"
	"github.com/hstage/hstage/pkg/resource/network"
	"github.com/hstage/hstage/pkg/resource/placementgroup"
	"github.com/hstage/hstage/pkg/resource/primaryip"
	"github.com/hstage/hstage/pkg/resource/server"
	"github.com/hstage/hstage/pkg/resource/volume"
)

func (b *builder) addDeletion(it *item) {
	identity := resource.Identity{ID: it.have.ID, Absent: true, MayRelease: b.mayRelease}
	b.keepFromServer(it)
	switch it.kind {
	case loadBalancers:
		b.add(deletingHolders, it, loadbalancer.Spec{Identity: identity})
	case servers:
		b.add(deletingHolders, it, server.Spec{ID: &it.have.ID, State: server.Absent})
	case volumes:
		b.add(deletingTheRest, it, volume.Spec{Identity: identity})
	case primaryIPs:
		b.add(deletingTheRest, it, primaryip.Spec{Identity: identity})
	case floatingIPs:
		b.add(deletingTheRest, it, floatingip.Spec{Identity: identity})
	case firewalls:
		b.add(deletingTheRest, it, firewall.Spec{Identity: identity})
	case placementGroups:
		b.add(deletingTheRest, it, placementgroup.Spec{Identity: identity})
	case networks:
		identity.MayRelease = nil // a member leaves in its own plan, which takes its turn
		b.add(deletingTheRest, it, network.Spec{Identity: identity})
	}
}

// keepFromServer plans what must come before a volume or an IP leaves its server: the label that shows it to
// be ours, and that Hetzner does not delete it with the server.
func (b *builder) keepFromServer(it *item) {
	holder, identity := b.holderOf(it), resource.Identity{ID: it.have.ID}
	if holder == nil {
		return
	}
	ip, _ := it.have.Record.(*hcloud.PrimaryIP)
	switch {
	case !b.owns(it.have) && (ip != nil || b.AllowDataLoss):
		identity.Labels = hetzner.KeepOwnLabels(it.have.Labels, nil)
		maps.Copy(identity.Labels, map[string]string{hetzner.StageLabel: b.file.Stage, leftByLabel: cmp.Or(holder.have.Labels[keyLabel], "cluster")})
		var spec converge.Resource = volume.Spec{Identity: identity}
		if ip != nil {
			spec = primaryip.Spec{Identity: identity}
		}
		b.add(first, it, spec).hidden = true
	case ip != nil && holder.goes && !holder.held():
		b.add(first, it, primaryip.Spec{Identity: identity, AutoDelete: new(false)})
	}
	b.waitsFor[holder.have.ID] = append(b.waitsFor[holder.have.ID], it.address())
}

// mayRelease lets a deletion take something from the stage's own servers, unless those are left alone. What a
// selector happens to cover in the rest of the project does not hold a firewall.
func (s *survey) mayRelease(holder resource.Holder) bool {
	if !s.owns(holder.Entry) {
		return holder.BySelector
	}
	return !s.leavesAlone(holder)
}

// leavesAlone reports whether a holder that outlasts the plans is ours, and skipped.
func (s *survey) leavesAlone(holder resource.Holder) bool {
	it := s.itemOf(holder.Kind, holder.ID)
	return s.owns(holder.Entry) && (isHeld(holder.Entry) || it != nil && it.want == nil)
}
