// Package primaryip plans primary IPs. A server's own plan assigns one, as that needs a stop.
package primaryip

import (
	"cmp"
	"fmt"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource"
)

// Spec is what one primary IP should be.
type Spec struct {
	resource.Identity
	Type, Location string
	AutoDelete     *bool
	Server         string // in place of Location: the stopped server that a new one is made on
	Unassign       bool   // a deletion may take it from a stopped server
}

type draft = resource.Draft[hcloud.PrimaryIP]

func (s Spec) String() string { return hetzner.Title(hetzner.PrimaryIPs.Name, s.Name) }

// Plan implements converge.Resource.
func (s Spec) Plan(v *converge.View) (converge.Plan, error) {
	return resource.Plan(v, hetzner.PrimaryIPs, s.Identity, s)
}

// Create implements resource.Planner.
func (s Spec) Create(d *draft) {
	ip := &hcloud.PrimaryIP{Type: hcloud.PrimaryIPType(s.Type), AutoDelete: *cmp.Or(s.AutoDelete, new(false))}
	request := schema.PrimaryIPCreateRequest{Name: s.Name, Type: s.Type, Labels: &ip.Labels, AutoDelete: &ip.AutoDelete}
	if s.Server == "" {
		ip.Location = d.Location("location", s.Location)
		request.Location = resource.LocationName(ip.Location)
	} else if server := s.holder(d); server != nil {
		ip.Location, ip.AssigneeID, ip.AssigneeType = server.Location, server.ID, hetzner.Servers.Name
		request.AssigneeID, request.AssigneeType = &server.ID, ip.AssigneeType
	}
	if s.Type == "" {
		d.Invalid("type", "type is missing; it is ipv4 or ipv6")
	} else if ip.Location != nil {
		d.Create(ip, resource.Creation{Server: ip.AssigneeID, Body: func() any { return request }})
	}
}

// holder returns the server for a new IP, or nil.
func (s Spec) holder(d *draft) *hcloud.Server {
	server, err := converge.One(d.View, hetzner.Servers, s.Server)
	d.Problem("server", err)
	if server == nil {
		return nil
	}
	d.Problem("server", checkStopped(server))
	if s.Type == "ipv4" && server.PublicNet.IPv4.ID != 0 || s.Type == "ipv6" && server.PublicNet.IPv6.ID != 0 {
		d.Problem("server", hetzner.Refuse(hcloud.ErrorCode("server_has_"+s.Type), "server %q has an %s already", server.Name, s.Type))
	}
	return server
}

func checkStopped(server *hcloud.Server) error {
	if server.Status != hcloud.ServerStatusOff {
		return hetzner.Refuse(hcloud.ErrorCodeServerNotStopped, "server %q must be stopped to get or lose a primary IP", server.Name)
	}
	return nil
}

// Update implements resource.Planner.
func (s Spec) Update(d *draft) {
	d.WarnIfOther("type", string(d.Now.Type), s.Type)
	d.WarnIfElsewhere("location", d.Now.Location, s.Location)
	wanted := *cmp.Or(s.AutoDelete, &d.Now.AutoDelete)
	if wanted && *cmp.Or(s.Protected, &d.Now.Protection.Delete) {
		d.Invalid("delete_protection", "%s cannot have both auto_delete and delete_protection", d.Entry())
	}
	if wanted != d.Now.AutoDelete {
		d.Now.AutoDelete = wanted
		d.Add(resource.Action[hcloud.PrimaryIP]{
			Text: fmt.Sprint("set auto_delete to ", wanted), Body: func() any { return schema.PrimaryIPUpdateRequest{AutoDelete: &wanted} },
			Done: func(ip *hcloud.PrimaryIP) bool { return ip.AutoDelete == wanted },
		})
	}
}

// Release implements resource.Planner.
func (s Spec) Release(d *draft) {
	d.LosesData = true
	switch ip := d.Now; {
	case ip.AssigneeID == 0:
	case ip.AssigneeType == hetzner.Servers.Name:
		holds := func(s *hcloud.Server) bool { return s.PublicNet.IPv4.ID == ip.ID || s.PublicNet.IPv6.ID == ip.ID }
		if server := resource.Stays(d.View, hetzner.Servers, ip.AssigneeID, holds); server != nil && s.Unassign {
			d.Problem("", checkStopped(server))
			d.Add(resource.Action[hcloud.PrimaryIP]{
				Text: "unassign from " + server.Name, Name: "unassign", Server: server.ID, Done: func(ip *hcloud.PrimaryIP) bool { return ip.AssigneeID == 0 },
			})
		} else if server != nil {
			d.Refuse(resource.HoldersOf(hetzner.Servers, server)...)
		}
	default:
		if balancer := resource.Stays(d.View, hetzner.LoadBalancers, ip.AssigneeID, nil); balancer != nil {
			d.Refuse(resource.HoldersOf(hetzner.LoadBalancers, balancer)...)
		}
	}
}

type outline struct {
	resource.Outline
	Type       hcloud.PrimaryIPType `json:"type"`
	Location   string               `json:"location"`
	AutoDelete bool                 `json:"auto_delete"`
}

// Outline implements resource.Planner.
func (Spec) Outline(d *draft, ip *hcloud.PrimaryIP) any {
	return outline{d.Outline(ip), ip.Type, resource.LocationName(ip.Location), ip.AutoDelete}
}
