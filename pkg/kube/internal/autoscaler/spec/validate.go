package spec

import (
	"fmt"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/hstage/hstage/pkg/cloudinit"
	"github.com/hstage/hstage/pkg/config"
)

// problems records what is wrong with a file, each at the line of its key.
type problems struct{ *config.File }

// reject records a problem whose message starts with the key's path.
func (p problems) reject(key, format string, args ...any) {
	p.Errorf(key, "%s %s", key, fmt.Sprintf(format, args...))
}

// require reports whether a key has a value.
func (p problems) require(key, value, example string) bool {
	if value == "" {
		p.reject(key, "is missing; set it to %s", example)
	}
	return value != ""
}

func (p problems) oneOf(a, b string) {
	if p.Has(a) && p.Has(b) {
		p.reject(b, "and %s are both set; keep one", a)
	}
}

func (p problems) atLeastZero(key string, value int) {
	if value < 0 {
		p.reject(key, "must be 0 or more, not %d", value)
	}
}

var permissions = regexp.MustCompile(`^0?[0-7]{3,4}$`)

func validate(file *File) {
	p := problems{file.source}
	validatePools(p, file)
	if !file.onlyForAgents() {
		p.require("hetzner.image", file.Hetzner.Image.AMD64+file.Hetzner.Image.ARM64, "an image such as ubuntu-24.04")
	}
	file.Hetzner.validate(p)
	file.K3s.validate(p)
	file.Nodes.validate(p)
	file.Autoscaler.validate(p)
	file.SSH.validate(p)
}

func (h Hetzner) validate(p problems) {
	p.require("hetzner.network", h.Network, "the name or id of the cluster's private network")
	if h.RouteViaGateway && h.PublicIPv4 {
		p.reject("hetzner.route_via_gateway", "would cut off the nodes' public IPv4 address; set public_ipv4: false")
	}
	if h.NATRouter == "" {
		return
	}
	if address, err := netip.ParseAddr(h.NATRouter); err != nil || !address.Is4() {
		p.reject("hetzner.nat_router", "must be the router's private IPv4 address, not %q", h.NATRouter)
	}
	if !h.RouteViaGateway {
		p.reject("hetzner.nat_router", "would not be used; remove public_ipv4 and route_via_gateway")
	}
}

func (n Nodes) validate(p problems) {
	if len(n.DNSServers) > 3 {
		p.reject("nodes.dns_servers", "has %d addresses, and a resolver reads only three; remove the rest", len(n.DNSServers))
	}
	for i, server := range n.DNSServers {
		if address, err := netip.ParseAddr(server); err != nil || address.Zone() != "" {
			p.reject(fmt.Sprintf("nodes.dns_servers[%d]", i), "must be an IP address, not %q", server)
		}
	}
	for i, key := range n.AuthorizedKeys {
		// Not quoted: it may be the private key.
		if _, _, _, _, err := ssh.ParseAuthorizedKey([]byte(key)); err != nil || strings.Contains(strings.TrimSpace(key), "\n") {
			p.reject(fmt.Sprintf("nodes.authorized_keys[%d]", i), "is not one public SSH key; paste the line from a .pub file")
		}
	}
	for i, file := range n.Files {
		file.validate(p, n.Files[:i])
	}
}

func (file NodeFile) validate(p problems, before []NodeFile) {
	key := fmt.Sprintf("nodes.files[%d].", len(before))
	p.oneOf(key+"content", key+"source")
	switch clean := path.Clean(file.Path); {
	case !path.IsAbs(clean) || strings.HasSuffix(file.Path, "/"):
		p.reject(key+"path", "must be the absolute path of a file, not %q", file.Path)
	case cloudinit.Writes(clean):
		p.reject(key+"path", "is %s, which hstage writes; use k3s.agent_config or k3s.registries, or another path", clean)
	case slices.ContainsFunc(before, func(earlier NodeFile) bool { return path.Clean(earlier.Path) == clean }):
		p.reject(key+"path", "repeats %s; keep one", clean)
	}
	if file.Permissions != "" && !permissions.MatchString(file.Permissions) {
		p.reject(key+"permissions", "must be octal, such as 0644, not %q", file.Permissions)
	}
}

func (s SSH) validate(p problems) {
	for _, port := range []struct {
		key    string
		number int
	}{{"ssh.port", s.Port}, {"ssh.bastion.port", s.Bastion.Port}} {
		if len(validation.IsValidPortNum(port.number)) > 0 {
			p.reject(port.key, "must be from 1 to 65535, not %d", port.number)
		}
	}
	p.require("ssh.user", s.User, "a user such as root")
	if p.Has("ssh.bastion") {
		p.require("ssh.bastion.host", s.Bastion.Host, "the bastion's name or address")
	}
}
