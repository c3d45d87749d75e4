package inventory_test

import (
	"os"
	"testing"

	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/simtest"
)

func TestAnsibleListsWhatAStageFileHasBuilt(t *testing.T) {
	t.Parallel()
	sh := newShell(t, simtest.Start(t, sim.Options{}, sim.SSHKey{Name: "ops"}).Env()...)
	bed.Must(t, os.CopyFS(sh.Dir, os.DirFS(bed.Repo(t, "examples"))))
	sh.MustRun(bed.Binary(t, "kubectl-hstage"), "up", "-f", "stage/stage.yaml", "--only", "cloud", "--yes")

	sh.Write("templated.yml", plugin+"stage_file: '{{ folder }}/stage.yaml'")
	for name, got := range map[string]listing{
		"the example": list(t, sh, "-i", "inventory/stage-file.yml"),
		"a template":  list(t, sh, "-i", "templated.yml", "-e", "folder=stage"),
		"the binary":  list(t, with(sh, "HSTAGE_INVENTORY_CONFIG=stage/stage.yaml"), "-i", bed.Binary(t, binary)),
	} {
		bed.Equal(t, name, []string{got.Groups["control"], got.Groups["node"], got.Groups["db"]}, []string{"demo-control-1", "demo-node-1 demo-node-2", "demo-db-1"})
		bed.Mentions(t, got.column("hcloud_volumes")["demo-db-1"], "name:demo-data", "size:50", "linux_device:/dev/disk/by-id/")
	}

	sh.Write("stage/stage.yaml", "stage: demo\nservers: {db: {cont: 1}}")
	out := sh.Run("ansible-inventory", "--list", "-i", "inventory/stage-file.yml")
	bed.Equal(t, "exit code", out.Code, 1)
	bed.Mentions(t, out.Stderr, `stage.yaml:2: unknown key "cont"`)
}
