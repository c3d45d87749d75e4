package cluster

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/wire"
)

// Proxy stands between a client and the API server, to note its requests or disturb them.
type Proxy struct {
	Kubeconfig string // leads through the proxy, as the administrator

	mu        sync.Mutex
	requests  []Request
	intercept wire.Fault
}

// Request is one that passed a Proxy.
type Request struct {
	Method, Path string
	Query        url.Values
}

// Writes reports whether the request could change the cluster.
func (r Request) Writes() bool { return r.Method != http.MethodGet && !r.Query.Has("dryRun") }

func (r Request) String() string { return r.Method + " " + r.Path + "?" + r.Query.Encode() }

// Proxy starts a Proxy whose kubeconfig has the given default namespace.
func (c *Cluster) Proxy(tb testing.TB, namespace string) *Proxy {
	tb.Helper()
	target, err := url.Parse(c.Config.Host)
	if err != nil {
		tb.Fatal(err)
	}
	upstream := httputil.NewSingleHostReverseProxy(target)
	upstream.ErrorLog = log.New(io.Discard, "", 0)
	if upstream.Transport, err = rest.TransportFor(c.Config); err != nil {
		tb.Fatal(err)
	}
	p := &Proxy{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		p.requests = append(p.requests, Request{r.Method, r.URL.Path, r.URL.Query()})
		intercept := p.intercept
		p.mu.Unlock()
		if intercept == nil {
			upstream.ServeHTTP(w, r)
		} else {
			intercept(w, r, upstream)
		}
	}))
	tb.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	p.Kubeconfig = bed.WriteFile(tb, tb.TempDir(), "kubeconfig", fmt.Sprintf(`apiVersion: v1
kind: Config
current-context: test
clusters: [{name: test, cluster: {server: %q}}]
contexts: [{name: test, context: {cluster: test, namespace: %q}}]
`, server.URL, namespace))
	return p
}

// Intercept sends all later requests through f; nil ends that.
func (p *Proxy) Intercept(f wire.Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.intercept = f
}

// Take returns the requests since the last Take.
func (p *Proxy) Take() []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	requests := p.requests
	p.requests = nil
	return requests
}

// TakeWrites is Take for the requests that could change the cluster.
func (p *Proxy) TakeWrites() []Request {
	return slices.DeleteFunc(p.Take(), func(r Request) bool { return !r.Writes() })
}
