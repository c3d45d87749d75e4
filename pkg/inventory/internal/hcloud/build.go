package hcloud

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/internal/hetzner"
	"github.com/hstage/hstage/internal/suggest"
	"github.com/hstage/hstage/pkg/inventory/internal/hosts"
)

// builder turns servers into hosts.
type builder struct {
	Settings

	network      *hcloud.Network // nil unless the config picks one
	networkNames map[int64]string
	selected     map[int64]bool
	balancerVars map[string]any
}

func build(settings Settings, network string, p project, note hosts.Notes) (hosts.Inventory, error) {
	b, err := newBuilder(settings, network, p)
	if err != nil {
		return hosts.Inventory{}, err
	}
	inv := hosts.Inventory{Groups: append(slices.Sorted(maps.Keys(b.ServiceGroups)), b.Group)}
	for _, server := range p.servers {
		if reason := b.excludes(server); reason != "" {
			note("left out %s: %s", server.Name, reason)
			continue
		}
		host, err := b.host(server)
		if err != nil {
			return hosts.Inventory{}, err
		}
		if host.Address == "" {
			note("%s has no address that connect_with names", server.Name)
		}
		inv.Hosts = append(inv.Hosts, host)
	}
	return inv, nil
}

func newBuilder(settings Settings, network string, p project) (*builder, error) {
	b := &builder{Settings: settings, networkNames: map[int64]string{}, selected: map[int64]bool{}}
	for _, n := range p.networks {
		b.networkNames[n.ID] = n.Name
	}
	for _, n := range p.selected {
		b.selected[n.ID] = true
	}
	if network != "" {
		if b.network = hetzner.Networks.Pick(p.networks, network); b.network == nil {
			return nil, fmt.Errorf("the project has no network %q%s", network, suggest.Hint(network, slices.Sorted(maps.Values(b.networkNames))))
		}
	}
	var err error
	b.balancerVars, err = b.loadBalancerVars(p.loadBalancers)
	return b, err
}

// excludes says why a server is no host, or returns "".
func (b *builder) excludes(server *hcloud.Server) string {
	allows := func(filter []string, values ...string) bool {
		return len(filter) == 0 || slices.ContainsFunc(values, func(v string) bool { return v != "" && slices.Contains(filter, v) })
	}
	image := cmp.Or(server.Image, &hcloud.Image{})
	_, manual := server.Labels["manual"]
	switch {
	case manual:
		return "it has the label manual"
	case b.network != nil && b.privateIP(server) == "":
		return "it is not in the network " + b.network.Name
	case !allows(b.Locations, locationName(server)):
		return "its location is not among locations"
	case !allows(b.Types, serverType(server).Name):
		return "its type is not among types"
	case !allows(b.Images, imageName(server), image.OSFlavor):
		return "its image is not among images"
	}
	return ""
}

// varsPerHost is room for all but the load balancers' variables.
const varsPerHost = 24

func (b *builder) host(server *hcloud.Server) (hosts.Host, error) {
	host := hosts.Host{
		Name: server.Name, Server: server.Name, ID: strconv.FormatInt(server.ID, 10), Status: string(server.Status),
		Groups: b.groups(server), Address: b.address(server), Private: b.privateIP(server),
	}
	vars := make(map[string]any, varsPerHost+len(b.balancerVars))
	b.serverVars(server, func(name string, value any) { vars[b.HostvarsPrefix+name+b.HostvarsSuffix] = value })
	maps.Copy(vars, b.balancerVars)
	vars["stage_server_id"] = server.ID
	vars["stage_server_ip"] = cmp.Or(publicIPv4(server), missing)
	vars["stage_private_server_ip"] = cmp.Or(host.Private, missing)
	if host.Address != "" {
		vars["ansible_host"] = host.Address
		if b.AnsibleSSHHost {
			vars["ansible_ssh_host"] = host.Address
		}
	}
	var err error
	host.Vars, err = hosts.EncodeVars(vars)
	return host, err
}
