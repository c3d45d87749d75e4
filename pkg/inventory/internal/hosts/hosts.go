// Package hosts is what every source gives and Ansible gets: hosts with their groups and variables.
package hosts

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Host is one server. All of it may be cached.
type Host struct {
	Name   string
	Groups []string
	Vars   json.RawMessage // made by EncodeVars

	// The rest is for people and messages.
	Server  string // the name in the cloud
	ID      string
	Status  string
	Address string
	Private string
	Network string // the name of the private network that Address is in
	Bastion string // the jump host through which Address is reached
	Stack   string
	Source  string // set only where there are several
	Remedy  string // the setting that would give the host another name
}

// Inventory is the hosts of one source or of several.
type Inventory struct {
	Groups []string // those that exist even when empty
	Hosts  []Host
}

// Notes takes a line for --verbose. It may be called from several goroutines.
type Notes func(format string, args ...any)

// Merge joins inventories and puts hosts and groups in order. Names and groups are made safe for Ansible.
func Merge(parts ...Inventory) Inventory {
	all := Inventory{Hosts: []Host{}}
	for _, part := range parts {
		all.Groups = append(all.Groups, part.Groups...)
		for _, host := range part.Hosts {
			host.Name, host.Groups = safeName(host.Name), usableGroups(host.Groups)
			all.Hosts = append(all.Hosts, host)
		}
	}
	all.Groups = usableGroups(all.Groups)
	slices.SortStableFunc(all.Hosts, func(a, b Host) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

func usableGroups(names []string) []string {
	usable := make([]string, 0, len(names))
	for _, name := range names {
		if name != "" && !IsReservedGroup(name) {
			usable = append(usable, safeName(name))
		}
	}
	slices.Sort(usable)
	return slices.Compact(usable)
}

// IsReservedGroup reports whether Ansible keeps the name for itself.
func IsReservedGroup(name string) bool {
	return name == "all" || name == "ungrouped" || name == "_meta"
}

const maxClashesShown = 10

// CheckNames fails if two hosts of a merged inventory share a name: Ansible would make one host of them.
func (inv Inventory) CheckNames() error {
	var clashes []error
	for i := 1; i < len(inv.Hosts); i++ {
		if first, second := inv.Hosts[i-1], inv.Hosts[i]; first.Name == second.Name {
			clashes = append(clashes, nameClash(first, second))
		}
	}
	return joinClashes(clashes)
}

// CheckAddresses fails if two hosts share an address, as in two private networks: a play for one would run on the other.
func (inv Inventory) CheckAddresses() error {
	var clashes []error
	owners := make(map[[2]string]int, len(inv.Hosts))
	for i, host := range inv.Hosts {
		route := [2]string{host.Bastion, host.Address}
		if owner, taken := owners[route]; taken && host.Address != "" {
			clashes = append(clashes, fmt.Errorf("%s and %s would both be reached at %s; set network to the one that Ansible can reach (in every source), or reach them through jump hosts, with a bastion for each source or with the Ansible plugin",
				inv.Hosts[owner].Describe(), host.Describe(), host.Address))
		}
		owners[route] = i
	}
	return joinClashes(clashes)
}

func joinClashes(clashes []error) error {
	if more := len(clashes) - maxClashesShown; more > 0 {
		clashes = append(clashes[:maxClashesShown], fmt.Errorf("and %d more", more))
	}
	return errors.Join(clashes...)
}

func nameClash(first, second Host) error {
	remedy := cmp.Or(first.Remedy, second.Remedy, "rename one, narrow a label_selector, or set the Ansible plugin's hostname")
	if first.ID == second.ID && first.Address == second.Address {
		remedy = "it is one server, so let only one source select it"
	}
	return fmt.Errorf("%s and %s would both be the host %q; %s", first.Describe(), second.Describe(), first.Name, remedy)
}

// Describe identifies the server in a message.
func (h Host) Describe() string {
	details := []string{"id " + h.ID}
	if h.Network != "" {
		details = append(details, "network "+h.Network)
	}
	if h.Stack != "" {
		details = append(details, "stack "+h.Stack)
	}
	if h.Source != "" {
		details = append(details, h.Source)
	}
	return fmt.Sprintf("server %q (%s)", h.Server, strings.Join(details, ", "))
}

// Find returns the variables of the host, or else of the one server, with that name; {} if there is none.
func (inv Inventory) Find(name string) (json.RawMessage, error) {
	var servers []Host
	for _, host := range inv.Hosts {
		if host.Name == name {
			return host.Vars, nil
		}
		if host.Server == name {
			servers = append(servers, host)
		}
	}
	switch len(servers) {
	case 0:
		return json.RawMessage("{}"), nil
	case 1:
		return servers[0].Vars, nil
	}
	return nil, fmt.Errorf("%q is both %s and %s; ask for %s or %s", name, servers[0].Describe(), servers[1].Describe(), servers[0].Name, servers[1].Name)
}
