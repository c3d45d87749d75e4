package apply_test

import (
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"testing"

	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/wire"
)

// The signal comes at the delete. Whatever read the output has gone with it, as `tee` and a terminal do.
func TestARecreateOutlivesASignalAndTheReaderOfItsOutput(t *testing.T) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP) // or under nohup, the runs would inherit deafness
	r, _ := newRollout(newUser(t), releases[scaledByHand])
	for _, signal := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		r.rollBack()
		reader, output, err := os.Pipe()
		bed.Must(t, err)
		bed.Must(t, reader.Close())
		cmd := r.command()
		cmd.Stdout, cmd.Stderr = output, output
		r.wire.Signal(wire.Step{Request: r.expand("DELETE /apis/apps/v1/namespaces/$NS/statefulsets/db"), Nth: 1}, cmd, signal)
		bed.Must(t, output.Close())
		bed.Equal(t, "the end after "+signal.String(), cmd.ProcessState.String(), "exit status 1")
		r.mustLackNothing(signal)
		r.finish()
		r.mustBeDone(signal)
	}
}

func TestUnderNohupAHangUpChangesNothing(t *testing.T) {
	u := newUser(t)
	cmd := u.shell.Command("nohup", bed.Binary(t, "kubectl-hstage"), "apply", "-f", u.shell.Write("c.yaml", configMap("c", "")), "--kubeconfig", u.proxy.Kubeconfig)
	line := wire.New(t)
	u.proxy.Intercept(line.Carry)
	line.Signal(wire.Step{Request: http.MethodGet + " /api", Nth: 1}, cmd, syscall.SIGHUP)
	bed.Equal(t, "the end", cmd.ProcessState.String(), "exit status 0")
	u.has("cm/c", "{.metadata.name}", "c")
}

func TestASignalEndsAWait(t *testing.T) {
	u := newUser(t)
	cmd := u.shell.Command(bed.Binary(t, "kubectl-hstage"), "apply", "--wait", "--timeout=1h", "-f", "-", "--kubeconfig", u.proxy.Kubeconfig)
	started := make(chan struct{})
	u.onRequest(3, "GET", "/deployments/web", func() {
		<-started
		_ = cmd.Process.Signal(os.Interrupt)
	})
	var output strings.Builder
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(deployment("image: web", "")), &output, &output
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	close(started)
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 1 {
		t.Errorf("exit %d", cmd.ProcessState.ExitCode())
	}
	u.contains(output.String(), "created    Deployment", "error: interrupted")
}
