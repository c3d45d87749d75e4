package stage_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/pkg/stage"
	"github.com/hstage/hstage/test/bed"
)

func TestThePlanSaysWhenASelectorPicksAnotherSnapshot(t *testing.T) {
	inWorld(t, sim.Options{}, func(w world) {
		const file = defaults + `servers: {web: {image: os=web}}`
		snapshot := sim.Image{Labels: map[string]string{"os": "web"}}
		rows := func() string {
			report, err := w.converge(file, stage.Options{})
			bed.Must(w, err)
			return strings.Join(lines(report), "\n")
		}
		first := w.cloud.Add(snapshot)
		w.must(file, up)
		bed.Equal(w, "the rows", rows(), "")
		second := w.cloud.Add(snapshot)
		bed.Mentions(w, rows(), fmt.Sprintf(`skipped dev-web-1: server "dev-web-1" has the image snapshot %d, not snapshot %d, which "os=web" picks now`, first, second))
	})
}
