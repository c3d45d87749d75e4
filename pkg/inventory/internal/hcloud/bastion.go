package hcloud

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/inventory/internal/hosts"
	"github.com/hstage/hstage/pkg/suggest"
)

// bastion is the jump host. The zero value is none.
type bastion struct {
	jump   jumpHost
	server *hcloud.Server // nil if it is not known to be a server of the project
}

// lookUpBastion also finds a server that is no host, such as one that several stages share.
func (s *Source) lookUpBastion(v *hetzner.View, p *project) {
	jump, err := parseJumpHost(s.settings.Bastion)
	if err != nil || len(p.servers) == 0 {
		return
	}
	if at := slices.IndexFunc(p.servers, func(server *hcloud.Server) bool { return p.isKnownAs(server, jump.host) }); at >= 0 {
		p.bastion = p.servers[at]
	} else if !jump.isAddress() {
		p.bastion = hetzner.Servers.Named(v, jump.host)
	}
}

// isKnownAs reports whether host is the server's name, or one of its addresses.
func (p *project) isKnownAs(server *hcloud.Server, host string) bool {
	return slices.Contains([]string{server.Name, publicIPv4(server), publicIPv6(server)}, host) ||
		slices.ContainsFunc(server.PrivateNet, func(n hcloud.ServerPrivateNet) bool { return ipText(n.IP) == host }) ||
		slices.ContainsFunc(server.PublicNet.FloatingIPs, func(ip *hcloud.FloatingIP) bool {
			return p.floatingIPs[ip.ID] != nil && ipText(p.floatingIPs[ip.ID].IP) == host
		})
}

// findBastion turns the key bastion into what ssh connects to.
func (b builder) findBastion(servers []*hcloud.Server) (bastion, error) {
	needed := slices.ContainsFunc(servers, b.needsBastion)
	// A playbook that creates its stage may create the bastion too.
	if b.Bastion == "" || len(servers) == 0 || b.common.AllowEmpty && !needed {
		return bastion{}, nil
	}
	jump, err := parseJumpHost(b.Bastion)
	server := b.project.bastion
	switch {
	case err != nil || jump.isAddress() || server == nil && strings.Contains(jump.host, "."):
		return bastion{jump, server}, err
	case server == nil:
		names := make([]string, len(servers))
		for i, s := range servers {
			names[i] = s.Name
		}
		return bastion{}, fmt.Errorf("the bastion %q is no server of the project, no address and no domain name%s",
			jump.host, cmp.Or(suggest.Hint(jump.host, names), "; the hosts are "+hosts.Names(names)))
	case publicIP(server) == "":
		return bastion{}, fmt.Errorf("the bastion %q has no public address; name another server, or give an address at which ssh reaches it", jump.host)
	}
	jump.host = cmp.Or(b.address(server, ""), publicIP(server))
	if !jump.isAddress() && !hetzner.IsHostName(jump.host) { // a PTR record is the cloud's text
		jump.host = publicIP(server)
	}
	return bastion{jump, server}, nil
}

// needsBastion reports whether a server can be reached only at a private address, as far as connect_with allows.
func (s Settings) needsBastion(server *hcloud.Server) bool {
	if len(server.PrivateNet) == 0 {
		return false
	}
	private := ipText(server.PrivateNet[0].IP)
	return publicIP(server) == "" || cmp.Or(s.address(server, private), private) == private
}

// sharedNetwork returns the network in which the bastion reaches a server: the preferred one, if it can.
// In any other, the server's address could lead to another machine.
func (b builder) sharedNetwork(server *hcloud.Server, preferred int64) (int64, error) {
	jump := b.bastion.server
	if jump == nil || privateIP(jump, preferred) != "" {
		return preferred, nil
	}
	if network := b.project.network; network != nil {
		return 0, fmt.Errorf("the bastion %q is not in the network %s; attach it, or name another", jump.Name, network.Name)
	}
	for _, attachment := range server.PrivateNet {
		if privateIP(jump, attachment.Network.ID) != "" {
			return attachment.Network.ID, nil
		}
	}
	return 0, fmt.Errorf("the bastion %q shares no network with server %q, which is in %s; attach the bastion, or leave the server out with network or label_selector",
		jump.Name, server.Name, hosts.Names(b.project.networksOf([]*hcloud.Server{server})))
}

// isBehindBastion reports whether a server is reached through the bastion.
func (b builder) isBehindBastion(server *hcloud.Server) bool {
	return b.bastion != bastion{} && server != b.bastion.server && b.needsBastion(server)
}

func jumpVars(host hosts.Host) map[string]any {
	return map[string]any{
		"ansible_ssh_common_args": "-o ProxyJump=" + host.Bastion,
		// Ansible names a shared connection by its address alone, which another stage may have behind its own bastion.
		"ansible_control_path": "%(directory)s/" + host.ID + "-%%r-%%p",
	}
}
