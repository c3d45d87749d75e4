package sim

import (
	"crypto/rand"
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// Project holds resources. Projects share nothing, not even their catalogue of types and images.
type Project struct {
	sim    *Simulator
	opts   *Options
	routes routes
	bucket bucket

	locations   table[*location]
	datacenters table[*datacenter]
	serverTypes table[*serverType]
	lbTypes     table[*lbType]
	images      table[*image]
	isos        table[*iso]

	servers         table[*server]
	networks        table[*network]
	firewalls       table[*firewall]
	volumes         table[*volume]
	primaryIPs      table[*primaryIP]
	floatingIPs     table[*floatingIP]
	placementGroups table[*placementGroup]
	sshKeys         table[*sshKey]
	loadBalancers   table[*loadBalancer]
	certificates    table[*certificate]

	actions table[*action]
	pending []*action // running actions and timers, oldest first
}

func newProject(s *Simulator) *Project {
	p := &Project{sim: s, opts: &s.opts, routes: routes{}}
	p.locations.kind, p.datacenters.kind = "location", "datacenter"
	p.serverTypes.kind, p.lbTypes.kind = "server_type", "load_balancer_type"
	p.images.kind, p.isos.kind = "image", "iso"
	p.servers.kind, p.networks.kind, p.firewalls.kind = "server", "network", "firewall"
	p.volumes.kind, p.primaryIPs.kind, p.floatingIPs.kind = "volume", "primary_ip", "floating_ip"
	p.placementGroups.kind, p.sshKeys.kind = "placement_group", "ssh_key"
	p.loadBalancers.kind, p.certificates.kind, p.actions.kind = "load_balancer", "certificate", "action"

	p.stockCatalogue()
	for _, register := range []func(){
		p.routeCatalogue, p.routeImages, p.routeActions, p.routeServers, p.routeServerActions, p.routeNetworks,
		p.routeFirewalls, p.routeVolumes, p.routePrimaryIPs, p.routeFloatingIPs, p.routePlacementGroups,
		p.routeSSHKeys, p.routeLoadBalancers, p.routeCertificates,
	} {
		register()
	}
	return p
}

// Add puts a resource into the project at once, with no action, and returns its id. It refuses what
// could not exist, such as a name that is taken, but ignores quotas and what is on sale today.
func (p *Project) Add(r Resource) (int64, error) {
	p.sim.mu.Lock()
	defer p.sim.mu.Unlock()
	id, err := r.seed(p)
	if err != nil {
		return 0, fmt.Errorf("adding a %T: %w", r, err)
	}
	return id, nil
}

// AddToken lets a further token read and write the project.
func (p *Project) AddToken(token string) { p.grant(token, false) }

// AddReadOnlyToken lets token read the project.
func (p *Project) AddReadOnlyToken(token string) { p.grant(token, true) }

func (p *Project) grant(token string, readOnly bool) {
	p.sim.mu.Lock()
	defer p.sim.mu.Unlock()
	p.sim.tokens[token] = access{project: p, readOnly: readOnly}
}

// Details returns what the API hides about the server of that name, and whether there is one.
func (p *Project) Details(name string) (ServerDetails, bool) {
	p.sim.mu.Lock()
	defer p.sim.mu.Unlock()
	p.finishDue(p.opts.Now())
	s, ok := p.servers.byName[name]
	if !ok {
		return ServerDetails{}, false
	}
	details := s.details
	details.SSHKeys, details.RescueKeys = slices.Clone(details.SSHKeys), slices.Clone(details.RescueKeys)
	for _, a := range s.history {
		details.Actions = append(details.Actions, a.Command)
	}
	return details, true
}

// counters are shared by all projects and kinds, so that an id used for the wrong one finds nothing.
type counters struct {
	requests, ids int64
	ipv4s, ipv6s  uint32
}

const firstID = 100_000_000

func (p *Project) nextID() int64 {
	for {
		p.sim.counters.ids++
		id := firstID + p.sim.counters.ids
		if _, chosen := p.servers.position(id); !chosen {
			return id
		}
	}
}

// nextAddress returns an address in 198.18.0.0/15, or a /64 in 2001:db8::/32.
func (p *Project) nextAddress(family string) string {
	if family == ipv6 {
		p.sim.counters.ipv6s++
		n := p.sim.counters.ipv6s
		return netip.MustParsePrefix(fmt.Sprintf("2001:db8:%x:%x::/64", 0xa000+n>>16, n&0xffff)).String()
	}
	n := p.sim.counters.ipv4s % (2 * 256 * 250)
	p.sim.counters.ipv4s++
	return fmt.Sprintf("198.%d.%d.%d", 18+n/250/256, n/250%256, 1+n%250)
}

func newPassword() string { return strings.ToLower(rand.Text()[:20]) }
