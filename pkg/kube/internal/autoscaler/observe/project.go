// Package observe reads what the autoscaler's commands need to know from Hetzner and from the cluster.
// It writes nothing.
package observe

import (
	"context"
	"net"
	"slices"
	"strconv"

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
	Matches map[ImageRef]hetzner.ImageMatch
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
			Images:  hetzner.OwnImages(v),
			Matches: map[ImageRef]hetzner.ImageMatch{},
		}
		if file == nil || !listed() {
			return
		}
		for _, pool := range file.Pools {
			for _, architecture := range []hcloud.Architecture{hcloud.ArchitectureX86, hcloud.ArchitectureARM} {
				if ref := (ImageRef{file.ImageOf(pool).For(architecture), architecture}); ref.Text != "" {
					p.Matches[ref] = hetzner.MatchImages(v, ref.Text, architecture)
				}
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return p, nil
}

// Resolved returns images with an id in place of each description, which the autoscaler cannot look up.
func (p *Project) Resolved(images spec.Image) spec.Image {
	resolve := func(architecture hcloud.Architecture) string {
		ref := ImageRef{images.For(architecture), architecture}
		if match := p.Matches[ref]; match.ByDescription {
			return strconv.FormatInt(match.Images[0].ID, 10)
		}
		return ref.Text
	}
	return spec.Image{AMD64: resolve(hcloud.ArchitectureX86), ARM64: resolve(hcloud.ArchitectureARM)}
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
