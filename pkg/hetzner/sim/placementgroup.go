package sim

import "cmp"

const maxGroupSize = 10

type placementGroup struct {
	entity
	servers []*server
}

func (g *placementGroup) view(*call) any {
	return struct {
		*entity
		Type    string  `json:"type"`
		Servers []int64 `json:"servers"`
	}{&g.entity, "spread", idsOf(g.servers)}
}

func (p *Project) routePlacementGroups() {
	r, t := p.routes, &p.placementGroups
	routeReads(r, t, listing[*placementGroup]{sorts: usualSorts, filters: map[string]filter[*placementGroup]{
		"type": {func(*placementGroup) string { return "spread" }, []string{"spread"}},
	}})
	routeDelete(r, t, func(_ *call, g *placementGroup) error {
		if len(g.servers) > 0 {
			return refuse("service_error", "placement group still has servers")
		}
		return nil
	})
	r["POST /placement_groups"] = takes((*call).createPlacementGroup)
	r["PUT /placement_groups/{id}"] = on(t, func(c *call, g *placementGroup, in renaming) (object, error) { return t.update(c, g, in) })
}

type createPlacementGroupInput struct {
	naming
	Type string
}

func (c *call) createPlacementGroup(in createPlacementGroupInput) (object, error) {
	e, err := newEntity(c, &c.placementGroups, in.naming)
	if err = cmp.Or(err, oneOf("type", in.Type, "spread")); err != nil {
		return nil, err
	}
	return object{"placement_group": c.placementGroups.add(&placementGroup{entity: e}).view(c), "action": nil}, nil
}

func (g *placementGroup) hasRoom() error {
	if len(g.servers) >= maxGroupSize {
		return refuse("service_error", "placement group %d contains already %d servers", g.ID, maxGroupSize)
	}
	return nil
}

type joinInput struct {
	PlacementGroup int64 `json:"placement_group"`
}

func (c *call) joinPlacementGroup(s *server, in joinInput) (object, error) {
	g, err := c.placementGroups.get(in.PlacementGroup)
	if err != nil {
		return nil, err
	}
	if s.placementGroup != nil {
		return nil, refuse("already_in_placement_group", "server is already in a placement group")
	}
	if err := cmp.Or(s.stopped(), g.hasRoom()); err != nil {
		return nil, err
	}
	s.placementGroup, g.servers = g, append(g.servers, s)
	return c.start("add_to_placement_group", s).orElse(s.leavePlacementGroup).reply()
}

func (c *call) leavePlacementGroup(s *server, _ nothing) (object, error) {
	if s.placementGroup == nil {
		return nil, refuse("service_error", "server is not in a placement group")
	}
	return c.act("remove_from_placement_group", s, s.leavePlacementGroup)
}

func (s *server) leavePlacementGroup() {
	if g := s.placementGroup; g != nil {
		g.servers, s.placementGroup = without(g.servers, s), nil
	}
}
