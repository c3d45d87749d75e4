package install

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/pem"
	"fmt"
	"net"
	"regexp"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	corev1 "k8s.io/api/core/v1"

	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/gather"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/render"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/spec"
	"github.com/hstage/hstage/pkg/kube/internal/nodes/fleet"
)

// identity is what shows whether the file and the kubeconfig are for the same cluster.
type identity struct {
	*gather.Facts
	network            *hcloud.Network // the file's; nil if unknown
	inNetwork, outside []string        // the Nodes that are Hetzner servers
	targets            []string        // the servers behind k3s.server
	hasOwnServer       bool            // one of the Nodes is a server in the network that no autoscaler made
	joinsHere          bool            // k3s.server leads to one of the cluster's Nodes
}

func identify(facts *gather.Facts) identity {
	id := identity{Facts: facts}
	if facts.Project != nil {
		id.network = hetzner.Networks.Pick(facts.Project.Networks, facts.File.Hetzner.Network)
	}
	if id.network == nil {
		return id
	}
	var address net.IP
	if server := facts.File.K3s.ServerURL(); server != nil {
		address = net.ParseIP(server.Hostname())
	}
	targets := id.serversAt(address)
	for _, server := range facts.Project.Servers {
		if slices.Contains(targets, server.ID) {
			id.targets = append(id.targets, server.Name)
		}
	}
	for _, node := range facts.Cluster.Nodes {
		index := slices.IndexFunc(facts.Project.Servers, func(server *hcloud.Server) bool { return fleet.NodeOf(server, []corev1.Node{node}) != nil })
		_, inCloud := fleet.ServerID(&node)
		_, controlPlane := node.Labels[render.ControlPlaneLabel]
		switch {
		case index >= 0 && hetzner.Attachment(facts.Project.Servers[index], id.network.ID) != nil:
			id.inNetwork = append(id.inNetwork, node.Name)
			id.hasOwnServer = id.hasOwnServer || facts.Project.Servers[index].Labels[spec.GroupLabel] == ""
		case index >= 0, inCloud && (fleet.Ready(&node) || controlPlane): // else its server may have been deleted
			id.outside = append(id.outside, node.Name)
		}
		// Two clusters' private networks often have the same range, so only another address identifies a Node.
		reports := address != nil && !address.IsPrivate() &&
			slices.ContainsFunc(node.Status.Addresses, func(a corev1.NodeAddress) bool { return address.Equal(net.ParseIP(a.Address)) })
		id.joinsHere = id.joinsHere || reports || index >= 0 && slices.Contains(targets, facts.Project.Servers[index].ID)
	}
	return id
}

// serversAt returns the ids of the server with an address, or of the targets of the load balancer with it.
func (id identity) serversAt(address net.IP) []int64 {
	if address == nil {
		return nil
	}
	if server := id.Project.ServerAt(id.network, address); server != nil {
		return []int64{server.ID}
	}
	var ids []int64
	for _, target := range cmp.Or(id.Project.BalancerAt(id.network, address), &hcloud.LoadBalancer{}).Targets {
		for _, target := range append([]hcloud.LoadBalancerTarget{target}, target.Targets...) {
			if target.Server != nil {
				ids = append(ids, target.Server.Server.ID)
			}
		}
	}
	return ids
}

// mismatch says what shows that the file is another cluster's, or returns "".
func (id identity) mismatch() string {
	known, sameCA := MatchesCA(id.Token, id.Cluster.CA)
	switch {
	case known && !sameCA && id.TokenIsInstalled:
		return "the installed k3s token is for another CA than the cluster's, so give the right one with --rotate-tokens=k3s"
	case known && !sameCA:
		return "its k3s token is for another CA than the cluster's"
	case id.network == nil || id.joinsHere:
		return ""
	case len(id.inNetwork) == 0 && len(id.outside) > 0:
		return fmt.Sprintf("none of the cluster's Nodes, such as %s, is a server in the network %s", id.outside[0], id.network.Name)
	}
	installed := &spec.File{}
	if id.Cluster.Installed != nil {
		installed = id.Cluster.Installed.AsFile()
	}
	server := id.File.K3s.ServerURL()
	sameServer := server == nil || installed.K3s.Server == server.String()
	sameGroups := slices.ContainsFunc(installed.Pools, func(pool spec.Pool) bool { return id.File.PoolOf(pool.Name) >= 0 })
	switch {
	case installed.Hetzner.Network != "" && !hetzner.RefersTo(installed.Hetzner.Network, id.network.ID, id.network.Name) && len(id.inNetwork) == 0:
		return fmt.Sprintf("the installed autoscaler uses the network %s, and not %s (%d)", installed.Hetzner.Network, id.network.Name, id.network.ID)
	case sameServer || sameCA && !id.TokenIsInstalled: // k3s.server may be a proxy that is no Node
	case len(id.targets) > 0 && id.hasOwnServer:
		return fmt.Sprintf("k3s.server leads to %s, which is no Node here (if it is a proxy, give a full k3s token, K10...)", id.targets[0])
	case installed.K3s.Server != "" && !sameGroups:
		return "the installed autoscaler has other node groups and another k3s.server (to change both, apply one at a time)"
	}
	return ""
}

var tokenCAHash = regexp.MustCompile(`^K10([0-9a-f]{64})::`)

// MatchesCA compares the hash in a full k3s token with a CA bundle. k3s hashes the file if it holds one
// certificate, and else the root certificate.
func MatchesCA(token, bundle string) (known, matches bool) {
	hash := tokenCAHash.FindStringSubmatch(token)
	if hash == nil || bundle == "" {
		return false, false
	}
	hashed := [][]byte{[]byte(bundle)}
	for block, rest := pem.Decode([]byte(bundle)); block != nil; block, rest = pem.Decode(rest) {
		hashed = append(hashed, block.Bytes)
	}
	return true, slices.ContainsFunc(hashed, func(data []byte) bool {
		sum := sha256.Sum256(data)
		return hex.EncodeToString(sum[:]) == hash[1]
	})
}
