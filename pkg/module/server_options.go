package module

import (
	"slices"

	"github.com/hstage/hstage/pkg/ansible"
	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/resource"
	"github.com/hstage/hstage/pkg/resource/server"
)

var options = ansible.Spec{
	Options:           slices.Concat(serverOptions, taskOptions, projectOptions),
	MutuallyExclusive: exclusive,
	RequiredTogether:  together,
}

var (
	exclusive = [][]string{{"location", "datacenter"}}
	together  = [][]string{{"delete_protection", "rebuild_protection"}}
)

// serverOptions describe one server, at the top level or as an entry of servers.
var serverOptions = []ansible.Option{
	{Name: "id", Type: ansible.Int,
		Doc: "The server's id. An unknown one fails, unless `state` is `absent`."},
	{Name: "name", Type: ansible.Str,
		Doc: "The server's name; with `id`, its new name, or for a deletion the name that it must have. One of the two is required. Null or empty matches nothing."},
	{Name: "state", Type: ansible.Str, Default: string(server.Present),
		Choices: []string{string(server.Absent), string(server.Present), string(server.Created), string(server.Restarted), string(server.Started), string(server.Stopped), string(server.Rebuild)},
		Doc: "`present` and `created` leave the power as it is; a new server starts under the first and stays off under the second. " +
			"`started`, `stopped` and `restarted` also set the power. `rebuild` wipes the disk, on every run. `absent` deletes. " +
			"A server just created is not also restarted or rebuilt."},
	{Name: "server_type", Type: ansible.Str,
		Doc: "Needed to create. A different type resizes the server, which needs a stop."},
	{Name: "upgrade_disk", Type: ansible.Bool, Default: false,
		Doc: "Grow the disk in a resize. The server can then never go back to a smaller type."},
	{Name: "image", Type: ansible.Str,
		Doc: "Needed to create or rebuild. An id, a name, or a label selector or description, which picks the newest available snapshot for the server type's architecture."},
	{Name: "image_allow_deprecated", Type: ansible.Bool, Default: false, Aliases: []string{"allow_deprecated_image"},
		Doc: "Use a deprecated image with a warning, instead of failing."},
	{Name: "location", Type: ansible.Str,
		Doc: "Where to create the server. By default wherever its networks, volumes and IPs allow."},
	{Name: "fallback_locations", Type: ansible.List, Elements: ansible.Str,
		Doc: "Tried in order when `location` has no capacity or does not sell the type. Those that the server's networks, volumes or IPs rule out are skipped."},
	{Name: "datacenter", Type: ansible.Str, Deprecated: "Hetzner has removed datacenters; use location.",
		Doc: "Stands for its location, as `hel1-dc2` does for `hel1`."},
	{Name: "ssh_keys", Type: ansible.List, Elements: ansible.Str,
		Doc: "Keys for root, on creation and in the rescue system."},
	{Name: "volumes", Type: ansible.List, Elements: ansible.Str,
		Doc: "Volumes to attach. Any others that the server has stay."},
	{Name: "user_data", Type: ansible.Raw,
		Doc: "Text for cloud-init, on creation and rebuild; at most 32 KiB. An object or a list is sent as JSON."},
	{Name: "labels", Type: ansible.Dict,
		Doc: "Exactly these labels, beside any that begin with `hstage/`. Omitted, they are left alone."},
	{Name: "firewalls", Type: ansible.List, Elements: ansible.Str,
		Doc: "Exactly these firewalls, besides any that a label selector applies. Omitted, they are left alone."},
	{Name: "private_networks", Type: ansible.List, Elements: ansible.Raw, Shorthand: "name", Nested: &attachmentOptions,
		Doc: "Exactly these networks, each a name, an id or `{name, ip, ip_range, alias_ips}`, attached before the first boot. Omitted, they are left alone."},
	{Name: "placement_group", Type: ansible.Str,
		Doc: "The group to be in; joining needs a stop. `\"\"` leaves the group. Omitted or null, it is left alone."},
	{Name: "ipv4", Type: ansible.Str,
		Doc: "The primary IPv4 to have, or `\"\"` for none. A change needs a stop. The old IP is kept, never deleted."},
	{Name: "ipv6", Type: ansible.Str,
		Doc: "The same for IPv6."},
	{Name: "enable_ipv4", Type: ansible.Bool, Default: true,
		Doc: "Whether the server has a public IPv4. An existing server is changed only if this is given, and that needs a stop. " +
			"Where the stop is not allowed, `false` fails and `true` only warns."},
	{Name: "enable_ipv6", Type: ansible.Bool, Default: true,
		Doc: "The same for IPv6."},
	{Name: "backups", Type: ansible.Bool,
		Doc: "Whether Hetzner makes daily backups. Turning them off deletes those that exist, so it then needs `allow_data_loss`."},
	{Name: "allow_data_loss", Type: ansible.Bool, Default: false,
		Doc: "Allow `backups: false` to delete the server's backups."},
	{Name: "rescue_mode", Type: ansible.Str,
		Doc: "`linux64` makes the next boot enter the rescue system. Omitted, an enabled rescue system is disabled."},
	{Name: "delete_protection", Type: ansible.Bool,
		Doc: "Protect against deletion. Give it with `rebuild_protection`, and with the same value."},
	{Name: "rebuild_protection", Type: ansible.Bool,
		Doc: "Protect against a rebuild."},
	{Name: "force", Type: ansible.Bool, Default: false, DeprecatedAliases: []string{"force_upgrade"},
		Doc: "Allow stopping a running server for a change that needs it; it is started again. `state: stopped` allows the stop too."},
	{Name: "shutdown_timeout", Type: ansible.Int,
		Doc: "Cut the power of a server that has not shut down after this many seconds; 0 cuts it at once. " +
			"Omitted, the power is never cut, and the task fails after five minutes."},
}

// remedies words what gets a task past an error.
var remedies = map[converge.Remedy]string{
	server.AllowStop:            "set force: true to stop it",
	server.AllowPowerCut:        "run the task again, or set shutdown_timeout to cut its power after that many seconds",
	server.AllowBackupLoss:      "leave backups out, or set allow_data_loss: true",
	server.AllowDeprecatedImage: "choose another, or set image_allow_deprecated: true",
	resource.UnprotectFirst:     "lift that in a task of its own, with state: present and with delete_protection and rebuild_protection false",
	server.KeepAnInterface:      "keep one, or set state: stopped",
	server.ChoosePower:          "use state: started to start it, or state: created to leave it without this warning",
}

var attachmentOptions = ansible.Spec{Options: []ansible.Option{
	{Name: "name", Type: ansible.Str, Required: true, Doc: "The network's name or id."},
	{Name: "ip", Type: ansible.Str, Doc: "The server's address there. Changing it detaches and attaches the server."},
	{Name: "ip_range", Type: ansible.Str, Doc: "The subnet to take an address from."},
	{Name: "alias_ips", Type: ansible.List, Elements: ansible.Str, Doc: "Exactly these further addresses. Omitted, they are left alone."},
}}

// taskOptions hold for the whole task.
var taskOptions = []ansible.Option{
	{Name: "servers", Type: ansible.List, Elements: ansible.Raw, Shorthand: "name",
		Nested: &ansible.Spec{Options: serverOptions, MutuallyExclusive: exclusive, RequiredTogether: together, RequiredOneOf: [][]string{{"id", "name"}}},
		Doc:    "Many servers in one task, in place of `id` and `name`. Each entry is a name, or options for one server; those at the top level are their defaults."},
	{Name: "ready", Type: ansible.Dict, Nested: &ansible.Spec{Options: []ansible.Option{
		{Name: "tcp", Type: ansible.Int, Doc: "A port that accepts connections."},
		{Name: "http", Type: ansible.Str, Doc: "In place of `tcp`: a URL with `${address}` that answers with a status below 400."},
		{Name: "private", Type: ansible.Bool, Doc: "Ask at the private address. By default that is the last choice, after IPv4 and IPv6."},
		{Name: "timeout", Type: ansible.Int, Doc: "Seconds that a server has after its start; by default 600."},
	}}, Doc: "A check that a server works. An existing one is waited for after its start, and none of `servers` is restarted while another fails it."},
	{Name: "serial", Type: ansible.Int, Default: 1,
		Doc: "How many of `servers` are stopped, rebuilt or taken off a private address at a time. The first failure among them halts the rest."},
	{Name: "timeout", Type: ansible.Int, Default: 3600,
		Doc: "Seconds for the task, not counting a server's wait for its turn under `serial`."},
}
