package hetzner

import (
	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
)

// The kinds that hstage reads.
var (
	Servers = newKind("server", hcloud.ServerFromSchema,
		func(r schema.ServerListResponse) []schema.Server { return r.Servers },
		func(v *hcloud.Server) Fields { return Fields{&v.ID, &v.Name, &v.Labels, &v.Protection.Delete} })
	Networks = newKind("network", hcloud.NetworkFromSchema,
		func(r schema.NetworkListResponse) []schema.Network { return r.Networks },
		func(v *hcloud.Network) Fields { return Fields{&v.ID, &v.Name, &v.Labels, &v.Protection.Delete} })
	Firewalls = newKind("firewall", hcloud.FirewallFromSchema,
		func(r schema.FirewallListResponse) []schema.Firewall { return r.Firewalls },
		func(v *hcloud.Firewall) Fields { return Fields{&v.ID, &v.Name, &v.Labels, nil} })
	SSHKeys = newKind("ssh_key", hcloud.SSHKeyFromSchema,
		func(r schema.SSHKeyListResponse) []schema.SSHKey { return r.SSHKeys },
		func(v *hcloud.SSHKey) Fields { return Fields{&v.ID, &v.Name, &v.Labels, nil} })
	Volumes = newKind("volume", hcloud.VolumeFromSchema,
		func(r schema.VolumeListResponse) []schema.Volume { return r.Volumes },
		func(v *hcloud.Volume) Fields { return Fields{&v.ID, &v.Name, &v.Labels, &v.Protection.Delete} })
	PrimaryIPs = newKind("primary_ip", hcloud.PrimaryIPFromSchema,
		func(r schema.PrimaryIPListResponse) []schema.PrimaryIP { return r.PrimaryIPs },
		func(v *hcloud.PrimaryIP) Fields { return Fields{&v.ID, &v.Name, &v.Labels, &v.Protection.Delete} })
	FloatingIPs = newKind("floating_ip", hcloud.FloatingIPFromSchema,
		func(r schema.FloatingIPListResponse) []schema.FloatingIP { return r.FloatingIPs },
		func(v *hcloud.FloatingIP) Fields { return Fields{&v.ID, &v.Name, &v.Labels, &v.Protection.Delete} })
	PlacementGroups = newKind("placement_group", hcloud.PlacementGroupFromSchema,
		func(r schema.PlacementGroupListResponse) []schema.PlacementGroup { return r.PlacementGroups },
		func(v *hcloud.PlacementGroup) Fields { return Fields{&v.ID, &v.Name, &v.Labels, nil} })
	LoadBalancers = newKind("load_balancer", hcloud.LoadBalancerFromSchema,
		func(r schema.LoadBalancerListResponse) []schema.LoadBalancer { return r.LoadBalancers },
		func(v *hcloud.LoadBalancer) Fields { return Fields{&v.ID, &v.Name, &v.Labels, &v.Protection.Delete} })
	Certificates = newKind("certificate", hcloud.CertificateFromSchema,
		func(r schema.CertificateListResponse) []schema.Certificate { return r.Certificates },
		func(v *hcloud.Certificate) Fields { return Fields{&v.ID, &v.Name, &v.Labels, nil} })

	ServerTypes = newKind("server_type", hcloud.ServerTypeFromSchema,
		func(r schema.ServerTypeListResponse) []schema.ServerType { return r.ServerTypes },
		func(v *hcloud.ServerType) Fields { return Fields{ID: &v.ID, Name: &v.Name} })
	LoadBalancerTypes = newKind("load_balancer_type", hcloud.LoadBalancerTypeFromSchema,
		func(r schema.LoadBalancerTypeListResponse) []schema.LoadBalancerType { return r.LoadBalancerTypes },
		func(v *hcloud.LoadBalancerType) Fields { return Fields{ID: &v.ID, Name: &v.Name} })
	Images = newKind("image", imageFromSchema,
		func(r schema.ImageListResponse) []schema.Image { return r.Images },
		func(v *hcloud.Image) Fields { return Fields{&v.ID, &v.Name, &v.Labels, &v.Protection.Delete} })
	ISOs = newKind("iso", hcloud.ISOFromSchema,
		func(r schema.ISOListResponse) []schema.ISO { return r.ISOs },
		func(v *hcloud.ISO) Fields { return Fields{ID: &v.ID, Name: &v.Name} })
	Locations = newKind("location", hcloud.LocationFromSchema,
		func(r schema.LocationListResponse) []schema.Location { return r.Locations },
		func(v *hcloud.Location) Fields { return Fields{ID: &v.ID, Name: &v.Name} })
)

// imageFromSchema keeps the older "deprecated" date, which hcloud-go drops. An image ends 90 days after it.
func imageFromSchema(s schema.Image) *hcloud.Image {
	image := hcloud.ImageFromSchema(s)
	if announced := s.Deprecated; announced != nil && image.Deprecation == nil { //nolint:staticcheck // some replies have only this
		image.Deprecation = &hcloud.DeprecationInfo{Announced: *announced, UnavailableAfter: announced.AddDate(0, 0, 90)}
	}
	return image
}
