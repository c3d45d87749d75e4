package check

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/observe"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/render"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/spec"
	"github.com/hstage/hstage/pkg/suggest"
)

// references puts the ids of what all pools share into setup, and returns the network if it exists.
func references(f *findings, p *observe.Project, setup *render.Setup) *hcloud.Network {
	h := f.file.Hetzner
	network := find(f, "hetzner.network", "network", hetzner.Networks, p.Networks, h.Network)
	if network != nil {
		setup.Network = network.ID
	}
	if firewall := find(f, "hetzner.firewall", "firewall", hetzner.Firewalls, p.Firewalls, h.Firewall); firewall != nil {
		setup.Firewall = firewall.ID
	}
	if at := slices.IndexFunc(p.SSHKeys, func(key *hcloud.SSHKey) bool { return key.Fingerprint == h.SSHKey }); at >= 0 && h.SSHKey != "" {
		setup.SSHKey = p.SSHKeys[at].ID
	} else if key := find(f, "hetzner.ssh_key", "SSH key", hetzner.SSHKeys, p.SSHKeys, h.SSHKey); key != nil {
		setup.SSHKey = key.ID
	}
	setup.Images = map[spec.Image]spec.Image{}
	for _, pool := range f.file.Pools {
		setup.Images[f.file.ImageOf(pool)] = p.Resolved(f.file.ImageOf(pool))
	}
	return network
}

// offline is references, and what else can be checked, without a project.
func offline(f *findings, setup *render.Setup) {
	id := func(key, reference string) int64 {
		id := hetzner.ParseID(reference)
		if id == 0 && reference != "" {
			f.errorf(key, "--offline cannot look up %s %q; give its id", key, reference)
		}
		return id
	}
	h := f.file.Hetzner
	setup.Network, setup.Firewall, setup.SSHKey = id("hetzner.network", h.Network), id("hetzner.firewall", h.Firewall), id("hetzner.ssh_key", h.SSHKey)
	for i, pool := range f.file.Pools {
		architecture := hcloud.ArchitectureX86
		if strings.HasPrefix(pool.ServerType, "cax") {
			architecture = hcloud.ArchitectureARM
		}
		key, image := imageOf(f, i, architecture)
		if _, err := hetzner.ParseSelector(image.Text); err != nil && image.Text != "" { // ids and names parse too
			f.errorf(key, "--offline cannot look up the snapshot %q; give its id or a label selector", image.Text)
		}
		if pool.PlacementGroup != "" {
			placementGroupRoom(f, pool.PlacementGroup, 0, func(other spec.Pool) bool { return other.PlacementGroup == pool.PlacementGroup })
		}
	}
	networkRoom(f, h.Network, 0)
}

// find returns what a reference names. It reports one that names nothing, unless it is empty.
func find[T any](f *findings, key, noun string, kind hetzner.Kind[T], items []*T, reference string) *T {
	item := kind.Pick(items, reference)
	if item == nil && reference != "" {
		var names []string
		for _, item := range items {
			_, name := kind.Identify(item)
			names = append(names, name)
		}
		remedy := "; use one of " + some(names)
		if len(names) == 0 {
			remedy = "; the project has none, so create it or check which project the token is for"
		}
		f.errorf(key, "unknown %s %q%s", noun, reference, cmp.Or(suggest.Hint(reference, names), remedy))
	}
	return item
}
