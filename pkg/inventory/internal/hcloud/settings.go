// Package hcloud is the inventory source for a Hetzner Cloud project.
package hcloud

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hstage/hstage/pkg/config"
	"github.com/hstage/hstage/pkg/inventory/internal/hosts"
	"github.com/hstage/hstage/pkg/suggest"
)

// Settings are the keys that only a Hetzner source has.
type Settings struct {
	Credentials Credentials `yaml:",inline"`
	Endpoint    string      `yaml:"api_endpoint"`

	Stage         string              `yaml:"stage"`
	StageFile     string              `yaml:"stage_file"`
	StageKube     string              `yaml:"stage_kube"`
	LabelSelector string              `yaml:"label_selector"`
	Locations     config.List[string] `yaml:"locations"`
	Types         config.List[string] `yaml:"types"`
	Images        config.List[string] `yaml:"images"`
	Status        config.List[string] `yaml:"status" choices:"initializing,starting,running,stopping,off,deleting,migrating,rebuilding,unknown"`

	Group         string                         `yaml:"group"`
	ServiceGroups map[string]config.List[string] `yaml:"service_groups"`
	GroupBy       config.List[string]            `yaml:"group_by"`
	ServerGroups  map[string]string              // from the stage file: the group for each key of servers

	ConnectWith    config.List[string] `yaml:"connect_with" choices:"public_ipv4,private_ipv4,public_ipv6,hostname,ipv4_dns_ptr"`
	Bastion        string              `yaml:"bastion"`
	AnsibleSSHHost bool                `yaml:"ansible_ssh_host"`
	HostvarsPrefix string              `yaml:"hostvars_prefix"`
	HostvarsSuffix string              `yaml:"hostvars_suffix"`
}

// Defaults returns the settings of an empty config.
func Defaults() Settings {
	return Settings{
		Group: "hcloud",
		ServiceGroups: map[string]config.List[string]{
			"etcd":        {"kube_control_plane"},
			"k8s_cluster": {"kube_control_plane", "kube_node"},
		},
		ConnectWith:    config.List[string]{"public_ipv4", "private_ipv4", "public_ipv6"},
		AnsibleSSHHost: true,
		HostvarsPrefix: "hcloud_",
	}
}

// Check records in file what is wrong with the settings that were read at path.
func (s Settings) Check(file *config.File, path string) {
	at := func(key string) string { return config.Join(path, key) }
	s.Credentials.check(file, path)
	if s.Group == "" || s.Group == "_meta" {
		file.Errorf(at("group"), "group cannot be %q", s.Group)
	}
	for name := range s.ServiceGroups {
		if name == "" || hosts.IsReservedGroup(name) {
			file.Errorf(at("service_groups."+name), "service_groups cannot make the group %q", name)
		}
	}
	if name := s.HostvarsPrefix + "id"; !variableName.MatchString(name) {
		file.Errorf(at("hostvars_prefix"), "hostvars_prefix gives %q; %s", name, variableRule)
	}
	if name := "id" + s.HostvarsSuffix; !variableName.MatchString(name) {
		file.Errorf(at("hostvars_suffix"), "hostvars_suffix gives %q; %s", name, variableRule)
	}
	if len(s.ConnectWith) == 0 {
		file.Errorf(at("connect_with"), "connect_with needs at least one kind of address")
	}
	if _, err := parseJumpHost(s.Bastion); err != nil && strings.TrimSpace(s.Bastion) != "" {
		file.Errorf(at("bastion"), "%v", err)
	}
	for i, key := range s.GroupBy {
		if label, ok := strings.CutPrefix(key, "label:"); (!ok || strings.TrimSpace(label) == "") && !slices.Contains(groupKeys, key) {
			file.Errorf(at(fmt.Sprintf("group_by[%d]", i)), "group_by takes %s and label:KEY, not %q%s", strings.Join(groupKeys, ", "), key, suggest.Hint(key, groupKeys))
		}
	}
}

var variableName = regexp.MustCompile(`^[[:alpha:]_]\w*$`)

const variableRule = "a variable's name has only letters, digits and _, and no digit first"
