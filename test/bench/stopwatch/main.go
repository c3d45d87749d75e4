//go:build unix

// Command stopwatch runs a program, and writes its nanoseconds, its peak memory in bytes and its nanoseconds of CPU time to a file.
// A child's peak counts that of the process that started it, so the benchmark cannot do this itself.
package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"github.com/hstage/hstage/pkg/console"
)

func main() {
	if err := run(os.Args[1], os.Args[2], os.Args[3:]); err != nil {
		os.Exit(console.Fail(os.Stderr, err))
	}
}

func run(file, program string, args []string) error {
	cmd := exec.CommandContext(context.Background(), program, args...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return err
	}
	took, peak := time.Since(start), cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	return os.WriteFile(file, fmt.Appendln(nil, int64(took), peak, int64(cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())), 0o600)
}
