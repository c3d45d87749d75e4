package nodes_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/test/bed/cluster"
)

func TestRegistriesUpdatesTheNodesThatDifferInTurn(t *testing.T) {
	t.Parallel()
	h := newHosts(t, 2)
	a, b := h.all[0], h.all[1]
	h.check(os.Chmod(filepath.Join(a.root, registriesPath), 0o644))
	b.write(registriesPath, newFile)
	b.write("loaded", newFile)
	bare := h.add(inGroup("demo-small", "demo", sim.Server{Name: "demo-small-c"}))
	bare.remove("etc")
	strangers := []*host{
		h.add(inGroup("demo-small-2", "demo", sim.Server{Name: "demo-small-d"})),
		h.add(inGroup("demo-small", "other", sim.Server{Name: "demo-small-e"})),
		h.add(sim.Server{Name: "demo-small-f", Networks: []sim.Attachment{{Network: "demo"}}}),
	}

	preview := h.run(2, "registries", "--dry-run", "--detailed-exitcode").Stdout
	h.assertInManual("$ kubectl hstage autoscaler registries --dry-run\n" + preview)
	h.assertRestarts("")
	if a.read(registriesPath) != oldFile || bare.has("etc") || contentOf(h.knownHosts()) != "" {
		t.Error("the dry run wrote")
	}

	out := h.run(0, "registries")
	if want := strings.Replace(preview, " (dry run)", "", 1); out.Stdout != want {
		t.Errorf("the run said\n%sand the dry run\n%s", out.Stdout, want)
	}
	h.assertHas(out.Stderr, "updating demo-small-c (2 of 2)")
	h.assertRestarts("a stops, a starts, c stops, c starts")
	for _, node := range []*host{a, b, bare} {
		node.assertRuns(newFile)
	}
	h.assertHas(a.read("commands"), "sudo -n sh -c")
	for _, stranger := range strangers {
		if stranger.Connections() > 0 {
			t.Errorf("logged in to %s, which is no pool's", stranger.root)
		}
	}

	h.assertHas(h.run(0, "registries", "--detailed-exitcode").Stdout, "3 unchanged\n")
	h.assertRestarts("")
	if writes := h.cloud.Writes(); len(writes) > 0 {
		t.Errorf("wrote to the project: %v", writes)
	}
}

func TestRegistriesRestoresTheOldFileAndStops(t *testing.T) {
	t.Parallel()
	h := newHosts(t, 2)
	a, b := h.all[0], h.all[1]
	for _, test := range []struct{ word, timeout, message, restarts string }{
		{"fails", "1m", "did not start", "a stops, a stops, a starts"},
		{"crashes", "1m", "started and then stopped", "a stops, a starts, a stops, a starts"},
		{"hangs", "3s", "was not back within 3s", "a stops, a stops, a starts"},
	} {
		h.shell.Write("registries.yaml", newFile+"# "+test.word+"\n")
		out := h.run(1, "registries", "--timeout", test.timeout)
		h.assertHas(out.Stdout, "restored  demo-small-a", "skipped   demo-small-b")
		h.assertHas(out.Stderr, "error: demo-small-a: the agent "+test.message+" with the new file, and runs with the old one again", "the rollout stopped")
		h.assertRestarts(test.restarts)
		a.assertRuns(oldFile)
		b.assertRuns(oldFile)
	}

	a.remove(registriesPath)
	h.shell.Write("registries.yaml", newFile+"# fails\n")
	h.run(1, "registries")
	if a.assertRuns(""); a.has(registriesPath) {
		t.Error("a node that had no file has one")
	}
}

func TestRegistriesStartsWithANodeThatItLeftDownAndEndsWithOneThatWas(t *testing.T) {
	t.Parallel()
	h := newHosts(t, 3)
	a, b := h.all[0], h.all[1]
	a.write("down", "")
	b.write("broken", "")
	h.assertHas(h.run(1, "registries").Stderr, "demo-small-b: the agent did not start with the new file, and did not start with the old one", "the node is down")
	h.assertRestarts("b stops, b stops")

	b.remove("broken")
	a.write("broken", "")
	h.assertHas(h.run(1, "registries").Stderr, "demo-small-a: the agent was down, and starts with neither file")
	h.assertRestarts("b stops, b starts, c stops, c starts, a stops, a stops")

	b.reset()
	a.write("uninstalled", "")
	out := h.run(0, "registries")
	h.assertHas(out.Stdout+out.Stderr, "no restart, as k3s is not installed yet", "updating demo-small-a (2 of 2)")
	h.assertRestarts("b stops, b starts")
}

func TestRegistriesNamesTheNodesItCannotReachAndDoesTheOthers(t *testing.T) {
	t.Parallel()
	h := newHosts(t, 2)
	h.all[0].write("no-sudo", "")
	h.cloud.Add(
		inGroup("demo-batch", "demo", sim.Server{Name: "demo-batch-1", IPv4: "127.0.0.99"}),
		inGroup("demo-batch", "demo", sim.Server{Name: "demo-batch-2", IPv4: "127.0.0.98", Status: "off"}),
	)
	out := h.run(1, "registries")
	h.assertHas(out.Stdout, "1 updated, 3 unreachable")
	h.assertHas(out.Stderr, fmt.Sprintf("demo-batch-1: cannot reach 127.0.0.99:%d: connect: connection refused", h.port),
		"demo-batch-2: the server is off", "demo-small-a: the script exited with 1: sudo: a password is required")
	h.all[1].assertRuns(newFile)
}

func TestRegistriesDoesNotPassOverAServerThatIsBeingMade(t *testing.T) {
	t.Parallel()
	h := newHosts(t, 1)
	h.cloud.Add(inGroup("demo-small", "", sim.Server{Name: "demo-small-new", Status: "initializing", IPv4: "127.0.0.99"}))
	h.assertHas(h.run(1, "registries").Stderr, "demo-small-new: the server is still being made")
	h.all[0].assertRuns(newFile)
}

func TestRegistriesValidatesBeforeItConnects(t *testing.T) {
	t.Parallel()
	h := newHosts(t, 1)
	for content, message := range map[string]string{
		strings.Replace(newFile, "endpoint", "endpoints", 1):    "registries.yaml:3",
		"configs:\n  r.example.com:\n    auth: " + marker:       "registries.yaml:3",
		"configs: {r: {auth: {password: \"" + marker + "}}}":    "registries.yaml:1",
		"configs: {r: {auth: {password:" + marker + "}}}":       "registries.yaml:1",
		"configs: {r: {auth: {password: a," + marker + "}}}":    "registries.yaml:1",
		"configs: {'ci:" + marker + "@r': {tls: 1}}":            "registries.yaml:1",
		"mirrors: {'ci:" + marker + "@r': {rewrite: {'(': a}}}": "registries.yaml:1",
		"": "registries.yaml",
	} {
		h.shell.Write("registries.yaml", content)
		h.assertHas(h.run(1, "registries").Stderr, message)
	}
	h.edit("  registries_file: registries.yaml\n", "")
	h.assertHas(h.run(1, "registries").Stderr, "has no registry settings")
	if h.all[0].Connections()+len(h.cloud.Requests()) > 0 {
		t.Error("connected with an invalid file")
	}

	h.edit("k3s:\n", "k3s:\n  registries: {mirrors: {}}\n")
	h.assertHas(h.run(0, "registries").Stdout, "removes configs[registry.example.com], mirrors[quay.io]")
}

func TestRegistriesIsFinishedAfterEachStepOnTheNodeFailsOrIsKilled(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"fail", "kill"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			h := newHosts(t, 1)
			node, betweenWriteAndRestart := h.all[0], 0
			for step := 0; ; step++ {
				node.reset()
				node.write("fault", fmt.Sprintln(step, kind))
				out := h.start("registries").end()
				if node.read("fault") != "" {
					break // it has fewer steps
				}
				switch file := node.read(registriesPath); {
				case file != oldFile && file != newFile:
					t.Fatalf("step %d left %q", step, file)
				case out.Code == 0:
					node.assertRuns(newFile)
				case file == newFile && node.read("loaded") == oldFile:
					betweenWriteAndRestart++
				}
				h.run(0, "registries")
				node.assertRuns(newFile)
			}
			if kind == "kill" && betweenWriteAndRestart == 0 {
				t.Error("no run was cut off between the write and the restart")
			}
		})
	}
}

func TestRegistriesRestoresTheFileFromBeforeARunThatWasCutOff(t *testing.T) {
	t.Parallel()
	h := newHosts(t, 1)
	node := h.all[0]
	h.shell.Write("registries.yaml", newFile+"# fails\n")
	node.write("fault", "7 kill\n")
	h.run(1, "registries")
	h.assertHas(h.run(0, "registries", "--dry-run").Stdout, "an earlier run has yet to restart the agent")
	h.assertHas(h.run(1, "registries").Stdout, "restored")
	node.assertRuns(oldFile)
}

func TestANodeGoesOnAloneWhenTheRunIsCutOff(t *testing.T) {
	t.Parallel()
	h := newHosts(t, 2)
	a, b := h.all[0], h.all[1]
	h.shell.Write("registries.yaml", newFile+"# hangs\n")
	for message, cut := range map[string]func(*process){
		"interrupted; run the same command again": func(run *process) { h.check(run.Process.Signal(os.Interrupt)) },
		"the connection broke; run the same":      func(*process) { a.Disconnect() },
		"updating demo-small-a":                   func(run *process) { h.check(run.Process.Kill()) },
	} {
		run := h.start("registries")
		a.awaitHang()
		cut(run)
		h.assertHas(run.end().Stderr, message)

		a.write(registriesPath, "# fails") // what the stand-in looks at when it wakes
		a.remove("hanging")
		cluster.Eventually(t, "the old file to be back", func() bool {
			return a.read(registriesPath) == oldFile && len(must(os.ReadDir(filepath.Join(a.root, "etc/rancher/k3s")))) == 1
		})
		a.assertRuns(oldFile)
		b.assertRuns(oldFile)
	}
}

func TestTwoRegistriesRunsRestartEachAgentOnce(t *testing.T) {
	t.Parallel()
	h := newHosts(t, 2)
	first, second := h.start("registries"), h.start("registries")
	first.expect(0)
	second.expect(0)
	h.assertRestarts("a stops, a starts, b stops, b starts")
	h.assertHas(h.run(0, "registries").Stdout, "2 unchanged")
}

func TestRegistriesGetsOverEachFaultOfHetzner(t *testing.T) {
	t.Parallel()
	h := newHosts(t, 1)
	for _, fault := range passingFaults {
		for _, fault.Path = range []string{"/networks", "/servers"} {
			h.cloud.Inject(fault)
		}
		h.assertHas(h.run(0, "registries", "--dry-run").Stdout, "1 updated")
	}
	for _, path := range []string{"/networks", "/servers"} {
		h.cloud.Inject(sim.Fault{Kind: sim.APIError, Status: 403, Path: path, Message: "no \x1b[2J for " + h.cloud.Token[:32]})
		h.assertHas(h.run(1, "registries").Stderr, "error: reading the Hetzner project")
	}
	h.assertRestarts("")
}

var passingFaults = []sim.Fault{
	{Kind: sim.APIError, Status: 429}, {Kind: sim.APIError, Status: 503}, {Kind: sim.Reset}, {Kind: sim.Reset, AfterActing: true}, {Kind: sim.Truncate},
}
