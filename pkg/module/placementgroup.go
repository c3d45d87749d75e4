package module

import (
	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource"
	"github.com/hstage/hstage/pkg/resource/placementgroup"
)

type placementGroupResult struct {
	head
	Type    hcloud.PlacementGroupType `json:"type" doc:"Always spread."`
	Servers []int64                   `json:"servers" doc:"The ids of its servers."`
}

func placementGroupModule() module {
	spec := identified(text("type", "The only type, and the default.", "spread"))
	spec.RequiredIf = nameIfPresent
	return writer[hcloud.PlacementGroup, placementGroupResult]{
		name: "placement_group", summary: "Manage a placement group", spec: spec, kind: hetzner.PlacementGroups,
		plan: whole(hetzner.PlacementGroups, nil, func(_ *call, v *converge.View, want resource.Identity, _ *hcloud.PlacementGroup) (converge.Plan, error) {
			return placementgroup.Spec{Identity: want}.Plan(v)
		}),
		result: func(_ *call, _ *hetzner.View, g *hcloud.PlacementGroup) *placementGroupResult {
			return &placementGroupResult{headOf(hetzner.PlacementGroups, g).head, g.Type, append([]int64{}, g.Servers...)}
		},
	}.module()
}
