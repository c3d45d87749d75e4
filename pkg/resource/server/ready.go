package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/retry"
)

const (
	addressVariable = "${address}"
	askPatience     = 5 * time.Second
	// peerPatience outlasts a hiccup. A member that is out for longer is not this run's to wait for.
	peerPatience = 30 * time.Second
)

// Ready is how to tell that a server works.
type Ready struct {
	port    int
	url     string
	private bool
	timeout time.Duration
}

// NewReady checks what a user has written: a port or a URL. A zero timeout is ten minutes.
func NewReady(port int, address string, private bool, timeout time.Duration) (*Ready, error) {
	parsed, err := url.Parse(strings.ReplaceAll(address, addressVariable, "192.0.2.1"))
	switch {
	case (port == 0) == (address == ""):
		return nil, errors.New("give one of tcp and http")
	case port < 0 || port > 65535:
		return nil, fmt.Errorf("tcp must be a port from 1 to 65535, not %d", port)
	case timeout < 0:
		return nil, errors.New("timeout must be above zero")
	case address != "" && (err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || !strings.Contains(address, addressVariable)):
		return nil, errors.New("http must be a URL with the server's address, such as http://${address}:8080/health") // not quoted, as it may hold a password
	}
	return &Ready{port, address, private, cmp.Or(timeout, 10*time.Minute)}, nil
}

func (r Ready) addressOf(s *hcloud.Server) string {
	switch public := s.PublicNet; {
	case !r.private && !public.IPv4.IsUnspecified():
		return public.IPv4.IP.String()
	case !r.private && public.IPv6.Network != nil:
		return "[" + hetzner.Prefix(public.IPv6.Network).Addr().Next().String() + "]" // the one that Hetzner's images take
	case len(s.PrivateNet) > 0:
		return s.PrivateNet[0].IP.String()
	}
	return ""
}

// ask tries once.
func (r Ready) ask(ctx context.Context, s *hcloud.Server) error {
	ctx, cancel := context.WithTimeout(ctx, askPatience)
	defer cancel()
	switch address := r.addressOf(s); {
	case s.Status != hcloud.ServerStatusRunning:
		return fmt.Errorf("it is %s", s.Status)
	case address == "":
		return errors.New("it has no private address")
	case r.url != "":
		return askHTTP(ctx, strings.ReplaceAll(r.url, addressVariable, address))
	default:
		connection, err := new(net.Dialer).DialContext(ctx, "tcp", address+":"+strconv.Itoa(r.port))
		if err != nil {
			return err
		}
		return connection.Close()
	}
}

func askHTTP(ctx context.Context, address string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return errors.Unwrap(err) // without the URL
	}
	// No proxy and no redirect: this server has to answer.
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	reply, err := client.Do(request)
	if err != nil {
		return errors.Unwrap(err)
	}
	defer reply.Body.Close()
	if reply.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("it answers with the status %d", reply.StatusCode)
	}
	return nil
}

// await asks a server until it works. One that has gone, or for which skip holds, is not asked.
func (r Ready) await(ctx context.Context, j *converge.Job, id int64, patience time.Duration, skip func(*hcloud.Server) bool) error {
	var s *hcloud.Server
	if err := j.Look(ctx, func(v *hetzner.View) { s = hetzner.Servers.WithID(v, id) }); err != nil || s == nil || skip(s) {
		return err
	}
	for pauses, told := retry.New(100*time.Millisecond, 2*time.Second), false; ; told = true {
		err := r.ask(ctx, s)
		if err == nil {
			return nil
		}
		if !told {
			j.Tell(fmt.Sprintf("waiting: %s is not ready (%v)", s.Name, err))
		}
		if !pauses.Pause(ctx, patience) {
			return fmt.Errorf("%s is not ready (%w): %w", s.Name, err, cmp.Or(context.Cause(ctx), fmt.Errorf("%s have passed", converge.Seconds(patience))))
		}
	}
}

// observePeers finds those that exist. One that the same run makes may have nothing installed yet.
func observePeers(v *converge.View, f *facts) error {
	f.peers = slices.Clone(f.want.peers)
	for _, ref := range f.want.Peers {
		if peer := hetzner.Servers.Pick(hetzner.Servers.All(v.View, nil), ref); peer != nil && f.server != nil && peer.ID != f.server.ID {
			f.peers = append(f.peers, peer.ID)
		}
	}
	return nil
}

// awaitPeers returns the step, if any, that keeps a server in service while another of its group is out.
func awaitPeers(f facts) []converge.Step {
	if f.want.Ready == nil || len(f.peers) == 0 {
		return nil
	}
	// With a serial above one, the others that this run has stopped are not waited for.
	stoppedByRun := func(s *hcloud.Server) bool { return f.want.Turns.Serial > 1 && hasLabel(s, ResumeLabel) }
	step := converge.Do("checking the rest of its group", 0, func(ctx context.Context, j *converge.Job) error {
		for _, id := range f.peers {
			if err := f.want.Ready.await(ctx, j, id, min(f.want.Ready.timeout, peerPatience), stoppedByRun); err != nil {
				return err
			}
		}
		return nil
	})
	step.Hidden, step.Outside = true, true
	return []converge.Step{step}
}

// awaitsReady leaves out a new server, which may have nothing installed yet.
func awaitsReady(f facts, p power) bool {
	return f.want.Ready != nil && !f.want.isNew && (p.start || hasLabel(f.server, ResumeLabel) && f.want.State != Stopped)
}

type awaitReady struct {
	target
	ready Ready
}

func (awaitReady) String() string { return "wait until it is ready" }

func (a awaitReady) Make(ctx context.Context, j *converge.Job) (converge.Result, error) {
	j.Forget()
	if err := a.ready.await(ctx, j, a.id, a.ready.timeout, func(*hcloud.Server) bool { return false }); err != nil {
		return converge.Unchanged, err
	}
	return converge.Changed, nil
}
