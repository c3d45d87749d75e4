package simtest

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
)

// Facts describe each resource of a project, by "kind name", in sorted lines.
type Facts map[string][]string

// Add adds a line.
func (f Facts) Add(resource string, format string, args ...any) {
	f[resource] = append(f[resource], fmt.Sprintf(format, args...))
	slices.Sort(f[resource])
}

// All returns what one of the All methods of a Cloud's Client gives.
func All[T any](cloud *Cloud, list func(context.Context) ([]*T, error)) []*T {
	items, err := list(context.WithoutCancel(cloud.tb.Context()))
	if err != nil {
		cloud.tb.Fatal(err)
	}
	return items
}

// Facts leaves out what Hetzner chooses, so that two projects can be compared. A private address counts as
// asked for if it ends above 100, and a PTR record if it is in example.com.
func (c *Cloud) Facts() Facts {
	api, f, names := c.Client, Facts{}, map[int64]string{}
	begin := func(kind string, id int64, name string, labels map[string]string, protected bool) string {
		title := kind + " " + name
		names[id] = name
		f.Add(title, "protected %t", protected)
		for key, value := range labels {
			if key == "hstage/user-data" {
				value = "(salted)"
			}
			f.Add(title, "label %s=%s", key, value)
		}
		return title
	}
	pointers := func(title string, hosts ...string) {
		for _, host := range hosts {
			if strings.HasSuffix(host, ".example.com") {
				f.Add(title, "ptr %s", host)
			}
		}
	}
	for _, k := range All(c, api.SSHKey.All) {
		begin("ssh_key", k.ID, k.Name, k.Labels, false)
	}
	for _, g := range All(c, api.PlacementGroup.All) {
		begin("placement_group", g.ID, g.Name, g.Labels, false)
	}
	for _, n := range All(c, api.Network.All) {
		title := begin("network", n.ID, n.Name, n.Labels, n.Protection.Delete)
		f.Add(title, "range %s with %d subnets", n.IPRange, len(n.Subnets))
		for _, s := range n.Subnets {
			f.Add(title, "subnet %s", s.IPRange)
		}
		for _, r := range n.Routes {
			f.Add(title, "route %s via %s", r.Destination, r.Gateway)
		}
	}
	for _, wall := range All(c, api.Firewall.All) {
		title := begin("firewall", wall.ID, wall.Name, wall.Labels, false)
		f.Add(title, "%d rules", len(wall.Rules))
		for _, r := range hcloud.SchemaFromFirewall(wall).Rules {
			f.Add(title, "rule %s %s", r.Protocol, slices.Sorted(slices.Values(r.SourceIPs)))
		}
		for _, tie := range wall.AppliedTo {
			if tie.LabelSelector != nil {
				f.Add(title, "selects %s", tie.LabelSelector.Selector)
			}
		}
	}
	for _, ip := range All(c, api.PrimaryIP.All) {
		if len(ip.Labels) > 0 || ip.AssigneeID == 0 {
			pointers(begin("primary_ip", ip.ID, ip.Name, ip.Labels, ip.Protection.Delete), slices.Collect(maps.Values(ip.DNSPtr))...)
		}
	}
	for _, s := range All(c, api.Server.All) {
		title := begin("server", s.ID, s.Name, s.Labels, s.Protection.Delete)
		f.Add(title, "type %s", s.ServerType.Name)
		f.Add(title, "status %s", s.Status)
		f.Add(title, "backups %t", s.BackupWindow != "")
		f.Add(title, "ipv4 %t %s", s.PublicNet.IPv4.ID != 0, names[s.PublicNet.IPv4.ID])
		f.Add(title, "%d networks", len(s.PrivateNet))
		pointers(title, s.PublicNet.IPv4.DNSPtr)
		for _, n := range s.PrivateNet {
			f.Add(title, "in %s", names[n.Network.ID])
			if n.IP.To4()[3] > 100 {
				f.Add(title, "at %s", n.IP)
			}
		}
		for _, wall := range s.PublicNet.Firewalls {
			f.Add(title, "firewall %s", names[wall.Firewall.ID])
		}
		if s.PlacementGroup != nil {
			f.Add(title, "group %s", s.PlacementGroup.Name)
		}
	}
	for _, image := range All(c, api.Image.All) {
		if image.Type == hcloud.ImageTypeSnapshot {
			delete(image.Labels, "hstage/snapshot-of") // an id
			f.Add(begin("snapshot", image.ID, image.Description, image.Labels, image.Protection.Delete), "status %s", image.Status)
		}
	}
	for _, v := range All(c, api.Volume.All) {
		title := begin("volume", v.ID, v.Name, v.Labels, v.Protection.Delete)
		if f.Add(title, "size %d", v.Size); v.Server != nil {
			f.Add(title, "on %s", names[v.Server.ID])
		}
	}
	for _, ip := range All(c, api.FloatingIP.All) {
		title := begin("floating_ip", ip.ID, ip.Name, ip.Labels, ip.Protection.Delete)
		if pointers(title, slices.Collect(maps.Values(ip.DNSPtr))...); ip.Server != nil {
			f.Add(title, "on %s", names[ip.Server.ID])
		}
	}
	for _, b := range All(c, api.LoadBalancer.All) {
		title := begin("load_balancer", b.ID, b.Name, b.Labels, b.Protection.Delete)
		f.Add(title, "type %s %s public %t", b.LoadBalancerType.Name, b.Algorithm.Type, b.PublicNet.Enabled)
		f.Add(title, "%d services, %d targets", len(b.Services), len(b.Targets))
		pointers(title, b.PublicNet.IPv4.DNSPtr)
		for _, n := range b.PrivateNet {
			if f.Add(title, "in %s", names[n.Network.ID]); n.IP.To4()[3] > 100 {
				f.Add(title, "at %s", n.IP)
			}
		}
		for _, s := range b.Services {
			f.Add(title, "service %s %d to %d, %d retries", s.Protocol, s.ListenPort, s.DestinationPort, s.HealthCheck.Retries)
		}
		for _, t := range b.Targets {
			if t.Server != nil {
				f.Add(title, "target %s private %t", names[t.Server.Server.ID], t.UsePrivateIP)
			}
		}
	}
	return f
}
