package apply_test

import (
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/hstage/hstage/test/bed/wire"
)

// onRequest calls do just before the nth request with that method whose path ends in suffix.
func (u *user) onRequest(n int64, method, suffix string, do func()) {
	var seen atomic.Int64
	u.proxy.Intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method == method && strings.HasSuffix(r.URL.Path, suffix) && seen.Add(1) == n {
			do()
		}
		server.ServeHTTP(w, r)
	})
}

// always has each request with that method whose path ends in suffix meet a fault. Dry runs pass.
func (u *user) always(method, suffix string, fault wire.Fault) {
	u.proxy.Intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method == method && strings.HasSuffix(r.URL.Path, suffix) && !r.URL.Query().Has("dryRun") {
			fault(w, r, server)
		} else {
			server.ServeHTTP(w, r)
		}
	})
}
