// Package placementgroup plans placement groups. A server's own plan joins and leaves one.
package placementgroup

import (
	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource"
)

// Spec is what one placement group should be. The only type is spread.
type Spec struct{ resource.Identity }

type draft = resource.Draft[hcloud.PlacementGroup]

func (s Spec) String() string { return hetzner.Title(hetzner.PlacementGroups.Name, s.Name) }

// Plan implements converge.Resource.
func (s Spec) Plan(v *converge.View) (converge.Plan, error) {
	return resource.Plan(v, hetzner.PlacementGroups, s.Identity, s)
}

// Create implements resource.Planner.
func (s Spec) Create(d *draft) {
	d.Create(&hcloud.PlacementGroup{Type: hcloud.PlacementGroupTypeSpread}, resource.Creation{Body: func() any {
		return schema.PlacementGroupCreateRequest{Name: s.Name, Labels: &d.Now.Labels, Type: string(d.Now.Type)}
	}})
}

// Update implements resource.Planner.
func (Spec) Update(*draft) {}

// Release implements resource.Planner.
func (Spec) Release(d *draft) {
	isMember := func(s *hcloud.Server) bool { return s.PlacementGroup != nil && s.PlacementGroup.ID == d.Now.ID }
	members := converge.Holders(d.View, hetzner.Servers, isMember)
	if !d.CheckRelease(resource.HoldersOf(hetzner.Servers, members...)...) {
		return
	}
	for _, member := range members {
		d.View.WaitFor(hetzner.Servers.Name, member.ID)
		leave := resource.Action[hcloud.Server]{
			Text: "remove " + member.Name, Name: "remove_from_placement_group", Done: func(s *hcloud.Server) bool { return !isMember(s) },
		}
		d.Steps = append(d.Steps, converge.Step{Change: leave.On(hetzner.Servers, member.ID), CheckFirst: true})
	}
}

// Outline implements resource.Planner.
func (Spec) Outline(d *draft, group *hcloud.PlacementGroup) any { return d.Outline(group) }
