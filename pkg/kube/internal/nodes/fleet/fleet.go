// Package fleet says which Hetzner servers belong to the file's pools, and which Kubernetes
// Node each of them is.
package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/observe"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/spec"
)

// Fleet is a project's servers, as the file sees them. Each list is sorted by name.
type Fleet struct {
	Network *hcloud.Network

	// Members have a pool's label and are in the network. No other server is ever touched.
	Members []*hcloud.Server
	// Arriving have a pool's label, and are too new to be in any network.
	Arriving []*hcloud.Server
	// Outsiders have a pool's label, but are not in the network.
	Outsiders []*hcloud.Server
	// Leftovers are in the network, and have the label of a node group that is no pool.
	Leftovers []*hcloud.Server

	file *spec.File
	all  []*hcloud.Server
}

// Read lists the project's servers.
func Read(ctx context.Context, client *hetzner.Client, file *spec.File) (*Fleet, error) {
	return ReadWith(ctx, client, file, func(*hetzner.View) {})
}

// ReadWith is Read, and reads what look asks for in the same round.
func ReadWith(ctx context.Context, client *hetzner.Client, file *spec.File, look func(*hetzner.View)) (*Fleet, error) {
	var network *hcloud.Network
	var servers []*hcloud.Server
	if err := hetzner.NewProject(client).Read(ctx, func(v *hetzner.View) {
		network, servers = hetzner.Networks.Pick(hetzner.Networks.All(v, nil), file.Hetzner.Network), hetzner.Servers.All(v, nil)
		look(v)
	}); err != nil {
		return nil, fmt.Errorf("reading the Hetzner project: %w", err)
	}
	if network == nil {
		return nil, fmt.Errorf("%s: the Hetzner project has no network %q; check the name, and that the token is that project's",
			file.Position("hetzner.network"), file.Hetzner.Network)
	}
	return New(file, network, servers, time.Now()), nil
}

// New sorts all of a project's servers.
func New(file *spec.File, network *hcloud.Network, servers []*hcloud.Server, now time.Time) *Fleet {
	all := slices.SortedFunc(slices.Values(servers), func(a, b *hcloud.Server) int { return cmp.Compare(a.Name, b.Name) })
	roles := map[observe.Role][]*hcloud.Server{}
	for _, server := range all {
		role := observe.RoleOf(server, file, network, now)
		roles[role] = append(roles[role], server)
	}
	return &Fleet{
		Network: network, file: file, all: all,
		Members: roles[observe.Member], Arriving: roles[observe.Arriving], Outsiders: roles[observe.Outsider], Leftovers: roles[observe.Leftover],
	}
}

// Group returns the node group in a server's label, or "".
func Group(server *hcloud.Server) string { return server.Labels[spec.GroupLabel] }

// IsMember reports whether a server, which may have been read later, is one of a pool's.
func (f *Fleet) IsMember(server *hcloud.Server) bool {
	return f.InNetwork(server) && f.file.PoolOf(Group(server)) >= 0
}

// InNetwork reports whether a server is in the file's network.
func (f *Fleet) InNetwork(server *hcloud.Server) bool {
	return hetzner.Attachment(server, f.Network.ID) != nil
}

// InGroup returns those of the servers that have a node group's label.
func InGroup(group string, servers ...[]*hcloud.Server) []*hcloud.Server {
	return slices.DeleteFunc(slices.Concat(servers...), func(server *hcloud.Server) bool { return Group(server) != group })
}

// Address returns where SSH reaches a member: its IPv4 address, else its IPv6 one, else the private one.
func (f *Fleet) Address(server *hcloud.Server) string {
	switch public := server.PublicNet; {
	case !public.IPv4.IsUnspecified():
		return public.IPv4.IP.String()
	case public.IPv6.Network != nil:
		address := slices.Clone(public.IPv6.Network.IP.To16())
		address[len(address)-1] = 1 // the one that Hetzner's images take from their /64
		return address.String()
	default:
		return hetzner.Attachment(server, f.Network.ID).IP.String()
	}
}
