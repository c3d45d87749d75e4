package importer

import (
	"cmp"
	"net"
	"net/netip"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource"
	"github.com/hstage/hstage/pkg/resource/network"
	"github.com/hstage/hstage/pkg/stage/file"
)

func sshKeySettings(_ *item, key *hcloud.SSHKey) mapping {
	return mapping{}.with("public_key", strings.TrimSpace(key.PublicKey))
}

func networkSettings(top topLevel, it *item, r *hcloud.Network) mapping {
	var subnets []file.Short[file.Subnet]
	for _, has := range r.Subnets {
		subnet := file.Subnet{IPRange: has.IPRange.String(), VSwitchID: has.VSwitchID}
		if has.Type == hcloud.NetworkSubnetTypeVSwitch {
			subnet.Type = string(has.Type)
		}
		if has.NetworkZone != top.location.NetworkZone {
			subnet.Zone = string(has.NetworkZone)
		}
		subnets = append(subnets, file.Short[file.Subnet]{Value: subnet})
	}
	var routes []file.Route
	var toPods []string
	for _, route := range r.Routes {
		if !network.IsNoted(r, route) && leadsToPods(r, hetzner.Prefix(route.Destination)) {
			toPods = append(toPods, route.Destination.String())
		} else {
			routes = append(routes, file.Route{Destination: route.Destination.String(), Gateway: route.Gateway.String()})
		}
	}
	if toPods != nil {
		it.note("The routes to %s look like the cloud controller's, and are left alone.", resource.List(toPods))
	}
	return mapping{}.with("ip_range", r.IPRange.String()).with("subnets", subnets).with("routes", routes).with("expose_routes_to_vswitch", r.ExposeRoutesToVSwitch)
}

// leadsToPods guesses, as a route has no labels. The cloud controller routes a /24 to each Node, from a part of the
// network or from the range that k3s or Flannel has by default.
func leadsToPods(n *hcloud.Network, destination netip.Prefix) bool {
	ranges := []netip.Prefix{hetzner.Prefix(n.IPRange), netip.MustParsePrefix("10.42.0.0/16"), netip.MustParsePrefix("10.244.0.0/16")}
	return destination.Bits() == 24 && slices.ContainsFunc(ranges, func(r netip.Prefix) bool { return r.Contains(destination.Addr()) })
}

func firewallSettings(stage string, r *hcloud.Firewall) mapping {
	var rules []file.Rule
	blocks := func(ranges []net.IPNet) []string {
		return resource.Texts(ranges, func(r net.IPNet) string { return r.String() })
	}
	for _, has := range r.Rules {
		rule := file.Rule{
			Direction: string(has.Direction), Protocol: string(has.Protocol), Description: *cmp.Or(has.Description, new("")),
			SourceIPs: blocks(has.SourceIPs), DestinationIPs: blocks(has.DestinationIPs),
		}
		at := slices.IndexFunc(rules, func(other file.Rule) bool { other.Ports = nil; return reflect.DeepEqual(other, rule) })
		if at < 0 {
			at, rules = len(rules), append(rules, rule)
		}
		if has.Protocol == hcloud.FirewallRuleProtocolTCP || has.Protocol == hcloud.FirewallRuleProtocolUDP {
			rules[at].Ports = append(rules[at].Ports, *cmp.Or(has.Port, new("any")))
		}
	}
	var entries []mapping
	for _, rule := range rules {
		entries = append(entries, mapping{}.with("direction", rule.Direction).with("protocol", rule.Protocol).with("port", ports(rule.Ports)).
			with("source_ips", rule.SourceIPs).with("destination_ips", rule.DestinationIPs).with("description", rule.Description))
	}
	var selectors []string
	for _, selector := range selectorsOf(r) {
		selectors = append(selectors, withStage(selector, stage))
	}
	return mapping{}.with("rules", entries).with("apply_to", selectors)
}

// ports returns numbers as numbers, and a single port without a list.
func ports(texts []string) any {
	values := make([]any, len(texts))
	for i, text := range texts {
		if number, err := strconv.Atoi(text); err == nil {
			values[i] = number
		} else {
			values[i] = text
		}
	}
	if len(values) == 1 {
		return values[0]
	}
	return values
}

// withStage keeps a copy of the stage from selecting this one's servers.
func withStage(selector, stage string) string {
	return regexp.MustCompile(`(^|[, ])(stage *==? *)`+regexp.QuoteMeta(stage)+`($|[, ])`).ReplaceAllString(selector, "${1}${2}$${stage}${3}")
}
