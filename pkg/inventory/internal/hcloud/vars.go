package hcloud

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/inventory/internal/hosts"
)

// missing stands for an address that a stage_* variable does not have.
const missing = "-"

// serverVars sets the variables of the official plugin, without prefix and suffix.
func (b *builder) serverVars(server *hcloud.Server, set func(name string, value any)) {
	set("id", server.ID)
	set("name", server.Name)
	set("status", string(server.Status))
	set("labels", server.Labels)
	set("location", locationName(server))
	set("datacenter", nil) // gone from the API; the name stays defined for the playbooks that read it
	kind := serverType(server)
	set("type", kind.Name)
	set("server_type", kind.Name)
	set("architecture", string(kind.Architecture))
	if ip := publicIPv4(server); ip != "" {
		set("ipv4", ip)
	}
	if ip := publicIPv6(server); ip != "" {
		network := server.PublicNet.IPv6.Network
		bits, _ := network.Mask.Size()
		set("ipv6", ip)
		set("ipv6_network", network.IP.String())
		set("ipv6_network_mask", strconv.Itoa(bits))
	}
	set("private_networks", b.privateNetworks(server))
	if b.network != nil {
		set("private_ipv4", b.privateIP(server))
	}
	if image := server.Image; image != nil {
		set("image_id", image.ID)
		set("image_name", imageName(server))
		set("image_os_flavor", image.OSFlavor)
	}
}

func (b *builder) privateNetworks(server *hcloud.Server) []any {
	networks := make([]any, len(server.PrivateNet))
	for i, attachment := range server.PrivateNet {
		id := attachment.Network.ID
		networks[i] = map[string]any{"id": id, "name": b.networkNames[id], "ip": text(attachment.IP)}
	}
	return networks
}

// loadBalancerVars are the same for every host.
func (b *builder) loadBalancerVars(balancers []*hcloud.LoadBalancer) (map[string]any, error) {
	vars := map[string]any{}
	set := func(role, public, private string) {
		vars["stage_public_"+role+"_loadbalancer_ip"] = cmp.Or(public, missing)
		vars["stage_private_"+role+"_loadbalancer_ip"] = cmp.Or(private, missing)
	}
	set("ingress", "", "")
	owners := map[string]string{}
	for _, balancer := range balancers {
		suffix, ok := strings.CutPrefix(balancer.Name, b.StageKube+"-")
		if !ok || suffix == "" {
			continue
		}
		role := hosts.Identifier(suffix)
		if other, taken := owners[role]; taken {
			return nil, fmt.Errorf("load balancers %q and %q would both set stage_public_%s_loadbalancer_ip; rename one", other, balancer.Name, role)
		}
		owners[role] = balancer.Name
		public, private := b.balancerAddresses(balancer)
		set(role, public, private)
	}
	return vars, nil
}

func serverType(server *hcloud.Server) *hcloud.ServerType {
	return cmp.Or(server.ServerType, &hcloud.ServerType{})
}

func locationName(server *hcloud.Server) string {
	return cmp.Or(server.Location, &hcloud.Location{}).Name
}

// imageName is a snapshot's description, since it has no name.
func imageName(server *hcloud.Server) string {
	if server.Image == nil {
		return ""
	}
	return cmp.Or(server.Image.Name, server.Image.Description)
}
