package module

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"go.yaml.in/yaml/v4"

	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/pkg/resource/server"
	"github.com/hstage/hstage/pkg/resource/snapshot"
	"github.com/hstage/hstage/test/bed/simtest"
)

// seeds returns how many seeds a test tries: its own number, unless HSTAGE_TEST_SEEDS is higher.
func seeds(least int) int {
	n, _ := strconv.Atoi(os.Getenv("HSTAGE_TEST_SEEDS"))
	return max(n, least)
}

// world is a simulated project in a synctest bubble, where time passes only when all are waiting.
// So actions can take as long as they do at Hetzner, and durations are exact.
type world struct {
	*simtest.Cloud
	t    *testing.T
	dial simtest.Dial
}

// bubbleStart is the time at which every bubble begins.
var bubbleStart = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

var realistic = sim.Options{ActionTime: 2 * time.Second, ShutdownTime: 5 * time.Second}

// stock is in every world.
var stock = []sim.Resource{
	sim.Network{Name: "front", IPRange: "10.1.0.0/16", Subnets: []string{"10.1.0.0/24", "10.1.1.0/24"}},
	sim.Network{Name: "back", IPRange: "10.2.0.0/16"},
	sim.Network{Name: "like-back", IPRange: "10.2.0.0/16"},
	sim.Network{Name: "america", IPRange: "10.3.0.0/16", Zone: "us-east"},
	sim.Firewall{Name: "web"}, sim.Firewall{Name: "ssh"}, sim.Firewall{Name: "by-label", Selectors: []string{"guard=yes"}},
	sim.SSHKey{Name: "ops"}, sim.SSHKey{Name: "ci"},
	sim.Volume{Name: "data"}, sim.Volume{Name: "data-hel", Location: "hel1"},
	sim.PlacementGroup{Name: "left"}, sim.PlacementGroup{Name: "right"},
	sim.PrimaryIP{Name: "four", IP: "203.0.113.4"}, sim.PrimaryIP{Name: "five", IP: "203.0.113.5"},
	sim.PrimaryIP{Name: "six", Type: "ipv6", IP: "2001:db8:6::/64"},
	sim.PrimaryIP{Name: "four-hel", IP: "203.0.113.44", Location: "hel1"},
}

// inWorld runs test in a new world that holds the stock and the given resources.
func inWorld(t *testing.T, opts sim.Options, resources []sim.Resource, test func(w *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		cloud, dial := simtest.StartInMemory(t, opts, slices.Concat(stock, resources)...)
		test(&world{Cloud: cloud, t: t, dial: dial})
	})
}

func with(resources ...sim.Resource) []sim.Resource { return resources }

// result is the module's result, as a playbook sees it.
type result struct {
	Changed, Failed bool
	Msg             string
	Changes         []string
	Warnings        []string
	Deprecations    []struct{ Msg string }
	Server          *record            `json:"hcloud_server"`
	Servers         []*record          `json:"hcloud_servers"`
	RootPassword    *string            `json:"root_password"`
	RootPasswords   map[string]*string `json:"root_passwords"`
	Failure         failure
	Failures        []struct {
		Name, Msg string
		Failure   failure
	}
	Halted []string
	Diff   json.RawMessage

	text string
	took time.Duration
}

type failure struct {
	Code, Message string
	Details       any
}

// run runs a task, written as the inside of a YAML flow mapping.
func (w *world) run(task string, flags ...string) result {
	w.t.Helper()
	return w.runVia(w.t.Context(), w.dial, task, flags...)
}

func (w *world) runVia(ctx context.Context, dial simtest.Dial, task string, flags ...string) result {
	w.t.Helper()
	args := map[string]any{"api_token": w.Token, "api_endpoint": w.URL}
	if err := yaml.Unmarshal([]byte("{"+task+"}"), &args); err != nil {
		w.t.Errorf("task %s: %v", task, err)
	}
	input, err := json.Marshal(args)
	if err != nil {
		w.t.Error(err)
	}
	var stdout, stderr bytes.Buffer
	start := time.Now()
	code := command{stdin: bytes.NewReader(input), stdout: &stdout, stderr: &stderr, dial: dial}.
		run(ctx, slices.Concat([]string{"hcloud-server", "-"}, flags))

	r := result{text: stdout.String(), took: time.Since(start)}
	if err := json.Unmarshal(stdout.Bytes(), &r); err != nil || stderr.Len() > 0 || r.Failed != (code == 1) {
		w.t.Errorf("exit %d, %v\nstdout: %s\nstderr: %s", code, err, &stdout, &stderr)
	}
	// A preview's records are for the next task, and the action plugin takes them out of the result.
	shown := strings.ReplaceAll(r.text, `\"`+snapshot.Label+`\":`, "")
	if strings.Contains(r.text, w.Token[:8]) || strings.Contains(shown, "hstage/") || strings.Contains(r.text, "hit a bug") {
		w.t.Errorf("the result shows the token, one of our labels or a bug: %s", r.text)
	}
	return r
}

// ok runs a task that has to succeed.
func (w *world) ok(task string, flags ...string) result {
	w.t.Helper()
	r := w.run(task, flags...)
	if r.Failed {
		w.t.Fatalf("{%s} failed: %s", task, r.Msg)
	}
	return r
}

func (w *world) equal(what string, got, want any) {
	w.t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		w.t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (w *world) contains(what, got string, parts ...string) {
	w.t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			w.t.Errorf("%s is %q, and lacks %q", what, got, part)
		}
	}
}

// warned checks that there is exactly one warning for each of parts.
func (w *world) warned(r result, parts ...string) {
	w.t.Helper()
	if len(r.Warnings) != len(parts) {
		w.t.Errorf("warnings are %q, want %q", r.Warnings, parts)
	}
	w.contains("the warnings", strings.Join(r.Warnings, "\n"), parts...)
}

// outline reads server "a" from the simulator, without the code under test. Our own labels show.
func (w *world) outline() *server.Outline {
	w.t.Helper()
	if s := w.Server("a"); s != nil {
		return w.outlineOf(s)
	}
	return nil
}

func (w *world) outlineOf(s *hcloud.Server) *server.Outline {
	o := &server.Outline{
		Name: s.Name, Status: s.Status, Type: s.ServerType.Name, Disk: s.PrimaryDiskSize, Location: s.Location.Name,
		Labels: s.Labels, Backups: s.BackupWindow != "", Rescue: s.RescueEnabled, Protected: s.Protection.Delete,
	}
	if s.Image != nil {
		o.Image = s.Image.Name
	}
	if s.PlacementGroup != nil {
		o.PlacementGroup = s.PlacementGroup.Name
	}
	if ip := s.PublicNet.IPv4; !ip.IsUnspecified() {
		o.IPv4 = ip.IP.String()
	}
	if ip := s.PublicNet.IPv6; !ip.IsUnspecified() {
		o.IPv6 = ip.Network.String()
	}
	for _, attached := range s.PrivateNet {
		private := server.PrivateNetwork{Name: must(w.Client.Network.GetByID(w.t.Context(), attached.Network.ID)).Name, IP: attached.IP.String()}
		for _, alias := range attached.Aliases {
			private.Aliases = append(private.Aliases, alias.String())
		}
		o.Networks = append(o.Networks, private)
	}
	for _, applied := range s.PublicNet.Firewalls {
		o.Firewalls = append(o.Firewalls, must(w.Client.Firewall.GetByID(w.t.Context(), applied.Firewall.ID)).Name)
	}
	slices.SortFunc(o.Networks, func(a, b server.PrivateNetwork) int { return strings.Compare(a.Name, b.Name) })
	slices.Sort(o.Firewalls)
	return o
}

// state describes every server, and how many primary IPs there are.
func (w *world) state() string {
	w.t.Helper()
	var lines []string
	for _, s := range must(w.Client.Server.List(w.t.Context(), hcloud.ServerListOpts{})) {
		o := w.outlineOf(s)
		// Concurrent creations take their addresses in any order.
		o.IPv4, o.IPv6 = fmt.Sprint(o.IPv4 != "", strings.HasPrefix(o.IPv4, "203.")), fmt.Sprint(o.IPv6 != "")
		lines = append(lines, fmt.Sprintf("%+v with %d volumes", *o, len(s.Volumes)))
	}
	slices.Sort(lines)
	_, page, err := w.Client.PrimaryIP.List(w.t.Context(), hcloud.PrimaryIPListOpts{ListOpts: hcloud.ListOpts{PerPage: 1}})
	if err != nil {
		w.t.Fatal(err)
	}
	return fmt.Sprintf("%s\n%d IPs", strings.Join(lines, "\n"), page.Meta.Pagination.TotalEntries)
}

func must[T any](value T, _ *hcloud.Response, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// count returns how many logged requests contain part.
func (w *world) count(part string) (n int) {
	for _, request := range w.Requests() {
		if strings.Contains(request.String(), part) {
			n++
		}
	}
	return n
}
