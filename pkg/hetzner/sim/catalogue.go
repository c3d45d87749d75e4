package sim

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

type location struct {
	entity
	Description string  `json:"description"`
	Country     string  `json:"country"`
	City        string  `json:"city"`
	Latitude    float64 `json:"latitude"`
	Longitude   float64 `json:"longitude"`
	Zone        string  `json:"network_zone"`
}

func (l *location) view(*call) any { return l }

var zones = []string{"eu-central", "us-east", "us-west", "ap-southeast"}

type datacenter struct {
	entity
	Description string    `json:"description"`
	Location    *location `json:"location"`
}

func (d *datacenter) view(c *call) any {
	supported, available := []int64{}, []int64{}
	for _, t := range c.serverTypes.items {
		if o := t.offerIn(d.Location, c.now); o != nil {
			supported = append(supported, t.ID)
			if o.Available {
				available = append(available, t.ID)
			}
		}
	}
	return struct {
		*datacenter
		ServerTypes object `json:"server_types"`
	}{d, object{"supported": supported, "available": available, "available_for_migration": available}}
}

type iso struct {
	entity
	Description  string       `json:"description"`
	Type         string       `json:"type"`
	Deprecation  *deprecation `json:"deprecation"`
	Architecture *string      `json:"architecture"` // null for any
}

func (i *iso) view(*call) any { return i }

type lbType struct {
	entity
	Description     string          `json:"description"`
	MaxConnections  int             `json:"max_connections"`
	MaxServices     int             `json:"max_services"`
	MaxTargets      int             `json:"max_targets"`
	MaxCertificates int             `json:"max_assigned_certificates"`
	Deprecated      *string         `json:"deprecated"`
	Deprecation     *deprecation    `json:"deprecation"`
	Prices          []locationPrice `json:"prices"`
}

func (t *lbType) view(*call) any { return t }

type deprecation struct {
	Announced        time.Time `json:"announced"`
	UnavailableAfter time.Time `json:"unavailable_after"`
}

func deprecatedAt(announced time.Time) *deprecation {
	if announced.IsZero() {
		return nil
	}
	return &deprecation{stamp(announced), stamp(announced).AddDate(0, 0, 90)}
}

func (d *deprecation) over(now time.Time) bool { return d != nil && now.After(d.UnavailableAfter) }

var architectures = []string{"x86", "arm"}

func (p *Project) stockCatalogue() {
	for _, l := range []location{
		{entity{ID: 1, Name: "fsn1"}, "Falkenstein DC Park 1", "DE", "Falkenstein", 50.47612, 12.370071, "eu-central"},
		{entity{ID: 2, Name: "nbg1"}, "Nuremberg DC Park 1", "DE", "Nuremberg", 49.452102, 11.076665, "eu-central"},
		{entity{ID: 3, Name: "hel1"}, "Helsinki DC Park 1", "FI", "Helsinki", 60.169855, 24.938379, "eu-central"},
		{entity{ID: 4, Name: "ash"}, "Ashburn, VA", "US", "Ashburn, VA", 39.045821, -77.487073, "us-east"},
		{entity{ID: 5, Name: "hil"}, "Hillsboro, OR", "US", "Hillsboro, OR", 45.54222, -122.951924, "us-west"},
		{entity{ID: 6, Name: "sin"}, "Singapore", "SG", "Singapore", 1.283333, 103.833333, "ap-southeast"},
	} {
		p.locations.add(&l)
	}
	for i, d := range [][2]string{{"nbg1", "dc3"}, {"hel1", "dc2"}, {"fsn1", "dc14"}, {"ash", "dc1"}, {"hil", "dc1"}, {"sin", "dc1"}} {
		l := p.locations.byName[d[0]]
		p.datacenters.add(&datacenter{entity{ID: int64(i + 2), Name: d[0] + "-" + d[1]}, l.City + " " + d[1], l})
	}
	for i, scale := range []int{1, 3, 6} {
		t := &lbType{MaxConnections: 10_000 * scale, MaxServices: 5 * scale, MaxTargets: 25 * scale, MaxCertificates: 10 * scale}
		t.ID, t.Name, t.Description = int64(i+1), fmt.Sprintf("lb%d1", i+1), fmt.Sprintf("LB%d1", i+1)
		for _, l := range p.locations.items {
			t.Prices = append(t.Prices, priceIn(l, 5.5*float64(scale)))
		}
		p.lbTypes.add(t)
	}
	for _, i := range []struct {
		id           int64
		name         string
		architecture *string
	}{
		{9001, "installer-x86.iso", new("x86")}, {9002, "installer-arm.iso", new("arm")}, {9003, "live-arm.iso", new("arm")}, {9004, "rescue-arm.iso", new("arm")},
		{9005, "drivers.iso", nil}, {122898, "systemrescue-12.02-amd64.iso", new("x86")},
	} {
		p.isos.add(&iso{entity: entity{ID: i.id, Name: i.name}, Description: i.name, Type: "public", Architecture: i.architecture})
	}
	p.stockServerTypes()
	p.stockImages()
}

func (p *Project) routeCatalogue() {
	r := p.routes
	routeReads(r, &p.locations, listing[*location]{sorts: []string{"id", "name"}})
	routeReads(r, &p.lbTypes, listing[*lbType]{})
	routeReads(r, &p.isos, listing[*iso]{visible: func(c *call, i *iso) bool {
		wanted := c.request.Query.Get("architecture")
		if i.Architecture == nil {
			return wanted == "" || strings.EqualFold(c.request.Query.Get("include_architecture_wildcard"), "true")
		}
		return wanted == "" || wanted == *i.Architecture
	}})
	routeReads(r, &p.serverTypes, listing[*serverType]{visible: func(c *call, t *serverType) bool {
		return !t.unlisted && slices.ContainsFunc(t.Offers, func(o offer) bool { return !o.Deprecation.over(c.now) })
	}})
	r["GET /pricing"] = (*call).pricing

	routeReads(r, &p.datacenters, listing[*datacenter]{sorts: []string{"id", "name"}})
	list := r["GET /datacenters"]
	r["GET /datacenters"] = func(c *call) (object, error) {
		result, err := list(c)
		if err == nil {
			result["recommendation"] = c.datacenters.items[0].ID
		}
		return result, err
	}
	if !p.opts.Datacenters {
		gone := func(*call) (object, error) {
			return nil, refuse("deprecated_api_endpoint", "API functionality was removed")
		}
		r["GET /datacenters"], r["GET /datacenters/{id}"] = gone, gone
	}
}
