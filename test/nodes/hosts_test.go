package nodes_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/cluster"
	"github.com/hstage/hstage/test/bed/sshd"
)

const (
	oldFile = "mirrors:\n  quay.io:\n    endpoint: [https://old.example.com]\nconfigs:\n  registry.example.com:\n    auth: {username: ci, password: old-" + marker + "}\n"
	newFile = "mirrors:\n  docker.io:\n    endpoint: [https://mirror.example.com]\nconfigs:\n  registry.example.com:\n" +
		"    auth: {username: ci, password: \"it's $HOME `id` \\\\ " + marker + "\"}\n"
)

// hosts is a project whose servers are OpenSSH on loopback, each with a folder for its root.
type hosts struct {
	*project
	dir  string
	key  sshd.Key
	port int
	all  []*host
}

type host struct {
	*sshd.Server
	hosts *hosts
	root  string
	id    int64
}

// newHosts starts nodes that have the old file, while the user has the new one.
func newHosts(t *testing.T, count int) *hosts {
	t.Helper()
	h := &hosts{project: newProject(t), dir: t.TempDir(), key: sshd.NewKey(t)}
	h.check(os.Mkdir(filepath.Join(h.dir, "bin"), 0o700))
	for name := range strings.FieldsSeq("id sudo systemctl mkdir flock rm cat ln cp mv sync timeout sleep") {
		h.check(os.Symlink(bed.Repo(t, "test/nodes/testdata/stand-in"), filepath.Join(h.dir, "bin", name)))
	}
	for i := range count {
		h.add(inGroup("demo-small", "demo", sim.Server{Name: fmt.Sprintf("demo-small-%c", 'a'+i)}))
	}
	h.file += fmt.Sprintf("ssh:\n  user: %q\n  port: %d\n  key_file: %q\n", h.all[0].User, h.port, h.key.File)
	h.edit("k3s:\n", "k3s:\n  registries_file: registries.yaml\n")
	h.shell.Write("registries.yaml", newFile)
	return h
}

func (h *hosts) add(server sim.Server) *host {
	server.IPv4 = fmt.Sprintf("127.0.0.%d", 100+len(h.all))
	node := &host{hosts: h, root: filepath.Join(h.dir, server.Name), id: h.cloud.Add(server)}
	node.Server = sshd.Start(h, sshd.Options{Address: server.IPv4, Port: h.port, Key: h.key, Env: []string{
		"HSTAGE_ROOT=" + node.root, "PATH=" + filepath.Join(h.dir, "bin") + ":" + os.Getenv("PATH"),
	}})
	node.reset()
	h.port, h.all = node.Port, append(h.all, node)
	return node
}

func (h *hosts) knownHosts() string {
	return filepath.Join(h.shell.Home, ".local/state/hstage/known_hosts")
}

// assertRestarts takes what the agents have done since the last call, such as "a stops, a starts".
func (h *hosts) assertRestarts(want string) {
	h.Helper()
	path := filepath.Join(h.dir, "restarts")
	if got := strings.NewReplacer("demo-small-", "", "\n", ", ").Replace(strings.TrimSpace(contentOf(path))); got != want {
		h.Errorf("the agents did %q, want %q", got, want)
	}
	h.check(os.RemoveAll(path))
}

const registriesPath = "etc/rancher/k3s/registries.yaml"

func (n *host) write(name, content string) { bed.WriteFile(n.hosts, n.root, name, content) }
func (n *host) read(name string) string    { return contentOf(filepath.Join(n.root, name)) }
func (n *host) remove(name string)         { n.hosts.check(os.RemoveAll(filepath.Join(n.root, name))) }

func (n *host) has(name string) bool {
	_, err := os.Stat(filepath.Join(n.root, name))
	return err == nil
}

func (n *host) reset() {
	n.remove("")
	n.write(registriesPath, oldFile)
	n.write("loaded", oldFile)
}

func (n *host) awaitHang() {
	cluster.Eventually(n.hosts, "the restart to hang", func() bool { return n.has("hanging") })
}

// assertRuns demands that the agent is up with this file, and that nothing else is left.
func (n *host) assertRuns(content string) {
	h := n.hosts
	h.Helper()
	name := filepath.Base(n.root)
	if n.read(registriesPath) != content || n.read("loaded") != content || n.has("down") {
		h.Errorf("%s has\n%s\nruns with\n%s\nis down: %t; want\n%s", name, n.read(registriesPath), n.read("loaded"), n.has("down"), content)
	}
	for _, entry := range must(os.ReadDir(filepath.Dir(filepath.Join(n.root, registriesPath)))) {
		if mode := must(entry.Info()).Mode(); entry.Name() != "registries.yaml" || mode != 0o600 {
			h.Errorf("%s has the file %s, with mode %s", name, entry.Name(), mode)
		}
	}
	if strings.Contains(n.read("commands"), marker) {
		h.Errorf("%s saw a password on a command line", name)
	}
}
