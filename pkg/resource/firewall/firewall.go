// Package firewall plans firewalls: their rules, and the label selectors that they apply to. A server's own
// plan applies one directly.
package firewall

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource"
)

// Spec is what one firewall should be.
type Spec struct {
	resource.Identity
	Rules     []Rule
	Selectors []string
	// KeepOtherSelectors leaves their removal to a later plan, once the servers have their other firewalls.
	KeepOtherSelectors bool
}

type (
	draft  = resource.Draft[hcloud.Firewall]
	action = resource.Action[hcloud.Firewall]
)

func (s Spec) String() string { return hetzner.Title(hetzner.Firewalls.Name, s.Name) }

// Plan implements converge.Resource.
func (s Spec) Plan(v *converge.View) (converge.Plan, error) {
	return resource.Plan(v, hetzner.Firewalls, s.Identity, s)
}

func (s Spec) rules() (rules []rule, problems converge.Problems) {
	seen := map[string]bool{}
	for i, r := range s.Rules {
		expanded, err := r.expand()
		problems.Add(fmt.Sprintf("rules[%d]", i), err)
		for _, one := range expanded {
			if !seen[spell(one)] {
				rules, seen[spell(one)] = append(rules, one), true
			}
		}
	}
	if len(rules) > maxRules {
		problems.Add("rules", hetzner.Refuse(hcloud.ErrorCodeResourceLimitExceeded, "these are %d rules, with one for each port, and Hetzner allows %d", len(rules), maxRules))
	}
	return rules, problems
}

// Create implements resource.Planner.
func (s Spec) Create(d *draft) {
	rules, _ := s.rules() // Update reports the problems
	warnOfFirstOutRule(d, s, nil, rules)
	d.Create(&hcloud.Firewall{Rules: asRecords(rules)}, resource.Creation{Body: func() any {
		return schema.FirewallCreateRequest{Name: s.Name, Labels: &d.Now.Labels, Rules: asRequests(rules)}
	}})
}

// Update implements resource.Planner.
func (s Spec) Update(d *draft) {
	rules, problems := s.rules()
	d.Problem("", problems.Err())
	wanted := resource.Texts(rules, spell)
	if done := func(f *hcloud.Firewall) bool { return slices.Equal(rulesOf(f), wanted) }; s.Rules != nil && problems == nil && !done(d.Now) {
		warnOfFirstOutRule(d, s, rulesOf(d.Now), rules)
		d.Now.Rules = asRecords(rules)
		d.Add(action{Text: "set rules", Name: "set_rules", Done: done, Body: func() any { return schema.FirewallActionSetRulesRequest{Rules: asRequests(rules)} }})
	}
	s.planSelectors(d)
}

func warnOfFirstOutRule(d *draft, s Spec, before []string, after []rule) {
	isOut := func(text string) bool { return strings.HasPrefix(text, "out ") }
	if !slices.ContainsFunc(before, isOut) && slices.ContainsFunc(resource.Texts(after, spell), isOut) {
		d.Warn("%s gets its first out rule, which blocks all outgoing traffic that no rule allows, DNS too", s)
	}
}

type outline struct {
	resource.Outline
	Rules     []string `json:"rules"`
	Selectors []string `json:"apply_to"`
	Servers   []string `json:"servers,omitempty"`
}

// Outline implements resource.Planner.
func (Spec) Outline(d *draft, f *hcloud.Firewall) any {
	direct := slices.DeleteFunc(slices.Clone(f.AppliedTo), func(t tie) bool { return t.Server == nil })
	resource.ListIfSeveral(d.View.View, hetzner.Servers, len(direct))
	servers := resource.Texts(direct, func(t tie) string { return d.ServerName(&hcloud.Server{ID: t.Server.ID}) })
	return outline{d.Outline(f), rulesOf(f), resource.Texts(selectorsOf(f), selectorText), servers}
}
