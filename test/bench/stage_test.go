package bench_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/simtest"
)

const actionTime = 2 * time.Second

// stageUser has an empty project, and the stage of test/stage.
type stageUser struct {
	*bed.Shell
	b     *testing.B
	cloud *simtest.Cloud
}

func newStageUser(b *testing.B) stageUser {
	b.Helper()
	cloud := simtest.Start(b, sim.Options{Latency: 50 * time.Millisecond, ActionTime: actionTime})
	shell := withBinaries(b, bed.NewShell(b, cloud.Env()...))
	bed.Must(b, os.CopyFS(shell.Dir, os.DirFS(bed.Repo(b, "test", "stage", "testdata"))))
	return stageUser{shell, b, cloud}
}

func (u stageUser) timed(program string, args ...string) sample {
	u.cloud.ClearRequests()
	s := timed(u.b, u.Shell, program, args...)
	s.requests = len(u.cloud.Requests())
	if slices.ContainsFunc(u.cloud.Requests(), func(r sim.Request) bool { return r.Code == "rate_limit_exceeded" }) {
		u.b.Fatalf("%s %v met the rate limit", program, args)
	}
	return s
}

// state leaves out our own labels, which the peer does not set.
func (u stageUser) state() (text string) {
	facts := u.cloud.Facts()
	for _, title := range slices.Sorted(maps.Keys(facts)) {
		text += fmt.Sprintln(title, slices.DeleteFunc(facts[title], func(fact string) bool { return strings.Contains(fact, "hstage/") }))
	}
	return text
}

func BenchmarkStage(b *testing.B) {
	const peerName = "a `hetzner.hcloud` playbook"
	var us, them stageUser
	ours := &contender{run: func() sample { us = newStageUser(b); return us.timed("kubectl-hstage", "up", "--yes") }}
	peer := &contender{name: peerName, run: func() sample { them = newStageUser(b); return them.timed("ansible-playbook", "official.yml") }}
	race(ours, peer)
	sameEnd(b, us.state(), them.state())
	compare("`up` from nothing, 14 servers, 50 ms latency, 2 s actions", 8, ours, peer)
	// A worker is created and attached, and then the balancer takes its ten targets one by one.
	within("That `up`, against 1.5 times its longest chain of 12 actions", ours.took, 12*actionTime*3/2)

	ours = &contender{run: func() sample { return us.timed("kubectl-hstage", "plan", "--detailed-exitcode") }}
	peer = &contender{name: peerName, run: func() sample { return them.timed("ansible-playbook", "official.yml") }}
	if race(ours, peer); !strings.Contains(peer.stdout, "changed=0") {
		b.Fatalf("the playbook has changed something:\n%s", peer.stdout)
	}
	compare("`plan` of that stage, nothing to do", 100, ours, peer)
	atMost("Requests for that plan", ours.requests, 15)

	bed.Must(b, os.CopyFS(filepath.Join(them.Home, ".ansible/collections/ansible_collections/hstage/hcloud"), os.DirFS(bed.Repo(b, "ansible"))))
	them.Env = append(them.Env, "ANSIBLE_CALLBACKS_ENABLED=hstage.hcloud.switch")
	switched := &contender{run: func() sample { return them.timed("ansible-playbook", "official.yml") }}
	if race(switched); !strings.Contains(switched.stdout, "changed=0") {
		b.Fatalf("the switched playbook has changed something:\n%s", switched.stdout)
	}
	compare("That playbook with the switch, nothing to do", 8, switched, peer)
}

// fleetFile has groups of 50 servers, each in a subnet of its own network, and each with a volume.
func fleetFile(servers int) string {
	var networks, groups, volumes string
	for i := range servers / 50 {
		networks += fmt.Sprintf("n%d: {ip_range: 10.0.0.0/16, subnets: 10.0.1.0/24}, ", i)
		groups += fmt.Sprintf("g%d: {private_networks: n%[1]d}, ", i)
		volumes += fmt.Sprintf("v%d: {size: 10, for_each: g%[1]d}, ", i)
	}
	return fmt.Sprintf(`{stage: dev, location: fsn1, ssh_keys: {ops: {public_key_file: ops.pub}}, firewalls: {wall: {}},
server_defaults: {count: 50, server_type: cx23, image: debian-13, ssh_keys: ops, firewalls: wall}, networks: {%s}, servers: {%s}, volumes: {%s}}`, networks, groups, volumes)
}

func BenchmarkLargeStage(b *testing.B) {
	contend := func(servers int) (up, plan *contender) {
		var u stageUser
		up = &contender{run: func() sample {
			u = newStageUser(b)
			u.Write("stage.yaml", fleetFile(servers))
			return u.timed("kubectl-hstage", "up", "--yes")
		}}
		return up, &contender{run: func() sample { return u.timed("kubectl-hstage", "plan", "--detailed-exitcode") }}
	}
	smallUp, smallPlan := contend(50)
	largeUp, largePlan := contend(500)
	race(smallUp, largeUp)
	race(smallPlan, largePlan)
	atMost("Requests for a plan of 50 servers with volumes, nothing to do", smallPlan.requests, 15)
	scalesInCPU("That plan for 500", smallPlan, largePlan)
	scalesInCPU("`up` from nothing for 500, against 50", smallUp, largeUp)
	atMost("Requests for that `up`, against the rate limit", largeUp.requests, 3600)
}
