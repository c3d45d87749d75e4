package firewall

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource"
)

// tie is a server or a label selector that a firewall applies to.
type tie = hcloud.FirewallResource

func selectorsOf(f *hcloud.Firewall) []tie {
	return slices.DeleteFunc(slices.Clone(f.AppliedTo), func(t tie) bool { return t.LabelSelector == nil })
}

func selectorTie(text string) tie {
	return tie{Type: hcloud.FirewallResourceTypeLabelSelector, LabelSelector: &hcloud.FirewallResourceLabelSelector{Selector: text}}
}

func selectorText(t tie) string { return t.LabelSelector.Selector }

// same compares selectors by their terms, as Hetzner may respell them.
func same(a, b tie) bool {
	if a.LabelSelector == nil || b.LabelSelector == nil {
		return a.Server != nil && b.Server != nil && a.Server.ID == b.Server.ID
	}
	first, _ := hetzner.ParseSelector(selectorText(a))
	second, _ := hetzner.ParseSelector(selectorText(b))
	return selectorText(a) == selectorText(b) || first != nil && reflect.DeepEqual(first, second)
}

func has(ties []tie, t tie) bool {
	return slices.ContainsFunc(ties, func(other tie) bool { return same(t, other) })
}

func asRequest(ties ...tie) (request []schema.FirewallResource) {
	for _, t := range ties {
		r := schema.FirewallResource{Type: string(t.Type)}
		if t.LabelSelector != nil {
			r.LabelSelector = &schema.FirewallResourceLabelSelector{Selector: selectorText(t)}
		} else {
			r.Server = &schema.FirewallResourceServer{ID: t.Server.ID}
		}
		request = append(request, r)
	}
	return request
}

// Selects reports whether one of a firewall's selectors matches a server with these labels.
func Selects(f *hcloud.Firewall, labels map[string]string) bool {
	return slices.ContainsFunc(selectorsOf(f), func(t tie) bool {
		selector, err := hetzner.ParseSelector(selectorText(t))
		return err == nil && selector.Matches(labels)
	})
}

func covers(f *hcloud.Firewall, server *hcloud.Server) bool {
	return slices.ContainsFunc(server.PublicNet.Firewalls, func(s *hcloud.ServerFirewallStatus) bool { return s.Firewall.ID == f.ID })
}

func (s Spec) planSelectors(d *draft) {
	var wanted []tie
	for i, text := range s.Selectors {
		t := selectorTie(text)
		if !has(d.Now.AppliedTo, t) {
			d.Problem(fmt.Sprintf("apply_to[%d]", i), checkSelector(d, text))
			apply(d, []string{text}, t)
		}
		wanted = append(wanted, t)
	}
	for _, t := range selectorsOf(d.Now) {
		if s.Selectors != nil && !s.KeepOtherSelectors && !has(wanted, t) {
			remove(d, []string{selectorText(t)}, t)
			var left []string
			for _, match := range t.AppliedToResources {
				if server := resource.Stays(d.View, hetzner.Servers, match.Server.ID, nil); server != nil && !Selects(d.Now, server.Labels) && !has(d.Now.AppliedTo, tie{Server: match.Server}) {
					left = append(left, server.Name)
				}
			}
			if left != nil {
				d.Warn("%s no longer applies by selector to %s", d.Entry(), resource.List(left))
			}
		}
	}
}

func checkRoom(d *draft, server *hcloud.Server) error {
	if len(server.PublicNet.Firewalls) >= hetzner.MaxFirewalls && !covers(d.Now, server) {
		return hetzner.Refuse(hcloud.ErrorCodeResourceLimitExceeded, "server %q has %d firewalls already, which is Hetzner's limit", server.Name, hetzner.MaxFirewalls)
	}
	return nil
}

func checkSelector(d *draft, text string) error {
	selector, err := hetzner.ParseSelector(text)
	if err != nil {
		return err
	}
	for _, server := range converge.Holders(d.View, hetzner.Servers, func(s *hcloud.Server) bool { return checkRoom(d, s) != nil && selector.Matches(s.Labels) }) {
		return checkRoom(d, server)
	}
	return nil
}

func apply(d *draft, names []string, ties ...tie) {
	d.Now.AppliedTo = slices.Concat(d.Now.AppliedTo, ties)
	d.Add(action{
		Text: "apply to " + resource.List(names), Name: "apply_to_resources",
		Body: func() any { return schema.FirewallActionApplyToResourcesRequest{ApplyTo: asRequest(ties...)} },
		Done: func(f *hcloud.Firewall) bool {
			return !slices.ContainsFunc(ties, func(t tie) bool { return !has(f.AppliedTo, t) })
		},
	})
}

func remove(d *draft, names []string, ties ...tie) {
	removed := func(t tie) bool { return has(ties, t) }
	d.Now.AppliedTo = slices.DeleteFunc(slices.Clone(d.Now.AppliedTo), removed)
	d.Add(action{
		Text: "remove from " + resource.List(names), Name: "remove_from_resources",
		Body: func() any { return schema.FirewallActionRemoveFromResourcesRequest{RemoveFrom: asRequest(ties...)} },
		Done: func(f *hcloud.Firewall) bool { return !slices.ContainsFunc(f.AppliedTo, removed) },
	})
}

// Release implements resource.Planner.
func (Spec) Release(d *draft) {
	var ties []tie
	var names []string
	var holders []resource.Holder
	for _, t := range d.Now.AppliedTo {
		if t.LabelSelector != nil {
			ties, names = append(ties, t), append(names, selectorText(t))
		} else if server := resource.Stays(d.View, hetzner.Servers, t.Server.ID, func(s *hcloud.Server) bool { return covers(d.Now, s) }); server != nil {
			ties, names, holders = append(ties, t), append(names, server.Name), append(holders, resource.HoldersOf(hetzner.Servers, server)...)
		}
		for _, match := range t.AppliedToResources {
			if server := resource.Stays(d.View, hetzner.Servers, match.Server.ID, nil); server != nil {
				holders = append(holders, resource.Holder{Entry: hetzner.Servers.Entry(server), BySelector: true})
			}
		}
	}
	if d.CheckRelease(holders...) && ties != nil {
		remove(d, names, ties...)
		if holders != nil {
			d.Warn("%s no longer filters the traffic of %s", d.Entry(), resource.List(resource.Texts(holders, resource.Holder.String)))
		}
	}
}
