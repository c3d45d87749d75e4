package sim

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
)

// FaultKind is a way to go wrong.
type FaultKind string

// The kinds of [Fault].
const (
	// APIError answers with Hetzner's JSON error for Status or Code; by default 500, server_error.
	APIError FaultKind = "error"
	// GatewayError answers with an HTML page and Status; by default 502.
	GatewayError FaultKind = "gateway"
	// Reset drops the connection without a reply. With AfterActing, this is a lost reply.
	Reset FaultKind = "reset"
	// Hang does not answer until the client gives up or the fault is removed.
	Hang FaultKind = "hang"
	// Truncate carries the request out, sends half of the reply and drops the connection.
	Truncate FaultKind = "truncate"
	// FailAction ends an action in the error Code, by default action_failed, and without its effect.
	// A server whose create_server fails is gone.
	FailAction FaultKind = "fail_action"
	// StallAction keeps an action running, and its resource locked, until the fault is removed.
	StallAction FaultKind = "stall_action"
)

// Fault makes matching requests, or the actions that they start, go wrong.
type Fault struct {
	Kind FaultKind `json:"kind"`

	// What it matches. An empty field matches anything.
	Method   string `json:"method,omitempty"`
	Path     string `json:"path,omitempty"`     // a [path.Match] pattern without /v1, such as "/servers/*/actions/poweron"
	Contains string `json:"contains,omitempty"` // text in the query or the body, such as "page=3"
	Command  string `json:"command,omitempty"`  // for FailAction and StallAction, such as "start_server"

	Skip  int `json:"skip,omitempty"`  // how many matches pass first: N-1 hits the Nth
	Times int `json:"times,omitempty"` // how many it hits then: one by default, all if negative

	// AfterActing carries the request out before its reply goes wrong.
	AfterActing bool `json:"after_acting,omitempty"`

	// The error. Status and Code each imply the other where Hetzner pairs them.
	Status  int    `json:"status,omitempty"`
	Code    string `json:"code,omitempty"`
	Message string `json:"message,omitempty"`
}

// Inject arms a fault until it is used up or remove is called. Where several faults would hit
// one request, the oldest does. Inject panics on a fault that could never work, such as one of no known kind.
func (s *Simulator) Inject(f Fault) (remove func()) {
	if err := f.check(); err != nil {
		panic("sim: " + err.Error())
	}
	armed := &armedFault{Fault: f, removed: make(chan struct{})}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = append(s.faults, armed)
	return func() { s.removeFaults(func(f *armedFault) bool { return f == armed }) }
}

func (s *Simulator) removeFaults(chosen func(*armedFault) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = slices.DeleteFunc(s.faults, func(f *armedFault) bool {
		if !chosen(f) {
			return false
		}
		close(f.removed)
		return true
	})
}

func (f Fault) check() error {
	kinds := []FaultKind{APIError, GatewayError, Reset, Hang, Truncate, FailAction, StallAction}
	if !slices.Contains(kinds, f.Kind) {
		return fmt.Errorf("fault kind %q is none of %v", f.Kind, kinds)
	}
	if _, err := path.Match(f.Path, ""); err != nil {
		return fmt.Errorf("fault path %q: %w", f.Path, err)
	}
	switch {
	case f.Path != "" && (f.Path[0] != '/' || strings.HasPrefix(f.Path, "/v1/") || strings.Contains(f.Path, "?")):
		return fmt.Errorf("fault path %q must look like /servers/*, without /v1 or a query", f.Path)
	case f.Status != 0 && (f.Status < 400 || f.Status > 599):
		return fmt.Errorf("fault status %d is not between 400 and 599", f.Status)
	case f.Command != "" && !f.onAction():
		return errors.New("only the faults fail_action and stall_action take a command")
	}
	return nil
}

func (f Fault) onAction() bool { return f.Kind == FailAction || f.Kind == StallAction }

func (f Fault) matches(r *Request, command string) bool {
	pathMatches, _ := path.Match(f.Path, r.Path) // check has seen the pattern
	return f.onAction() == (command != "") &&
		(f.Command == "" || f.Command == command) &&
		(f.Method == "" || strings.EqualFold(f.Method, r.Method)) &&
		(f.Path == "" || pathMatches) &&
		(f.Contains == "" || strings.Contains(r.Query.Encode(), f.Contains) || strings.Contains(r.Body, f.Contains))
}

func (f Fault) apiError(token string) *apiError {
	code := cmp.Or(f.Code, usualCodes[f.Status], "server_error")
	err := refuse(code, "%s", cmp.Or(f.Message, strings.ReplaceAll(code, "_", " ")))
	if code == "rate_limit_exceeded" && f.Message == "" {
		err = rateLimited(3600, token)
	}
	err.status = cmp.Or(f.Status, err.status)
	return err
}

var usualCodes = map[int]string{
	http.StatusBadRequest:          "json_error",
	http.StatusUnauthorized:        "unauthorized",
	http.StatusForbidden:           "forbidden",
	http.StatusNotFound:            "not_found",
	http.StatusConflict:            "conflict",
	http.StatusGone:                "deprecated_api_endpoint",
	http.StatusPreconditionFailed:  "resource_unavailable",
	http.StatusUnprocessableEntity: "service_error",
	http.StatusLocked:              "locked",
	http.StatusTooManyRequests:     "rate_limit_exceeded",
	http.StatusBadGateway:          "bad_gateway",
	http.StatusServiceUnavailable:  "unavailable",
	http.StatusGatewayTimeout:      "timeout",
}

type armedFault struct {
	Fault
	seen    int
	removed chan struct{}
}

func (f *armedFault) isRemoved() bool {
	select {
	case <-f.removed:
		return true
	default:
		return false
	}
}

// faultFor returns the fault that hits a request or, given a command, an action that the request starts.
func (s *Simulator) faultFor(r *Request, command string) *armedFault {
	var hit *armedFault
	for _, f := range s.faults {
		if !f.matches(r, command) {
			continue
		}
		due := f.seen >= f.Skip && (f.Times < 0 || f.seen < f.Skip+cmp.Or(f.Times, 1))
		if due && hit != nil {
			continue // it keeps its turn for the next match
		}
		f.seen++
		if due {
			hit = f
		}
	}
	return hit
}
