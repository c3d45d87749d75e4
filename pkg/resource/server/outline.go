package server

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
)

// Outline is a server as a diff shows it. Its lists are sorted.
type Outline struct {
	Name           string              `json:"name"`
	Status         hcloud.ServerStatus `json:"status"`
	Type           string              `json:"server_type"`
	Disk           int                 `json:"disk_gb"`
	Image          string              `json:"image,omitempty"`
	Location       string              `json:"location"`
	IPv4           string              `json:"ipv4_address,omitempty"`
	IPv6           string              `json:"ipv6,omitempty"`
	Labels         map[string]string   `json:"labels"`
	Networks       []PrivateNetwork    `json:"private_networks,omitempty"`
	Firewalls      []string            `json:"firewalls,omitempty"` // only if the Spec names firewalls
	Volumes        []string            `json:"volumes,omitempty"`   // only if the Spec names volumes
	PlacementGroup string              `json:"placement_group,omitempty"`
	Backups        bool                `json:"backups"`
	Rescue         bool                `json:"rescue_enabled"`
	Protected      bool                `json:"protected"`

	// What is done to a server and cannot be read back.
	SSHKeys   []string `json:"ssh_keys,omitempty"`
	UserData  string   `json:"user_data,omitempty"` // its size only: it often holds secrets
	Restarted bool     `json:"restarted,omitempty"`
	Rebuilt   bool     `json:"rebuilt,omitempty"`
}

// PrivateNetwork is a server's addresses in one network.
type PrivateNetwork struct {
	Name    string   `json:"name"`
	IP      string   `json:"ip"`
	Aliases []string `json:"alias_ips,omitempty"`
}

// outline describes the server as it is.
func outline(f facts) *Outline {
	s := f.server
	o := &Outline{
		Name: s.Name, Status: s.Status, Type: s.ServerType.Name, Disk: s.PrimaryDiskSize, Location: s.Location.Name,
		IPv4: Address(PrimaryIP(s, hcloud.PrimaryIPTypeIPv4)), IPv6: Address(PrimaryIP(s, hcloud.PrimaryIPTypeIPv6)),
		Labels: UserLabels(s.Labels), Firewalls: names(hetzner.Firewalls, f.appliedFirewalls), Volumes: names(hetzner.Volumes, f.attachedVolumes),
		Backups: s.BackupWindow != "", Rescue: s.RescueEnabled, Protected: s.Protection.Delete,
	}
	if s.Image != nil {
		o.Image = hetzner.ImageTitle(s.Image)
	}
	if s.PlacementGroup != nil {
		o.PlacementGroup = s.PlacementGroup.Name
	}
	for _, attachment := range s.PrivateNet {
		o.attach(networkOf(attachment, f.attachedNetworks), hetzner.Addr(attachment.IP), addrs(attachment.Aliases))
	}
	return o
}

func (o *Outline) attach(network *hcloud.Network, ip netip.Addr, aliases []netip.Addr) {
	private := PrivateNetwork{Name: network.Name, IP: converge.Unknown, Aliases: sortedText(aliases)}
	if ip.IsValid() {
		private.IP = ip.String()
	}
	o.Networks = append(o.Networks, private)
	slices.SortFunc(o.Networks, func(a, b PrivateNetwork) int { return cmp.Compare(a.Name, b.Name) })
}

func (o *Outline) setAddress(family hcloud.PrimaryIPType, text string) {
	if family == hcloud.PrimaryIPTypeIPv4 {
		o.IPv4 = text
	} else {
		o.IPv6 = text
	}
}

func (o *Outline) public() bool { return o.IPv4 != "" || o.IPv6 != "" }

func (o *Outline) connected() bool { return o.public() || len(o.Networks) > 0 }

// networkOf finds a server's network among known ones. One that was deleted meanwhile goes by its id.
func networkOf(attachment hcloud.ServerPrivateNet, known []*hcloud.Network) *hcloud.Network {
	for _, network := range known {
		if network.ID == attachment.Network.ID {
			return network
		}
	}
	return &hcloud.Network{ID: attachment.Network.ID, Name: strconv.FormatInt(attachment.Network.ID, 10)}
}

// PrimaryIP returns what a server's record says of its IP of one family, or nil. The server may be nil.
func PrimaryIP(s *hcloud.Server, family hcloud.PrimaryIPType) *hcloud.PrimaryIP {
	if s == nil {
		return nil
	}
	switch v4, v6 := s.PublicNet.IPv4, s.PublicNet.IPv6; {
	case family == hcloud.PrimaryIPTypeIPv4 && !v4.IsUnspecified():
		return &hcloud.PrimaryIP{ID: v4.ID, Type: family, IP: v4.IP}
	case family == hcloud.PrimaryIPTypeIPv6 && !v6.IsUnspecified():
		return &hcloud.PrimaryIP{ID: v6.ID, Type: family, IP: v6.IP, Network: v6.Network}
	}
	return nil
}

// Address spells an IPv4 as an address, an IPv6 as its network, and nil as "".
func Address(ip *hcloud.PrimaryIP) string {
	switch {
	case ip == nil:
		return ""
	case ip.IP == nil:
		return converge.Unknown
	case ip.Type == hcloud.PrimaryIPTypeIPv6 && ip.Network != nil:
		return ip.Network.String()
	}
	return ip.IP.String()
}

func size(userData *string) string {
	if userData == nil {
		return ""
	}
	return fmt.Sprintf("(%d bytes)", len(*userData))
}

// names returns the names in the lists, sorted, and each once.
func names[T any](kind hetzner.Kind[T], lists ...[]*T) (all []string) {
	for _, item := range slices.Concat(lists...) {
		_, name := kind.Identify(item)
		all = append(all, name)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// sortedText returns addresses as sorted text.
func sortedText(addresses []netip.Addr) (texts []string) {
	for _, address := range addresses {
		texts = append(texts, address.String())
	}
	slices.Sort(texts)
	return texts
}

func addrs(ips []net.IP) (addresses []netip.Addr) {
	for _, ip := range ips {
		addresses = append(addresses, hetzner.Addr(ip))
	}
	return addresses
}
