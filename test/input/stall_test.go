//go:build unix

package input_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/cluster"
)

// In each, the file p is a pipe that stays open and silent.
var stalled = []attempt{
	{name: "arguments", command: "hcloud-server p"},
	{name: "arguments of kube_setup", command: "kubectl-hstage p"},
	{name: "token", command: "HCLOUD_TOKEN_FILE=p hcloud-server name=a"},
	{name: "inventory", command: inventory + "p"},
	{name: "inventory's token", command: inventory + "f", files: plain("api_token_file: p")},
	{name: "CA", command: "OS_CACERT=p " + heat},
	{name: "kubeconfig", command: apply + "-f f --kubeconfig p", files: plain(object)},
	{name: "kustomization", command: apply + "-k .", files: files{"kustomization.yaml": {start: "resources: [p]"}}},
	{name: "stage", command: "kubectl-hstage plan -f p"},
	{name: "stage's user data", command: "HCLOUD_TOKEN=unused-token kubectl-hstage plan -f f", files: plain("stage: a\nservers: {a: {user_data_file: p}}")},
	{name: "autoscaler", command: "kubectl-hstage autoscaler render --offline -f p"},
	{name: "autoscaler's token", command: render, files: autoscaler("token_file: p", "")},
}

func TestCtrlCEndsAReadFromAStalledPipe(t *testing.T) {
	for _, input := range stalled {
		t.Run(input.name, func(t *testing.T) {
			shell := bed.NewShell(t)
			for name, content := range input.files {
				shell.Write(name, content.start)
			}
			pipe := filepath.Join(shell.Dir, "p")
			bed.Must(t, syscall.Mkfifo(pipe, 0o600))
			words := strings.Fields(input.command)
			for ; strings.Contains(words[0], "="); words = words[1:] {
				shell.Env = append(shell.Env, words[0])
			}
			var output strings.Builder
			cmd := shell.Command(bed.Binary(t, words[0]), words[1:]...)
			cmd.Stdout, cmd.Stderr = &output, &output
			bed.Must(t, cmd.Start())
			ended := make(chan error, 1)
			go func() { ended <- cmd.Wait() }()
			go func() {
				if writer, err := os.OpenFile(pipe, os.O_WRONLY, 0); err == nil { // returns once the binary has opened it
					defer writer.Close()
					_ = cmd.Process.Signal(os.Interrupt)
					<-t.Context().Done()
				}
			}()
			cluster.Eventually(t, "the run to end", func() bool { return len(ended) > 0 })
			<-ended
			bed.Equal(t, "the end", cmd.ProcessState.String(), "exit status 1")
			bed.Mentions(t, output.String(), "interrupted")
		})
	}
}
