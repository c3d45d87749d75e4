//go:build unix

package project_test

import (
	"bufio"
	"io"
	"net"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/hstage/hstage/test/bed"
)

// startDemo runs the demo in a process group of its own, as a terminal would, and calls onLine for
// each line that it prints. It checks that nothing is left afterwards.
func startDemo(t *testing.T, onLine func(line string, group int)) (output string, code int) {
	t.Helper()
	for _, name := range []string{"hcloud-server", "ansible-hcloud-inventory", "kubectl-hstage", "tools/hcloud-sim", "tools/test-cluster"} {
		bed.Binary(t, name)
	}
	t.Parallel()
	scratch, err := os.MkdirTemp("", "demo") //nolint:usetesting // t.TempDir is too long a path for the socket that Ansible puts there
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(scratch)
	shell := bed.NewShell(t, "TMPDIR="+scratch, "HETZNER_STAGE=prod", "HETZNER_LABEL_SELECTOR=stage=prod")
	cmd := shell.Command(bed.Repo(t, "tools", "demo"))
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stdout, err := cmd.StdoutPipe()
	if cmd.Stderr = cmd.Stdout; err != nil || cmd.Start() != nil {
		t.Fatal("the demo does not start: ", err)
	}
	var text strings.Builder
	var addresses []string
	for lines := bufio.NewScanner(io.TeeReader(stdout, &text)); lines.Scan(); {
		if _, kubeconfig, found := strings.Cut(lines.Text(), " KUBECONFIG=/"); found {
			config, _ := os.ReadFile("/" + kubeconfig)
			addresses = regexp.MustCompile(`127\.0\.0\.1:\d+`).FindAllString(lines.Text()+string(config), -1)
		}
		onLine(lines.Text(), cmd.Process.Pid)
	}
	_ = cmd.Wait() // the caller judges the exit code

	if left, _ := os.ReadDir(scratch); len(left) > 0 || len(addresses) != 2 {
		t.Errorf("the demo served %v and left %v:\n%s", addresses, left, &text)
	}
	for _, address := range addresses { // binding shows that a port is free, without calling whoever may have it now
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", address)
		if err != nil {
			t.Fatalf("a server of the demo lives on: %v", err)
		}
		listener.Close()
	}
	return text.String(), cmd.ProcessState.ExitCode()
}

func TestTheDemoTakesAStageUpAndDownAndShowsWhatTheREADMESays(t *testing.T) {
	output, code := startDemo(t, func(string, int) {})
	shown := regexp.MustCompile("(?s)```console\n(.*?)```").FindStringSubmatch(page(t, "README.md"))[1]
	steps := regexp.MustCompile(`\n# \d\. `).Split(output, -1)
	if code != 0 || len(steps) != 6 || !strings.Contains(output, shown) {
		t.Fatalf("the demo exits %d, and must have five steps and show\n%s\nin\n%s", code, shown, output)
	}
	bed.Mentions(t, steps[1], "8 created in", "EUR 0.00 -> 22.26 a month", "install Kubernetes on them")
	bed.Mentions(t, steps[2], "@node: |  |--demo-node-1 |  |--demo-node-2", "volumes: demo-data", "demo-db-1 : ok=1", "localhost : ok=1 changed=0")
	bed.Mentions(t, steps[3], "created Deployment shop/web", "created Deployment kube-system/cluster-autoscaler", "24 unchanged; EUR 22.26", "demo 4 50 GB")
	bed.Mentions(t, steps[4], "update firewall demo + in tcp 22", "update ConfigMap shop/flags", "- CHECKOUT: old", "restarted for ConfigMap shop/flags", "3 updated", "24 unchanged; EUR 22.26")
	bed.Mentions(t, steps[5], "deleted Deployment shop/web", "deleted Deployment kube-system/cluster-autoscaler", "deleted network demo", "in all, EUR 0.00 a month", "real project and cluster")
}

func TestTheDemoCleansUpAfterCtrlC(t *testing.T) {
	output, code := startDemo(t, func(line string, group int) {
		if strings.HasPrefix(line, "demo-node-1: ") {
			_ = syscall.Kill(-group, syscall.SIGINT)
		}
	})
	if code == 0 || strings.Contains(output, "# 3.") {
		t.Errorf("the demo went on, and exits %d:\n%s", code, output)
	}
}
