package module

import (
	_ "embed"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/hstage/hstage/pkg/ansible"
)

//go:embed examples.yml
var examples string

var serverModule = ansible.Module{
	Name:    "server",
	Summary: "Bring Hetzner Cloud servers to a stated condition",
	Description: []string{
		"Creates, changes and deletes one server or many, and takes the options of `hetzner.hcloud.server`. Every reference is a name or an id.",
		"All that can be known beforehand is checked before the first write. A server that is shut down for a change is started again even if the change fails. Its power is cut only after `shutdown_timeout`.",
		"Supports check mode and diff. An interrupted run is finished by running it again.",
	},
	Examples: examples,
	Spec:     options,
	Returns: []ansible.Return{
		{Name: "hcloud_server", Type: ansible.Dict, Returned: "without servers", Contains: recordDocs,
			Doc: "The server, or null if there is none. In check mode, as it is now."},
		{Name: "hcloud_servers", Type: ansible.List, Elements: ansible.Dict, Returned: "with servers",
			Doc: "An `hcloud_server` for each entry of `servers`, in the same order."},
		{Name: "changes", Type: ansible.List, Elements: ansible.Str, Returned: "always",
			Doc: "What was done, in order, after a failure too. In check mode, what would be."},
		{Name: "root_password", Type: ansible.Str, Returned: "after a creation, and after a rebuild or rescue that gives one",
			Doc: "Null if the server was created with SSH keys."},
		{Name: "root_passwords", Type: ansible.Dict, Returned: "with servers",
			Doc: "A `root_password` for each server that has one, by name."},
		{Name: "failure", Type: ansible.Dict, Returned: "if Hetzner refused something, or would have",
			Doc: "Hetzner's `code`, `message` and `details`."},
		{Name: "failures", Type: ansible.List, Elements: ansible.Dict, Returned: "if any of servers failed",
			Doc: "The `name`, `msg` and `failure` of each."},
		{Name: "halted", Type: ansible.List, Elements: ansible.Str, Returned: "if any of servers failed",
			Doc: "The servers that were waiting for one that failed, and were left alone."},
	},
}

var recordDocs = []ansible.Return{
	{Name: "id", Type: ansible.Int, Doc: "The id."},
	{Name: "name", Type: ansible.Str, Doc: "The name."},
	{Name: "created", Type: ansible.Str, Doc: "When it was created, in ISO 8601."},
	{Name: "status", Type: ansible.Str, Doc: "Such as `running` or `off`."},
	{Name: "server_type", Type: ansible.Str, Doc: "The type's name."},
	{Name: "image", Type: ansible.Str, Doc: "The image's name; null for a snapshot or a deleted image."},
	{Name: "location", Type: ansible.Str, Doc: "The location's name."},
	{Name: "datacenter", Type: ansible.Str, Doc: "Always null."},
	{Name: "ipv4_address", Type: ansible.Str, Doc: "The public address, or null."},
	{Name: "ipv6", Type: ansible.Str, Doc: "The public /64 network, or null."},
	{Name: "private_networks", Type: ansible.List, Elements: ansible.Str, Doc: "The networks' names."},
	{Name: "private_networks_info", Type: ansible.List, Elements: ansible.Dict, Doc: "Each network's `name`, and the server's `ip` there."},
	{Name: "placement_group", Type: ansible.Str, Doc: "The group's name, or null."},
	{Name: "rescue_enabled", Type: ansible.Bool, Doc: "Whether the next boot enters the rescue system."},
	{Name: "backup_window", Type: ansible.Str, Doc: "The hours of the daily backup in UTC, such as `22-02`; null without backups."},
	{Name: "labels", Type: ansible.Dict, Doc: "The labels."},
	{Name: "delete_protection", Type: ansible.Bool, Doc: "Whether it is protected against deletion."},
	{Name: "rebuild_protection", Type: ansible.Bool, Doc: "Whether it is protected against a rebuild."},
}

const usageText = `Bring Hetzner Cloud servers to a stated condition. An Ansible module that also runs from a shell.

Usage:
  hcloud-server [--check] [--diff] KEY=VALUE...
  hcloud-server ARGS_FILE        one JSON object, as Ansible passes it; "-" is stdin

Examples:
  # Create a server, with the token in HCLOUD_TOKEN
  hcloud-server name=web-1 server_type=cx23 image=debian-13 labels=stage=dev

  # See what a resize would do
  hcloud-server --check --diff name=web-1 server_type=cx33 force=yes

  # Create three at once
  hcloud-server servers=app-1,app-2,app-3 server_type=cx23 image=debian-13

  # Delete one
  hcloud-server name=app-3 state=absent

  # Run a stage file; --module=stage --help lists its options
  hcloud-server --module=stage --check file=stage.yaml

Flags:
%s
Options:
%s
The result is one JSON object on stdout. The exit code is 1 if it has "failed".
`

func usage(module *ansible.Module, flags *pflag.FlagSet) string {
	const column, width = 26, 100
	var text strings.Builder
	for _, option := range module.Options {
		line := fmt.Sprintf("  %-*s", column-3, option.Name)
		for word := range strings.FieldsSeq(strings.ReplaceAll(option.Meaning(), "`", "")) {
			if len(line)+len(word) >= width {
				text.WriteString(line + "\n")
				line = strings.Repeat(" ", column-1)
			}
			line += " " + word
		}
		text.WriteString(line + "\n")
	}
	return fmt.Sprintf(usageText, flags.FlagUsages(), text.String())
}
