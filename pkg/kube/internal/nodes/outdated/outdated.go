// Package outdated finds the pools' servers that the autoscaler would now make differently.
package outdated

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	corev1 "k8s.io/api/core/v1"

	"github.com/hstage/hstage/pkg/console"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/spec"
	"github.com/hstage/hstage/pkg/kube/internal/nodes/fleet"
	"github.com/hstage/hstage/pkg/resource/server"
)

// Server is a pool's, with how it differs.
type Server struct {
	*hcloud.Server `json:"-"`
	Name           string   `json:"name"`
	Reasons        []string `json:"reasons"`
}

// Pool is one that has outdated servers.
type Pool struct {
	Name    string   `json:"pool"`
	Servers []Server `json:"servers"`
	Next    string   `json:"next"` // the command that renews them
}

func (p Pool) String() string {
	text := fmt.Sprintf("pool %s is outdated: %s %s", p.Name, p.Servers[0].Name, strings.Join(p.Servers[0].Reasons, ", and "))
	if len(p.Servers) > 1 {
		text += fmt.Sprintf(", as are %d more", len(p.Servers)-1)
	}
	return text + "; to make them anew, run `" + p.Next + "`"
}

// Servers returns all of the pools, with the differences that Hetzner shows.
func Servers(v *hetzner.View, f *spec.File) (all []Server) {
	network, servers := hetzner.Networks.Pick(hetzner.Networks.All(v, nil), f.Hetzner.Network), hetzner.Servers.All(v, nil)
	for _, s := range servers {
		at := f.PoolOf(fleet.Group(s))
		if at < 0 || network == nil || hetzner.Attachment(s, network.ID) == nil {
			continue
		}
		pool := f.Pools[at]
		reasons := server.Spec{Location: pool.Location, Image: f.ImageOf(pool).For(s.ServerType.Architecture)}.Outdated(v, s)
		if s.ServerType.Name != pool.ServerType {
			reasons = append(reasons, fmt.Sprintf("is a %s, not a %s", s.ServerType.Name, pool.ServerType))
		}
		all = append(all, Server{s, console.Line(s.Name), reasons})
	}
	return all
}

// Pools adds the differences in k3s' version, and keeps the servers that have any.
func Pools(f *spec.File, servers []Server, nodes []corev1.Node, clusterVersion string) (pools []Pool) {
	wanted := f.K3s.Version
	if f.K3s.Channel == "" && strings.Contains(clusterVersion, "+k3s") {
		wanted = cmp.Or(wanted, clusterVersion)
	}
	for _, declared := range f.Pools {
		pool := Pool{Name: declared.Name, Next: f.Command("replace " + declared.Name + " --outdated")}
		for _, s := range servers {
			has := cmp.Or(fleet.NodeOf(s.Server, nodes), &corev1.Node{}).Status.NodeInfo.KubeletVersion
			if s.Reasons = slices.Clone(s.Reasons); has != "" && wanted != "" && has != wanted {
				s.Reasons = append(s.Reasons, fmt.Sprintf("runs k3s %s, not %s", has, wanted))
			}
			if fleet.Group(s.Server) == f.Group(declared) && len(s.Reasons) > 0 {
				pool.Servers = append(pool.Servers, s)
			}
		}
		if pool.Servers != nil {
			pools = append(pools, pool)
		}
	}
	return pools
}
