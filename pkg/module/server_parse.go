package module

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/ansible"
	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource/network"
	"github.com/hstage/hstage/pkg/resource/server"
)

// task is all that a task wants.
type task struct {
	converge.Options
	servers []converge.Resource
	fleet   bool // it has the servers option
}

// invalid is an entry that cannot be planned.
type invalid struct {
	server.Spec
	err error
}

func (i invalid) Plan(*converge.View) (converge.Plan, error) { return converge.Plan{}, i.err }

func specOf(resource converge.Resource) server.Spec {
	if entry, ok := resource.(invalid); ok {
		return entry.Spec
	}
	spec, _ := resource.(server.Spec)
	return spec
}

// parse reads options that have passed the table. It reports what is doubtful but usable to warn.
func parse(args ansible.Args, warn func(string)) (task, error) {
	task := task{fleet: args.Given("servers")}
	turns := converge.Turns{Serial: int(min(args.Int("serial"), 1<<20))}
	entries := []ansible.Args{args}
	switch {
	case task.fleet && args.Given("id"):
		return task, errors.New("parameters are mutually exclusive: id|servers")
	case task.fleet && args.Given("name"):
		return task, errors.New("parameters are mutually exclusive: name|servers")
	case task.fleet:
		entries = args.Objects("servers")
	case !args.Named("id") && !args.Named("name"):
		return task, errors.New("one of the following is required: id, name")
	}
	if turns.Serial < 1 {
		return task, fmt.Errorf("serial must be at least 1, got: %d", turns.Serial)
	}
	var err error
	if err := args.CheckRepeated(len(entries), "servers", "user_data"); task.fleet && err != nil {
		return task, fmt.Errorf("with the top-level options repeated for each of %d servers, %w", len(entries), err)
	}
	var ready *server.Ready
	var peers []string
	if given, isGiven := args.Object("ready"); isGiven {
		if ready, err = server.NewReady(int(given.Int("tcp")), given.String("http"), given.Bool("private"), time.Duration(min(given.Int("timeout"), 1<<30))*time.Second); err != nil {
			return task, fmt.Errorf("ready: %w", err)
		}
		peers = namesInService(entries, args)
	}
	sharedUserData := userData(args.Raw("user_data"))
	for _, entry := range entries {
		spec, err := parseServer(entry, args, warn)
		if spec.Turns = turns; spec.State != server.Absent {
			spec.Ready, spec.Peers = ready, peers
		}
		if spec.UserData = cmp.Or(userData(entry.Raw("user_data")), sharedUserData); err != nil {
			task.servers = append(task.servers, invalid{spec, err})
		} else {
			task.servers = append(task.servers, spec)
		}
	}
	return task, nil
}

// namesInService returns a fleet's servers that are to run.
func namesInService(entries []ansible.Args, defaults ansible.Args) (refs []string) {
	for _, entry := range entries {
		args := entry.Over(defaults)
		if state := server.State(args.String("state")); len(entries) == 1 || state == server.Absent || state == server.Stopped {
			continue
		}
		if args.Given("id") {
			refs = append(refs, strconv.FormatInt(args.Int("id"), 10))
		} else {
			refs = append(refs, strings.TrimSpace(args.String("name")))
		}
	}
	return refs
}

func parseServer(entry, defaults ansible.Args, warn func(string)) (server.Spec, error) {
	args := entry.Over(defaults)
	s := server.Spec{
		ID: given(args, "id", args.Int), Name: strings.TrimSpace(args.String("name")), State: server.State(args.String("state")),
		Type: args.String("server_type"), UpgradeDisk: args.Bool("upgrade_disk"),
		Image: args.String("image"), AllowDeprecatedImage: args.Bool("image_allow_deprecated"),
		Location: args.String("location"), Datacenter: args.String("datacenter"), Fallbacks: refs(args, "fallback_locations"),
		SSHKeys: refs(args, "ssh_keys"), Volumes: refs(args, "volumes"),
		Firewalls: refs(args, "firewalls"), PlacementGroup: given(args, "placement_group", args.String),
		Backups: given(args, "backups", args.Bool), Protected: given(args, "delete_protection", args.Bool),
		Rescue: args.String("rescue_mode") != "", AllowStop: args.Bool("force"), AllowDataLoss: args.Bool("allow_data_loss"),
	}
	if entry.Given("datacenter") {
		s.Location = "" // an entry's datacenter beats the top level's location
	}
	publicIP := func(family string) server.PublicIP {
		ip := server.PublicIP{Ref: given(args, family, args.String), Enable: given(args, "enable_"+family, args.Bool)}
		if ref := args.String(family); ref != "" && ip.None() && s.State != server.Absent {
			warn(fmt.Sprintf("%s: %s is not applied to server %q, because enable_%[1]s is false", family, ref, s.Title()))
		}
		return ip
	}
	s.IPv4, s.IPv6 = publicIP("ipv4"), publicIP("ipv6")
	if args.Given("shutdown_timeout") {
		limit, err := seconds(args, "shutdown_timeout", 0)
		if err != nil {
			return s, err
		}
		s.ShutdownTimeout = &limit
	}
	if s.State == server.Absent {
		return s, nil
	}
	var err error
	if s.Labels, err = parseLabels(args.Dict("labels"), warn); err != nil {
		return s, err
	}
	if s.Networks, err = parseAttachments(args.Objects("private_networks")); err != nil {
		return s, err
	}
	if mode := args.String("rescue_mode"); mode != "" && mode != string(hcloud.ServerRescueTypeLinux64) {
		return s, hetzner.Invalid("type", "value of rescue_mode must be one of: linux64, got: %s", mode)
	}
	if args.Raw("delete_protection") != args.Raw("rebuild_protection") {
		return s, hetzner.Invalid("delete", "delete_protection and rebuild_protection must have the same value")
	}
	return s, nil
}

func given[T any](args ansible.Args, name string, get func(string) T) *T {
	if !args.Given(name) {
		return nil
	}
	return new(get(name))
}

// refs forgives the spaces in `a, b`, which Ansible keeps.
func refs(args ansible.Args, name string) []string {
	list := args.Strings(name)
	for i, ref := range list {
		list[i] = strings.TrimSpace(ref)
	}
	return list
}

func seconds(args ansible.Args, name string, least int64) (time.Duration, error) {
	const year = 365 * 24 * 3600
	n := args.Int(name)
	if n < least {
		return 0, fmt.Errorf("%s must be at least %d, got: %d", name, least, n)
	}
	return time.Duration(min(n, year)) * time.Second, nil
}

// userData undoes a habit of ansible-core before 2.19, which turns a variable that holds JSON text
// into an object. It drops the mark that starts a file saved on Windows, as cloud-init goes by the first bytes.
func userData(value any) *string {
	switch value.(type) {
	case nil:
		return nil
	case map[string]any, []any:
		var text bytes.Buffer
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(value) // it was decoded from JSON
		return new(strings.TrimSpace(text.String()))
	}
	return new(strings.TrimPrefix(ansible.Text(value), "\uFEFF"))
}

func parseLabels(input map[string]any, warn func(string)) (map[string]string, error) {
	if input == nil {
		return nil, nil
	}
	labels := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(input)) {
		text := ansible.Text(input[key])
		switch input[key].(type) {
		case map[string]any, []any:
			return nil, hetzner.Invalid("labels", "label %q must be text, not a list or an object", key)
		case bool:
			text = strings.ToLower(text)
		}
		if err := hetzner.CheckLabel(key, text); err != nil {
			return nil, err
		}
		if key == "true" || key == "false" {
			warn(fmt.Sprintf("a label has the key %q, which is what YAML makes of a bare on, off, yes or no; quote such a key", key))
		}
		if ansible.IsBoolOrFloat(input[key]) {
			warn(fmt.Sprintf("label %q is not text and is stored as %q; quote it to keep your spelling", key, text))
		}
		labels[key] = text
	}
	return labels, nil
}

func parseAttachments(entries []ansible.Args) ([]network.Attachment, error) {
	if entries == nil {
		return nil, nil
	}
	attachments := []network.Attachment{}
	for _, entry := range entries {
		a, err := network.ParseAttachment(entry.String("name"), entry.String("ip"), entry.String("ip_range"), entry.Strings("alias_ips"))
		if err != nil {
			return nil, fmt.Errorf("network %q: %w", a.Network, err)
		}
		attachments = append(attachments, a)
	}
	return attachments, nil
}
