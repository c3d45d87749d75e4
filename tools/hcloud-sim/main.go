// Command hcloud-sim serves the Hetzner Cloud simulator on loopback.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/pkg/version"
)

const usage = `hcloud-sim serves a simulated Hetzner Cloud API on loopback, until it is interrupted.
Its first line on stdout is the endpoint. It keeps its state in memory.

Examples:
  # Serve an empty project, with actions that take two seconds
  hcloud-sim --listen 127.0.0.1:4000 --token secret --action-time 2s --log
  export HCLOUD_ENDPOINT=http://127.0.0.1:4000/v1 HCLOUD_TOKEN=secret

  # Lose the reply to the next create, then remove all faults
  curl 127.0.0.1:4000/_sim/faults -d '{"kind": "reset", "method": "POST", "path": "/servers", "after_acting": true}'
  curl -X DELETE 127.0.0.1:4000/_sim/faults

Flags:
`

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	code := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}

type settings struct {
	sim.Options
	listen             string
	log, help, version bool

	networks, firewalls, sshKeys []string
}

func (s *settings) flags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("hcloud-sim", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.StringVar(&s.listen, "listen", "127.0.0.1:0", "loopback `address` and port; port 0 picks a free one")
	flags.StringVar(&s.Token, "token", sim.DefaultToken, "the API token to accept")
	flags.DurationVar(&s.Latency, "latency", 0, "delay of every request")
	flags.DurationVar(&s.ActionTime, "action-time", 0, "how long an action runs and locks its resource")
	flags.DurationVar(&s.ShutdownTime, "shutdown-time", 0, "how long a server runs on after its shutdown action")
	flags.IntVar(&s.RateLimit, "rate-limit", 3600, "requests in a burst, of which one comes back each second; -1 is no limit")
	flags.StringSliceVar(&s.networks, "network", nil, "start with a network of this `name`, for 10.0.0.0/16")
	flags.StringSliceVar(&s.firewalls, "firewall", nil, "start with a firewall of this `name`")
	flags.StringSliceVar(&s.sshKeys, "ssh-key", nil, "start with an SSH key of this `name`")
	flags.StringSliceVar(&s.DedicatedIPs, "dedicated-ip", nil, "let load balancers target the dedicated server with this `address`")
	flags.BoolVar(&s.log, "log", false, "print each request to stderr")
	flags.BoolVar(&s.version, "version", false, "print the version")
	flags.BoolVarP(&s.help, "help", "h", false, "print this help")
	return flags
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	var s settings
	flags := s.flags()
	err := flags.Parse(args)
	switch {
	case err != nil:
	case s.help:
		fmt.Fprint(stdout, usage, flags.FlagUsages())
	case s.version:
		fmt.Fprintln(stdout, "hcloud-sim", version.String())
	case flags.NArg() > 0:
		err = fmt.Errorf("unexpected argument %q; see --help", flags.Arg(0))
	default:
		err = s.serve(ctx, stdout, stderr)
	}
	if err != nil {
		fmt.Fprintln(stderr, "error:", err)
		return 1
	}
	return 0
}

// check returns the address to listen on. It resolves no name, so that only loopback can result.
func (s *settings) check() (netip.AddrPort, error) {
	address, err := netip.ParseAddrPort(strings.Replace(s.listen, "localhost:", "127.0.0.1:", 1))
	switch {
	case err != nil || !address.Addr().IsLoopback():
		return address, fmt.Errorf("--listen %q is not a loopback address with a port, such as 127.0.0.1:4000", s.listen)
	case s.Token == "":
		return address, errors.New("--token is empty")
	case s.RateLimit == 0:
		return address, errors.New("--rate-limit 0 would refuse everything; -1 is no limit")
	case min(s.Latency, s.ActionTime, s.ShutdownTime) < 0:
		return address, errors.New("--latency, --action-time and --shutdown-time cannot be negative")
	}
	return address, nil
}

func (s *settings) serve(ctx context.Context, stdout, stderr io.Writer) error {
	address, err := s.check()
	if err != nil {
		return err
	}
	simulator := sim.New(s.Options)
	if err := s.fill(simulator.Project()); err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address.String())
	if err != nil {
		return err
	}
	simulator.After(func(sim.Request) { simulator.ClearRequests() }) // nobody can read the log, so it must not grow
	if s.log {
		simulator.After(logTo(stderr))
	}
	server := &http.Server{Handler: simulator, ReadHeaderTimeout: time.Minute}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })() // Serve reports the outcome

	fmt.Fprintf(stdout, "http://%s/v1\n", listener.Addr())
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (s *settings) fill(project *sim.Project) error {
	var errs []error
	add := func(resource sim.Resource) {
		_, err := project.Add(resource)
		errs = append(errs, err)
	}
	for _, name := range s.networks {
		add(sim.Network{Name: name})
	}
	for _, name := range s.firewalls {
		add(sim.Firewall{Name: name})
	}
	for _, name := range s.sshKeys {
		add(sim.SSHKey{Name: name})
	}
	return errors.Join(errs...)
}

func logTo(w io.Writer) func(sim.Request) {
	var mu sync.Mutex
	return func(r sim.Request) {
		line := fmt.Sprintf("%03d %s", r.Status, r)
		if r.Code != "" {
			line += "  " + r.Code
		}
		if r.Fault != "" {
			line += "  fault: " + string(r.Fault)
		}
		mu.Lock()
		defer mu.Unlock()
		fmt.Fprintln(w, line)
	}
}
