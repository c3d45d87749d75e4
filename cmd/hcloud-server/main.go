// Command hcloud-server is an Ansible module that brings Hetzner Cloud servers to a stated condition.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/hstage/hstage/pkg/server"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	code := server.Run(ctx, os.Args, os.Stdin, os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}
