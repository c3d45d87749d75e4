package nodes_test

import (
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/sshd"
)

func keyLine(alias string, key ssh.PublicKey) string {
	return alias + " " + string(ssh.MarshalAuthorizedKey(key))
}

func (n *host) alias() string { return fmt.Sprintf("hcloud-%d", n.id) }

// followRemedy runs the command that an error gives in backquotes.
func (h *hosts) followRemedy(stderr string) {
	h.Helper()
	bed.Tool(h, "ssh-keygen")
	remedy := regexp.MustCompile("`(ssh-keygen -R .*)`").FindStringSubmatch(stderr)
	if remedy == nil || !strings.Contains(remedy[1], h.knownHosts()) {
		h.Fatalf("no remedy in\n%s", stderr)
	}
	h.shell.MustRun("sh", "-c", remedy[1])
}

func TestAChangedHostKeyStopsThatNodeAlone(t *testing.T) {
	t.Parallel()
	h := newHosts(t, 2)
	a, b := h.all[0], h.all[1]
	h.run(0, "registries")
	h.assertHas(contentOf(h.knownHosts()), keyLine(a.alias(), a.HostKeys[0]), keyLine(b.alias(), b.HostKeys[0]))
	a.reset()
	b.reset()

	a.ReplaceHostKeys()
	out := h.run(1, "registries")
	h.assertHas(out.Stderr, "demo-small-a: the host key has changed to "+ssh.FingerprintSHA256(a.HostKeys[0]))
	if b.assertRuns(newFile); a.has("commands") {
		t.Error("ran a command on a host with a changed key")
	}
	h.followRemedy(out.Stderr)
	h.run(0, "registries")
	a.assertRuns(newFile)

	// Another server that gets the address is a new host.
	_, _, err := h.cloud.Client.Server.DeleteWithResult(t.Context(), h.cloud.Server("demo-small-a"))
	h.check(err)
	h.cloud.Add(inGroup("demo-small", "demo", sim.Server{Name: "demo-small-z", IPv4: a.Address}))
	a.ReplaceHostKeys()
	h.assertHas(h.run(0, "registries").Stdout, "2 unchanged")
}

func TestStrictCheckingTakesOnlyKnownKeys(t *testing.T) {
	t.Parallel()
	h := newHosts(t, 1)
	node := h.all[0]
	h.edit("ssh:\n", "ssh:\n  host_key_checking: strict\n  known_hosts_file: our hosts\n")
	h.assertHas(h.run(1, "registries").Stderr, "is not known", "our hosts: "+keyLine(node.alias(), node.HostKeys[0]))

	h.shell.Write("our hosts", keyLine(node.alias(), node.HostKeys[1])) // not the kind that we would ask for first
	h.run(0, "registries")
	node.assertRuns(newFile)
}

func TestRegistriesGoesThroughTheBastion(t *testing.T) {
	t.Parallel()
	h := newHosts(t, 3)
	bastion := sshd.Start(t, sshd.Options{Address: "127.0.0.50", Forward: []string{
		fmt.Sprintf("%s:%d", h.all[0].Address, h.port), fmt.Sprintf("%s:%d", h.all[1].Address, h.port),
	}})
	h.edit("ssh:\n", fmt.Sprintf("ssh:\n  bastion: {host: 127.0.0.50, port: %d, user: %q, key_file: %q}\n", bastion.Port, bastion.User, bastion.Key.File))

	out := h.run(1, "registries")
	h.assertHas(out.Stderr, "demo-small-c: behind the bastion: cannot reach 127.0.0.102")
	h.assertRestarts("a stops, a starts, b stops, b starts")
	h.assertHas(contentOf(h.knownHosts()), keyLine(fmt.Sprintf("[127.0.0.50]:%d", bastion.Port), bastion.HostKeys[0]))

	bastion.ReplaceHostKeys()
	out = h.run(1, "registries")
	h.assertHas(out.Stderr, "demo-small-a: the bastion: the host key has changed")
	if got := bastion.Connections(); got != 2 || h.all[2].Connections() > 0 {
		t.Errorf("two runs made %d connections to the bastion, and %d past it", got, h.all[2].Connections())
	}
	h.followRemedy(out.Stderr)
	h.assertHas(h.run(1, "registries").Stdout, "2 unchanged")
}

func (h *hosts) startAgent() agent.Agent {
	dir := must(os.MkdirTemp("", "agent")) // a socket's path must be short
	listener := must(new(net.ListenConfig).Listen(h.Context(), "unix", filepath.Join(dir, "socket")))
	h.Cleanup(func() {
		listener.Close()
		os.RemoveAll(dir)
	})
	keys := agent.NewKeyring()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = agent.ServeAgent(keys, conn) // until the command hangs up
			conn.Close()
		}
	}()
	h.shell.Env = append(h.shell.Env, "SSH_AUTH_SOCK="+listener.Addr().String())
	return keys
}

func TestRegistriesTakesAKeyFileOrTheAgent(t *testing.T) {
	t.Parallel()
	h := newHosts(t, 1)
	refused := func(message string) { t.Helper(); h.assertHas(h.run(1, "registries", "--dry-run").Stderr, message) }
	h.edit(fmt.Sprintf("key_file: %q", h.key.File), "key_file: key")
	refused("the SSH key")
	h.shell.Write("key", string(ssh.MarshalAuthorizedKey(h.key.Public)))
	refused("is a public key")
	stranger := sshd.NewKey(t)
	h.shell.Write("key", contentOf(stranger.File))
	refused("does not accept the key")
	h.shell.Write("key", "\ufeff"+strings.ReplaceAll(contentOf(h.key.File), "\n", "\r\n"))
	h.run(0, "registries", "--dry-run")
	h.shell.Write("key", string(pem.EncodeToMemory(must(ssh.MarshalPrivateKeyWithPassphrase(h.key.Private, "", []byte("phrase"))))))
	refused("has a passphrase; load it with `ssh-add")

	h.edit("key_file: key", "key_file:")
	refused("no agent is running")
	keys := h.startAgent()
	refused("the agent has none")
	h.check(keys.Add(agent.AddedKey{PrivateKey: stranger.Private}))
	refused("accepts none of the agent's keys")
	h.check(keys.Add(agent.AddedKey{PrivateKey: h.key.Private}))
	h.run(0, "registries", "--dry-run")
	h.edit("key_file:\n", "key_file: key\n")
	h.run(0, "registries")
	h.all[0].assertRuns(newFile)
}
