package collection_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/sshd"
)

// addHost serves a host with these scripts on its PATH, and adds it to the inventory folder.
func (s *stage) addHost(name, address string, scripts map[string]string) *sshd.Server {
	s.t.Helper()
	bin := s.t.TempDir()
	for program, script := range scripts {
		bed.Must(s.t, os.Chmod(bed.WriteFile(s.t, bin, program, "#!/bin/sh\n"+script+"\n"), 0o700))
	}
	// No more than Ansible needs, so that no hstage of the developer's is found.
	for _, program := range []string{"sh", "cat", "chmod", "dd", "mkdir", "rm", "sleep", "uname"} {
		if scripts[program] == "" {
			bed.Must(s.t, os.Symlink(bed.Tool(s.t, program), filepath.Join(bin, program)))
		}
	}
	host := sshd.Start(s.t, sshd.Options{Address: address, Env: []string{
		"PATH=" + bin, "HCLOUD_ENDPOINT=" + s.cloud.URL, "KUBECONFIG=" + filepath.Join(s.Home, "kubeconfig"),
	}})
	known := bed.WriteFile(s.t, host.Home, "known_hosts", knownhosts.Line([]string{net.JoinHostPort(address, strconv.Itoa(host.Port))}, host.HostKeys[0])+"\n")
	s.Write("inventory/"+name, fmt.Sprintf(
		"%s ansible_host=%s ansible_port=%d ansible_user=%s ansible_private_key_file=%s ansible_ssh_args='-F none -o UserKnownHostsFile=%s'\n",
		name, address, host.Port, host.User, host.Key.File, known))
	return host
}

func TestOtherHosts(t *testing.T) {
	onBothCores(t, func(t *testing.T, s *stage) {
		t.Helper()
		s.withCluster()
		s.Env = append(s.Env, "ANSIBLE_SSH_TRANSFER_METHOD=piped", "ANSIBLE_SSH_USETTY=0", "ANSIBLE_PIPELINING=1")
		const arm = `[ "$1" = -s ] && echo FreeBSD || echo aarch64`
		s.addHost("bare", "127.0.0.2", nil)
		equipped := s.addHost("equipped", "127.0.0.3", map[string]string{
			"uname": arm, "kubectl-hstage": fmt.Sprintf(`exec '%s' "$@"`, bed.Binary(t, "kubectl-hstage")),
		})
		bed.WriteFile(t, equipped.Home, "namesake.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: namesake}\ndata: {from: the host}\n")

		output := s.play("remote.yml", "-i", filepath.Join(s.Dir, "inventory"))

		bed.Equal(t, "servers", s.servers(), "delegated in-background")
		bed.Equal(t, "ConfigMaps", s.configMaps(), map[string]string{"namesake": "the host"})
		bed.Equal(t, "copies of hcloud-server", len(regexp.MustCompile(`PUT \S*/bin/hcloud-server`).FindAllString(output, -1)), 3)
		bed.Mentions(t, output, `+    "name": "only-checked"`)
		s.keptSecret(output)
	})
}
