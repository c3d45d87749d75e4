package firewall

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource"
)

const (
	maxRules       = 50
	maxBlocks      = 100 // in one rule
	maxDescription = 255
)

// Rule allows some traffic. With several ports it stands for a rule for each.
type Rule struct {
	Direction, Protocol, Description string
	Ports, SourceIPs, DestinationIPs []string
}

// rule is one rule as Hetzner has it.
type rule = schema.FirewallRule

// expand returns the rules that r stands for, and what Hetzner would refuse about them.
func (r Rule) expand() (rules []rule, err error) {
	var problems converge.Problems
	invalid := func(key, format string, args ...any) { problems.Add(key, hetzner.Invalid(key, format, args...)) }
	plain := rule{Direction: r.Direction, Protocol: r.Protocol, Description: &r.Description}
	if r.Description == "" {
		plain.Description = nil
	} else if utf8.RuneCountInString(r.Description) > maxDescription {
		invalid("description", "a description has at most %d characters", maxDescription)
	}
	switch r.Direction {
	case "in":
		plain.SourceIPs = parseBlocks(&problems, "source_ips", r.SourceIPs)
	case "out":
		plain.DestinationIPs = parseBlocks(&problems, "destination_ips", r.DestinationIPs)
	default:
		invalid("direction", "direction is missing; it is in or out")
	}
	if r.Direction == "in" && len(r.DestinationIPs) > 0 || r.Direction == "out" && len(r.SourceIPs) > 0 {
		invalid("direction", "source_ips goes with the direction in, and destination_ips with out")
	}
	switch hasPorts := r.Protocol == "tcp" || r.Protocol == "udp"; {
	case r.Protocol == "":
		invalid("protocol", "protocol is missing")
	case hasPorts && len(r.Ports) == 0:
		invalid("port", "a %s rule needs a port, such as 443, 1024-5000 or any", r.Protocol)
	case !hasPorts && len(r.Ports) > 0:
		invalid("port", "an %s rule takes no port", r.Protocol)
	case !hasPorts:
		rules = append(rules, plain)
	}
	for _, port := range r.Ports {
		if plain.Port = &port; spellPort(port) == "" {
			invalid("port", "%q is not a port such as 443, a range such as 1024-5000, or any", port)
		}
		rules = append(rules, plain)
	}
	return rules, problems.Err()
}

// parseBlocks takes a bare address as a block of one.
func parseBlocks(problems *converge.Problems, key string, texts []string) (blocks []string) {
	if len(texts) == 0 || len(texts) > maxBlocks {
		problems.Add(key, hetzner.Invalid(key, `the rule needs 1 to %d %s; 0.0.0.0/0 and "::/0" are all addresses`, maxBlocks, key))
	}
	for _, text := range texts {
		block, err := netip.ParsePrefix(text)
		if address, bareErr := netip.ParseAddr(text); bareErr == nil {
			block, err = address.Prefix(address.BitLen())
		}
		switch {
		case err != nil:
			problems.Add(key, hetzner.Invalid(key, "%q is not an address or a block such as 203.0.113.0/24", text))
		case block != block.Masked():
			problems.Add(key, hetzner.Invalid(key, "%s has host bits; write %s for the block, or %s for the address", text, block.Masked(), block.Addr()))
		case !slices.Contains(blocks, block.String()):
			blocks = append(blocks, block.String())
		}
	}
	return blocks
}

// spellPort returns one spelling for each range of ports, and "" for other text.
func spellPort(text string) string {
	from, to, isRange := strings.Cut(strings.Replace(text, "any", "1-65535", 1), "-")
	if !isRange {
		to = from
	}
	first, firstErr := strconv.ParseUint(from, 10, 16)
	last, lastErr := strconv.ParseUint(to, 10, 16)
	switch {
	case firstErr != nil || lastErr != nil || first == 0 || first > last:
		return ""
	case first == last:
		return fmt.Sprint(first)
	case last-first == 65534:
		return "any"
	}
	return fmt.Sprint(first, "-", last)
}

// spell returns one text for each meaning of a rule, since Hetzner may reorder and respell its parts.
func spell(r rule) string {
	text := r.Direction + " " + r.Protocol
	if port := *cmp.Or(r.Port, new("")); port != "" {
		text += " " + cmp.Or(spellPort(port), port)
	}
	side, blocks := " from ", r.SourceIPs
	if r.Direction == "out" {
		side, blocks = " to ", r.DestinationIPs
	}
	text += side + strings.Join(resource.Texts(blocks, strings.ToLower), ", ")
	if description := *cmp.Or(r.Description, new("")); description != "" {
		text += fmt.Sprintf(" %q", description)
	}
	return text
}

func rulesOf(firewall *hcloud.Firewall) []string {
	return resource.Texts(hcloud.SchemaFromFirewall(firewall).Rules, spell)
}

func asRequests(rules []rule) []schema.FirewallRuleRequest {
	requests := make([]schema.FirewallRuleRequest, len(rules))
	for i, r := range rules {
		requests[i] = schema.FirewallRuleRequest(r)
	}
	return requests
}

func asRecords(rules []rule) []hcloud.FirewallRule {
	return hcloud.FirewallFromSchema(schema.Firewall{Rules: rules}).Rules
}
