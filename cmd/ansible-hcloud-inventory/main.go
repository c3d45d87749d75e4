// Command ansible-hcloud-inventory is an Ansible inventory from Hetzner Cloud and OpenStack Heat.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/hstage/hstage/pkg/inventory"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends a run that is stuck reading a pipe
	code := inventory.Run(ctx, os.Args, os.Stdin, os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}
