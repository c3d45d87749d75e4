package module

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/ansible"
	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/convert"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource"
	"github.com/hstage/hstage/pkg/resource/primaryip"
	"github.com/hstage/hstage/pkg/resource/server"
)

type primaryIPBrief struct {
	protectedHead
	IP           string               `json:"ip" doc:"The address, or the /64 network."`
	Type         hcloud.PrimaryIPType `json:"type" doc:"ipv4 or ipv6."`
	Location     string               `json:"location" doc:"The location's name."`
	AssigneeID   *int64               `json:"assignee_id" doc:"The id of what has it, or null."`
	AssigneeType string               `json:"assignee_type" doc:"The kind of that."`
	AutoDelete   bool                 `json:"auto_delete" doc:"Whether it is deleted with its server."`
}

func briefOfIP(ip *hcloud.PrimaryIP) primaryIPBrief {
	return primaryIPBrief{headOf(hetzner.PrimaryIPs, ip), server.Address(ip), ip.Type, ip.Location.Name, convert.OrNil(ip.AssigneeID), ip.AssigneeType, ip.AutoDelete}
}

type primaryIPResult struct {
	primaryIPBrief
	Datacenter *string `json:"datacenter" doc:"Always null."`
}

var familyOption = text("type", "Needed to create.", "ipv4", "ipv6")

func primaryIPModule() module {
	return writer[hcloud.PrimaryIP, primaryIPResult]{
		name: "primary_ip", summary: "Manage a primary IP", kind: hetzner.PrimaryIPs, plan: whole(hetzner.PrimaryIPs, []string{"type"}, planPrimaryIP),
		spec: identified(
			familyOption, text("location", "Where to create it. This or `server` is needed for that."),
			ansible.Option{Name: "datacenter", Type: ansible.Str, Deprecated: "Hetzner has removed datacenters; use location.", Doc: "Stands for its location."},
			text("server", "A stopped server to create it on. The `server` module assigns one that exists."),
			flag("auto_delete", "Delete it with its server. Off for a new one; omitted, that is left alone."), protectionOption,
		),
		result: func(_ *call, _ *hetzner.View, ip *hcloud.PrimaryIP) *primaryIPResult {
			return &primaryIPResult{primaryIPBrief: briefOfIP(ip)}
		},
	}.module()
}

func planPrimaryIP(c *call, v *converge.View, want resource.Identity, has *hcloud.PrimaryIP) (converge.Plan, error) {
	site, _, _ := strings.Cut(c.ref("datacenter"), "-")
	spec := primaryip.Spec{
		Identity: keepName(c, hetzner.PrimaryIPs, want, has), Type: c.String("type"), Location: cmp.Or(c.ref("location"), site),
		AutoDelete: given(c.Args, "auto_delete", c.Bool), Unassign: true,
	}
	if spec.Location == "" {
		spec.Server = c.ref("server")
	}
	switch err := c.needOne("server", "location", "datacenter"); {
	case has == nil && err != nil:
		return converge.Plan{}, err
	case has == nil || want.Absent || !has.AutoDelete || spec.AutoDelete != nil:
	case c.Bool("delete_protection"): // Hetzner allows only one of the two
		spec.AutoDelete = new(false)
	default:
		c.Warn(fmt.Sprintf("primary IP %q has auto_delete, and goes with its server; say auto_delete: false to keep it, or true to leave it so", has.Name))
	}
	return spec.Plan(v)
}

type primaryIPInfo struct {
	primaryIPBrief
	HomeLocation *string `json:"home_location" doc:"Always null."`
	DNSPtr       *string `json:"dns_ptr" doc:"The PTR record of its first address that has one, or null."`
}

func primaryIPInfoModule() module {
	return reader[hcloud.PrimaryIP, primaryIPInfo]{kind: hetzner.PrimaryIPs, options: selectorOption, result: func(_ *call, _ *hetzner.View, ip *hcloud.PrimaryIP) *primaryIPInfo {
		info := &primaryIPInfo{primaryIPBrief: briefOfIP(ip)}
		if len(ip.DNSPtr) > 0 {
			info.DNSPtr = new(ip.DNSPtr[slices.Min(slices.Collect(maps.Keys(ip.DNSPtr)))])
		}
		return info
	}}.module()
}
