package spec

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/hstage/hstage/pkg/config"
	"github.com/hstage/hstage/pkg/stage/file"
	"github.com/hstage/hstage/pkg/textfile"
)

// Load is Parse for the file at path, which may be a stage file. stage chooses one of its stages, or is "".
func Load(path, stage string, vars ...string) (*File, error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s does not exist; name the file with -f, or write one with `kubectl hstage autoscaler init`", path)
	}
	switch text, err := textfile.ReadFile(path, config.MaxSize); {
	case err != nil:
		return nil, err
	case stage != "" || file.Recognize(text):
		return parseStage(path, text, stage, vars)
	default:
		return Parse(path, text)
	}
}

// Parse decodes and validates a file. It reads none of the files that this one names.
//
// The File is nil only if there is no YAML to read. Otherwise it holds all that could be understood,
// and the error joins one error for each problem.
func Parse(name string, text []byte) (*File, error) {
	f := Defaults()
	return f.finish(config.Parse(name, text, f))
}

// finish completes and validates what has been decoded.
func (f *File) finish(source *config.File, err error) (*File, error) {
	if source == nil {
		return nil, err
	}
	f.source = source
	f.complete()
	validate(f)
	return f, errors.Join(source.Problems()...)
}

// complete fills in the defaults that follow from other keys.
func (f *File) complete() {
	if h := &f.Hetzner; h.NATRouter != "" {
		h.PublicIPv4 = h.PublicIPv4 && f.source.Has("hetzner.public_ipv4")
		h.PublicIPv6 = h.PublicIPv6 && f.source.Has("hetzner.public_ipv6")
	}
	if !f.source.Has("hetzner.route_via_gateway") {
		f.Hetzner.RouteViaGateway = !f.Hetzner.PublicIPv4
	}
	if !f.source.Has("nodes.dns_servers") {
		f.Nodes.DNSServers = f.Hetzner.dnsServers()
	}
	if r := &f.Autoscaler.Resources; r.Requests == nil && r.Limits == nil {
		r.Requests = map[string]string{"cpu": "100m", "memory": "300Mi"}
	}
	for i := range f.Pools {
		pool := &f.Pools[i]
		pool.ServerType, pool.Location = strings.ToLower(pool.ServerType), strings.ToLower(pool.Location)
	}
	f.SSH.KeyFile = f.source.Resolve(f.SSH.KeyFile)
	f.SSH.KnownHostsFile = f.source.Resolve(f.SSH.KnownHostsFile)
	f.SSH.Bastion.KeyFile = cmp.Or(f.source.Resolve(f.SSH.Bastion.KeyFile), f.SSH.KeyFile)
}

// dnsServers returns Hetzner's own for a node that has only the private network, whose DHCP names none.
func (h Hetzner) dnsServers() []string {
	if !h.RouteViaGateway {
		return nil
	}
	return []string{"185.12.64.1", "185.12.64.2"}
}

// Name returns the file's path, as it was given.
func (f *File) Name() string { return f.source.Name }

// Position returns "FILE:LINE" for a key's path, such as pools[0].name.
func (f *File) Position(path string) string { return f.source.Position(path) }

// Has reports whether the file gives the key at path a value.
func (f *File) Has(path string) bool { return f.source.Has(path) }

// PoolKey returns the path of a key of the pool at index.
func PoolKey(index int, key string) string { return fmt.Sprintf("pools[%d].%s", index, key) }

// Prefix returns what comes before a pool's name in the name of its node group.
func (f *File) Prefix() string {
	if f.UseClusterName && f.Cluster != "" {
		return f.Cluster + "-"
	}
	return ""
}

// Group returns the name of a pool's node group, which is the value of its servers' GroupLabel.
func (f *File) Group(pool Pool) string { return f.Prefix() + pool.Name }

// PoolOf returns the index of the pool whose node group is named group, or -1.
func (f *File) PoolOf(group string) int {
	for i, pool := range f.Pools {
		if f.Group(pool) == group {
			return i
		}
	}
	return -1
}

// ImageOf returns the images of a pool. Its own replace the file's for both architectures.
func (f *File) ImageOf(pool Pool) Image { return cmp.Or(pool.Image, f.Hetzner.Image) }
