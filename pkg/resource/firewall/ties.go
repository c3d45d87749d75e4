package firewall

import (
	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource"
)

// Ties are some of what a firewall applies to.
type Ties struct{ Servers, Selectors []string }

// PlanIn applies a firewall to these, or takes it from them, and leaves its other ties alone.
func (t Ties) PlanIn(v *converge.View, firewall int64, absent bool) (converge.Plan, error) {
	return resource.PlanPart(v, hetzner.Firewalls, firewall, Spec{}, func(d *draft) {
		var ties []tie
		var names []string
		consider := func(name string, one tie) bool {
			changes := has(d.Now.AppliedTo, one) == absent && !has(ties, one)
			if changes {
				ties, names = append(ties, one), append(names, name)
			}
			return changes
		}
		servers, _, err := converge.Resolve(v, hetzner.Servers, t.Servers)
		d.Problem("servers", err)
		for _, server := range servers {
			if consider(server.Name, tie{Type: hcloud.FirewallResourceTypeServer, Server: &hcloud.FirewallResourceServer{ID: server.ID}}) && !absent {
				d.Problem("servers", checkServer(d, server))
			}
		}
		for _, text := range t.Selectors {
			if consider(text, selectorTie(text)) && !absent {
				d.Problem("label_selectors", checkSelector(d, text))
			}
		}
		if ties != nil && absent {
			remove(d, names, ties...)
		} else if ties != nil {
			apply(d, names, ties...)
		}
	})
}

func checkServer(d *draft, server *hcloud.Server) error {
	if server.PublicNet.IPv4.ID == 0 && server.PublicNet.IPv6.ID == 0 {
		return hetzner.Refuse("private_net_only_server", "server %q has no public address, and a firewall filters only public traffic", server.Name)
	}
	return checkRoom(d, server)
}
