package inventory_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/simtest"
	"github.com/hstage/hstage/test/bed/sshd"
)

// Both stages have a server at 10.0.0.3. Hetzner has no private address on loopback, so ssh's config leads that one there.
func TestAnsibleReachesAPrivateServerThroughItsOwnBastion(t *testing.T) {
	t.Parallel()
	for _, program := range cores {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			cloud := simtest.Start(t, sim.Options{})
			sh := newShell(t, cloud.Env()...)
			inner := sshd.Start(t, sshd.Options{Address: "127.0.0.3", Env: []string{"PLACE=inner"}})
			target := fmt.Sprintf("%s:%d", inner.Address, inner.Port)
			known := []string{knownhosts.Line([]string{target}, inner.HostKeys[0])}
			bastions, sources := map[string]*sshd.Server{}, "sources:\n"
			for stage, address := range (table{"dev": "127.0.0.11", "prod": "127.0.0.12"}) {
				jump := sshd.Start(t, sshd.Options{Address: address, Key: inner.Key, Forward: []string{target}})
				bastions[stage], known = jump, append(known, knownhosts.Line([]string{fmt.Sprintf("%s:%d", address, jump.Port)}, jump.HostKeys[0]))
				cloud.Add(sim.Network{Name: stage},
					sim.Server{Name: stage + "-jump", Labels: table{"stage": stage}, IPv4: address, Networks: []sim.Attachment{in(stage, "10.0.0.2")}},
					sim.Server{Name: stage + "-db", Labels: table{"stage": stage}, IPv4: sim.None, IPv6: sim.None, Networks: []sim.Attachment{in(stage, "10.0.0.3")}})
				sources += fmt.Sprintf("- {stage: %s, bastion: '%s@%[1]s-jump:%[3]d'}\n", stage, jump.User, jump.Port)
			}
			config := sh.Write("ssh_config", fmt.Sprintf("Host 10.0.0.3\nHostName %s\nPort %d\nHost * !127.*\nHostName 127.0.0.4\nPort %[2]d\n"+
				"Host *\nIdentityFile %q\nUserKnownHostsFile %q\nBatchMode yes\n", inner.Address, inner.Port, inner.Key.File, sh.Write("known_hosts", strings.Join(known, "\n")+"\n")))
			sockets, err := os.MkdirTemp("", "ssh") //nolint:usetesting // t.TempDir is too long for a socket's path
			bed.Must(t, err)
			t.Cleanup(func() { os.RemoveAll(sockets) })
			sh.Env = append(sh.Env, "ANSIBLE_SSH_USETTY=0", "ANSIBLE_SSH_CONTROL_PATH_DIR="+sockets,
				"ANSIBLE_SSH_ARGS=-F '"+config+"' -o ControlMaster=auto -o ControlPersist=60s")
			play := sh.Write("play.yml", "- {hosts: '*-db', gather_facts: false, serial: 1, tasks: [{raw: 'echo {{ inventory_hostname }} is $PLACE'}]}")

			for _, source := range []string{script(t, sh, "a.hstage", sources), sh.Write("a.yml", plugin+sources)} {
				before := bastions["dev"].Connections()
				bed.Mentions(t, sh.MustRun(program, "-v", "-i", source, play).Stdout, "dev-db is inner", "prod-db is inner")
				bed.Equal(t, "connections to dev's bastion, to prod's and to the server",
					[]int{bastions["dev"].Connections(), bastions["prod"].Connections(), inner.Connections()}, []int{before + 1, before + 1, 2*before + 2})
				bed.Must(t, os.RemoveAll(sockets)) // so that the next run connects anew
			}
		})
	}
}
