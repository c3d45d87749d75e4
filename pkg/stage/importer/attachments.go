package importer

import (
	"cmp"
	"net"
	"net/netip"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource"
	"github.com/hstage/hstage/pkg/stage/file"
)

// attachments returns each member's private_networks. In the pattern, an address is the one that the group would count up from.
func attachments(n *names, g *group) (settings []setting) {
	stated := map[int64]bool{}
	for _, it := range g.members {
		var own, pattern []file.Short[file.Attachment]
		for _, has := range slices.SortedFunc(slices.Values(it.Record.(*hcloud.Server).PrivateNet), func(a, b hcloud.ServerPrivateNet) int { return cmp.Compare(a.Network.ID, b.Network.ID) }) {
			id, ip := has.Network.ID, hetzner.Addr(has.IP)
			network := networkWithID(n, id)
			if _, known := stated[id]; !known {
				stated[id] = statesAddresses(g, network)
			}
			a := file.Attachment{Place: file.Place{Name: n.ref(hetzner.Networks.Name, id)}, Aliases: resource.Texts(has.Aliases, net.IP.String)}
			counted := a
			if stated[id] {
				a.IP, counted.IP = ip.String(), countDown(ip, it.number-1).String()
			} else if len(hetzner.CloudSubnets(network)) > 1 {
				a.IPRange = subnetOf(network, ip).String()
				counted = a
			}
			own, pattern = append(own, file.Short[file.Attachment]{Value: a}), append(pattern, file.Short[file.Attachment]{Value: counted})
		}
		settings = append(settings, setting{key: "private_networks", value: own, pattern: pattern})
	}
	return settings
}

// networkWithID returns an empty one if it was made after the networks were listed.
func networkWithID(n *names, id int64) *hcloud.Network {
	if e := n.project[converge.Address{Kind: hetzner.Networks.Name, ID: id}]; e != nil {
		return e.Record.(*hcloud.Network)
	}
	return &hcloud.Network{ID: id}
}

// statesAddresses is false if a group's addresses in a network do not count up, and are the first of their subnets, as
// Hetzner chooses them. Those would take a line for each member, and say nothing.
func statesAddresses(g *group, network *hcloud.Network) bool {
	var firsts []netip.Addr
	chosenByUser := false
	for _, it := range g.members {
		if has := hetzner.Attachment(it.Record.(*hcloud.Server), network.ID); has != nil {
			ip := hetzner.Addr(has.IP)
			firsts = append(firsts, countDown(ip, it.number-1))
			const reserved = 2 // the subnet's own address, and the gateway
			chosenByUser = chosenByUser || !countDown(ip, len(network.Servers)+len(network.LoadBalancers)+reserved).Less(subnetOf(network, ip).Addr())
		}
	}
	_, counting := mostCommon(firsts)
	return chosenByUser || counting*2 > len(firsts)
}

func countDown(ip netip.Addr, steps int) netip.Addr {
	for range steps {
		ip = ip.Prev()
	}
	return ip
}

func subnetOf(network *hcloud.Network, ip netip.Addr) netip.Prefix {
	for _, subnet := range network.Subnets {
		if r := hetzner.Prefix(subnet.IPRange); r.Contains(ip) {
			return r
		}
	}
	return netip.Prefix{}
}
