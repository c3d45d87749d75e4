package module

import (
	"fmt"
	"slices"
	"testing"

	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/pkg/resource/server"
)

// snapshots are in order of id, which is not that of their age.
var snapshots = with(
	sim.Image{Description: "web base", Labels: labels{"os": "web", "is": "wanted"}, Created: lately},
	sim.Image{Description: "web base", Labels: labels{"os": "web", "is": "older"}, Created: longAgo},
	sim.Image{Description: "web base", Labels: labels{"os": "web", "is": "arm"}, Architecture: "arm"},
	sim.Image{Description: "web base", Labels: labels{"os": "web", "is": "unfinished"}, Status: "creating"},
	sim.Image{Description: "debian-12", Labels: labels{"is": "named-alike"}},
	sim.Image{Description: "20000101", Labels: labels{"is": "digits"}},
)

func TestASelectorOrADescriptionPicksTheNewestSnapshotThatFits(t *testing.T) {
	has := func(label string) func(*world, *server.Outline, result) {
		return func(w *world, _ *server.Outline, _ result) {
			w.equal("the image", w.Server("a").Image.Labels["is"], label)
		}
	}
	const a = "name: a, server_type: cx23, "
	testChanges(t, map[string]change{
		"a selector":            {have: snapshots, task: a + "image: os=web", changes: "create", then: has("wanted")},
		"a description":         {have: snapshots, task: a + "image: web base", changes: "create", then: has("wanted")},
		"for Arm":               {have: snapshots, task: "name: a, server_type: cax11, image: web base", changes: "create", then: has("arm")},
		"a name goes first":     {have: snapshots, task: fresh, changes: "create", then: has("")},
		"digits that are no id": {have: snapshots, task: a + "image: 20000101", changes: "create", then: has("digits")},
	})
	inWorld(t, realistic, append(with(running), snapshots...), func(w *world) {
		w.ok("server_type: cx23, image: os=web, servers: [b, {name: c, server_type: cax11}]")
		w.equal("the reads of a fleet", w.count("GET /images"), 2)
		w.ok("name: a, state: rebuild, image: web base")
		for name, want := range map[string]string{"a": "wanted", "b": "wanted", "c": "arm"} {
			w.equal("the image of "+name, w.Server(name).Image.Labels["is"], want)
		}
		for image, want := range map[string]string{
			"is=arm": "is for arm", "is=unfinished": "is creating",
			"web bsae": "did you mean web base?", "os=database": "a snapshot's description or labels",
		} {
			w.contains("the error", w.run("name: d, server_type: cx23, image: "+image).Msg, image, want)
		}
	})
}

func TestANewerSnapshotOnlyWarns(t *testing.T) {
	for _, image := range []string{"os=web", "web base"} {
		inWorld(t, realistic, snapshots, func(w *world) {
			task := "name: a, server_type: cx23, image: " + image
			w.ok(task)
			w.warned(w.ok(task))
			newer := w.Add(sim.Image{Description: "web base", Labels: labels{"os": "web"}})
			w.ClearRequests()
			r := w.ok(task)
			w.warned(r, fmt.Sprintf("not snapshot %d, which %q picks now", newer, image))
			w.equal("changed, and writes", []any{r.Changed, len(w.Writes())}, []any{false, 0})
		})
	}
	inWorld(t, realistic, append(with(sim.Server{Name: "a", Image: sim.None}), snapshots...), func(w *world) {
		w.warned(w.ok("name: a, image: web base"), "has an image that was deleted, not snapshot")
	})
}

func TestAnImageNameCostsAnExistingServerNoRequest(t *testing.T) {
	for _, has := range []string{"debian-13", "rocky-9", "20000101", sim.None} {
		inWorld(t, realistic, append(slices.Clone(snapshots), sim.Server{Name: "a", Image: has}), func(w *world) {
			w.ok("name: a, image: debian-13")
			w.equal("requests", len(w.Requests()), 1)
		})
	}
}
