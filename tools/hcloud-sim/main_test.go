package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
)

// TestMain lets the test binary stand in for the command, so that a test can signal it.
func TestMain(m *testing.M) {
	if os.Getenv("HCLOUD_SIM_AS_COMMAND") != "" {
		main()
	}
	m.Run()
}

func TestServesUntilSignalled(t *testing.T) {
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			var log strings.Builder
			cmd := exec.CommandContext(t.Context(), os.Args[0], "--listen", "localhost:0", "--token", "secret", "--action-time", "1h", "--latency", "1ms", "--log")
			cmd.Env, cmd.Stderr = append(os.Environ(), "HCLOUD_SIM_AS_COMMAND=1"), &log
			endpoint := startAndReadLine(t, cmd)
			if !regexp.MustCompile(`^http://127\.0\.0\.1:\d+/v1$`).MatchString(endpoint) {
				t.Fatalf("the first line is %q", endpoint)
			}
			useAPI(t, endpoint)

			if err := cmd.Process.Signal(signal); err != nil {
				t.Fatal(err)
			}
			if err := cmd.Wait(); err != nil {
				t.Error(err)
			}
			want := "201 POST /servers\n423 DELETE /servers/100000001  locked\n503 GET /servers/100000001  unavailable  fault: error\n"
			if log.String() != want {
				t.Errorf("the log is\n%swant\n%s", &log, want)
			}
		})
	}
}

func startAndReadLine(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewScanner(stdout)
	lines.Scan()
	return lines.Text()
}

func useAPI(t *testing.T, endpoint string) {
	t.Helper()
	client := hcloud.NewClient(hcloud.WithEndpoint(endpoint), hcloud.WithToken("secret"))
	created, _, err := client.Server.Create(t.Context(), hcloud.ServerCreateOpts{
		Name: "web", ServerType: &hcloud.ServerType{Name: "cx23"}, Image: &hcloud.Image{Name: "debian-12"},
	})
	if err != nil {
		t.Fatal(err)
	}
	if _, _, err := client.Server.DeleteWithResult(t.Context(), created.Server); !hcloud.IsError(err, hcloud.ErrorCodeLocked) {
		t.Errorf("deleting a server that is being created: %v", err)
	}
	inject, err := http.NewRequestWithContext(t.Context(), http.MethodPost, strings.TrimSuffix(endpoint, "/v1")+"/_sim/faults", strings.NewReader(`{"kind": "error", "status": 503}`))
	if err != nil {
		t.Fatal(err)
	}
	response, err := http.DefaultClient.Do(inject)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if _, _, err := client.Server.GetByID(t.Context(), created.Server.ID); !hcloud.IsError(err, "unavailable") {
		t.Errorf("after injecting a fault: %v", err)
	}
}

// Listening is not tried here: an address that is wrongly accepted must not be bound.
func TestOnlyLoopbackIsAccepted(t *testing.T) {
	for listen, want := range map[string]bool{
		"127.0.0.1:0": true, "127.0.0.9:4000": true, "[::1]:4000": true, "localhost:4000": true,
		":4000": false, "0.0.0.0:4000": false, "[::]:4000": false, "192.0.2.1:4000": false, "example.com:4000": false, "127.0.0.1": false,
	} {
		var s settings
		if err := s.flags().Parse([]string{"--listen", listen}); err != nil {
			t.Fatal(err)
		}
		if _, err := s.check(); (err == nil) != want {
			t.Errorf("--listen %s: %v", listen, err)
		}
	}
}

func TestBadArgumentsGetOneLine(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for args, want := range map[string]string{
		"--lisen":        "unknown flag: --lisen",
		"serve":          `unexpected argument "serve"`,
		"--listen=4000":  "not a loopback address",
		"--latency=soon": "--latency",
		"--latency=-1s":  "cannot be negative",
		"--token=":       "--token is empty",
		"--rate-limit=0": "-1 is no limit",
	} {
		var stdout, stderr strings.Builder
		code := run(ended, []string{args}, &stdout, &stderr)
		if code != 1 || stdout.Len() > 0 || strings.Count(stderr.String(), "\n") != 1 || !strings.Contains(stderr.String(), want) {
			t.Errorf("%s: exit %d, stdout %q, stderr %q", args, code, &stdout, &stderr)
		}
	}
}

func TestHelpAndVersion(t *testing.T) {
	for flag, want := range map[string]string{"--help": `(?s)Examples:.*--action-time duration`, "--version": `^hcloud-sim \S+\n$`} {
		var stdout strings.Builder
		if code := run(t.Context(), []string{flag}, &stdout, io.Discard); code != 0 || !regexp.MustCompile(want).MatchString(stdout.String()) {
			t.Errorf("%s: exit %d, %q", flag, code, &stdout)
		}
	}
}
