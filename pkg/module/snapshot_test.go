package module

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/pkg/resource/snapshot"
)

// snapshot runs a task that has to succeed.
func (w *world) snapshot(task string) result {
	w.t.Helper()
	return w.ok(task, "--module=snapshot")
}

// takeSnapshots makes one of server "a" for each description.
func (w *world) takeSnapshots(descriptions ...string) {
	w.t.Helper()
	for _, description := range descriptions {
		w.snapshot("server: a, description: " + description)
	}
}

func (w *world) snapshots() []*hcloud.Image {
	return must(w.Client.Image.List(w.t.Context(), hcloud.ImageListOpts{Type: []hcloud.ImageType{hcloud.ImageTypeSnapshot}, Sort: []string{"id"}}))
}

// descriptions lists the project's snapshots, oldest first.
func (w *world) descriptions() string {
	var all []string
	for _, image := range w.snapshots() {
		all = append(all, image.Description)
	}
	return strings.Join(all, " ")
}

func (w *world) protect(image *hcloud.Image) {
	must(w.Client.Image.ChangeProtection(w.t.Context(), image, hcloud.ImageChangeProtectionOpts{Delete: new(true)}))
	time.Sleep(realistic.ActionTime)
}

// snapshotByHand makes one of server "a" without the module.
func (w *world) snapshotByHand(description string) {
	must(w.Client.Server.CreateImage(w.t.Context(), w.Server("a"), &hcloud.ServerCreateImageOpts{Description: &description}))
	time.Sleep(realistic.ActionTime)
}

func TestKeepDeletesOnlyOlderSnapshotsThatTheModuleMadeOfTheServer(t *testing.T) {
	inWorld(t, realistic, with(running, sim.Server{Name: "b"}), func(w *world) {
		w.snapshotByHand("manual")
		w.snapshot("server: b, description: other")
		must(w.Client.Image.Update(w.t.Context(), w.snapshots()[1], hcloud.ImageUpdateOpts{Labels: labels{snapshot.Label: "7"}}))
		w.takeSnapshots("guarded", "1", "2", "3", "recent")
		w.protect(w.snapshots()[2])
		w.protect(w.snapshots()[6])
		w.equal("an earlier task", w.snapshot("server: a, description: 2, keep: 2").Changed, false)

		w.Before(func(r sim.Request) {
			if r.Method == http.MethodDelete {
				newest := w.snapshots()[len(w.snapshots())-1]
				w.equal("the newest at a deletion", fmt.Sprint(newest.Description, " ", newest.Status), "4 available")
			}
		})
		w.equal("changes", w.snapshot("server: 7, description: 4, keep: 2").Changes, []string{"create", `delete "1"`, `delete "2"`})
		w.equal("what is left", w.descriptions(), "manual other guarded 3 recent 4")
	})
}

func TestASnapshotThatFailsDeletesNothing(t *testing.T) {
	for _, kind := range []sim.FaultKind{sim.FailAction, sim.StallAction} {
		inWorld(t, realistic, with(running), func(w *world) {
			const task = "server: a, description: new, keep: 1, timeout: 60"
			w.takeSnapshots("old")
			remove := w.Inject(sim.Fault{Kind: kind, Command: "create_image"})
			w.contains("the error", w.run(task, "--module=snapshot").Msg, "create_image")
			if kind == sim.StallAction {
				w.contains("the next error", w.run(task, "--module=snapshot").Msg, `snapshot "new" is still being made`)
			}
			w.equal("deletions", w.count("DELETE"), 0)
			remove()
			w.snapshot(task)
			w.equal("what is left", w.descriptions(), "new")
		})
	}
}

func TestASnapshotThatIsProtectedMeanwhileStays(t *testing.T) {
	inWorld(t, realistic, with(running), func(w *world) {
		w.takeSnapshots("1", "2")
		first := w.snapshots()[0]
		w.Before(func(r sim.Request) {
			if strings.HasSuffix(r.Path, "create_image") {
				w.protect(first)
			}
		})
		w.equal("changes", w.snapshot("server: a, description: 3, keep: 1").Changes, []string{"create", `delete "2"`})
		w.equal("what is left", w.descriptions(), "1 3")
	})
}

func TestALostReplyOrARaceMakesOneSnapshot(t *testing.T) {
	const task = "server: a, description: only"
	for _, kind := range []sim.FaultKind{sim.Reset, sim.Truncate, sim.GatewayError, sim.APIError} {
		inWorld(t, realistic, with(running), func(w *world) {
			w.Inject(sim.Fault{Kind: kind, Method: http.MethodPost, AfterActing: true})
			w.contains("the result", w.snapshot(task).text, `"changed":true`, fmt.Sprintf(`"id":%d`, w.snapshots()[0].ID))
			w.equal("snapshots", w.descriptions(), "only")
		})
	}
	inWorld(t, realistic, with(running), func(w *world) {
		var both sync.WaitGroup
		for range 2 {
			both.Go(func() { w.equal("the error", w.run(task, "--module=snapshot").Msg, "") })
		}
		both.Wait()
		w.equal("snapshots", w.descriptions(), "only")
	})
}

func TestAbsentDeletesOnlyWhatTheModuleMade(t *testing.T) {
	inWorld(t, realistic, with(running), func(w *world) {
		w.snapshotByHand("x")
		w.takeSnapshots("x", "y", "z", "guarded")
		w.protect(w.snapshots()[4])
		w.snapshot("server: a, description: x, state: absent")
		r := w.run("server: a, description: guarded, state: absent", "--module=snapshot", "--check")
		w.equal("the failure", r.Failure.Code, "protected")
		w.equal("what is left", w.descriptions(), "x y z guarded")
		w.equal("the labels of x", w.snapshots()[0].Labels, labels{})

		w.ok("name: a, state: absent")
		w.snapshot("server: b, description: z, state: absent")
		w.snapshot("server: a, description: y, state: absent")
		w.equal("after its server", w.descriptions(), "x z guarded")

		w.ok(fresh)
		w.snapshot("server: a, description: z, state: absent")
		w.snapshot("server: a, description: new, keep: 1")
		w.equal("beside a new server of that name", w.descriptions(), "x z guarded new")
		w.snapshot("server: 7, description: z, state: absent")
		w.equal("by the old id", w.descriptions(), "x guarded new")
	})
}

func TestBadSnapshotTasksWriteNothing(t *testing.T) {
	inWorld(t, realistic, with(running, sim.Server{Name: "barred", Locked: true}), func(w *world) {
		for task, says := range map[string]string{
			"server: a": "missing required arguments: description",
			"server: a, description: ' ', state: absent":  "missing required arguments: description",
			"server: '', description: x, state: absent":   "missing required arguments: server",
			"server: nobody, description: x":              "does not exist: nobody",
			"server: barred, description: x":              "Hetzner has locked",
			"server: a, description: x, keep: 0":          "keep is 0",
			"server: a, description: x, labels: {'?': x}": "invalid key",
		} {
			w.contains(task, w.run(task, "--module=snapshot").Msg, says)
		}
		w.equal("writes", w.Writes(), []string(nil))
	})
}
