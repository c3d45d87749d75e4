package stage

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource/network"
	"github.com/hstage/hstage/pkg/resource/server"
	"github.com/hstage/hstage/pkg/stage/expiry"
	"github.com/hstage/hstage/pkg/stage/file"
)

// A server moves in two plans. The first makes its successor, which stays off under another name, and only then
// deletes the server: a location without capacity costs nothing. The second gives the successor the name and the
// private addresses, which it has carried in labels, and starts it.
const (
	// addressPrefix is followed by a private address. The value is its network's id, with aliasSuffix for an alias.
	addressPrefix = hetzner.OwnPrefix + "address-"
	aliasSuffix   = ".alias"
)

func isSuccessor(s *hcloud.Server) bool { return s.Labels[hetzner.ReplacingLabel] == hetzner.Successor }

func (b *builder) addMove(it *item, spec server.Spec, marks map[string]string) {
	have := it.have.Record.(*hcloud.Server)
	if err := b.checkMove(it, spec); err != nil {
		it.problems.Add("location", fmt.Errorf("%s cannot move to %s: %w", it.name, spec.PreferredLocation(), err))
	}
	if it.successor == nil {
		it.successor = &item{kind: servers, name: fmt.Sprintf("%.50s-new", it.name), want: it.want, predecessor: it}
		b.items = append(b.items, it.successor)
		next := b.successorOf(it, spec, marks)
		b.add(newServers, it.successor, newServer{next, isPublic(it.successor, next), b.selects(next.Labels)})
	}
	next := it.successor
	next.untouched, next.replaced, next.note = "", true, "it takes the name and the private addresses of "+it.name
	b.waitsFor[have.ID] = append(b.waitsFor[have.ID], next.address())
	b.add(deletingTheRest, it, server.Spec{ID: &have.ID, State: server.Absent, Ready: spec.Ready, Peers: spec.Peers, Turns: spec.Turns})
	b.followMove(it)
}

// followMove adds what names the server to the plan, since it knows the server by its id.
func (b *builder) followMove(it *item) {
	for _, other := range it.namedBy {
		other.replaced = true
	}
}

func (b *builder) checkMove(it *item, spec server.Spec) error {
	have := it.have.Record.(*hcloud.Server)
	keepsIP := func(id int64) bool {
		ip := hetzner.PrimaryIPs.EntryWithID(b.view, id)
		return ip != nil && (!hasAutoDelete(ip) || len(ip.Labels) > 0)
	}
	named := *cmp.Or(spec.IPv4.Ref, new("")) + *cmp.Or(spec.IPv6.Ref, new(""))
	otherZone := slices.ContainsFunc(spec.Locations(), func(ref string) bool {
		location := hetzner.Locations.Pick(hetzner.Locations.All(b.view, nil), ref)
		return location != nil && location.NetworkZone != have.Location.NetworkZone
	})
	switch {
	case len(have.Volumes)+len(spec.Volumes) > 0:
		return fmt.Errorf("it has a volume, which stays in %s", have.Location.Name)
	case named != "" || keepsIP(have.PublicNet.IPv4.ID) || keepsIP(have.PublicNet.IPv6.ID):
		return fmt.Errorf("it has a primary IP of its own, which stays in %s", have.Location.Name)
	case otherZone && len(have.PrivateNet)+len(have.LoadBalancers)+len(have.PublicNet.FloatingIPs) > 0:
		return fmt.Errorf("its private addresses, load balancers and floating IPs are tied to the zone %s", have.Location.NetworkZone)
	case have.PlacementGroup != nil && spec.PlacementGroup == nil:
		return errors.New("it would leave its placement group; name that in the file first")
	case have.BackupWindow != "" && !b.AllowDataLoss:
		return AllowDataLoss.For(errors.New("that loses its backups"))
	}
	return nil
}

// successorOf returns the new server. It has what the file leaves open from the old one.
func (b *builder) successorOf(it *item, spec server.Spec, marks map[string]string) server.Spec {
	have := it.have.Record.(*hcloud.Server)
	spec.ID, spec.Name, spec.State, spec.Networks, spec.PlacementGroup, spec.Protected = nil, it.successor.name, server.Created, nil, nil, nil
	spec.Type, spec.Backups = cmp.Or(spec.Type, have.ServerType.Name), cmp.Or(spec.Backups, new(have.BackupWindow != ""))
	spec.SSHKeys = b.keysOf(it, it.want.Settings.(file.Member))
	spec.IPv4.Enable = cmp.Or(spec.IPv4.Enable, new(have.PublicNet.IPv4.ID != 0))
	spec.IPv6.Enable = cmp.Or(spec.IPv6.Enable, new(have.PublicNet.IPv6.ID != 0))
	if spec.Firewalls == nil {
		spec.Firewalls = []string{}
		for _, e := range b.entries[firewalls] {
			if server.AppliedDirectly(e.Record.(*hcloud.Firewall).AppliedTo, have.ID) {
				spec.Firewalls = append(spec.Firewalls, strconv.FormatInt(e.ID, 10))
			}
		}
	}
	spec.Labels = maps.Clone(spec.Labels)
	spec.Labels[hetzner.ReplacingLabel], spec.Labels[replaceLabel] = hetzner.Successor, b.Replace.label("todo")
	if marks[nodeLabel] != "" {
		spec.Labels[nodeLabel] = marks[nodeLabel]
	}
	if have.Labels[expiry.TimeLabel] != "" {
		maps.Copy(spec.Labels, expiry.Parse(have.Labels).Labels())
	}
	for _, n := range have.PrivateNet {
		spec.Labels[addressPrefix+n.IP.String()] = fmt.Sprint(n.Network.ID)
		for _, alias := range n.Aliases {
			spec.Labels[addressPrefix+alias.String()] = fmt.Sprint(n.Network.ID, aliasSuffix)
		}
	}
	return spec
}

// addSuccessor plans a successor whose predecessor has gone.
func (b *builder) addSuccessor(it *item, spec server.Spec) {
	stated := spec.Networks != nil
	for _, key := range slices.Sorted(maps.Keys(it.have.Labels)) {
		text, isAddress := strings.CutPrefix(key, addressPrefix)
		ip, err := netip.ParseAddr(text)
		if !isAddress || err != nil {
			continue
		}
		id, isAlias := strings.CutSuffix(it.have.Labels[key], aliasSuffix)
		at := slices.IndexFunc(spec.Networks, func(a network.Attachment) bool { return a.Network == id })
		if at < 0 && !stated {
			at, spec.Networks = len(spec.Networks), append(spec.Networks, network.Attachment{Network: id})
		}
		switch {
		case at < 0:
		case !isAlias && spec.Networks[at].Accepts(ip):
			spec.Networks[at].IP = ip
		case isAlias && !b.statesAliases(it):
			spec.Networks[at].Aliases = append(spec.Networks[at].Aliases, ip)
		}
	}
	spec.State = server.Started
	b.addServer(it, spec)
	b.followMove(it)
}

func (b *builder) statesAliases(it *item) bool {
	return slices.ContainsFunc(it.want.Settings.(file.Member).Networks, func(n file.Short[file.Attachment]) bool { return n.Value.Aliases != nil })
}
