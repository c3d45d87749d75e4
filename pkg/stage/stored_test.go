package stage_test

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/pkg/stage/file"
	"github.com/hstage/hstage/test/bed"
)

func TestAFileOfVersion1StillBuildsTheSame(t *testing.T) {
	text, err := os.ReadFile("testdata/version1.yaml")
	bed.Must(t, err)
	inWorld(t, sim.Options{}, func(w world) {
		w.cloud.Add(sim.Certificate{Name: "shop"})
		for _, changes := range []bool{true, false} {
			f, err := file.Parse("version1.yaml", text, "")
			bed.Must(w, err)
			plan, err := w.start().planFile(f, up)
			bed.Must(w, err)
			report, err := plan.Execute(w.Context())
			bed.Must(w, err)
			bed.Equal(w, "changed", report.Changed, changes)
		}
		project, err := json.MarshalIndent(w.facts(), "", " ")
		bed.Must(w, err)
		bed.Golden(w, "testdata/version1.json", string(project)+"\n")
	})
}

func TestLabelsOfVersion1AreStillUnderstood(t *testing.T) {
	labels := func(key, label, value string) map[string]string {
		return map[string]string{"stage": "dev", "hstage/stage": "dev", "hstage/key": key, label: value}
	}
	change{
		meanwhile: seed(
			sim.Network{Name: "dev-main", Subnets: []string{"10.0.1.0/24"}, Routes: map[string]string{"192.168.0.0/24": "10.0.1.2"}, Labels: labels("main", "hstage/route-192.168.0.0-24", "10.0.1.2")},
			sim.Server{Name: "dev-web-1", Image: "debian-13", Labels: labels("web-1", "hstage/user-data", "SALTSALTSALTSALT.4354270f4a1dbd0c461ecb7871991a20")},
			sim.PrimaryIP{Name: "old", Labels: map[string]string{"hstage/stage": "dev", "hstage/left-by": "web-1"}}),
		file: defaults + lan + `servers: {web: {user_data: hello}}`,
		rows: []string{"updated dev-main: delete route 192.168.0.0/24 via 10.0.1.2", "deleted old: delete"},
	}.test(t)
}
