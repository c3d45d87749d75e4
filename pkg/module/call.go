package module

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/hstage/hstage/pkg/ansible"
	"github.com/hstage/hstage/pkg/console"
	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/preview"
)

// projectOptions choose the project, in every module.
var projectOptions = []ansible.Option{
	{Name: "api_token", Type: ansible.Str, NoLog: true,
		Doc: "The project's token. By default from `hcloud_context`, `HCLOUD_TOKEN`, `HCLOUD_TOKEN_FILE`, `HETZNER_CLOUD_TOKEN` or `HCLOUD_CONTEXT`, in that order."},
	{Name: "hcloud_context", Type: ansible.Str,
		Doc: "A context of the hcloud CLI to take the token from. Its active context is never used unasked."},
	{Name: "api_endpoint", Type: ansible.Str, Aliases: []string{"endpoint"},
		Doc: "The API's URL. By default `HCLOUD_ENDPOINT`, else Hetzner's."},
	{Name: "api_endpoint_hetzner", Type: ansible.Str,
		Doc: "Accepted and not used, so that defaults shared with `hetzner.hcloud` modules work."},
}

var (
	changesReturn = ansible.Return{Name: "changes", Type: ansible.List, Elements: ansible.Str, Returned: "always",
		Doc: "What was done, in order, after a failure too. In check mode, what would be."}
	failureReturn = ansible.Return{Name: "failure", Type: ansible.Dict, Returned: "if Hetzner refused something, or would have",
		Doc: "Hetzner's `code`, `message` and `details`."}
)

// call is one task, and its connection to a project.
type call struct {
	*ansible.Task
	ansible.Args
	command

	client   *hetzner.Client
	timeout  time.Duration
	preview  *preview.Preview // nil unless the whole playbook is in check mode
	creating bool             // the task has set out to create its resource, and may now be planning again
}

// connect calls open with what the task says about its project.
func (c *call) connect(ctx context.Context, open func(hetzner.Options) (*hetzner.Client, error)) (err error) {
	// An empty variable must not hand the task to whichever project the environment names.
	for _, option := range []string{"api_token", "hcloud_context"} {
		if c.Given(option) && c.ref(option) == "" && c.ref("api_token") == "" {
			return errors.New(option + " is empty; give it a value, or leave it out to use the environment")
		}
	}
	opts := hetzner.Options{
		Token: c.String("api_token"), Context: c.String("hcloud_context"), Endpoint: c.String("api_endpoint"),
		Patience: hetzner.WriterPatience, BusyPatience: c.timeout, Dial: c.dial,
	}
	if c.Given("timeout") {
		opts.Patience = c.timeout
	}
	c.client, err = console.Await(ctx, func() (*hetzner.Client, error) { return open(opts) }) // it may read a token file
	if errors.Is(err, hetzner.ErrNoToken) {
		return errors.New("missing required arguments: api_token; give it or hcloud_context, or set HCLOUD_TOKEN")
	}
	if err != nil {
		return err
	}
	c.Mask(c.client.Token())
	if c.CheckMode && c.Preview != nil {
		c.preview, err = preview.Open(c.client, c.Preview)
	}
	return err
}

// carryOut runs the plans, or in check mode only foretells them.
func (c *call) carryOut(ctx context.Context, run *converge.Run) error {
	if !c.CheckMode {
		run.Execute(ctx)
		return nil
	}
	run.Predict()
	if c.preview == nil || run.Failed() {
		return nil
	}
	return c.preview.Add(ctx, run.Outcomes)
}

// finish closes the connection, and hands the action plugin what later tasks must know.
func (c *call) finish(result ansible.Result) {
	if c.client != nil {
		c.client.Close()
	}
	if c.preview != nil && c.preview.Added != nil && result.Fields != nil {
		result.Fields["hstage_preview"] = c.preview.Added
	}
}

// previewed returns the record that a plan would leave, in a preview, or else nil.
func previewed[T any](c *call, o *converge.Outcome) (record *T) {
	if c.preview != nil {
		record, _ = c.preview.Record(o.Plan.Address).(*T)
	}
	return record
}

// ref returns a name or an id, without the spaces or the line end that a variable may bring.
func (c *call) ref(option string) string { return strings.TrimSpace(c.String(option)) }

func (c *call) absent() bool { return c.String("state") == "absent" }

// need refuses a task that lacks any of these options.
func (c *call) need(options ...string) error {
	var missing []string
	for _, option := range options {
		if strings.TrimSpace(ansible.Text(c.Raw(option))) == "" {
			missing = append(missing, option)
		}
	}
	if missing != nil {
		return errors.New("missing required arguments: " + strings.Join(missing, ", "))
	}
	return nil
}

// needOne refuses a task that has none of these options.
func (c *call) needOne(options ...string) error {
	if !slices.ContainsFunc(options, func(option string) bool { return c.ref(option) != "" }) {
		return errors.New("one of the following is required: " + strings.Join(options, ", "))
	}
	return nil
}
