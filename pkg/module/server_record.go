package module

import (
	"cmp"
	"context"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/convert"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource"
	"github.com/hstage/hstage/pkg/resource/server"
)

// serverBrief is what the official modules return for a server among others.
type serverBrief struct {
	head
	Status        hcloud.ServerStatus `json:"status" doc:"Such as running or off."`
	ServerType    string              `json:"server_type" doc:"The type's name."`
	Image         *string             `json:"image" doc:"The image's name; null for a snapshot or a deleted image."`
	Location      string              `json:"location" doc:"The location's name."`
	Datacenter    *string             `json:"datacenter" doc:"Always null."`
	IPv4Address   *string             `json:"ipv4_address" doc:"The public address, or null."`
	IPv6          *string             `json:"ipv6" doc:"The public /64 network, or null."`
	RescueEnabled bool                `json:"rescue_enabled" doc:"Whether the next boot enters the rescue system."`
	BackupWindow  *string             `json:"backup_window" doc:"The hours of the daily backup in UTC, such as 22-02; null without backups."`
}

// record is a server as the official module returns it.
type record struct {
	serverBrief
	Created             *string       `json:"created" doc:"When it was created, in ISO 8601."`
	PrivateNetworks     []string      `json:"private_networks" doc:"The networks' names."`
	PrivateNetworksInfo []addressInfo `json:"private_networks_info" doc:"Where it is in each."`
	PlacementGroup      *string       `json:"placement_group" doc:"The group's name, or null."`
	DeleteProtection    bool          `json:"delete_protection" doc:"Whether it is protected against deletion."`
	RebuildProtection   bool          `json:"rebuild_protection" doc:"Whether it is protected against a rebuild."`
}

type addressInfo struct {
	Name string `json:"name" doc:"The network's name."`
	IP   string `json:"ip" doc:"The server's address there."`
}

// describeServers pairs each outcome with its server as it is now.
func describeServers(ctx context.Context, c *call, run *converge.Run) []outcome {
	outcomes := make([]outcome, len(run.Outcomes))
	for i, s := range converge.Current(ctx, run, hetzner.Servers) {
		o := &outcomes[i]
		o.Outcome = run.Outcomes[i]
		if s = cmp.Or(s, previewed[hcloud.Server](c, o.Outcome)); s != nil {
			// The plan has read its networks. One that cannot be read now goes by its id.
			_ = o.Project.Read(ctx, func(v *hetzner.View) { o.server = describeServer(c, v, s) })
		}
	}
	return outcomes
}

func briefOf(s *hcloud.Server) serverBrief {
	return serverBrief{
		head: headOf(hetzner.Servers, s).head, Status: s.Status, ServerType: s.ServerType.Name, Location: s.Location.Name,
		Image:         convert.OrNil(cmp.Or(s.Image, &hcloud.Image{}).Name),
		IPv4Address:   convert.OrNil(server.Address(server.PrimaryIP(s, hcloud.PrimaryIPTypeIPv4))),
		IPv6:          convert.OrNil(server.Address(server.PrimaryIP(s, hcloud.PrimaryIPTypeIPv6))),
		RescueEnabled: s.RescueEnabled, BackupWindow: convert.OrNil(s.BackupWindow),
	}
}

func describeServer(_ *call, v *hetzner.View, s *hcloud.Server) *record {
	resource.ListIfSeveral(v, hetzner.Networks, len(s.PrivateNet))
	addresses := each(s.PrivateNet, func(n hcloud.ServerPrivateNet) addressInfo {
		return addressInfo{nameOf(v, hetzner.Networks, n.Network.ID), n.IP.String()}
	})
	return &record{
		briefOf(s), isoTime(s.Created), each(addresses, func(a addressInfo) string { return a.Name }), addresses,
		convert.OrNil(cmp.Or(s.PlacementGroup, &hcloud.PlacementGroup{}).Name), s.Protection.Delete, s.Protection.Rebuild,
	}
}

func serverInfoModule() module {
	return reader[hcloud.Server, record]{kind: hetzner.Servers, options: selectorOption, result: describeServer}.module()
}
