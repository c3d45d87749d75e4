package check

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/observe"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/spec"
)

// pools checks that Hetzner would create the servers of each pool. The network may be nil.
func pools(f *findings, facts Facts, network *hcloud.Network) {
	p := facts.Project
	var installed *observe.Installed
	var running []spec.Pool
	if facts.Cluster != nil && facts.Cluster.Installed != nil {
		installed = facts.Cluster.Installed
		running = installed.Pools()
	}
	for i, pool := range f.file.Pools {
		// What Hetzner has withdrawn from a running pool must not block other changes.
		unchanged := slices.ContainsFunc(running, func(old spec.Pool) bool { return old.Name == f.file.Group(pool) && asInstalled(pool, old) })
		typeKey := spec.PoolKey(i, "server_type")
		serverType := hetzner.ServerTypes.Pick(p.ServerTypes, pool.ServerType)
		if serverType == nil && unchanged {
			f.warnf(typeKey, "Hetzner no longer lists server type %s, so pool %s cannot grow; move the pool to another type", pool.ServerType, pool.Name)
		} else if serverType == nil {
			find(f, typeKey, "server type", hetzner.ServerTypes, p.ServerTypes, pool.ServerType)
		}
		location := find(f, spec.PoolKey(i, "location"), "location", hetzner.Locations, p.Locations, pool.Location)
		if location != nil && network != nil {
			zone(f, i, location, network, p.Locations)
		}
		if location != nil && serverType != nil {
			offer(f, typeKey, hetzner.OfferOf(serverType, location.Name), unchanged)
		}
		if serverType == nil {
			unknownImage(f, p, i)
			continue
		}
		poolImage(f, p, i, serverType, unchanged && p.Resolved(f.file.ImageOf(pool)) == cmp.Or(installed.Config.Groups[f.file.Group(pool)].Images, installed.Config.Images))
		// The autoscaler would believe this label, and the kubelet would correct it.
		const label = "kubernetes.io/arch"
		if value, given := f.file.Node(pool).Labels[label]; given && value != architectures[serverType.Architecture] {
			f.errorf(typeKey, "pool %s has the label %s=%s, but %s is %s; remove the label, which a node sets itself",
				pool.Name, label, value, pool.ServerType, architectures[serverType.Architecture])
		}
	}
}

// asInstalled reports whether a pool asks for nothing that the installed one lacks. The installed one
// also has the file's top-level labels, taints and arguments. Setting max to 0 retires a pool.
func asInstalled(pool, old spec.Pool) bool {
	for key, value := range pool.Labels {
		if old.Labels[key] != value {
			return false
		}
	}
	return pool.ServerType == old.ServerType && pool.Location == old.Location && (pool.Max == 0 || pool.Min == old.Min && pool.Max == old.Max) &&
		!slices.ContainsFunc(pool.Taints, func(taint spec.Taint) bool { return !slices.Contains(old.Taints, taint) }) &&
		!slices.ContainsFunc(pool.KubeletArgs, func(arg string) bool { return !slices.Contains(old.KubeletArgs, strings.TrimLeft(arg, "-")) })
}

func offer(f *findings, key string, offer hetzner.Offer, unchanged bool) {
	now := time.Now()
	if err := offer.Check(now); err != nil {
		cause, _, _ := strings.Cut(err.Error(), ";")
		f.record(!unchanged, key, "%s, so the pool cannot grow; choose another type or location", cause)
		return
	}
	if notice := offer.Notice(now); notice != "" {
		f.warnf(key, "%s; move the pool to another type", notice)
	}
	if !offer.Available {
		var elsewhere []string
		for _, other := range offer.Type.Locations {
			if other.Available {
				elsewhere = append(elsewhere, other.Location.Name)
			}
		}
		remedy := "choose another type"
		if len(elsewhere) > 0 {
			remedy += ", or one of " + some(elsewhere)
		}
		f.warnf(key, "server type %s is sold out in %s, so scale-ups fail until it is back; %s", offer.Type.Name, offer.Location, remedy)
	}
}

// zone checks that the network has a subnet for a pool's servers.
func zone(f *findings, index int, location *hcloud.Location, network *hcloud.Network, locations []*hcloud.Location) {
	subnet := f.file.Pools[index].Subnet
	var ranges, usable []string
	for _, candidate := range hetzner.CloudSubnets(network) {
		if candidate.NetworkZone == location.NetworkZone {
			ranges = append(ranges, candidate.IPRange.String())
		}
	}
	for _, other := range locations {
		if hetzner.CheckZone(network, other) == nil {
			usable = append(usable, other.Name)
		}
	}
	switch err := hetzner.CheckZone(network, location); {
	case len(usable) == 0:
		f.errorf("hetzner.network", "network %s has no subnet of the type cloud, and a server cannot join a vSwitch; add one in the zone %s", network.Name, location.NetworkZone)
	case err != nil:
		f.errorf(spec.PoolKey(index, "location"), "%v; use one of %s", err, some(usable))
	case subnet != "" && !slices.Contains(ranges, subnet):
		f.errorf(spec.PoolKey(index, "subnet"), "network %s has no cloud subnet %s in %s; use one of %s", network.Name, subnet, location.NetworkZone, some(ranges))
	}
}
