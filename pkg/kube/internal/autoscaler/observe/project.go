// Package observe reads what the autoscaler's commands need to know from Hetzner and from the cluster.
// It writes nothing.
package observe

import (
	"context"
	"net"
	"net/url"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/spec"
)

// Project is what the checks need of a Hetzner project.
type Project struct {
	Networks        []*hcloud.Network
	Firewalls       []*hcloud.Firewall
	SSHKeys         []*hcloud.SSHKey
	PlacementGroups []*hcloud.PlacementGroup
	Locations       []*hcloud.Location
	ServerTypes     []*hcloud.ServerType
	Images          []*hcloud.Image // Hetzner's own
	Servers         []*hcloud.Server
	LoadBalancers   []*hcloud.LoadBalancer

	// Matches has the images that each reference finds, newest first. The autoscaler takes the first.
	Matches map[ImageRef][]*hcloud.Image
}

// ImageRef is an image as the file names it for an architecture. An id may be of another one.
type ImageRef struct {
	Text         string
	Architecture hcloud.Architecture
}

// ReadProject reads a project, and looks for the images of a file in it. The file may be nil.
func ReadProject(ctx context.Context, project *hetzner.Project, file *spec.File) (*Project, error) {
	var p *Project
	err := project.Read(ctx, func(v *hetzner.View) {
		listed := v.Watch()
		p = &Project{
			Networks: hetzner.Networks.All(v, nil), Firewalls: hetzner.Firewalls.All(v, nil), SSHKeys: hetzner.SSHKeys.All(v, nil),
			PlacementGroups: hetzner.PlacementGroups.All(v, nil), Locations: hetzner.Locations.All(v, nil),
			ServerTypes: hetzner.ServerTypes.All(v, nil), Servers: hetzner.Servers.All(v, nil), LoadBalancers: hetzner.LoadBalancers.All(v, nil),
			Images:  hetzner.Images.All(v, url.Values{"type": {"system", "app"}, "include_deprecated": {"true"}}),
			Matches: map[ImageRef][]*hcloud.Image{},
		}
		if file == nil || !listed() {
			return
		}
		for _, pool := range file.Pools {
			for _, architecture := range []hcloud.Architecture{hcloud.ArchitectureX86, hcloud.ArchitectureARM} {
				if ref := (ImageRef{file.ImageOf(pool).For(architecture), architecture}); ref.Text != "" {
					p.Matches[ref] = findImages(v, p.Images, ref)
				}
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return p, nil
}

// findImages tries a reference as the autoscaler does: as an id, as a name, then as a selector.
func findImages(v *hetzner.View, named []*hcloud.Image, ref ImageRef) []*hcloud.Image {
	if id := hetzner.ParseID(ref.Text); id > 0 {
		if image := hetzner.Images.WithID(v, id); image != nil {
			return []*hcloud.Image{image}
		}
		return nil
	}
	for _, image := range named {
		if image.Name == ref.Text && image.Architecture == ref.Architecture {
			return []*hcloud.Image{image}
		}
	}
	query := url.Values{"type": {"snapshot"}, "status": {"available"}, "architecture": {string(ref.Architecture)}, "label_selector": {ref.Text}}
	return hetzner.Lookup(v, "snapshots?"+query.Encode(), func(ctx context.Context, client *hetzner.Client) ([]*hcloud.Image, error) {
		snapshots, err := hetzner.Images.List(ctx, client, query)
		if hcloud.IsError(err, hcloud.ErrorCodeInvalidInput) { // the text is no selector either
			return nil, nil
		}
		slices.SortStableFunc(snapshots, func(a, b *hcloud.Image) int { return b.Created.Compare(a.Created) })
		return snapshots, err
	})
}

// ServerAt returns the server that has an address, in public or in the network, or nil.
func (p *Project) ServerAt(network *hcloud.Network, ip net.IP) *hcloud.Server {
	for _, server := range p.Servers {
		private, v6 := hetzner.Attachment(server, network.ID), server.PublicNet.IPv6.Network
		if ip.Equal(server.PublicNet.IPv4.IP) || v6 != nil && v6.Contains(ip) ||
			private != nil && (ip.Equal(private.IP) || slices.ContainsFunc(private.Aliases, ip.Equal)) {
			return server
		}
	}
	return nil
}

// BalancerAt is ServerAt for load balancers.
func (p *Project) BalancerAt(network *hcloud.Network, ip net.IP) *hcloud.LoadBalancer {
	for _, balancer := range p.LoadBalancers {
		private := balancer.PrivateNetFor(network)
		if ip.Equal(balancer.PublicNet.IPv4.IP) || ip.Equal(balancer.PublicNet.IPv6.IP) || private != nil && ip.Equal(private.IP) {
			return balancer
		}
	}
	return nil
}
