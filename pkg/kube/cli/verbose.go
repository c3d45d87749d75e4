package cli

import (
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/hstage/hstage/pkg/console"
)

// requestLevel is the -v from which kubectl logs each request.
const requestLevel = 6

func addVerbosity(command *cobra.Command, level *int) {
	command.Flags().IntVarP(level, "v", "v", 0, "from `LEVEL` 6, log each request on stderr, without headers or bodies")
}

// logRequests carries out -v. No level adds headers or bodies, which hold credentials and the values of Secrets.
func (s *streams) logRequests(c cluster, level int) {
	if level < requestLevel {
		return
	}
	s.stderr = &lockedWriter{out: s.stderr}
	c.flags.WrapConfigFn = func(config *rest.Config) *rest.Config {
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { return requestLog{next, s.stderr} })
		return config
	}
}

type requestLog struct {
	next http.RoundTripper
	out  io.Writer
}

func (l requestLog) RoundTrip(r *http.Request) (*http.Response, error) {
	start, status := time.Now(), "no answer"
	reply, err := l.next.RoundTrip(r)
	if err == nil {
		status = fmt.Sprint(reply.StatusCode, " ", http.StatusText(reply.StatusCode))
	}
	fmt.Fprintln(l.out, console.Line(fmt.Sprintf("%s %s://%s%s %s in %d ms", r.Method, r.URL.Scheme, r.URL.Host, r.URL.RequestURI(), status, time.Since(start).Milliseconds())))
	return reply, err
}

type lockedWriter struct {
	mu  sync.Mutex
	out io.Writer
}

func (w *lockedWriter) Write(text []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.out.Write(text)
}
