//go:build unix

package stage_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/cluster"
)

// guide returns the blocks in one section of the manual's page on running a stage.
func guide(t *testing.T, heading, language string) []string {
	t.Helper()
	_, section, _ := strings.Cut(string(must(os.ReadFile(bed.Repo(t, "docs", "stage-guides.md")))), "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	return blocksIn(section, language)
}

// follow runs a block of commands.
func (u user) follow(script string) {
	u.t.Helper()
	u.PrependPath(filepath.Dir(u.hstage))
	u.MustRun("sh", "-ec", script)
}

func TestTheGuideToANewImage(t *testing.T) {
	u := newUser(t)
	u.Write("stage.yaml", strings.NewReplacer("web:", "worker:", "debian-13", "debian-12").Replace(small))
	u.run(0, "up --yes")
	u.edit("debian-12", "debian-13")
	u.follow(guide(t, "A new image or k3s release on every node", "sh")[0])
	bed.Equal(t, "images", u.ofEach(imageOf), []string{"debian-12", "debian-13", "debian-13"})
}

func TestTheGuideToAWorkerThatJoins(t *testing.T) {
	const heading = "A fixed worker that joins the cluster"
	o := newOperator(t, cluster.NewWithoutControllers, "stage: dev\nlocation: fsn1\nnetworks: {main: {ip_range: 10.0.0.0/16, subnets: [10.0.1.0/24]}}\n"+
		"server_defaults: {server_type: cx23, image: debian-13, ssh_keys: [], firewalls: [], private_networks: main, labels: {node: ''}}\n"+guide(t, heading, "yaml")[0])
	o.startKubelets()
	o.follow(guide(t, heading, "sh")[0])
	bed.Mentions(t, strings.Join(o.nodes(), " "), "dev-db-1 dev-db-2")
	bed.Mentions(t, o.cloud.Details("dev-db-1").UserData, "tier=db", "https://10.0.1.2:6443")
}
