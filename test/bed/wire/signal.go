package wire

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"time"

	"github.com/hstage/hstage/test/bed"
)

// Kill runs a command, and kills it once the server has acted on a step and before it has the reply.
func (w *Wire) Kill(step Step, cmd *exec.Cmd) {
	w.tb.Helper()
	hit := w.signal(step, cmd, func(process *os.Process, _ http.ResponseWriter, r *http.Request, server http.Handler) {
		server.ServeHTTP(httptest.NewRecorder(), r)
		_ = process.Kill()
		<-r.Context().Done()
	})
	if hit && cmd.ProcessState.Exited() {
		w.tb.Errorf("the run was not killed at %s: %s", step, cmd.ProcessState)
	}
}

// Signal runs a command, and sends it a signal while a step is on its way. It reports whether it did.
func (w *Wire) Signal(step Step, cmd *exec.Cmd, signal os.Signal) bool {
	w.tb.Helper()
	return w.signal(step, cmd, func(process *os.Process, out http.ResponseWriter, r *http.Request, server http.Handler) {
		// `timeout` sends its signal twice. Without a gap the two would often merge.
		_ = process.Signal(signal)
		time.Sleep(2 * time.Millisecond)
		_ = process.Signal(signal)
		server.ServeHTTP(out, r)
	})
}

func (w *Wire) signal(step Step, cmd *exec.Cmd, fault func(*os.Process, http.ResponseWriter, *http.Request, http.Handler)) bool {
	w.tb.Helper()
	started := make(chan *os.Process, 1)
	return w.Disturb(step, func(out http.ResponseWriter, r *http.Request, server http.Handler) { fault(<-started, out, r, server) }, func() {
		bed.Must(w.tb, cmd.Start())
		started <- cmd.Process
		_ = cmd.Wait() // the caller judges by the state and the output
	})
}
