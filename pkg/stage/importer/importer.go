// Package importer writes a stage file for what exists in a Hetzner project. Adopting that file changes only labels.
//
// It chooses the stage's resources (choose.go), gives them keys (keys.go), and states each one's settings. What
// servers share then moves up to their group and to server_defaults (share.go), and all becomes YAML (yaml.go).
package importer

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource"
	"github.com/hstage/hstage/pkg/stage/expiry"
	"github.com/hstage/hstage/pkg/stage/file"
	"github.com/hstage/hstage/pkg/stage/owner"
)

// Options say what to import.
type Options struct {
	Stage    string
	Selector hetzner.Selector // in place of the stage's label and name prefix
	Context  string           // of the hcloud CLI, for the file to name
}

// Result is a stage file, and what its user should know before adopting it.
type Result struct {
	Text     string
	Warnings []string
}

// Import reads the project. It fails if nothing there matches.
func Import(ctx context.Context, client *hetzner.Client, opts Options) (result Result, err error) {
	if _, err := file.Named(opts.Stage); err != nil {
		return result, err
	}
	readErr := hetzner.NewProject(client).Read(ctx, func(v *hetzner.View) {
		answered, all := v.Watch(), append(hetzner.SSHKeys.Entries(v), owner.Entries(v)...)
		if answered() {
			result, err = describe(v, all, opts)
		}
	})
	if readErr != nil {
		return Result{}, readErr
	}
	return result, err
}

// An item is a resource that the file has.
type item struct {
	*hetzner.Entry
	key    string
	stem   string // what it shares with those that differ in a number or a last letter
	number int    // in its key or name, or 0; then a server's in its group
	group  *group // of a server
	notes  []string
}

func (it *item) note(format string, args ...any) {
	it.notes = append(it.notes, fmt.Sprintf(format, args...))
}

func describe(v *hetzner.View, all []*hetzner.Entry, opts Options) (Result, error) {
	chosen, comments, err := choose(all, opts)
	if err != nil {
		return Result{}, err
	}
	n := newNames(opts.Stage, all, chosen)
	top := sharedBy(chosen)
	groups := n.groupServers()

	// References come after the keys that they must not be mistaken for.
	sshKeys := entries(n, top, hetzner.SSHKeys, sshKeySettings)
	networks := entries(n, top, hetzner.Networks, func(it *item, r *hcloud.Network) mapping { return networkSettings(top, it, r) })
	firewalls := entries(n, top, hetzner.Firewalls, func(_ *item, r *hcloud.Firewall) mapping { return firewallSettings(opts.Stage, r) })
	placementGroups := entries(n, top, hetzner.PlacementGroups, func(*item, *hcloud.PlacementGroup) mapping { return nil })
	volumes, primaryIPs, floatingIPs := tiedEntries(n, top, hetzner.Volumes.Name), tiedEntries(n, top, hetzner.PrimaryIPs.Name), tiedEntries(n, top, hetzner.FloatingIPs.Name)
	defaults, servers := serverEntries(v, n, top, groups)
	balancers := entries(n, top, hetzner.LoadBalancers, func(it *item, r *hcloud.LoadBalancer) mapping { return balancerSettings(v, n, top, it, r) })

	if len(n.foreign) > 0 {
		comments = append(comments, "Only referred to, so never changed or deleted: "+resource.List(resource.Texts(n.foreign, strings.Clone)))
	}
	head := mapping{{key: "stage", value: opts.Stage, comments: comments}}
	head = head.with("hcloud_context", opts.Context).with("location", top.location.Name).with("labels", labelMapping(top.labels))
	if ttl := expiry.Of(slices.DeleteFunc(slices.Clone(all), func(e *hetzner.Entry) bool { return e.Labels[hetzner.StageLabel] != opts.Stage })).TTL; ttl > 0 {
		head = append(head, setting{key: "ttl", value: expiry.Spell(ttl), comments: []string{"This holds for every stage that is made from this file."}})
	}
	text, err := encode(head, mapping{
		{key: "ssh_keys", value: sshKeys}, {key: "networks", value: networks}, {key: "firewalls", value: firewalls}, {key: "placement_groups", value: placementGroups},
		{key: "server_defaults", value: defaults}, {key: "servers", value: servers, comments: unreadable(sshKeys)},
		{key: "volumes", value: volumes}, {key: "primary_ips", value: primaryIPs}, {key: "floating_ips", value: floatingIPs}, {key: "load_balancers", value: balancers},
	})
	return Result{text, selectorWarnings(all, chosen, opts.Stage)}, err
}

// entries returns the section of a kind whose entries each stand for one resource.
func entries[T any](n *names, top topLevel, kind hetzner.Kind[T], settings func(*item, *T) mapping) (section mapping) {
	for _, it := range n.items[kind.Name] {
		n.giveKey(it)
		own := settings(it, it.Record.(*T))
		section = append(section, setting{key: it.key, value: slices.Concat(n.name(it), own, top.common(it)), comments: it.notes})
	}
	return section
}

func unreadable(sshKeys mapping) []string {
	example := "NAME"
	if len(sshKeys) > 0 {
		example = sshKeys[0].key
	}
	return []string{
		"Hetzner does not tell a server's SSH keys or user data. Only a new server gets them:",
		"before you add or replace one, give its group ssh_keys: [" + example + "], and user_data_file or join if it needs that.",
		"If any is a Node, add the key kubernetes too, so that it is drained before it is stopped.",
	}
}
