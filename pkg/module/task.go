package module

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/hstage/hstage/pkg/ansible"
	"github.com/hstage/hstage/pkg/console"
	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
)

func (c command) runServer(ctx context.Context, task *ansible.Task) (ansible.Result, error) {
	wanted, err := parse(task.Args, task.Warn)
	if err != nil {
		return ansible.Result{}, err
	}
	client, err := c.connect(ctx, task, wanted.Timeout, hetzner.New)
	if err != nil {
		return ansible.Result{}, err
	}
	defer client.Close()

	wanted.Progress = c.progress()
	run, err := converge.Prepare(ctx, client, wanted.servers, wanted.Options)
	if err != nil {
		return ansible.Result{Fields: withFailure(map[string]any{}, err)}, err
	}
	if task.CheckMode {
		run.Predict()
	} else {
		run.Execute(ctx)
	}
	outcomes := describe(ctx, run)
	for _, o := range outcomes {
		for _, warning := range o.Warnings {
			task.Warn(converge.Explain(warning, remedies))
		}
	}
	if wanted.fleet {
		return reportFleet(outcomes)
	}
	return reportOne(outcomes[0])
}

// connect calls open with what the task says about its project.
func (c command) connect(ctx context.Context, task *ansible.Task, timeout time.Duration, open func(hetzner.Options) (*hetzner.Client, error)) (*hetzner.Client, error) {
	args := task.Args
	// An empty variable must not hand the task to whichever project the environment names.
	for _, option := range []string{"api_token", "hcloud_context"} {
		if args.Given(option) && strings.TrimSpace(args.String(option)) == "" && strings.TrimSpace(args.String("api_token")) == "" {
			return nil, errors.New(option + " is empty; give it a value, or leave it out to use the environment")
		}
	}
	opts := hetzner.Options{
		Token: args.String("api_token"), Context: args.String("hcloud_context"), Endpoint: args.String("api_endpoint"),
		Patience: hetzner.WriterPatience, BusyPatience: timeout, Dial: c.dial,
	}
	if args.Given("timeout") {
		opts.Patience = timeout
	}
	client, err := console.Await(ctx, func() (*hetzner.Client, error) { return open(opts) }) // it may read a token file
	if errors.Is(err, hetzner.ErrNoToken) {
		return nil, errors.New("missing required arguments: api_token; give it or hcloud_context, or set HCLOUD_TOKEN")
	}
	if err == nil {
		task.Mask(client.Token())
	}
	return client, err
}
