package importer

import (
	"cmp"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/stage/file"
	"github.com/hstage/hstage/pkg/stage/owner"
)

// tiedEntries returns the section of a kind that servers have: volumes, or either kind of IP.
func tiedEntries(n *names, top topLevel, kind string) (section mapping) {
	settings, byStem := map[*item]mapping{}, map[string][]*item{}
	for _, it := range n.items[kind] {
		settings[it], byStem[it.stem] = tiedSettings(n, top, it), append(byStem[it.stem], it)
	}
	for _, it := range n.items[kind] {
		like := byStem[it.stem]
		if it != like[0] {
			continue
		}
		if entry, fits := forEach(n, top, like, settings); fits {
			section = append(section, entry)
			continue
		}
		for _, it := range like {
			n.giveKey(it)
			section = append(section, setting{key: it.key, value: slices.Concat(n.name(it), settings[it].with("server", serverOf(n, it)), top.common(it)), comments: it.notes})
		}
	}
	return section
}

// serverOf returns the reference to the server that has an item, or "" if the file must not say.
func serverOf(n *names, it *item) string {
	address := owner.Holder(it.Entry)
	switch holder := n.project[address]; {
	case holder == nil:
		return ""
	case n.byID[address] == nil && (it.Kind == hetzner.PrimaryIPs.Name || owner.MadeByCluster(holder)), holder.Kind != hetzner.Servers.Name:
		it.note("It is on %s, which is not in this file, and is left there.", holder)
		return ""
	}
	return n.ref(address.Kind, address.ID)
}

// tiedSettings returns all but the name, the server and what is common to all kinds.
func tiedSettings(n *names, top topLevel, it *item) (m mapping) {
	usual, locationKey := top.location, "location"
	holder := n.byID[owner.Holder(it.Entry)]
	if holder != nil {
		usual = locationOf(holder.Record)
	}
	switch r := it.Record.(type) {
	case *hcloud.Volume:
		m = m.with("size", r.Size).with("format", *cmp.Or(r.Format, new("")))
	case *hcloud.PrimaryIP:
		m = m.with("type", string(r.Type)).with("auto_delete", r.AutoDelete)
	case *hcloud.FloatingIP:
		m, locationKey = m.with("type", string(r.Type)).with("description", r.Description), "home_location"
		if r.Server != nil {
			it.note("If failover software moves it, remove its server here.")
		}
	}
	if location := locationOf(it.Record).Name; location != usual.Name || holder == nil && owner.Holder(it.Entry).ID != 0 {
		m = m.with(locationKey, location)
	}
	return append(m, dnsPtr(n, it)...)
}

// forEach returns one entry for like items, if each member of a group has one and they differ only in its number.
func forEach(n *names, top topLevel, like []*item, settings map[*item]mapping) (entry setting, fits bool) {
	kind, stem, first := like[0].Kind, like[0].stem, n.byID[owner.Holder(like[0].Entry)]
	if first == nil || first.group == nil || len(first.group.members) != len(like) || n.taken[[2]string{kind, stem}] {
		return entry, false
	}
	var all []mapping
	for i, it := range like {
		key := file.Numbered(stem, i+1)
		canHaveKey := it.key == key || it.key == "" && !n.taken[[2]string{kind, key}]
		if it.number != i+1 || !canHaveKey || hasVariable(it.Name) || n.byID[owner.Holder(it.Entry)] != first.group.members[i] {
			return entry, false
		}
		own := slices.Concat(mapping{{key: "name", value: n.spell(it, it.number)}}, settings[it]).with("for_each", first.group.key).with("delete_protection", it.Protected)
		all = append(all, own.patterns().with("labels", memberLabels(top, it, len(like)).patterns()))
		entry.comments = appendNew(entry.comments, it.notes)
	}
	shared, count := mostCommon(all)
	if count < len(like) {
		return entry, false
	}
	n.take(kind, stem)
	for i, it := range like {
		it.key = file.Numbered(stem, i+1)
		n.take(kind, it.key)
	}
	entry.key, entry.value = stem, shared.without(defaultName(stem))
	return entry, true
}
