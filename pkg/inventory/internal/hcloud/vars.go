package hcloud

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/redact"
)

// missing stands for an address that a stage_* variable does not have.
const missing = "-"

// serverVars sets the variables that describe a server, named as in the official plugin, without prefix and suffix.
func (b builder) serverVars(server *hcloud.Server, set func(name string, value any)) {
	set("id", server.ID)
	set("name", server.Name)
	set("status", string(server.Status))
	set("labels", b.labels(server))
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
	set("private_networks", b.project.privateNetworks(server))
	set("volumes", b.project.volumesOf(server))
	set("floating_ips", b.project.floatingIPsOf(server))
	if network := b.project.network; network != nil {
		set("private_ipv4", privateIP(server, network.ID))
	}
	if image := server.Image; image != nil {
		set("image_id", image.ID)
		set("image_name", imageName(image))
		set("image_os_flavor", image.OSFlavor)
	}
}

func (p project) privateNetworks(server *hcloud.Server) []any {
	networks := make([]any, len(server.PrivateNet))
	for i, attachment := range server.PrivateNet {
		id := attachment.Network.ID
		networks[i] = map[string]any{"id": id, "name": p.networkNames[id], "ip": ipText(attachment.IP)}
	}
	return networks
}

func (p project) volumesOf(server *hcloud.Server) (volumes []any) {
	for _, attached := range slices.SortedFunc(slices.Values(server.Volumes), func(a, b *hcloud.Volume) int { return cmp.Compare(a.ID, b.ID) }) {
		if v := p.volumes[attached.ID]; v != nil { // or it was deleted during the run
			volumes = append(volumes, map[string]any{"id": v.ID, "name": v.Name, "size": v.Size, "linux_device": v.LinuxDevice})
		}
	}
	return volumes
}

func (p project) floatingIPsOf(server *hcloud.Server) (ips []any) {
	for _, assigned := range slices.SortedFunc(slices.Values(server.PublicNet.FloatingIPs), func(a, b *hcloud.FloatingIP) int { return cmp.Compare(a.ID, b.ID) }) {
		if f := p.floatingIPs[assigned.ID]; f != nil {
			ip := ipText(f.IP)
			if f.Network != nil {
				ip = f.Network.String()
			}
			ips = append(ips, map[string]any{"id": f.ID, "name": f.Name, "type": string(f.Type), "ip": ip})
		}
	}
	return ips
}

func (b builder) labels(server *hcloud.Server) map[string]string {
	if b.common.IncludeSecrets {
		return server.Labels
	}
	return maskLabels(server.Labels)
}

// maskLabels returns the labels without the values of those that are named like a secret.
func maskLabels(labels map[string]string) map[string]string {
	masked := maps.Clone(labels)
	for key, value := range labels {
		if !slices.Contains([]string{"", "true", "false", "yes", "no"}, value) && redact.IsSecretName(key) {
			masked[key] = redact.Mask
		}
	}
	return masked
}

func serverType(server *hcloud.Server) *hcloud.ServerType {
	return cmp.Or(server.ServerType, &hcloud.ServerType{})
}

func locationName(server *hcloud.Server) string {
	return cmp.Or(server.Location, &hcloud.Location{}).Name
}

// imageName returns the description of a snapshot, which has no name. A server's image is nil once it is deleted.
func imageName(image *hcloud.Image) string {
	if image == nil {
		return ""
	}
	return cmp.Or(image.Name, image.Description)
}
