package module

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/ansible"
	"github.com/hstage/hstage/pkg/convert"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource/snapshot"
)

// listing is what the result for anything in Hetzner's catalogue begins with.
type listing struct {
	ID          int64   `json:"id" doc:"The id."`
	Name        *string `json:"name" doc:"The name; a snapshot or a backup has none."`
	Description string  `json:"description" doc:"The description."`
}

type deprecation struct {
	Announced *string `json:"announced" doc:"In ISO 8601."`
	End       *string `json:"unavailable_after" doc:"In ISO 8601."`
}

func describeDeprecation(d *hcloud.DeprecationInfo) *deprecation {
	if d == nil {
		return nil
	}
	return &deprecation{isoTime(d.Announced), isoTime(d.UnavailableAfter)}
}

type locationInfo struct {
	listing
	City    string `json:"city" doc:"The city."`
	Country string `json:"country" doc:"The country's code."`
}

func locationInfoModule() module {
	return reader[hcloud.Location, locationInfo]{kind: hetzner.Locations, result: func(_ *call, _ *hetzner.View, l *hcloud.Location) *locationInfo {
		return &locationInfo{listing{l.ID, &l.Name, l.Description}, l.City, l.Country}
	}}.module()
}

type balancerTypeInfo struct {
	listing
	Connections  int `json:"max_connections" doc:"The most connections at once."`
	Services     int `json:"max_services" doc:"The most services."`
	Targets      int `json:"max_targets" doc:"The most targets."`
	Certificates int `json:"max_assigned_certificates" doc:"The most certificates."`
}

func balancerTypeInfoModule() module {
	return reader[hcloud.LoadBalancerType, balancerTypeInfo]{kind: hetzner.LoadBalancerTypes, result: func(_ *call, _ *hetzner.View, t *hcloud.LoadBalancerType) *balancerTypeInfo {
		return &balancerTypeInfo{listing{t.ID, &t.Name, t.Description}, t.MaxConnections, t.MaxServices, t.MaxTargets, t.MaxAssignedCertificates}
	}}.module()
}

type serverTypeInfo struct {
	listing
	Category     string              `json:"category" doc:"The category."`
	Cores        int                 `json:"cores" doc:"The number of vCPUs."`
	Memory       float32             `json:"memory" doc:"In GB."`
	Disk         int                 `json:"disk" doc:"In GB."`
	Storage      hcloud.StorageType  `json:"storage_type" doc:"local or network."`
	CPU          hcloud.CPUType      `json:"cpu_type" doc:"shared or dedicated."`
	Architecture hcloud.Architecture `json:"architecture" doc:"x86 or arm."`
	Locations    []offerInfo         `json:"locations" doc:"Where it is sold."`
	Traffic      *int64              `json:"included_traffic" doc:"Always null."`
	Deprecation  *deprecation        `json:"deprecation" doc:"Null unless it is deprecated everywhere."`
}

type offerInfo struct {
	ID          int64        `json:"id" doc:"The location's id."`
	Name        string       `json:"name" doc:"The location's name."`
	Deprecation *deprecation `json:"deprecation" doc:"Null unless the type is deprecated there."`
}

func serverTypeInfoModule() module {
	return reader[hcloud.ServerType, serverTypeInfo]{kind: hetzner.ServerTypes, result: func(_ *call, _ *hetzner.View, t *hcloud.ServerType) *serverTypeInfo {
		offers := each(t.Locations, func(l hcloud.ServerTypeLocation) offerInfo {
			return offerInfo{l.Location.ID, l.Location.Name, describeDeprecation(l.Deprecation)}
		})
		return &serverTypeInfo{listing{t.ID, &t.Name, t.Description}, t.Category, t.Cores, t.Memory, t.Disk, t.StorageType, t.CPUType, t.Architecture, offers, nil, describeDeprecation(t.Deprecation)}
	}}.module()
}

type imageInfo struct {
	listing
	Status       hcloud.ImageStatus  `json:"status" doc:"Such as available."`
	Type         hcloud.ImageType    `json:"type" doc:"system, app, snapshot or backup."`
	Flavor       string              `json:"os_flavor" doc:"Such as debian."`
	Version      *string             `json:"os_version" doc:"The system's version, or null."`
	Architecture hcloud.Architecture `json:"architecture" doc:"x86 or arm."`
	Labels       map[string]string   `json:"labels" doc:"The labels."`
}

func imageInfoModule() module {
	return reader[hcloud.Image, imageInfo]{
		kind: hetzner.Images,
		options: slices.Concat(selectorOption, []ansible.Option{
			withDefault("system", text("type", "Only this type. It goes with `label_selector`.", "system", "snapshot", "backup")),
			text("architecture", "Only this one. It goes with `name` too, where it is `x86` by default.", "x86", "arm"),
		}),
		choose: func(c *call, v *hetzner.View) []*hcloud.Image {
			architecture := c.String("architecture")
			if !c.Given("name") {
				return hetzner.Images.All(v, url.Values{"label_selector": {c.String("label_selector")}, "type": {c.String("type")}, "architecture": {architecture}})
			}
			if architecture == "" {
				c.Warn("only the x86 image is listed; give architecture to choose")
			}
			found := hetzner.Images.All(v, url.Values{"name": {c.String("name")}, "architecture": {cmp.Or(architecture, "x86")}})
			return slices.DeleteFunc(slices.Clone(found), func(image *hcloud.Image) bool { return image.Name == "" || image.Name != c.String("name") })
		},
		result: func(_ *call, _ *hetzner.View, i *hcloud.Image) *imageInfo {
			return &imageInfo{listing{i.ID, convert.OrNil(i.Name), i.Description}, i.Status, i.Type, i.OSFlavor, convert.OrNil(i.OSVersion), i.Architecture, snapshot.UserLabels(i.Labels)}
		},
	}.module()
}

type isoInfo struct {
	listing
	Type         hcloud.ISOType       `json:"type" doc:"public or private."`
	Architecture *hcloud.Architecture `json:"architecture" doc:"x86 or arm; null for any."`
	Deprecated   *string              `json:"deprecated" doc:"When it ends, or null."`
	Deprecation  *deprecation         `json:"deprecation" doc:"Null unless it is deprecated."`
}

func isoInfoModule() module {
	return reader[hcloud.ISO, isoInfo]{
		kind:    hetzner.ISOs,
		options: []ansible.Option{text("architecture", "Only those for this one.", "x86", "arm"), flag("include_architecture_wildcard", "With `architecture`, also those that are for any.")},
		choose: func(c *call, v *hetzner.View) []*hcloud.ISO {
			if c.Given("name") {
				return only(hetzner.ISOs.Named(v, c.String("name")))
			}
			return hetzner.ISOs.All(v, url.Values{"architecture": {c.String("architecture")}, "include_architecture_wildcard": {strconv.FormatBool(c.Bool("include_architecture_wildcard"))}})
		},
		result: func(_ *call, _ *hetzner.View, i *hcloud.ISO) *isoInfo {
			d := describeDeprecation(i.Deprecation)
			return &isoInfo{listing{i.ID, &i.Name, i.Description}, i.Type, i.Architecture, cmp.Or(d, &deprecation{}).End, d}
		},
	}.module()
}
