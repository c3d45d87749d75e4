package sim

import (
	"cmp"
	"errors"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/hstage/hstage/pkg/hetzner/sim/internal/label"
)

const (
	maxFirewalls = 5 // on one server, those by selector included
	maxRules     = 50
	maxBlocks    = 100 // in one rule
)

type firewall struct {
	entity
	Rules []rule `json:"rules"`

	selectors []namedSelector
	lingering int // removals that ReleaseLag still counts as uses
}

type namedSelector struct {
	label.Selector
	text string
}

type rule struct {
	Description    *string  `json:"description"`
	Direction      string   `json:"direction"`
	Protocol       string   `json:"protocol"`
	Port           *string  `json:"port"`
	SourceIPs      []string `json:"source_ips"`
	DestinationIPs []string `json:"destination_ips"`
}

// scope is a server or a label selector that a firewall applies to.
type scope struct {
	Type      string       `json:"type"`
	Server    *serverID    `json:"server,omitempty"`
	Selection *selectorRef `json:"label_selector,omitempty"`
}

type serverID struct {
	ID int64 `json:"id"`
}

type selectorRef struct {
	Selector string `json:"selector"`
}

func (f *firewall) view(c *call) any {
	type appliedTo struct {
		scope
		Matches []scope `json:"applied_to_resources,omitzero"`
	}
	serversWhere := func(holds func(*server) bool) []scope {
		scopes := []scope{}
		for _, s := range c.servers.items {
			if holds(s) {
				scopes = append(scopes, scope{Type: "server", Server: &serverID{s.ID}})
			}
		}
		return scopes
	}
	applied := []appliedTo{}
	for _, direct := range serversWhere(f.appliedDirectly) {
		applied = append(applied, appliedTo{scope: direct})
	}
	for _, selector := range f.selectors {
		matches := serversWhere(func(s *server) bool { return selector.Matches(s.selectorLabels) })
		applied = append(applied, appliedTo{scope{Type: "label_selector", Selection: &selectorRef{selector.text}}, matches})
	}
	return struct {
		*firewall
		AppliedTo []appliedTo `json:"applied_to"`
	}{f, applied}
}

func (f *firewall) appliedDirectly(s *server) bool { return slices.Contains(s.firewalls, f) }

func (f *firewall) selects(s *server) bool {
	return slices.ContainsFunc(f.selectors, func(selector namedSelector) bool { return selector.Matches(s.selectorLabels) })
}

func (p *Project) firewallsOf(s *server) (applied []*firewall) {
	for _, f := range p.firewalls.items {
		if f.appliedDirectly(s) || f.selects(s) {
			applied = append(applied, f)
		}
	}
	return applied
}

func tooManyFirewalls() error {
	return overLimit("firewalls_per_server", "a server can have five firewalls at most")
}

func (p *Project) routeFirewalls() {
	r, t := p.routes, &p.firewalls
	routeReads(r, t, listing[*firewall]{sorts: usualSorts})
	routeHistory(r, t)
	routeDelete(r, t, func(c *call, f *firewall) error {
		if len(f.selectors) > 0 || f.lingering > 0 || slices.ContainsFunc(c.servers.items, f.appliedDirectly) {
			return refuse("resource_in_use", "firewall is still in use")
		}
		return nil
	})
	r["POST /firewalls"] = takes((*call).createFirewall)
	r["PUT /firewalls/{id}"] = on(t, func(c *call, f *firewall, in renaming) (object, error) { return t.update(c, f, in) })
	routeAction(r, t, "set_rules", (*call).setRules)
	routeAction(r, t, "apply_to_resources", (*call).applyFirewall)
	routeAction(r, t, "remove_from_resources", (*call).removeFirewall)
}

type createFirewallInput struct {
	naming
	applyInput
	Rules []rule
}

func (c *call) createFirewall(in createFirewallInput) (object, error) {
	e, err := newEntity(c, &c.firewalls, in.naming)
	if err = cmp.Or(err, c.prepareRules(in.Rules)); err != nil {
		return nil, err
	}
	f := &firewall{entity: e, Rules: orEmpty(in.Rules)}
	subjects, err := c.subjects(f, in.ApplyTo, c.checkApply)
	if refusal, ok := errors.AsType[*apiError](err); ok && refusal.Code == "firewall_resource_not_found" {
		refusal.status = http.StatusUnprocessableEntity // only here; elsewhere it is a 404
	}
	if err != nil {
		return nil, err
	}
	actions := c.startApplying(c.firewalls.add(f), subjects)
	return object{"firewall": f.view(c), "actions": actions}, nil
}

func (c *call) setRules(f *firewall, in struct{ Rules []rule }) (object, error) {
	if in.Rules == nil {
		return nil, missing("rules")
	}
	if err := c.prepareRules(in.Rules); err != nil {
		return nil, err
	}
	return object{"actions": []*action{c.start("set_firewall_rules", f).then(func() { f.Rules = in.Rules })}}, nil
}

// prepareRules checks rules and gives them the form in which they are shown.
func (c *call) prepareRules(rules []rule) error {
	if len(rules) > maxRules {
		return overLimit("rules_per_firewall", "firewall has too many rules")
	}
	for i := range rules {
		r := &rules[i]
		r.SourceIPs, r.DestinationIPs = orEmpty(r.SourceIPs), orEmpty(r.DestinationIPs)
		if err := cmp.Or(r.check(), respellBlocks(r.SourceIPs), respellBlocks(r.DestinationIPs)); err != nil {
			return err
		}
		if c.opts.RulesAreRespelt {
			slices.Reverse(r.SourceIPs)
			if r.Port != nil && *r.Port == "any" {
				r.Port = new("1-65535")
			}
		}
	}
	if c.opts.RulesAreRespelt {
		slices.Reverse(rules)
	}
	return nil
}

func (r rule) check() error {
	if err := cmp.Or(oneOf("direction", r.Direction, "in", "out"), oneOf("protocol", r.Protocol, "tcp", "udp", "icmp", "esp", "gre")); err != nil {
		return err
	}
	switch hasPorts := r.Protocol == "tcp" || r.Protocol == "udp"; {
	case hasPorts && r.Port == nil:
		return missing("port")
	case r.Port != nil && (!hasPorts || !isPortRange(*r.Port)):
		return invalid("port", "%q is not a port or range of tcp or udp", *r.Port)
	case (r.Direction == "in") != (len(r.SourceIPs) > 0), (r.Direction == "out") != (len(r.DestinationIPs) > 0):
		return invalid("rules", "source_ips goes with the direction in, and destination_ips with out")
	case len(r.SourceIPs)+len(r.DestinationIPs) > maxBlocks:
		return invalid("rules", "a rule has more than %d blocks", maxBlocks)
	case r.Description != nil && utf8.RuneCountInString(*r.Description) > 255:
		return invalid("description", "is longer than 255 characters")
	}
	return nil
}

func isPortRange(text string) bool {
	from, to, isRange := strings.Cut(text, "-")
	if !isRange {
		to = from
	}
	first, firstErr := strconv.ParseUint(from, 10, 16)
	last, lastErr := strconv.ParseUint(to, 10, 16)
	return text == "any" || firstErr == nil && lastErr == nil && 0 < first && first <= last
}

func respellBlocks(blocks []string) error {
	for i, text := range blocks {
		block, err := netip.ParsePrefix(text)
		if err != nil || block != block.Masked() {
			return invalid("rules", "%q is not a CIDR block", text)
		}
		blocks[i] = block.String()
	}
	return nil
}
