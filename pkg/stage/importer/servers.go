package importer

import (
	"slices"
	"strconv"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource/server"
	"github.com/hstage/hstage/pkg/stage/file"
	"github.com/hstage/hstage/pkg/stage/owner"
)

var (
	// A member can undo what it inherits for each of these, so they may be in server_defaults too.
	generalKeys = []string{"server_type", "image", "location", "state", "placement_group", "firewalls", "private_networks", "enable_ipv4", "enable_ipv6", "backups", "delete_protection"}
	// It cannot for these.
	particularKeys = []string{"ipv4", "ipv6", "volumes", "dns_ptr"}
)

// usual returns what a server is without a word about it.
func (top topLevel) usual() mapping {
	return mapping{
		{key: "location", value: top.location.Name}, {key: "state", value: string(server.Present)}, {key: "placement_group", value: ""},
		{key: "firewalls", value: []string(nil)}, {key: "private_networks", value: []file.Short[file.Attachment](nil)},
		{key: "enable_ipv4", value: true}, {key: "enable_ipv6", value: true}, {key: "backups", value: false}, {key: "delete_protection", value: false},
	}
}

// serverEntries returns the sections server_defaults and servers.
func serverEntries(v *hetzner.View, n *names, top topLevel, groups []*group) (defaults, servers mapping) {
	usual, members, shared := top.usual(), make([][]mapping, len(groups)), make([]mapping, len(groups))
	for i, g := range groups {
		members[i] = memberSettings(v, n, g)
		shared[i] = sharedByAll(members[i], "name")
		for _, key := range generalKeys {
			shared[i] = append(shared[i], sharedByMost(members[i], key, usual)...)
		}
		for _, key := range particularKeys {
			shared[i] = append(shared[i], sharedByAll(members[i], key)...)
		}
	}
	for _, key := range generalKeys {
		patterns := patternsOf(shared, key)
		if pattern, count := mostCommon(patterns); count > 1 && count*2 > len(patterns) {
			defaults = append(defaults, setting{key: key, value: pattern})
		}
	}
	for i, g := range groups {
		inherited := slices.Concat(defaults, usual, defaultName(g.key))
		servers = append(servers, groupEntry(top, g, members[i], shared[i], inherited))
	}
	return defaults.without(usual), servers
}

func defaultName(key string) mapping {
	return mapping{{key: "name", value: "${stage}-" + key + "-${index}"}}
}

func groupEntry(top topLevel, g *group, members []mapping, shared, inherited mapping) setting {
	var entry, sharedLabels, differences mapping
	var labels []mapping
	var notes []string
	if len(g.members) > 1 {
		entry = entry.with("count", len(g.members))
	}
	for _, it := range g.members {
		labels = append(labels, memberLabels(top, it, len(g.members)))
	}
	for _, label := range labels[0] {
		sharedLabels = append(sharedLabels, sharedByAll(labels, label.key)...)
	}
	for i, it := range g.members {
		own := members[i].without(shared, inherited).with("labels", labels[i].without(sharedLabels))
		differences = differences.with(strconv.Itoa(it.number), own)
		notes = appendNew(notes, it.notes)
	}
	entry = append(entry, shared.without(inherited)...)
	return setting{key: g.key, value: entry.with("labels", sharedLabels).with("members", numbered(differences)), comments: notes}
}

// memberLabels returns the labels of one of a group's servers, or of what that server has.
func memberLabels(top topLevel, it *item, count int) mapping {
	labels := labelMapping(top.ownLabels(it))
	for i, label := range labels {
		if label.value == it.Name {
			labels[i].pattern = "${name}"
		} else if label.value == strconv.Itoa(it.number) && count > 1 {
			labels[i].pattern = "${index}"
		}
	}
	return labels
}

// memberSettings states all of each member. A general key that one lacks may have any value.
func memberSettings(v *hetzner.View, n *names, g *group) (members []mapping) {
	networks := attachments(n, g)
	allPrivate := !slices.ContainsFunc(g.members, func(it *item) bool {
		public := it.Record.(*hcloud.Server).PublicNet
		return public.IPv4.ID != 0 || public.IPv6.ID != 0 || len(public.Firewalls) > 0
	})
	for i, it := range g.members {
		s := it.Record.(*hcloud.Server)
		name, state, placement := setting{key: "name", value: n.spell(it, 0)}, server.Present, ""
		if len(g.members) > 1 || it.Name == n.stage+"-"+it.key {
			name.pattern = n.spell(it, it.number)
		}
		if _, resumes := s.Labels[server.ResumeLabel]; s.Status == hcloud.ServerStatusOff && !resumes {
			state = server.Stopped
		}
		if s.PlacementGroup != nil {
			placement = n.ref(hetzner.PlacementGroups.Name, s.PlacementGroup.ID)
		}
		m := mapping{name}.with("server_type", s.ServerType.Name).with("image", image(it, s.Image))
		m = m.set("location", s.Location.Name).set("state", string(state)).set("placement_group", placement)
		if !allPrivate { // a default firewall is not for such servers
			m = m.set("firewalls", firewallsOf(v, n, s))
		}
		m = append(m, networks[i]).set("enable_ipv4", s.PublicNet.IPv4.ID != 0).set("enable_ipv6", s.PublicNet.IPv6.ID != 0)
		m = m.set("backups", s.BackupWindow != "").set("delete_protection", it.Protected)
		m = m.with("ipv4", foreignRef(n, hetzner.PrimaryIPs.Name, s.PublicNet.IPv4.ID)).with("ipv6", foreignRef(n, hetzner.PrimaryIPs.Name, s.PublicNet.IPv6.ID))
		var volumes []string
		for _, volume := range s.Volumes {
			if ref := foreignRef(n, hetzner.Volumes.Name, volume.ID); ref != "" {
				volumes = append(volumes, ref)
			}
		}
		members = append(members, append(m.with("volumes", volumes), dnsPtr(n, it)...))
	}
	return members
}

func image(it *item, image *hcloud.Image) string {
	switch {
	case image == nil || !image.Deleted.IsZero():
		it.note("The image of %s has been deleted. A new server needs another.", it.Name)
		return ""
	case image.Name == "":
		it.note("Image %d is the %s %q.", image.ID, image.Type, image.Description)
		return strconv.FormatInt(image.ID, 10)
	}
	return image.Name
}

func firewallsOf(v *hetzner.View, n *names, s *hcloud.Server) (refs []string) {
	for _, firewall := range hetzner.Firewalls.All(v, nil) {
		if server.AppliedDirectly(firewall.AppliedTo, s.ID) {
			refs = append(refs, n.ref(hetzner.Firewalls.Name, firewall.ID))
		}
	}
	return refs
}

// foreignRef returns the reference to a volume or an IP that a server merely uses, or "". One of the file names
// its server itself.
func foreignRef(n *names, kind string, id int64) string {
	address := converge.Address{Kind: kind, ID: id}
	if e := n.project[address]; e == nil || n.byID[address] != nil || owner.GoesWithHolder(e) || owner.MadeByCluster(e) {
		return ""
	}
	return n.ref(kind, id)
}
