// Command kubectl-hstage is the kubectl plugin, and the Ansible module kube_setup.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/hstage/hstage/pkg/kube/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(cli.Run(ctx, os.Args, os.Stdin, os.Stdout, os.Stderr))
}
