package hcloud

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/inventory/internal/hosts"
	"github.com/hstage/hstage/pkg/suggest"
)

// builder turns servers into hosts.
type builder struct {
	Settings

	common    hosts.Settings
	selection selection
	project   project
	bastion   bastion
}

func (b builder) build(note hosts.Notes) (hosts.Inventory, error) {
	inv := hosts.Inventory{Groups: append(slices.Sorted(maps.Keys(b.ServiceGroups)), b.Group)}
	inv.Groups = append(inv.Groups, slices.Sorted(maps.Values(b.ServerGroups))...)
	servers, err := b.chosen(note)
	if err != nil {
		return inv, err
	}
	if b.bastion, err = b.findBastion(servers); err != nil {
		return inv, err
	}
	byName, err := stages(b.selection, b.project, servers)
	if err != nil {
		return inv, err
	}
	for _, server := range servers {
		stage := byName[b.selection.stageOf(server)]
		host, err := b.host(server, stage)
		if err != nil {
			return inv, err
		}
		if host.Address == "" {
			note("%s has no address that connect_with names", server.Name)
		}
		if host.Private != "" && privateIP(server, stage.network) == "" {
			note("%s has no stage_private_server_ip: it is not in its stage's network, %s", server.Name, b.project.networkNames[stage.network])
		}
		inv.Hosts = append(inv.Hosts, host)
	}
	return inv, nil
}

// chosen returns the servers that become hosts.
func (b builder) chosen(note hosts.Notes) ([]*hcloud.Server, error) {
	p := b.project
	// A playbook that creates its stage may create the network too.
	if network := b.common.Network; network != "" && p.network == nil && len(p.servers) > 0 {
		known := slices.Sorted(maps.Values(p.networkNames))
		return nil, fmt.Errorf("the project has no network %q%s", network, cmp.Or(suggest.Hint(network, known), "; it has "+hosts.Names(known)))
	}
	filters := b.filters()
	servers := slices.DeleteFunc(slices.Clone(p.servers), func(server *hcloud.Server) bool {
		reason := whyLeftOut(server, p.network, filters)
		if reason != "" {
			note("left out %s: %s", server.Name, reason)
		}
		return reason != ""
	})
	for _, f := range filters {
		if err := f.checkSpelling(p); err != nil {
			return nil, err
		}
	}
	return servers, nil
}

// whyLeftOut says why a server is no host, or returns "".
func whyLeftOut(server *hcloud.Server, network *hcloud.Network, filters []filter) string {
	switch {
	case isManual(server):
		return "it has the label manual"
	case server.Labels[hetzner.ReplacingLabel] == hetzner.Successor && server.Status == hcloud.ServerStatusOff:
		return "it has yet to take the place of a server that is being replaced"
	case network != nil && privateIP(server, network.ID) == "":
		return "it is not in the network " + network.Name
	}
	for _, f := range filters {
		if !f.allows(server) {
			return fmt.Sprintf("its %s is not among %s", f.noun, f.key)
		}
	}
	return ""
}

// varsPerHost is the most variables that a host has, without those of the load balancers.
const varsPerHost = 28

func (b builder) host(server *hcloud.Server, stage stage) (hosts.Host, error) {
	host := hosts.Host{
		Name: server.Name, Server: server.Name, ID: strconv.FormatInt(server.ID, 10), Status: string(server.Status),
		Groups: b.groups(server),
	}
	if err := b.setAddresses(&host, server, stage.network); err != nil {
		return host, err
	}
	vars := make(map[string]any, varsPerHost+len(stage.balancerVars))
	b.serverVars(server, func(name string, value any) { vars[b.HostvarsPrefix+name+b.HostvarsSuffix] = value })
	maps.Copy(vars, stage.balancerVars)
	vars["stage_server_id"] = server.ID
	vars["stage_server_ip"] = cmp.Or(publicIPv4(server), missing)
	vars["stage_private_server_ip"] = cmp.Or(privateIP(server, stage.network), missing)
	if host.Address != "" {
		vars["ansible_host"] = host.Address
		if b.AnsibleSSHHost {
			vars["ansible_ssh_host"] = hosts.AnsibleHostOf(host.Name)
		}
	}
	if host.Bastion != "" {
		maps.Copy(vars, jumpVars(host))
	}
	var err error
	host.Vars, err = hosts.EncodeVars(vars)
	return host, err
}

// setAddresses takes the private address from the stage's network, unless the server or its bastion is not in it.
func (b builder) setAddresses(host *hosts.Host, server *hcloud.Server, network int64) (err error) {
	if privateIP(server, network) == "" {
		network = b.project.preferredNetwork(server)
	}
	host.Address = b.address(server, privateIP(server, network))
	if b.isBehindBastion(server) {
		if network, err = b.sharedNetwork(server, network); err != nil {
			return err
		}
		host.Address, host.Bastion = privateIP(server, network), b.bastion.jump.String()
	}
	if host.Private = privateIP(server, network); host.Address == host.Private {
		host.Network = b.project.networkNames[network]
	}
	return nil
}
