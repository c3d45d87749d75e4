package importer

import (
	"maps"
	"slices"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource/rdns"
	"github.com/hstage/hstage/pkg/stage/owner"
)

// dnsPtr returns the setting dns_ptr, and notes the records that it cannot state. Of a server and its IP, only one may state a record.
func dnsPtr(n *names, it *item) mapping {
	host, others := rdns.Describe(it.Record)
	if holder := n.byID[owner.Holder(it.Entry)]; holder != nil && it.Kind == hetzner.PrimaryIPs.Name {
		if stated, _ := rdns.Describe(holder.Record); stated != "" {
			host = ""
		}
	}
	if s, isServer := it.Record.(*hcloud.Server); isServer {
		for _, id := range []int64{s.PublicNet.IPv4.ID, s.PublicNet.IPv6.ID} {
			if ip := n.byID[converge.Address{Kind: hetzner.PrimaryIPs.Name, ID: id}]; ip != nil {
				isV4 := id == s.PublicNet.IPv4.ID
				maps.DeleteFunc(others, func(address, _ string) bool { return strings.Contains(address, ".") == isV4 })
			}
		}
	}
	for _, address := range slices.Sorted(maps.Keys(others)) {
		it.note("The PTR record of %s is %s. It is left alone, as dns_ptr cannot set it by itself.", address, others[address])
	}
	if host == "" {
		return nil
	}
	if domain, named := strings.CutPrefix(host, it.Name+"."); named {
		return mapping{{key: "dns_ptr", value: host, pattern: "${name}." + domain}}
	}
	return mapping{{key: "dns_ptr", value: host}}
}
