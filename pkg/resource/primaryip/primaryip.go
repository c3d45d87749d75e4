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
}

type draft = resource.Draft[hcloud.PrimaryIP]

func (s Spec) String() string { return hetzner.Title(hetzner.PrimaryIPs.Name, s.Name) }

// Plan implements converge.Resource.
func (s Spec) Plan(v *converge.View) (converge.Plan, error) {
	return resource.Plan(v, hetzner.PrimaryIPs, s.Identity, s)
}

// Create implements resource.Planner.
func (s Spec) Create(d *draft) {
	ip := &hcloud.PrimaryIP{Type: hcloud.PrimaryIPType(s.Type), Location: d.Location("location", s.Location), AutoDelete: *cmp.Or(s.AutoDelete, new(false))}
	if s.Type == "" {
		d.Invalid("type", "type is missing; it is ipv4 or ipv6")
	} else if ip.Location != nil {
		d.Create(ip, resource.Creation{Body: func() any {
			return schema.PrimaryIPCreateRequest{Name: s.Name, Type: s.Type, Location: ip.Location.Name, Labels: &ip.Labels, AutoDelete: &ip.AutoDelete}
		}})
	}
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
func (Spec) Release(d *draft) {
	d.LosesData = true
	switch ip := d.Now; {
	case ip.AssigneeID == 0:
	case ip.AssigneeType == hetzner.Servers.Name:
		holds := func(s *hcloud.Server) bool { return s.PublicNet.IPv4.ID == ip.ID || s.PublicNet.IPv6.ID == ip.ID }
		if server := resource.Stays(d.View, hetzner.Servers, ip.AssigneeID, holds); server != nil {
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
