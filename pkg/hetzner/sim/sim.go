// Package sim is a stateful simulator of the Hetzner Cloud API, for tests.
//
// It aims to be as strict as the real API: it checks tokens and input, pages listings, runs actions
// that take time and lock their resource, counts the rate limit, and refuses with Hetzner's error codes.
// It also goes wrong on demand; see [Fault].
//
// Every project starts with Hetzner's six locations, the images debian-12, debian-13, ubuntu-22.04,
// ubuntu-24.04, fedora-42 and rocky-9 for both architectures, and these server types:
//
//	cx23 cx33 cx43 cx53          x86, in fsn1, nbg1 and hel1; disks of 40, 80, 160 and 320 GB
//	cax11 cax21 cax31 cax41      arm, in the same places and with the same disks
//	cpx22 cpx32 cpx42            x86, there and in sin
//	cpx11 cpx21 cpx31            x86, in ash and hil
//	ccx13 ccx23                  x86, everywhere
//	cx11                         no longer sold, and found only by its id, 1
//
// Public addresses come from the ranges reserved for benchmarks and documentation.
//
// Where Hetzner documents no behaviour, [Options] offers a choice, except for these:
//
//   - A server runs one action at a time, including firewall, volume and IP actions. A PUT is no action.
//   - Creating a type where it is not sold is invalid_input; where it is sold out, resource_unavailable.
//   - A resize to a deprecated type is invalid_server_type.
//   - placement_error and maintenance occur only as faults; conflict also for a busy network.
//   - GET /actions is paged.
package sim

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync"
)

// Simulator is the API as an [http.Handler], to be served over HTTP/1.1. Its endpoint is the server's
// URL followed by /v1. It is safe for concurrent use, and runs nothing in the background.
type Simulator struct {
	opts  Options
	first *Project

	mu            sync.Mutex // guards all below, and every project
	tokens        map[string]access
	faults        []*armedFault
	before, after []func(Request)
	log           []*Request
	counters      counters
}

type access struct {
	project  *Project
	readOnly bool
}

// New returns a simulator with one empty project.
func New(opts Options) *Simulator {
	s := &Simulator{opts: opts.withDefaults(), tokens: map[string]access{}}
	s.first = s.AddProject(s.opts.Token)
	return s
}

// Project returns the first project.
func (s *Simulator) Project() *Project { return s.first }

// AddProject returns a new, empty project that token opens.
func (s *Simulator) AddProject(token string) *Project {
	p := newProject(s)
	p.grant(token, false)
	return p
}

// Request is an entry of the request log.
type Request struct {
	Method string
	Path   string // without /v1, such as "/servers/42"
	Query  url.Values
	Body   string
	Header http.Header

	Status int       // of the reply; zero while there is none, and if none was sent
	Code   string    // Hetzner's code, if the reply is an error
	Fault  FaultKind // the fault that hit the request or one of its actions
}

// String returns a line such as "GET /servers?name=web-1".
func (r Request) String() string {
	if len(r.Query) == 0 {
		return r.Method + " " + r.Path
	}
	return fmt.Sprintf("%s %s?%s", r.Method, r.Path, r.Query.Encode())
}

// Requests returns the log, in order of arrival.
func (s *Simulator) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests := make([]Request, len(s.log))
	for i, r := range s.log {
		requests[i] = *r
	}
	return requests
}

// ClearRequests empties the log.
func (s *Simulator) ClearRequests() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.log = nil
}

// Before has hook called before each request is carried out. Hooks of different requests run
// concurrently; they may block, and may use the simulator and its projects.
func (s *Simulator) Before(hook func(Request)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.before = append(slices.Clip(s.before), hook)
}

// After is like [Simulator.Before], but hook is called once a request has been carried out or
// refused, just before its reply is sent.
func (s *Simulator) After(hook func(Request)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.after = append(slices.Clip(s.after), hook)
}
