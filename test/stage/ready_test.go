//go:build unix

package stage_test

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/wire"
)

// databases answer on 127.0.0.2 to .4. Each refuses its first three requests after a stop.
type databases struct {
	user
	port   string
	mu     sync.Mutex
	asksTo map[string]int // by address: how many requests it still refuses
}

func newDatabases(t *testing.T) *databases {
	t.Helper()
	d := &databases{user: newUser(t), port: "0", asksTo: map[string]int{}}
	addresses := map[string]string{}
	for i := 1; i <= 3; i++ {
		address := fmt.Sprint("127.0.0.", i+1)
		listener := must(new(net.ListenConfig).Listen(t.Context(), "tcp", address+":"+d.port))
		_, d.port, _ = net.SplitHostPort(listener.Addr().String())
		server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			d.mu.Lock()
			defer d.mu.Unlock()
			if d.asksTo[address] > 0 {
				d.asksTo[address]--
				w.WriteHeader(http.StatusServiceUnavailable)
			}
		})}
		go server.Serve(listener) //nolint:errcheck // it ends when it is closed
		t.Cleanup(func() { server.Close() })
		addresses[fmt.Sprint("/servers/", d.cloud.Add(sim.Server{Name: fmt.Sprint("dev-db-", i), IPv4: address}), "/actions/shutdown")] = address
	}
	d.cloud.Before(func(r sim.Request) {
		d.mu.Lock()
		defer d.mu.Unlock()
		if address := addresses[r.Path]; address != "" {
			for other, left := range d.asksTo {
				if left > 0 && other != address {
					t.Errorf("%s is stopped while %s is not ready", address, other)
				}
			}
			d.asksTo[address] = 3
		}
	})
	return d
}

func (d *databases) refuse(address string, times int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.asksTo[address] = times
}

func typeOf(s *hcloud.Server) string { return s.ServerType.Name }

func TestTheNextMemberWaitsUntilOneIsReady(t *testing.T) {
	d := newDatabases(t)
	d.Write("stage.yaml", `stage: dev
servers:
  db: {count: 3, server_type: cx23, image: debian-13, ready: {http: "http://${address}:`+d.port+`/health", timeout: 2s}}
`)
	d.run(0, "up --yes --adopt")
	d.edit("cx23", "cx33")
	d.refuse("127.0.0.4", 1000)
	bed.Mentions(t, d.fail("up --yes --allow-stop").Stderr, "dev-db-3 is not ready (it answers with the status 503)")
	bed.Equal(t, "types", d.ofEach(typeOf), []string{"cx23", "cx23", "cx23"})
	d.refuse("127.0.0.4", 0)
	d.edit(", timeout: 2s", "")
	bed.Mentions(t, d.run(0, "up --yes --allow-stop").Stdout, "shut down, resize to cx33, start, wait until it is ready")
	d.killAtEachStart("replace db --yes")

	d.edit(`http: "http://${address}:`+d.port+`/health"`, "tcp: "+d.port)
	bed.Mentions(t, d.run(0, "replace db-1 --yes").Stdout, "wait until it is ready")
	d.edit("tcp:", "http: localhost, tcp:")
	bed.Mentions(t, d.run(1, "plan").Stderr, "stage.yaml:3: servers.db.ready: give one of tcp and http")
}

// killAtEachStart kills a run when a server has been rebuilt, and before it is ready.
func (d *databases) killAtEachStart(line string) {
	w := wire.New(d.t)
	d.Env = append(d.Env, "HCLOUD_ENDPOINT="+w.To(d.cloud.URL))
	for range 3 {
		w.Kill(wire.Step{Request: "POST /v1/servers/ID/actions/rebuild", Nth: 1}, d.Command(d.hstage, strings.Fields(line)...))
	}
	d.run(0, line)
	bed.Equal(d.t, "rebuilds in the last run", d.count("/rebuild"), 0)
}

func TestAFleetWaitsUntilOneIsReady(t *testing.T) {
	d := newDatabases(t)
	d.Write("task.json", `{"servers": ["dev-db-1", "dev-db-2", "dev-db-3"], "server_type": "cx33", "force": true, "ready": {"http": "http://${address}:`+d.port+`/"}}`)
	bed.Mentions(t, d.MustRun(bed.Binary(t, "hcloud-server"), "task.json").Stdout, "wait until it is ready")
	bed.Equal(t, "types", d.ofEach(typeOf), []string{"cx33", "cx33", "cx33"})
	bed.Mentions(t, d.MustRun(bed.Binary(t, "hcloud-server"), "task.json").Stdout, `"changed":false`)
}
