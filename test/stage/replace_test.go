//go:build unix

package stage_test

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/cluster"
	"github.com/hstage/hstage/test/bed/simtest"
	"github.com/hstage/hstage/test/bed/wire"
)

const nodesWithData = `stage: dev
location: fsn1
networks:
  main: {ip_range: 10.0.0.0/16, subnets: [10.0.1.0/24]}
server_defaults: {image: debian-12, ssh_keys: [], firewalls: [], private_networks: main}
servers:
  node: {count: 3, server_type: cx23, labels: {node: ""}, user_data: "#!/bin/sh\ninstall-k3s"}
volumes:
  data: {size: 10, for_each: node}
primary_ips:
  api: {type: ipv4, for_each: node}
kubernetes: {context: dev, manifests: web.yaml}
`

// identities has what a member keeps.
func (u user) identities() (all []string) {
	for _, s := range simtest.All(u.cloud, u.cloud.Client.Server.All) {
		parts := []string{s.Name, string(s.Status)}
		for _, n := range s.PrivateNet {
			parts = append(parts, fmt.Sprint(n.IP, n.Aliases))
		}
		for _, volume := range s.Volumes {
			parts = append(parts, fmt.Sprint(volume.ID, s.PublicNet.IPv4.IP))
		}
		for key := range s.Labels {
			if strings.HasPrefix(key, "hstage/re") || strings.HasPrefix(key, "hstage/address") {
				parts = append(parts, key)
			}
		}
		all = append(all, strings.Join(parts, " "))
	}
	slices.Sort(all)
	return all
}

func (u user) ofEach(fact func(*hcloud.Server) string) (all []string) {
	for _, name := range u.servers() {
		all = append(all, fact(u.cloud.Server(name)))
	}
	return all
}

func imageOf(s *hcloud.Server) string { return s.Image.Name }

func (o *operator) nodeUIDs() (uids []string) {
	for _, node := range must(o.Typed.CoreV1().Nodes().List(o.t.Context(), list)).Items {
		uids = append(uids, string(node.UID))
	}
	return uids
}

func (u user) count(suffix string) (n int) {
	for _, r := range u.cloud.Requests() {
		if r.Method == "POST" && strings.HasSuffix(r.Path, suffix) {
			n++
		}
	}
	return n
}

func TestThreeNodesGoFromOneImageToAnother(t *testing.T) {
	k := newThreeNodes(t, nodesWithData)
	k.watch()
	k.cloud.After(func(r sim.Request) {
		if r.Method != "GET" && len(k.readyNodes()) < 2 {
			t.Errorf("at %s, only %v are Ready", r, k.readyNodes())
		}
	})
	before, oldNodes := k.identities(), k.nodeUIDs()
	bed.Mentions(t, k.run(0, "replace node --outdated").Stdout, "nothing")

	k.edit("debian-12", "debian-13")
	bed.Mentions(t, k.run(2, "plan --detailed-exitcode").Stdout, `skipped server dev-node-1 server "dev-node-1" has the image debian-12, not debian-13; `+"to make it anew, run `hstage replace node --outdated`")
	bed.Mentions(t, k.run(0, "replace node --outdated --dry-run").Stdout, "update server dev-node-3 drains and rebuilds it")
	bed.Mentions(t, k.run(1, "replace node --outdated").Stderr, "needs --yes")

	k.breakServer("dev-node-2")
	out := k.fail("replace node --outdated --yes --timeout 10s")
	bed.Mentions(t, out.Stdout+out.Stderr, "updated server dev-node-1", "failed server dev-node-2", "skipped server dev-node-3", "the Node dev-node-2 is not Ready", "the rest is untouched")
	bed.Equal(t, "after one has not come back", []any{k.ofEach(imageOf), k.nodes()}, []any{[]string{"debian-13", "debian-13", "debian-12"}, []string{"dev-node-1", "dev-node-3"}})
	bed.Mentions(t, k.run(1, "replace node-3 --yes").Stderr, "the replacement of dev-node-2 is not finished")
	k.edit("cx23", "cx33")
	bed.Mentions(t, k.run(1, "up --yes --allow-stop").Stderr, "the replacement of dev-node-2 is not finished")
	k.edit("cx33", "cx23")

	k.breakServer("")
	k.run(0, "replace node --outdated --yes")
	bed.Equal(t, "rebuilds in the second run", k.count("/rebuild"), 1)
	bed.Equal(t, "images", k.ofEach(imageOf), []string{"debian-13", "debian-13", "debian-13"})
	bed.Equal(t, "names, addresses and volumes", k.identities(), before)
	bed.Equal(t, "Nodes", k.nodes(), allThree)
	bed.Equal(t, "an old Node is left", slices.ContainsFunc(k.nodeUIDs(), func(uid string) bool { return slices.Contains(oldNodes, uid) }), false)
	k.run(0, "plan --detailed-exitcode")

	k.edit(`, user_data: "#!/bin/sh\ninstall-k3s"`, "")
	bed.Mentions(t, k.run(1, "replace dev-node-1 --yes").Stderr, "stage.yaml:7: servers.node: dev-node-1 is a Node, and would not join the cluster again")
	k.edit("cx23,", "cx23, user_data: x, members: {3: {location: nbg1}},")
	bed.Mentions(t, k.run(1, "replace node --yes").Stderr, "dev-node-3 cannot move to nbg1: it has a volume, which stays in fsn1")
	k.Write("local.yaml", `{apiVersion: v1, kind: PersistentVolume, metadata: {name: local}, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], local: {path: /data},
  claimRef: {namespace: default, name: data}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [dev-node-2]}]}]}}}}`)
	k.run(0, "apply --context dev -f local.yaml")
	bed.Mentions(t, k.run(1, "replace node-2 --yes").Stderr, "dev-node-2 holds the data of the local volume local")
	k.edit("count: 3", "count: 1")
	bed.Mentions(t, k.run(1, "plan").Stderr, "dev-node-2 holds the data of the local volume local")
	k.edit("count: 1", "count: 3")
	k.run(0, "replace node-2 --dry-run --allow-data-loss")
	bed.Mentions(t, k.run(1, "replace ndoe --yes").Stderr, "did you mean node?")
}

func TestAKilledReplacementOfNodesIsFinishedByTheNextRun(t *testing.T) {
	k := newThreeNodes(t, strings.Replace(threeNodes, "cx23,", "cx23, user_data: k3s, members: {1: {location: fsn1, user_data: one}},", 1))
	k.watch()
	for _, values := range [][2]string{{"user_data: one", "user_data: two"}, {"{location: fsn1,", "{location: nbg1,"}} {
		var oldNodes []string
		k.killAtEachWrite("replace node --outdated --yes", func() {
			k.settle(3)
			if oldNodes = k.nodeUIDs(); strings.Contains(k.stageFile(), values[0]) {
				k.edit(values[0], values[1])
			} else {
				k.edit(values[1], values[0])
			}
		}, func() {
			bed.Equal(t, "Nodes and servers", [][]string{k.nodes(), k.identities()}, [][]string{allThree, {"dev-node-1 running", "dev-node-2 running", "dev-node-3 running"}})
			now := k.nodeUIDs()
			bed.Equal(t, "which Nodes are new", []bool{now[0] != oldNodes[0], slices.Equal(now[1:], oldNodes[1:])}, []bool{true, true})
		})
	}
}

const behindABalancer = `stage: dev
location: fsn1
networks:
  main: {ip_range: 10.0.0.0/16, subnets: [10.0.1.0/24]}
placement_groups: {web: {}}
servers:
  web: {count: 2, server_type: cx23, image: debian-12, ssh_keys: [], firewalls: [], private_networks: main, placement_group: web, location: fsn1, dns_ptr: "${name}.example.com"}
floating_ips:
  mail: {type: ipv4, server: web-1, home_location: fsn1}
load_balancers:
  web: {load_balancer_type: lb11, network: main, targets: [{servers: web, use_private_ip: true}]}
`

// Without --outdated, only our labels tell the next run which members are done.
func TestAReplacementIsKilledAtEachWrite(t *testing.T) {
	for name, c := range map[string]struct{ from, to, once string }{
		"rebuild": {"debian-12", "debian-12", "/rebuild"},
		"move":    {"web, location: fsn1", "web, location: nbg1", "/servers"},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			u.Write("stage.yaml", behindABalancer)
			u.run(0, "up --yes")
			_, _, err := u.cloud.Client.Server.ChangeAliasIPs(t.Context(), u.cloud.Server("dev-web-2"), hcloud.ServerChangeAliasIPsOpts{
				Network: u.cloud.Server("dev-web-2").PrivateNet[0].Network, AliasIPs: []net.IP{net.IPv4(10, 0, 1, 77)},
			})
			bed.Must(t, err)
			before, w := u.identities(), wire.New(t)
			u.Env = append(u.Env, "HCLOUD_ENDPOINT="+w.To(u.cloud.URL))
			u.cloud.After(func(r sim.Request) {
				balancer := simtest.All(u.cloud, u.cloud.Client.LoadBalancer.All)[0]
				if r.Method != "GET" && !slices.ContainsFunc(balancer.Targets, func(target hcloud.LoadBalancerTarget) bool {
					s, _, _ := u.cloud.Client.Server.GetByID(context.Background(), target.Server.Server.ID)
					return s != nil && s.Status == hcloud.ServerStatusRunning
				}) {
					t.Errorf("after %s, no target runs", r)
				}
			})
			change := func() {
				u.edit(c.from, c.to)
				c.from, c.to = c.to, c.from
				u.cloud.ClearRequests()
			}
			change()
			steps := slices.DeleteFunc(w.Record(10, func() { u.MustRun(u.hstage, "replace", "web", "--yes") }), func(s wire.Step) bool { return strings.HasPrefix(s.Request, "GET") })
			for _, step := range steps[:len(steps)-2] { // the last two are side by side, and after them nothing is left to finish
				change()
				w.Kill(step, u.Command(u.hstage, "replace", "web", "--yes"))
				u.MustRun(u.hstage, "replace", "web", "--yes")
				bed.Equal(t, fmt.Sprint("after a kill at ", step), []any{u.count(c.once), u.identities()}, []any{2, before})
				u.run(0, "plan --detailed-exitcode")
			}
		})
	}
}

func TestAMoveWithoutCapacityTouchesNothing(t *testing.T) {
	u := newUser(t)
	u.Write("stage.yaml", behindABalancer)
	u.run(0, "up --yes")
	before := u.cloud.Facts()
	u.edit("web, location: fsn1", "web, location: ash")
	bed.Mentions(t, u.run(1, "replace web --yes").Stderr, "tied to the zone eu-central")
	u.edit("location: ash", "location: nbg1")
	u.cloud.Inject(sim.Fault{Kind: sim.APIError, Method: "POST", Path: "/servers", Code: "resource_unavailable"})
	bed.Mentions(t, u.fail("replace web --yes").Stderr, "the rest is untouched")
	bed.Equal(t, "locations", u.ofEach(func(s *hcloud.Server) string { return s.Location.Name + " " + string(s.Status) }), []string{"fsn1 running", "fsn1 running"})
	bed.Equal(t, "resources", len(u.cloud.Facts()), len(before))
}

func TestTwoAtATimeAreFinishedAfterAKill(t *testing.T) {
	o := newOperator(t, cluster.NewWithoutControllers, strings.NewReplacer("count: 3", "count: 4, serial: 2, user_data: k3s", ", manifests: web.yaml", "").Replace(threeNodes))
	o.run(0, "up --yes")
	k, w := o.startKubelets(), wire.New(t)
	k.settle(4)
	k.watch()
	k.Env = append(k.Env, "HCLOUD_ENDPOINT="+w.To(k.cloud.URL))
	// This Pod keeps the second member draining while the first goes on.
	k.Write("pod.yaml", "{apiVersion: v1, kind: Pod, metadata: {name: slow, namespace: kube-system, finalizers: [example.com/hold]}, spec: {nodeName: dev-node-2, containers: [{name: c, image: c}]}}")
	k.run(0, "apply --context dev -f pod.yaml")
	w.Kill(wire.Step{Request: "PUT /v1/servers/ID", Nth: 5}, k.Command(k.hstage, "replace", "node", "--yes"))
	must(k.Typed.CoreV1().Pods("kube-system").Patch(t.Context(), "slow", types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`), metav1.PatchOptions{}))
	k.run(0, "replace node --yes")
	bed.Equal(t, "rebuilds and Nodes", []any{k.count("/rebuild"), k.nodes()}, []any{4, append(allThree[:3:3], "dev-node-4")})

	must(k.Typed.CoreV1().Nodes().Patch(t.Context(), "dev-node-1", types.MergePatchType, []byte(`{"metadata": {"labels": {"node-role.kubernetes.io/control-plane": "true"}}}`), metav1.PatchOptions{}))
	bed.Mentions(t, k.run(1, "replace node-1 --yes").Stderr, "dev-node-1 is the only control plane that is Ready")
}

func TestAReplacementThatAnotherCommandHasFinishedIsForgotten(t *testing.T) {
	u := newSmallUser(t)
	u.cloud.Inject(sim.Fault{Kind: sim.APIError, Path: "/servers/*/actions/rebuild", Code: "invalid_input", Skip: 1})
	u.fail("replace web --yes")
	bed.Mentions(t, u.run(1, "import --stage dev").Stderr, `server "dev-web-2" is being replaced`)
	u.run(0, "replace web-2 --yes")
	u.run(0, "replace web --yes")
	bed.Equal(t, "rebuilds", u.count("/rebuild"), 2)

	u.edit("image: debian-13", `image: "${image}"`)
	bed.Mentions(t, u.run(0, "plan --var image=debian-12").Stdout, "run `hstage replace web --outdated --var image=debian-12`")
}
