package collection_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/cluster"
)

// Hetzner never answers, so only the end of its task can end a binary.
func TestABinaryStopsWhenItsTaskEnds(t *testing.T) {
	onBothCores(t, func(t *testing.T, s *stage) {
		t.Helper()
		log := filepath.Join(s.Dir, "log")
		wrapper := filepath.Join(s.collection, "bin", "hcloud-server")
		bed.Must(t, os.Remove(wrapper))
		bed.Must(t, os.WriteFile(wrapper, fmt.Appendf(nil, "#!/bin/sh\nexec 2>>'%s'\necho \"$TASK starts\" >&2\n'%s' - >&2\n", log, bed.Binary(t, "hcloud-server")), 0o700))
		logged := func() string {
			text, _ := os.ReadFile(log)
			return string(text)
		}
		s.cloud.Inject(sim.Fault{Kind: sim.Hang, Times: -1})
		cmd := s.Command("ansible-playbook"+s.suffix, s.Write("ends.yml", `- hosts: localhost
  gather_facts: false
  module_defaults:
    hstage.hcloud.server: {name: web, server_type: cx23, image: debian-13, api_token: `+token+`, timeout: 300}
  tasks:
    - {hstage.hcloud.server: {}, environment: {TASK: timed}, timeout: 2, ignore_errors: true}
    - {hstage.hcloud.server: {}, environment: {TASK: "{{ item }}"}, loop: [orphaned, late]}
`))
		// Ansible's workers inherit this pipe, so it ends with the last of them.
		workers, held, err := os.Pipe()
		bed.Must(t, err)
		defer workers.Close()
		cmd.ExtraFiles = []*os.File{held}
		bed.Must(t, cmd.Start())
		bed.Must(t, held.Close())
		var gone atomic.Bool
		go func() {
			_, _ = io.Copy(io.Discard, workers)
			gone.Store(true)
		}()

		cluster.Eventually(t, "the second task", func() bool { return strings.Contains(logged(), "orphaned starts") })
		bed.Must(t, cmd.Process.Kill())
		bed.Equal(t, "Ansible was killed", cmd.Wait() != nil, true)
		cluster.Eventually(t, "its worker to end", gone.Load)

		first, second, _ := strings.Cut(logged(), "orphaned starts")
		bed.Equal(t, "the timed-out binary ends before the next task, in "+first, strings.Contains(first, `"failed":true`), strings.Contains(first, "timed starts"))
		bed.Mentions(t, second, "interrupted")
		bed.Omits(t, second, "late starts")
	})
}
