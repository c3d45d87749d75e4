package hcloud

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/parallel"
)

// project is what the inventory has read of a Hetzner project.
type project struct {
	servers    []*hcloud.Server    // those that the selector and status match
	allServers []*hcloud.Server    // read only if servers is empty, to say what exists; else the same
	offered    map[string][]string // by a filter's key; read only if no server has one of its values

	networks     []*hcloud.Network
	networkNames map[int64]string
	network      *hcloud.Network // the one that the config names
	selected     map[int64]bool  // the networks that match the selector

	volumes     map[int64]*hcloud.Volume // read only if a host has one, as are the floating IPs
	floatingIPs map[int64]*hcloud.FloatingIP
	bastion     *hcloud.Server // the server that the key bastion means, if any

	loadBalancers []*hcloud.LoadBalancer
	otherStages   []*hcloud.Server // the servers of possibleOtherStages
}

func (s *Source) observe(ctx context.Context) (project, error) {
	var p project
	reader := hetzner.NewProject(s.client)
	// Two reads, so that what depends on the load balancers does not wait for the last page of servers.
	group, ctx := parallel.NewGroup(ctx)
	group.Go(func() error {
		return reader.Read(ctx, func(v *hetzner.View) {
			s.lookUpServers(v, &p)
			s.lookUpNetworks(v, &p)
			s.lookUpAttached(v, &p)
			s.lookUpBastion(v, &p)
		})
	})
	group.Go(func() error { return reader.Read(ctx, func(v *hetzner.View) { s.lookUpBalancers(v, &p) }) })
	err := group.Wait()
	switch {
	case hcloud.IsError(err, hcloud.ErrorCodeUnauthorized):
		err = fmt.Errorf("%s refuses the token (unauthorized); check that it is complete and has not been deleted", s.client.Endpoint())
	case hcloud.IsError(err, hcloud.ErrorCodeInvalidInput) && s.selection.Servers != "":
		err = fmt.Errorf("the label selector %q is refused: %w", s.selection.Servers, err)
	}
	return p, err
}

func (s *Source) lookUpServers(v *hetzner.View, p *project) {
	answered := v.Watch()
	p.servers = hetzner.Servers.All(v, url.Values{"label_selector": {s.selection.Servers}, "status": s.settings.Status})
	p.allServers, p.offered = p.servers, map[string][]string{}
	if answered() && len(p.servers) == 0 && !s.common.AllowEmpty {
		p.allServers = hetzner.Servers.All(v, nil)
	}
	for _, f := range s.settings.filters() {
		if f.offered != nil && len(p.servers) > 0 && f.notAmong(f.valuesOf(p.servers)) != "" {
			p.offered[f.key] = f.offered(v)
		}
	}
}

func (s *Source) lookUpNetworks(v *hetzner.View, p *project) {
	p.networks = hetzner.Networks.All(v, nil)
	p.network = hetzner.Networks.Pick(p.networks, s.common.Network)
	p.networkNames, p.selected = map[int64]string{}, map[int64]bool{}
	for _, n := range p.networks {
		p.networkNames[n.ID] = n.Name
	}
	if s.common.Network == "" {
		for _, n := range hetzner.Networks.All(v, url.Values{"label_selector": {s.selection.Networks}}) {
			p.selected[n.ID] = true
		}
	}
}

// lookUpAttached reads what a server's record gives only by id.
func (s *Source) lookUpAttached(v *hetzner.View, p *project) {
	filters := s.settings.filters()
	for _, server := range p.servers {
		if whyLeftOut(server, p.network, filters) != "" {
			continue
		}
		if len(server.Volumes) > 0 && p.volumes == nil {
			p.volumes = byID(v, hetzner.Volumes)
		}
		if len(server.PublicNet.FloatingIPs) > 0 && p.floatingIPs == nil {
			p.floatingIPs = byID(v, hetzner.FloatingIPs)
		}
	}
}

// byID returns all of a kind, or nil until they have been read.
func byID[T any](v *hetzner.View, kind hetzner.Kind[T]) map[int64]*T {
	answered := v.Watch()
	all := kind.All(v, nil)
	if !answered() {
		return nil
	}
	items := make(map[int64]*T, len(all))
	for _, item := range all {
		id, _ := kind.Identify(item)
		items[id] = item
	}
	return items
}

func (s *Source) lookUpBalancers(v *hetzner.View, p *project) {
	if s.selection.StageKube == "" {
		return
	}
	answered := v.Watch()
	p.loadBalancers = hetzner.LoadBalancers.All(v, nil)
	if names := s.selection.possibleOtherStages(p.loadBalancers); answered() && len(names) > 0 {
		p.otherStages = hetzner.Servers.All(v, url.Values{"label_selector": {"stage in (" + strings.Join(names, ",") + ")"}})
	}
}

func (p project) networksOf(servers []*hcloud.Server) (names []string) {
	for _, server := range servers {
		for _, attachment := range server.PrivateNet {
			names = append(names, p.networkNames[attachment.Network.ID])
		}
	}
	return names
}
