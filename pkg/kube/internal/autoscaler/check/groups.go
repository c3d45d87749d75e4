package check

import (
	"maps"
	"slices"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/observe"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/spec"
)

func groupOf(server *hcloud.Server) string { return server.Labels[spec.GroupLabel] }

// groups checks the servers that already carry a node group's label. To the autoscaler a group is every
// such server in the project, whatever its network.
func (c *checker) groups(network *hcloud.Network) {
	if network == nil {
		return
	}
	inside, outside := map[string][]string{}, map[string][]string{}
	for _, server := range c.Project.Servers {
		group := groupOf(server)
		_, attached := observe.AddressIn(server, network)
		switch {
		case group == "" || server.Status == hcloud.ServerStatusDeleting:
		case attached, len(server.PrivateNet) == 0 && c.File.PoolOf(group) >= 0 && server.Status != hcloud.ServerStatusRunning:
			inside[group] = append(inside[group], server.Name) // a new server is attached before it starts
		default:
			outside[group] = append(outside[group], server.Name)
		}
	}
	for i, pool := range c.File.Pools {
		if group := c.File.Group(pool); len(outside[group]) > 0 {
			c.errorf(spec.PoolKey(i, "name"), "servers outside network %s carry the label %s=%s, so the autoscaler would count and delete them (%s); "+
				"rename the pool or the cluster, or remove that label", network.Name, spec.GroupLabel, group, some(outside[group]))
		}
	}
	for _, pool := range c.foreignPools() {
		if servers := slices.Concat(inside[pool.Name], outside[pool.Name]); len(servers) > 0 && c.File.PoolOf(pool.Name) < 0 {
			c.lostInTakeover(pool, servers)
			delete(inside, pool.Name)
		}
	}
	for _, group := range slices.Sorted(maps.Keys(inside)) {
		if c.File.PoolOf(group) < 0 {
			c.warnf("pools", "node group %s is no pool of this file, but still has servers that you pay for and nothing will remove (%s); "+
				"put the pool back, or drain and delete them", group, some(inside[group]))
		}
	}
}

// foreignPools returns the pools of an autoscaler that apply would take over.
func (c *checker) foreignPools() []spec.Pool {
	if c.Cluster == nil || c.Cluster.Installed == nil || c.Cluster.Installed.Ours() {
		return nil
	}
	return c.Cluster.Installed.Pools()
}

func (c *checker) lostInTakeover(pool spec.Pool, servers []string) {
	group, remedy := pool.Name, "add this to pools"
	if name, ok := strings.CutPrefix(group, c.File.Prefix()); ok {
		pool.Name = name
	} else {
		remedy = "set use_cluster_name: false, or cluster to the start of that name, and " + remedy
	}
	c.errorf("pools", "the running autoscaler has the node group %s, whose servers nothing would manage any more (%s); %s:\n%s",
		group, some(servers), remedy, strings.TrimSuffix(pool.YAML(), "\n"))
}
