package module

import (
	"fmt"
	"net"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/ansible"
	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource"
	"github.com/hstage/hstage/pkg/resource/firewall"
)

type firewallResult struct {
	head
	Rules     []ruleResult    `json:"rules" doc:"The rules."`
	AppliedTo []appliedResult `json:"applied_to" doc:"What it applies to."`
}

type ruleResult struct {
	Direction      hcloud.FirewallRuleDirection `json:"direction" doc:"in or out."`
	Protocol       hcloud.FirewallRuleProtocol  `json:"protocol" doc:"The protocol."`
	Port           *string                      `json:"port" doc:"The ports, or null."`
	SourceIPs      []string                     `json:"source_ips" doc:"The blocks of an in rule."`
	DestinationIPs []string                     `json:"destination_ips" doc:"The blocks of an out rule."`
	Description    *string                      `json:"description" doc:"The description, or null."`
}

type appliedServer struct {
	Type   hcloud.FirewallResourceType `json:"type" doc:"server or label_selector."`
	Server *int64                      `json:"server" doc:"The server's id, or null."`
}

type appliedResult struct {
	appliedServer
	Selector *string         `json:"label_selector" doc:"The selector, or null."`
	Matches  []appliedServer `json:"applied_to_resources,omitempty" doc:"The servers that a selector matches, if any."`
}

func describeFirewall(_ *call, _ *hetzner.View, f *hcloud.Firewall) *firewallResult {
	spell := func(block net.IPNet) string { return block.String() }
	rule := func(r hcloud.FirewallRule) ruleResult {
		return ruleResult{r.Direction, r.Protocol, r.Port, each(r.SourceIPs, spell), each(r.DestinationIPs, spell), r.Description}
	}
	server := func(r hcloud.FirewallResource) appliedServer { return appliedServer{r.Type, &r.Server.ID} }
	applied := func(r hcloud.FirewallResource) appliedResult {
		if r.LabelSelector == nil {
			return appliedResult{appliedServer: server(r)}
		}
		return appliedResult{appliedServer{Type: r.Type}, &r.LabelSelector.Selector, each(r.AppliedToResources, server)}
	}
	return &firewallResult{headOf(hetzner.Firewalls, f).head, each(f.Rules, rule), each(f.AppliedTo, applied)}
}

func firewallModule() module {
	rule := table(
		text("direction", "The first `out` rule blocks all outgoing traffic that no rule allows.", "in", "out"),
		text("protocol", "The protocol.", "icmp", "udp", "tcp", "esp", "gre"),
		text("port", "For `tcp` and `udp`: a port, a range such as `1024-5000`, or `any`."),
		texts("source_ips", "The addresses or blocks of an `in` rule."), texts("destination_ips", "Those of an `out` rule."),
		text("description", "A note."),
	)
	rule.RequiredTogether = [][]string{{"direction", "protocol"}}
	rule.RequiredIf = []ansible.Requirement{{Option: "protocol", Value: "udp", Needs: "port"}, {Option: "protocol", Value: "tcp", Needs: "port"}}
	spec := identified(
		ansible.Option{Name: "rules", Type: ansible.List, Elements: ansible.Dict, Nested: &rule, Doc: "Exactly these rules, in any order. Omitted, they are left alone."},
		withDefault(false, flag("force", "Delete it even if it is applied.")),
	)
	spec.RequiredIf = nameIfPresent
	return writer[hcloud.Firewall, firewallResult]{
		name: "firewall", summary: "Manage a firewall and its rules", spec: spec, kind: hetzner.Firewalls, result: describeFirewall,
		plan: whole(hetzner.Firewalls, nil, planFirewall),
	}.module()
}

func planFirewall(c *call, v *converge.View, want resource.Identity, has *hcloud.Firewall) (converge.Plan, error) {
	want.MayRelease = always
	if want.Absent && !c.Bool("force") {
		if ties := describeTies(c, v.View, has); len(ties.Servers)+len(ties.Selectors) > 0 {
			return converge.Plan{}, hetzner.Refuse(hcloud.ErrorCodeResourceInUse, "firewall %q is still in use by %s; force: true deletes it all the same",
				has.Name, resource.List(append(ties.Servers, ties.Selectors...)))
		}
	}
	spec := firewall.Spec{Identity: want}
	if c.Given("rules") {
		spec.Rules = each(c.Objects("rules"), func(r ansible.Args) firewall.Rule {
			rule := firewall.Rule{Direction: r.String("direction"), Protocol: r.String("protocol"), Description: r.String("description"), SourceIPs: refs(r, "source_ips"), DestinationIPs: refs(r, "destination_ips")}
			if port := r.String("port"); port != "" {
				rule.Ports = []string{port}
			}
			return rule
		})
	}
	plan, err := spec.Plan(v)
	if problems := converge.ProblemsIn(err); len(problems) > 0 && strings.HasPrefix(problems[0].Key, "rules[") {
		err = fmt.Errorf("%s: %w", problems[0].Key, err)
	}
	return plan, err
}

type tiesResult struct {
	Firewall  string   `json:"firewall" doc:"The firewall's name."`
	Servers   []string `json:"servers" doc:"The names of all servers that it is applied to directly."`
	Selectors []string `json:"label_selectors" doc:"All its selectors."`
}

func describeTies(_ *call, v *hetzner.View, f *hcloud.Firewall) *tiesResult {
	result := &tiesResult{f.Name, []string{}, []string{}}
	for _, r := range f.AppliedTo {
		if r.LabelSelector != nil {
			result.Selectors = append(result.Selectors, r.LabelSelector.Selector)
			continue
		}
		hetzner.Servers.Preload(v)
		// For some seconds Hetzner still names a server that is deleted.
		if s := hetzner.Servers.WithID(v, r.Server.ID); s != nil {
			result.Servers = append(result.Servers, s.Name)
		}
	}
	return result
}

func firewallResourceModule() module {
	spec := table(reference("firewall"), texts("servers", "Names or ids. Others are left alone."), texts("label_selectors", "Selectors. Others are left alone."))
	spec.RequiredOneOf = [][]string{{"servers", "label_selectors"}}
	return writer[hcloud.Firewall, tiesResult]{
		name: "firewall_resource", summary: "Apply a firewall to servers and label selectors", spec: spec, kind: hetzner.Firewalls, result: describeTies, outlasts: true,
		plan: partOf(hetzner.Firewalls, "firewall", func(c *call, v *converge.View, f *hcloud.Firewall) (converge.Plan, error) {
			ties := firewall.Ties{Servers: refs(c.Args, "servers"), Selectors: refs(c.Args, "label_selectors")}
			if len(ties.Servers) > 0 {
				hetzner.Servers.Preload(v.View) // the result needs them too
			}
			return ties.PlanIn(v, f.ID, c.absent())
		}),
	}.module()
}

func firewallInfoModule() module {
	return reader[hcloud.Firewall, firewallResult]{kind: hetzner.Firewalls, options: selectorOption, result: describeFirewall}.module()
}
