package server

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
)

func claimNewIPs(f facts, d *draft) error {
	var problems converge.Problems
	for _, family := range families {
		if ip := f.primaryIPs[family]; ip != nil {
			problems.Add(string(family), claimIP(d, ip, family, hcloud.ErrorCodePrimaryIPAssigned))
		}
	}
	return problems.Err()
}

// claimIP takes the code for an IP in use, which differs between creating and assigning.
func claimIP(d *draft, ip *hcloud.PrimaryIP, family hcloud.PrimaryIPType, inUse hcloud.ErrorCode) error {
	if ip.Type != family {
		return hetzner.Refuse(hcloud.ErrorCodePrimaryIPVersionMismatch, "primary IP %q is of type %s, and cannot be the server's %s", ip.Name, ip.Type, family)
	}
	// Another run may have assigned it to this server since we read that.
	if ip.AssigneeID != 0 && ip.AssigneeID != d.Address.ID {
		return hetzner.Refuse(inUse, "primary IP %q is in use by %s %d; unassign it there first", ip.Name, hetzner.Words(ip.AssigneeType), ip.AssigneeID)
	}
	d.claim(inUse, "primary IP %q", ip.Name)
	return nil
}

func checkIPLocation(ip *hcloud.PrimaryIP, location *hcloud.Location) error {
	if ip != nil && ip.Location != nil && ip.Location.Name != location.Name {
		return hetzner.Refuse(hcloud.ErrorCodePrimaryIPDatacenterMismatch,
			"primary IP %q is in %s, and cannot be assigned to a server in %s", ip.Name, ip.Location.Name, location.Name)
	}
	return nil
}

func planPublicIPs(f facts, d *draft) error {
	for _, family := range families {
		want, named, current := f.want.publicIP(family), f.primaryIPs[family], PrimaryIP(f.server, family)
		var get edit
		switch {
		case named != nil && (current == nil || current.ID != named.ID):
			if err := cmp.Or(claimIP(d, named, family, hcloud.ErrorCodePrimaryIPAlreadyAssigned), checkIPLocation(named, f.server.Location)); err != nil {
				return converge.About(string(family), err)
			}
			get.action = assignIP{named}
			d.after.setAddress(family, Address(named))
		case want.None():
			d.after.setAddress(family, "")
		case want.Enable == nil || current != nil:
			continue
		case !mayStop(f) && (!d.before.connected() || keepsAnInterface(f, d)):
			// True is the official module's default and ignored there, so playbooks give it to servers that have no such IP.
			d.Warnings = append(d.Warnings, AllowStop.For(fmt.Errorf("enable_%s: true is not applied, because server %q must be off for it", family, d.after.Name)))
		default:
			get.action = addIP{family}
			d.after.setAddress(family, converge.Unknown)
		}
		if current != nil {
			if err := freeIP(f, d, current); err != nil {
				return err
			}
			get.undo = assignIP{current}
		}
		if get.action != nil {
			d.offline = append(d.offline, get)
			d.mustBeOff(get.action)
		}
	}
	return nil
}

// keepsAnInterface reports whether the server could run without a new public IP.
func keepsAnInterface(f facts, d *draft) bool {
	return len(d.after.Networks) > 0 || slices.ContainsFunc(families, func(family hcloud.PrimaryIPType) bool {
		return !f.want.publicIP(family).None() && PrimaryIP(f.server, family) != nil
	})
}

func freeIP(f facts, d *draft, ip *hcloud.PrimaryIP) error {
	if ip.Type == hcloud.PrimaryIPTypeIPv4 {
		if len(f.balancers) > 0 {
			return hetzner.Refuse(hcloud.ErrorCodeServerIsLoadBalancerTarget,
				"server %q must keep %s: load balancer %q sends traffic there; change that target in an earlier run", f.server.Name, Address(ip), f.balancers[0].Name)
		}
		d.Warnings = append(d.Warnings, DeleteOldIP.For(fmt.Errorf("primary IP %s is kept after it leaves server %q, and billed until you delete it", Address(ip), d.after.Name)))
	}
	d.offline = append(d.offline, edit{action: unassignIP{ip}})
	d.mustBeOff(unassignIP{ip})
	return nil
}

func targetsPublicly(targets []hcloud.LoadBalancerTarget, server int64) bool {
	return slices.ContainsFunc(targets, func(t hcloud.LoadBalancerTarget) bool {
		return !t.UsePrivateIP && (t.Server != nil && t.Server.Server.ID == server || targetsPublicly(t.Targets, server))
	})
}

type assignIP struct{ ip *hcloud.PrimaryIP }

// String names a stage's IP, whose address may not be known when it is planned.
func (a assignIP) String() string {
	if a.ip.Labels[hetzner.StageLabel] != "" {
		return "assign " + a.ip.Name
	}
	return "assign " + Address(a.ip)
}

func (a assignIP) done(s seen) bool {
	current := PrimaryIP(s.Server, a.ip.Type)
	return current != nil && current.ID == s.ids.Of(a.ip.ID)
}

func (a assignIP) send(ctx context.Context, j *converge.Job, s *hcloud.Server) (converge.Sent, error) {
	return converge.Action(j.Client.PrimaryIP.Assign(ctx, hcloud.PrimaryIPAssignOpts{ID: j.IDs.Of(a.ip.ID), AssigneeID: s.ID, AssigneeType: "server"}))
}

type unassignIP struct{ ip *hcloud.PrimaryIP }

func (u unassignIP) String() string { return "unassign " + Address(u.ip) }

func (u unassignIP) done(s seen) bool { return !assignIP(u).done(s) }

func (u unassignIP) send(ctx context.Context, j *converge.Job, _ *hcloud.Server) (converge.Sent, error) {
	return converge.Action(j.Client.PrimaryIP.Unassign(ctx, u.ip.ID))
}

// addIP makes an IP that, like the one that comes with a new server, goes when the server does.
type addIP struct{ family hcloud.PrimaryIPType }

func (a addIP) String() string {
	return "add a public " + strings.Replace(string(a.family), "ip", "IP", 1)
}

func (a addIP) done(s seen) bool { return PrimaryIP(s.Server, a.family) != nil }

func (a addIP) send(ctx context.Context, j *converge.Job, s *hcloud.Server) (converge.Sent, error) {
	result, _, err := j.Client.PrimaryIP.Create(ctx, hcloud.PrimaryIPCreateOpts{
		Name: fmt.Sprintf("%s-%d-%d", a.family, s.ID, time.Now().UnixMilli()), Type: a.family,
		AssigneeID: &s.ID, AssigneeType: "server", AutoDelete: new(true),
	})
	if err != nil {
		return converge.Sent{}, err
	}
	return converge.Action(result.Action, nil, nil)
}
