package collection_test

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/test/bed"
)

func TestTheSnapshotGuide(t *testing.T) {
	onBothCores(t, func(t *testing.T, s *stage) {
		t.Helper()
		s.cloud.Add(sim.Server{Name: "db-1"})
		s.installOfficial() // it has no snapshot module for the switch to take over
		s.Env = append(s.Env, "HCLOUD_TOKEN="+token, "ANSIBLE_CALLBACKS_ENABLED=hstage.hcloud.switch",
			"ANSIBLE_COLLECTIONS_PATH="+s.Dir+"/collections:"+s.Home+"/.ansible/collections")
		s.PrependPath(filepath.Join(s.collection, "bin"))
		for _, release := range []string{"14", "15", "16"} {
			s.MustRun(bed.Binary(t, "hcloud-server"), "--module=snapshot", "server=db-1", "description=db-1 before "+release, "labels=role=db")
		}
		s.Write("upgrade.yml", manualBlock(t, "snapshots.md", "yaml"))
		page, err := os.ReadFile(bed.Repo(t, "docs", "snapshots.md"))
		bed.Must(t, err)
		var said []string
		for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
			for command := range strings.Lines(block[1]) {
				s.cloud.ClearRequests()
				said = append(said, s.MustRun("sh", "-c", strings.Replace(command, "ansible-playbook", "ansible-playbook"+s.suffix, 1)).Stdout)
				bed.Equal(t, "whether it writes: "+command, len(s.cloud.Writes()) > 0, !strings.Contains(command, "--check"))
			}
		}
		bed.Mentions(t, said[0], `-    "db-1 before 14"`, `+    "db-1 before 17"`, "changed=3")
		bed.Mentions(t, said[1], "changed=3")
		for _, name := range []string{"db-1", "db-copy"} {
			bed.Equal(t, "the image of "+name, s.cloud.Server(name).Image.Description, "db-1 before 17")
		}
		left := slices.DeleteFunc(slices.Sorted(maps.Keys(s.cloud.Facts())), func(title string) bool { return !strings.HasPrefix(title, "snapshot") })
		bed.Equal(t, "what is left", left, []string{"snapshot db-1 before 15", "snapshot db-1 before 16"})
	})
}
