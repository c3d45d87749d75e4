package server

import (
	"context"
	"maps"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
)

// AppliedDirectly tells a firewall that was applied to the server from one that only a selector applies.
func AppliedDirectly(appliedTo []hcloud.FirewallResource, server int64) bool {
	return slices.ContainsFunc(appliedTo, func(r hcloud.FirewallResource) bool {
		return r.Type == hcloud.FirewallResourceTypeServer && r.Server != nil && r.Server.ID == server
	})
}

func appliedBySelector(firewall *hcloud.Firewall, server int64) bool {
	return slices.ContainsFunc(firewall.AppliedTo, func(r hcloud.FirewallResource) bool { return AppliedDirectly(r.AppliedToResources, server) })
}

func hasFirewall(firewalls []*hcloud.Firewall, firewall *hcloud.Firewall) bool {
	return slices.ContainsFunc(firewalls, func(f *hcloud.Firewall) bool { return f.ID == firewall.ID })
}

func checkNewFirewalls(f facts, d *draft) error { return checkFirewallCount(d, len(f.firewalls)) }

func checkFirewallCount(d *draft, count int) error {
	if count > hetzner.MaxFirewalls {
		return hetzner.Refuse(hcloud.ErrorCodeResourceLimitExceeded, "server %q would have %d firewalls, and Hetzner allows %d", d.after.Name, count, hetzner.MaxFirewalls)
	}
	return nil
}

func planFirewalls(f facts, d *draft) error {
	if f.want.Firewalls == nil {
		return nil
	}
	relabelled := !maps.Equal(d.before.Labels, d.after.Labels)
	after := slices.Clone(f.firewalls)
	var apply, remove []edit
	for _, firewall := range f.firewalls {
		// With new labels a selector may no longer match the server.
		if AppliedDirectly(firewall.AppliedTo, f.server.ID) || !relabelled && !f.want.DirectFirewalls && hasFirewall(f.appliedFirewalls, firewall) {
			continue
		}
		if !d.before.public() && !d.after.public() {
			return hetzner.Refuse(hcloud.ErrorCodePrivateNetOnlyServer, "server %q has no public IP, so firewall %q cannot be applied to it", f.server.Name, firewall.Name)
		}
		apply = append(apply, edit{action: applyFirewall{firewall}})
	}
	for _, firewall := range f.appliedFirewalls {
		if hasFirewall(f.firewalls, firewall) {
			continue
		}
		direct := AppliedDirectly(firewall.AppliedTo, f.server.ID)
		if direct {
			remove = append(remove, edit{action: removeFirewall{firewall}})
		}
		if !direct || appliedBySelector(firewall, f.server.ID) {
			after = append(after, firewall)
		}
	}
	d.after.Firewalls = names(hetzner.Firewalls, after)
	if relabelled {
		after = f.firewalls // which selectors will match is not known
	}
	if err := checkFirewallCount(d, len(after)); err != nil && apply != nil {
		return err
	}
	// The new ones come first where there is room, so that the server is never without a firewall.
	switch room := len(f.appliedFirewalls)+len(apply) <= hetzner.MaxFirewalls; {
	case !d.before.public() && apply != nil:
		d.offline = slices.Concat(d.offline, remove, apply) // after it has got its IP
	case !room:
		d.early = slices.Concat(d.early, remove, apply)
	case relabelled:
		d.early = slices.Concat(apply, d.early, remove)
	default:
		d.early = slices.Concat(d.early, apply, remove)
	}
	return nil
}

type applyFirewall struct{ firewall *hcloud.Firewall }

func (a applyFirewall) String() string { return "apply firewall " + a.firewall.Name }

// done asks the firewall, as the server's record also lists those that a selector applies.
func (a applyFirewall) done(s seen) bool {
	firewall := hetzner.Firewalls.WithID(s.view, s.ids.Of(a.firewall.ID))
	return firewall != nil && AppliedDirectly(firewall.AppliedTo, s.ID)
}

func (a applyFirewall) send(ctx context.Context, j *converge.Job, s *hcloud.Server) (converge.Sent, error) {
	actions, _, err := j.Client.Firewall.ApplyResources(ctx, &hcloud.Firewall{ID: j.IDs.Of(a.firewall.ID)}, asFirewallResource(s))
	return converge.Sent{Actions: actions}, err
}

type removeFirewall struct{ firewall *hcloud.Firewall }

func (r removeFirewall) String() string { return "remove firewall " + r.firewall.Name }

func (r removeFirewall) done(s seen) bool { return !applyFirewall(r).done(s) }

func (r removeFirewall) send(ctx context.Context, j *converge.Job, s *hcloud.Server) (converge.Sent, error) {
	actions, _, err := j.Client.Firewall.RemoveResources(ctx, r.firewall, asFirewallResource(s))
	return converge.Sent{Actions: actions}, err
}

func asFirewallResource(s *hcloud.Server) []hcloud.FirewallResource {
	return []hcloud.FirewallResource{{Type: hcloud.FirewallResourceTypeServer, Server: &hcloud.FirewallResourceServer{ID: s.ID}}}
}
