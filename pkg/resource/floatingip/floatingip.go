// Package floatingip plans floating IPs, and which server each is assigned to.
package floatingip

import (
	"cmp"
	"context"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource"
)

// Spec is what one floating IP should be.
type Spec struct {
	resource.Identity
	Type         string
	HomeLocation string // without it, a new one is at home where its server is
	Description  *string
	Server       *string // "" unassigns it
}

type (
	draft  = resource.Draft[hcloud.FloatingIP]
	action = resource.Action[hcloud.FloatingIP]
)

func (s Spec) String() string { return hetzner.Title(hetzner.FloatingIPs.Name, s.Name) }

// Plan implements converge.Resource.
func (s Spec) Plan(v *converge.View) (converge.Plan, error) {
	return resource.Plan(v, hetzner.FloatingIPs, s.Identity, s)
}

// Create implements resource.Planner.
func (s Spec) Create(d *draft) {
	ip := &hcloud.FloatingIP{Type: hcloud.FloatingIPType(s.Type), Description: *cmp.Or(s.Description, new(""))}
	request := schema.FloatingIPCreateRequest{Name: &s.Name, Type: s.Type, Labels: &ip.Labels, Description: s.Description}
	creation := resource.Creation{Body: func() any { return request }}
	if s.HomeLocation != "" || *cmp.Or(s.Server, new("")) == "" {
		ip.HomeLocation = d.Location("home_location", s.HomeLocation)
		request.HomeLocation = new(resource.LocationName(ip.HomeLocation))
	} else if server, err := converge.One(d.View, hetzner.Servers, *s.Server); server != nil {
		ip.HomeLocation, ip.Server, request.Server, creation.Server = server.Location, server, &server.ID, server.ID
	} else {
		d.Problem("server", err)
	}
	if s.Type == "" {
		d.Invalid("type", "type is missing; it is ipv4 or ipv6")
	} else if ip.HomeLocation != nil {
		d.Create(ip, creation)
	}
}

// Update implements resource.Planner.
func (s Spec) Update(d *draft) {
	d.WarnIfOther("type", string(d.Now.Type), s.Type)
	d.WarnIfElsewhere("home_location", d.Now.HomeLocation, s.HomeLocation)
	if text := *cmp.Or(s.Description, &d.Now.Description); text != d.Now.Description {
		d.Now.Description = text
		d.Add(action{
			Text: "set the description", Body: func() any { return map[string]string{"description": text} }, // hcloud-go cannot send ""
			Done: func(ip *hcloud.FloatingIP) bool { return ip.Description == text },
		})
	}
	switch {
	case s.Server == nil:
	case *s.Server == "":
		if holder := holderOf(d); holder != nil {
			d.Add(unassign(holder.Name))
		}
		d.Now.Server = nil
	default:
		s.planServer(d)
	}
}

func (s Spec) planServer(d *draft) {
	server, err := converge.Find(d.View, hetzner.Servers, *s.Server)
	if d.Problem("server", err); server == nil || d.Now.Server != nil && d.Now.Server.ID == server.ID {
		return
	}
	if home, at := d.Now.HomeLocation, server.Location; home != nil && at != nil && home.NetworkZone != at.NetworkZone {
		d.Invalid("server", "server %q is in the network zone %s, and %s works only in %s", server.Name, at.NetworkZone, d.Entry(), home.NetworkZone)
	}
	d.View.WaitFor(hetzner.Servers.Name, server.ID)
	d.Now.Server = server
	assign := action{
		Text: "assign to " + server.Name, Name: "assign", Server: server.ID,
		Body: func() any { return schema.FloatingIPActionAssignRequest{Server: d.ID(server.ID)} },
		Done: func(ip *hcloud.FloatingIP) bool { return ip.Server != nil && ip.Server.ID == d.ID(server.ID) },
	}
	d.Steps = append(d.Steps, converge.Step{Change: move{assign.On(hetzner.FloatingIPs, d.Now.ID), unassign("").On(hetzner.FloatingIPs, d.Now.ID)}})
}

// move tries a single assign first, which leaves no gap. Hetzner's reference says that it may be refused.
type move struct {
	converge.Change
	unassign converge.Change
}

func (m move) Make(ctx context.Context, j *converge.Job) (converge.Result, error) {
	result, err := m.Change.Make(ctx, j)
	if !hetzner.HasCode(err, "floating_ip_assigned") {
		return result, err
	}
	freed, err := m.unassign.Make(ctx, j)
	if err == nil {
		result, err = m.Change.Make(ctx, j)
	}
	if err != nil {
		result = min(freed, converge.Unconfirmed)
	}
	return result, err
}

func holderOf(d *draft) *hcloud.Server {
	if d.Now.Server == nil {
		return nil
	}
	return resource.Stays(d.View, hetzner.Servers, d.Now.Server.ID, nil)
}

func unassign(server string) action {
	return action{Text: "unassign from " + server, Name: "unassign", Done: func(ip *hcloud.FloatingIP) bool { return ip.Server == nil }}
}

// Release implements resource.Planner.
func (Spec) Release(d *draft) {
	d.LosesData = true
	if holder := holderOf(d); holder != nil && d.CheckRelease(resource.HoldersOf(hetzner.Servers, holder)...) {
		d.Add(unassign(holder.Name))
	}
}

type outline struct {
	resource.Outline
	Type         hcloud.FloatingIPType `json:"type"`
	HomeLocation string                `json:"home_location"`
	Description  string                `json:"description"`
	Server       string                `json:"server"`
}

// Outline implements resource.Planner.
func (Spec) Outline(d *draft, ip *hcloud.FloatingIP) any {
	return outline{d.Outline(ip), ip.Type, resource.LocationName(ip.HomeLocation), ip.Description, d.ServerName(ip.Server)}
}
