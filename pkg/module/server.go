package module

import (
	"context"
	_ "embed"
	"reflect"

	"github.com/hstage/hstage/pkg/ansible"
	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
)

//go:embed server_examples.yml
var serverExamples string

var serverModule = ansible.Module{
	Name:    "server",
	Summary: "Bring Hetzner Cloud servers to a stated condition",
	Description: []string{
		"Creates, changes and deletes one server or many, and takes the options of `hetzner.hcloud.server`. Every reference is a name or an id.",
		"All that can be known beforehand is checked before the first write. A server that is shut down for a change is started again even if the change fails. Its power is cut only after `shutdown_timeout`.",
		"Supports check mode and diff. An interrupted run is finished by running it again.",
	},
	Examples: serverExamples,
	Spec:     options,
	Returns: []ansible.Return{
		serverReturn(),
		{Name: "hcloud_servers", Type: ansible.List, Elements: ansible.Dict, Returned: "with servers",
			Doc: "An `hcloud_server` for each entry of `servers`, in the same order."},
		changesReturn,
		{Name: "root_password", Type: ansible.Str, Returned: "after a creation, and after a rebuild or rescue that gives one",
			Doc: "Null if the server was created with SSH keys."},
		{Name: "root_passwords", Type: ansible.Dict, Returned: "with servers",
			Doc: "A `root_password` for each server that has one, by name."},
		failureReturn,
		{Name: "failures", Type: ansible.List, Elements: ansible.Dict, Returned: "if any of servers failed",
			Doc: "The `name`, `msg` and `failure` of each."},
		{Name: "halted", Type: ansible.List, Elements: ansible.Str, Returned: "if any of servers failed",
			Doc: "The servers that were waiting for one that failed, and were left alone."},
	},
}

func serverReturn() ansible.Return {
	r := ansible.ReturnOf("hcloud_server", "The server, or null if there is none. In check mode, as it is now; a preview returns a new one too.", reflect.TypeFor[record]())
	r.Returned = "without servers"
	return r
}

func runServer(ctx context.Context, c *call) (ansible.Result, error) {
	wanted, err := parse(c.Args, c.Warn)
	if err != nil {
		return ansible.Result{}, err
	}
	if err := c.connect(ctx, hetzner.New); err != nil {
		return ansible.Result{}, err
	}

	wanted.Timeout = c.timeout
	wanted.Progress = c.progress(func(r converge.Resource) string { return specOf(r).Title() })
	run, err := converge.Prepare(ctx, c.client, wanted.servers, wanted.Options)
	if err == nil {
		err = c.carryOut(ctx, run)
	}
	if err != nil {
		return ansible.Result{Fields: withFailure(map[string]any{}, err)}, err
	}
	outcomes := describeServers(ctx, c, run)
	for _, o := range outcomes {
		for _, warning := range o.Warnings {
			c.Warn(converge.Explain(warning, remedies))
		}
	}
	if wanted.fleet {
		return reportFleet(outcomes)
	}
	return reportOne(outcomes[0])
}
