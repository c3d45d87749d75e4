package wire

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
)

// Fault handles a request in the server's place, and may pass it on.
type Fault = func(w http.ResponseWriter, r *http.Request, server http.Handler)

// Passing are the faults after which a run has to recover by itself.
var Passing = map[string]Fault{
	"429":            Refuse(http.StatusTooManyRequests),
	"503":            Refuse(http.StatusServiceUnavailable),
	"reset":          reset,
	"lost reply":     loseReply,
	"truncated body": truncate,
}

// Refusal is how the message of Refuse has to be shown: its control character is spelled out.
const Refusal = `no \x1b[2J`

var hetznerCodes = map[int]string{
	http.StatusUnauthorized: "unauthorized", http.StatusForbidden: "forbidden",
	http.StatusTooManyRequests: "rate_limit_exceeded", http.StatusServiceUnavailable: "unavailable",
}

// Refuse answers with an error in the format of Kubernetes or, below /v1/, of Hetzner, which echoes
// half of the token.
func Refuse(status int) Fault {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		if strings.HasPrefix(r.URL.Path, "/v1/") {
			fmt.Fprintf(w, `{"error": {"code": %q, "message": "no \u001b[2J for %.39s"}}`, hetznerCodes[status], r.Header.Get("Authorization"))
		} else {
			fmt.Fprintf(w, `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": %d, "message": "no \u001b[2J"}`, status)
		}
	}
}

// Hang stays silent until the client gives up.
func Hang(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
	_, _ = io.Copy(io.Discard, r.Body) // or the server would not notice the client go
	<-r.Context().Done()
}

func reset(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }

func loseReply(_ http.ResponseWriter, r *http.Request, server http.Handler) {
	server.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

func truncate(w http.ResponseWriter, r *http.Request, server http.Handler) {
	whole := httptest.NewRecorder()
	r.Header.Del("Accept-Encoding")
	server.ServeHTTP(whole, r)
	w.Header().Set("Content-Type", whole.Header().Get("Content-Type"))
	w.Header().Set("Content-Length", fmt.Sprint(whole.Body.Len()))
	w.WriteHeader(whole.Code)
	_, _ = w.Write(whole.Body.Bytes()[:whole.Body.Len()/2])
}
