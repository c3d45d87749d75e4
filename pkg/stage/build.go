package stage

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/convert"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource"
	"github.com/hstage/hstage/pkg/resource/firewall"
	"github.com/hstage/hstage/pkg/resource/floatingip"
	"github.com/hstage/hstage/pkg/resource/loadbalancer"
	"github.com/hstage/hstage/pkg/resource/network"
	"github.com/hstage/hstage/pkg/resource/placementgroup"
	"github.com/hstage/hstage/pkg/resource/primaryip"
	"github.com/hstage/hstage/pkg/resource/rdns"
	"github.com/hstage/hstage/pkg/resource/server"
	"github.com/hstage/hstage/pkg/resource/sshkey"
	"github.com/hstage/hstage/pkg/resource/volume"
	"github.com/hstage/hstage/pkg/stage/file"
	"github.com/hstage/hstage/pkg/suggest"
)

// A phase is a place in the order of planning. A plan sees what the earlier ones leave, and waits only for
// those that it needs, so the phases overlap in a run.
type phase int

const (
	first           phase = iota // primary IPs, and what must be done to a volume before it leaves its server
	deletingHolders              // balancers and servers that go, which frees what they have
	beforeServers
	existingServers // they may give up what a new one wants
	newServers
	afterServers
	pointers // PTR records
	deletingTheRest
	phases
)

// builder turns a survey's items into tasks for the engine.
type builder struct {
	*survey
	tasks [phases][]converge.Resource

	members   map[[2]string][]*item // by kind and the key in the file
	byName    map[[2]string]*item
	ips       map[*item][]*item            // each server's declared primary IPs
	loose     map[string]*item             // by reference: the volumes that are to be on no server
	waitsFor  map[int64][]converge.Address // by server: what it must not lose before that is labelled
	selectors []string                     // those of the file's firewalls
}

func (s *survey) tasks() []converge.Resource {
	b := &builder{
		survey: s, members: map[[2]string][]*item{}, byName: map[[2]string]*item{},
		ips: map[*item][]*item{}, loose: map[string]*item{}, waitsFor: map[int64][]converge.Address{},
	}
	wanted := slices.DeleteFunc(slices.Clone(s.items), func(it *item) bool { return it.want == nil })
	for _, it := range wanted {
		entry := [2]string{it.kind, it.want.Entry}
		b.members[entry], b.byName[[2]string{it.kind, it.name}] = append(b.members[entry], it), it
	}
	var specs []serverTask
	for _, it := range wanted {
		if it.problems != nil { // it has no resource that it could be planned on
			b.add(first, it, nil)
			continue
		}
		b.addWanted(it)
		if it.want.DNSPtr != "" {
			b.add(pointers, it, rdns.Spec{Kind: it.kind, Owner: it.ref(), Host: it.want.DNSPtr})
		}
	}
	for _, it := range wanted {
		if member, isServer := it.want.Settings.(file.Member); isServer && (it.have != nil || it.problems == nil) {
			specs = append(specs, serverTask{it, b.server(it, member)})
		}
	}
	if s.Replace != nil {
		b.addReplacements(specs)
	} else {
		for _, t := range specs {
			b.addServer(t.item, t.Spec)
		}
	}
	for _, it := range b.items {
		if it.goes && !s.deleteNothing {
			b.addDeletion(it)
		}
	}
	return slices.Concat(b.tasks[:]...)
}

type serverTask struct {
	*item
	server.Spec
}

func (b *builder) add(at phase, it *item, spec converge.Resource) *task {
	t := &task{item: it, spec: spec, survey: b.survey, waitsFor: b.waitsFor}
	b.tasks[at] = append(b.tasks[at], t)
	return t
}

func (b *builder) identity(it *item, protected *bool) resource.Identity {
	identity := resource.Identity{Name: it.name, Labels: b.labels(it), Protected: protected}
	if it.have != nil {
		identity.ID = it.have.ID
	}
	return identity
}

func (b *builder) addWanted(it *item) {
	switch e := it.want.Settings.(type) {
	case sshkey.Key:
		b.addKey(it, e)
	case file.Network:
		b.addNetwork(it, e)
	case file.Firewall:
		b.addFirewall(it, e)
	case file.PlacementGroup:
		b.add(beforeServers, it, placementgroup.Spec{Identity: b.identity(it, nil)})
	case file.Volume:
		b.addVolume(it, e)
	case file.PrimaryIP:
		b.addPrimaryIP(it, e)
	case file.FloatingIP:
		b.addFloatingIP(it, e)
	case file.LoadBalancer:
		b.addLoadBalancer(it, e)
	}
}

func (b *builder) addKey(it *item, key sshkey.Key) {
	if key.Fingerprint == "" {
		it.problems.Add("", converge.ErrBlocked) // the file has said why
		b.add(first, it, nil)
		return
	}
	spec := sshkey.Spec{Name: it.name, Labels: b.labels(it), Key: key}
	it.name, it.have = spec.NameIn(b.view), hetzner.SSHKeys.Entry(key.In(b.view))
	b.add(beforeServers, it, spec)
}

func (b *builder) addNetwork(it *item, e file.Network) {
	spec := network.Spec{
		Identity: b.identity(it, e.Protected), IPRange: e.IPRange, ExposeRoutes: e.ExposeRoutes, Location: b.file.Location, KeepOtherSubnets: true,
		Subnets: convert.Each(e.Subnets, func(s file.Short[file.Subnet]) network.Subnet { return network.Subnet(s.Value) }),
		Routes:  convert.Each(e.Routes, func(r file.Route) network.Route { return network.Route(r) }),
	}
	b.add(beforeServers, it, spec)
	if it.have != nil { // an old subnet goes once its members have left
		exact := spec
		exact.KeepOtherSubnets = false
		b.add(deletingTheRest, it, exact)
	}
}

func (b *builder) addFirewall(it *item, e file.Firewall) {
	spec := firewall.Spec{
		Identity: b.identity(it, nil), KeepOtherSelectors: true,
		Selectors: convert.Each(e.ApplyTo, func(a file.Short[file.ApplyTo]) string { return b.file.Expand(it.want, "apply_to", a.Value.Selector) }),
		Rules: convert.Each(e.Rules, func(r file.Rule) firewall.Rule {
			return firewall.Rule{Direction: r.Direction, Protocol: r.Protocol, Description: r.Description, Ports: r.Ports, SourceIPs: r.SourceIPs, DestinationIPs: r.DestinationIPs}
		}),
	}
	b.add(beforeServers, it, spec)
	if it.have != nil { // an old selector goes once the servers have their new firewalls
		exact := spec
		exact.KeepOtherSelectors = false
		b.add(afterServers, it, exact)
	}
	if !it.held() {
		b.selectors = append(b.selectors, spec.Selectors...)
	}
}

// location returns where a resource should be that the file may give to a server. One that exists is not
// held to its server's, which is only a default.
func (b *builder) location(it *item, own string, holder *item) string {
	switch {
	case own != "":
		return own
	case holder == nil:
		return b.file.Location
	case it.have != nil:
		return ""
	case holder.have != nil:
		return holder.have.Record.(*hcloud.Server).Location.Name
	}
	return b.place(holder.want.Settings.(file.Member)).PreferredLocation()
}

func (b *builder) addVolume(it *item, e file.Volume) {
	holder := b.tied(it, e.Tie)
	if e.Server != nil && *e.Server == "" {
		b.loose[it.ref()] = it
	}
	spec := volume.Spec{Identity: b.identity(it, e.Protected), Size: e.Size, Format: e.Format, Automount: e.Automount, Location: b.location(it, e.Location, holder)}
	if holder != nil && holder.have == nil && e.Location == "" && len(holder.want.Settings.(file.Member).Fallbacks) > 0 {
		spec.Location = ""
	}
	if spec.Location != "" || it.have != nil || holder == nil {
		b.add(beforeServers, it, spec)
	}
	spec.Server = tieRef(e.Tie, holder)
	if spec.Server != nil {
		b.add(afterServers, it, spec).concerns = []*item{holder, b.holderOf(it)}
	}
}

// holderOf returns the item of the server that has a volume or an IP now, or nil.
func (b *builder) holderOf(it *item) *item {
	var holder *hcloud.Server
	switch r := cmp.Or(it.have, &hetzner.Entry{}).Record.(type) {
	case *hcloud.Volume:
		holder = r.Server
	case *hcloud.FloatingIP:
		holder = r.Server
	case *hcloud.PrimaryIP:
		holder = &hcloud.Server{ID: r.AssigneeID}
	}
	return b.itemOf(servers, cmp.Or(holder, &hcloud.Server{}).ID)
}

func (b *builder) addPrimaryIP(it *item, e file.PrimaryIP) {
	holder := b.tied(it, e.Tie)
	switch {
	case e.Server != nil && *e.Server == "":
		it.problems.Add("server", fmt.Errorf(`a server gives up a primary IP through its own key, as with %s: ""`, cmp.Or(e.Type, "ipv4")))
	case holder != nil && holder.want == nil:
		it.problems.Add("server", fmt.Errorf("%s is not in the file, and would have to be stopped for a primary IP", holder))
	case holder != nil:
		b.ips[holder] = append(b.ips[holder], it)
	}
	if it.have == nil {
		b.newIPs = append(b.newIPs, it)
	}
	current := b.holderOf(it)
	if holder != nil && holder != current { // the server's plan assigns it, so --target needs that too
		holder.keys = append(holder.keys, it.keys...)
	}
	outlives := !e.AutoDelete || current != nil && current.goes
	b.add(first, it, primaryip.Spec{Identity: b.identity(it, e.Protected), Type: e.Type, Location: b.location(it, e.Location, holder), AutoDelete: new(!outlives)})
	if current != nil {
		b.waitsFor[current.have.ID] = append(b.waitsFor[current.have.ID], it.address())
	}
}

func (b *builder) addFloatingIP(it *item, e file.FloatingIP) {
	holder := b.tied(it, e.Tie)
	spec := floatingip.Spec{Identity: b.identity(it, e.Protected), Type: e.Type, HomeLocation: b.location(it, e.HomeLocation, holder), Description: e.Description}
	b.add(beforeServers, it, spec)
	spec.Server = tieRef(e.Tie, holder)
	if spec.Server != nil {
		b.add(afterServers, it, spec).concerns = []*item{holder, b.holderOf(it)}
	}
	if holder != nil {
		holder.namedBy = append(holder.namedBy, it)
	}
}

func (b *builder) addLoadBalancer(it *item, e file.LoadBalancer) {
	spec := loadbalancer.Spec{Identity: b.identity(it, e.Protected), Type: e.Type, Algorithm: e.Algorithm, Location: e.Location, Zone: e.Zone, Services: e.Services}
	if e.Zone == "" {
		spec.Location = cmp.Or(e.Location, b.file.Location)
	}
	if e.DisablePublic != nil {
		spec.Public = new(!*e.DisablePublic)
	}
	switch has, _ := cmp.Or(it.have, &hetzner.Entry{}).Record.(*hcloud.LoadBalancer); {
	case e.Network != nil && e.Network.Value == file.Place{}, e.Network == nil && has != nil && len(has.PrivateNet) > 0 && b.goes(networks, has.PrivateNet[0].Network.ID):
		spec.Network = &network.Attachment{}
	case e.Network != nil:
		spec.Network = b.attachment(it, "network", file.Attachment{Place: e.Network.Value}, 0)
	}
	// A particular address takes a call of its own, which need not wait for the servers.
	if it.have == nil && spec.Network != nil && !spec.Network.Plain() {
		b.add(beforeServers, it, spec)
	}
	for i, t := range e.Targets {
		spec.Targets = append(spec.Targets, b.target(it, fmt.Sprintf("targets[%d]", i), t))
	}
	if e.Targets != nil && spec.Targets == nil {
		spec.Targets = []loadbalancer.Target{}
	}
	b.add(afterServers, it, spec)
}

func (b *builder) target(it *item, key string, t file.Target) loadbalancer.Target {
	target := loadbalancer.Target{LabelSelector: b.file.Expand(it.want, key, t.Selector), IP: t.IP, UsePrivateIP: t.UsePrivateIP}
	var members []*item
	switch _, known := b.file.Servers[t.Group]; {
	case len(slices.DeleteFunc([]string{t.Group, t.Server, t.Selector, t.IP}, func(text string) bool { return text == "" })) != 1:
		it.problems.Add(key, errOneTarget)
	case t.Server != "":
		if found := b.find(it, key+".server", servers, t.Server); found != nil {
			members = []*item{found}
		}
	case t.Group != "" && !known:
		it.problems.Add(key+".servers", fmt.Errorf("the file has no group of servers %q%s", t.Group, suggest.Hint(t.Group, slices.Sorted(maps.Keys(b.file.Servers)))))
	default:
		members = b.members[[2]string{servers, t.Group}]
	}
	for _, member := range members {
		target.Servers, member.namedBy = append(target.Servers, member.ref()), append(member.namedBy, it)
	}
	return target
}

var errOneTarget = errors.New("give one of servers, server, label_selector and ip")

// goes reports whether a resource is to be deleted, and is not on hold.
func (b *builder) goes(kind string, id int64) bool {
	it := b.itemOf(kind, id)
	return it != nil && it.goes && !it.held()
}
