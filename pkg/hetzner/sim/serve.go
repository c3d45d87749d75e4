package sim

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const maxBody = 1 << 20

// reply is an answer that has not been sent yet.
type reply struct {
	status int
	header http.Header
	body   []byte
	code   string
}

// ServeHTTP serves the API below /v1. For those outside the process it also serves /_sim/faults:
// a POST injects the [Fault] in its body, and a DELETE removes all faults.
func (s *Simulator) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/_sim/faults" {
		s.serveFaults(w, r)
		return
	}
	request, err := readRequest(r)
	if err != nil {
		errorReply(refuse("json_error", "unreadable body: %v", err)).send(w)
		return
	}
	s.mu.Lock()
	s.log = append(s.log, request)
	s.counters.requests++
	w.Header().Set("X-Correlation-Id", fmt.Sprintf("%016x", s.counters.requests))
	fault, before, after := s.faultFor(request, ""), s.before, s.after
	s.mu.Unlock()

	// A request that has arrived is carried out even if its sender leaves meanwhile.
	pause(r.Context(), s.opts.Latency)
	for _, hook := range before {
		hook(*request)
	}
	answer := s.answer(request, fault)
	for _, hook := range after {
		hook(*request)
	}
	deliver(r.Context(), w, answer, fault)
}

// Direct returns the API as a test's own back door, for arranging and asserting. It checks tokens and input,
// but skips the log, hooks, faults, latency and the rate limit, and its actions end before it answers.
func (s *Simulator) Direct() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, err := readRequest(r)
		if err != nil {
			errorReply(refuse("json_error", "unreadable body: %v", err)).send(w)
			return
		}
		func() reply {
			s.mu.Lock()
			defer s.mu.Unlock()
			return s.carryOut(request, true)
		}().send(w)
	})
}

func readRequest(r *http.Request) (*Request, error) {
	request := &Request{Method: r.Method, Query: r.URL.Query(), Header: r.Header.Clone()}
	if path, ok := strings.CutPrefix(r.URL.Path, "/v1/"); ok {
		request.Path = "/" + path
	} else {
		request.Path = "/.." + r.URL.Path // no route has this, so an endpoint without /v1 finds nothing
	}
	if r.Body == nil {
		return request, nil
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, maxBody))
	request.Body = string(body)
	return request, err
}

func (r *Request) token() string {
	if token, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); ok {
		return token
	}
	return ""
}

func pause(ctx context.Context, d time.Duration) {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
}

// answer works out the reply, with the fault's part in it, and completes the log's entry.
func (s *Simulator) answer(r *Request, fault *armedFault) reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	var answer reply
	if fault == nil || fault.AfterActing || fault.Kind == Truncate {
		answer = s.carryOut(r, false)
	} else if access, ok := s.tokens[r.token()]; ok && fault.Kind == APIError {
		answer.header = http.Header{}
		access.project.bucket.take(s.opts, answer.header) // a refusal counts like any request
	}
	if fault != nil {
		r.Fault = fault.Kind
		answer = fault.spoil(answer, r, s.opts.Now())
	}
	r.Status, r.Code = answer.status, answer.code
	return answer
}

func (f Fault) spoil(answer reply, r *Request, now time.Time) reply {
	switch f.Kind {
	case APIError:
		refusal := errorReply(f.apiError(r.token()))
		maps.Copy(refusal.header, answer.header)
		if refusal.status == http.StatusTooManyRequests {
			setRateHeaders(refusal.header, 3600, 0, now.Add(time.Hour))
		}
		return refusal
	case GatewayError:
		status := cmp.Or(f.Status, http.StatusBadGateway)
		page := fmt.Appendf(nil, "<html><body><h1>%d %s</h1></body></html>\n", status, http.StatusText(status))
		return reply{status: status, header: http.Header{"Content-Type": {"text/html"}}, body: page}
	case Truncate:
		return answer
	default:
		return reply{}
	}
}

func deliver(ctx context.Context, w http.ResponseWriter, answer reply, fault *armedFault) {
	if fault == nil || fault.Kind == APIError || fault.Kind == GatewayError {
		answer.send(w)
		return
	}
	if fault.Kind == Hang {
		select {
		case <-ctx.Done():
		case <-fault.removed:
		}
	}
	if fault.Kind == Truncate && len(answer.body) > 0 {
		answer.sendPart(w, len(answer.body)/2)
		_ = http.NewResponseController(w).Flush() // the connection is about to be dropped anyway
	}
	panic(http.ErrAbortHandler) // net/http's way to drop a connection
}

func (s *Simulator) carryOut(r *Request, direct bool) reply {
	access, ok := s.tokens[r.token()]
	if !ok || r.token() == "" {
		return errorReply(refuse("unauthorized", "unable to authenticate"))
	}
	header := http.Header{}
	var answer reply
	switch {
	case !direct && !access.project.bucket.take(s.opts, header):
		answer = errorReply(rateLimited(s.opts.RateLimit, r.token()))
	case access.readOnly && r.Method != http.MethodGet && s.opts.ReadOnlyUnauthorized:
		answer = errorReply(refuse("token_readonly", "the token is read-only"))
	case access.readOnly && r.Method != http.MethodGet:
		answer = errorReply(refuse("forbidden", "not allowed because the token is read-only"))
	default:
		answer = newReply(r.Method, access.project.newCall(r, direct))
	}
	maps.Copy(answer.header, header)
	return answer
}

func newReply(method string, c *call) reply {
	result, err := c.dispatch()
	if c.direct {
		defer c.endOwnActions() // after encoding, so that the reply looks like any other
	}
	switch {
	case err != nil:
		return errorReply(err)
	case result == nil:
		return reply{status: http.StatusNoContent, header: http.Header{}}
	case method == http.MethodPost || c.created:
		return jsonReply(http.StatusCreated, result)
	default:
		return jsonReply(http.StatusOK, result)
	}
}

func errorReply(err error) reply {
	refusal, ok := errors.AsType[*apiError](err)
	if !ok {
		refusal = refuse("server_error", "%v", err)
	}
	answer := jsonReply(refusal.status, object{"error": refusal})
	answer.code = refusal.Code
	return answer
}

func jsonReply(status int, result object) reply {
	body, err := json.Marshal(result)
	if err != nil {
		return errorReply(err)
	}
	return reply{status: status, header: http.Header{"Content-Type": {"application/json"}}, body: append(body, '\n')}
}

func (r reply) send(w http.ResponseWriter) { r.sendPart(w, len(r.body)) }

func (r reply) sendPart(w http.ResponseWriter, n int) {
	maps.Copy(w.Header(), r.header)
	w.Header().Set("Content-Length", strconv.Itoa(len(r.body)))
	w.WriteHeader(r.status)
	_, _ = w.Write(r.body[:n]) // a client that has left needs no reply
}

func (s *Simulator) serveFaults(w http.ResponseWriter, r *http.Request) {
	switch r.Method {
	case http.MethodDelete:
		s.removeFaults(func(*armedFault) bool { return true })
	case http.MethodPost:
		var fault Fault
		decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBody))
		decoder.DisallowUnknownFields()
		err := decoder.Decode(&fault)
		if err = cmp.Or(err, fault.check()); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		s.Inject(fault)
	default:
		http.Error(w, "POST a fault to inject it, or DELETE to remove all", http.StatusMethodNotAllowed)
		return
	}
	w.WriteHeader(http.StatusNoContent)
}
