package hosts

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/hstage/hstage/internal/console"
)

// List returns a merged inventory as Ansible reads it from a script.
func (inv Inventory) List() ([]byte, error) {
	type group struct {
		Hosts []string `json:"hosts"` // never null, which Ansible refuses
	}
	document := map[string]any{}
	groupNamed := func(name string) *group {
		if document[name] == nil {
			document[name] = &group{Hosts: []string{}}
		}
		return document[name].(*group)
	}
	for _, name := range inv.Groups {
		groupNamed(name)
	}
	hostvars := make(map[string]json.RawMessage, len(inv.Hosts))
	for _, host := range inv.Hosts {
		hostvars[host.Name] = host.Vars
		groups := host.Groups
		if len(groups) == 0 {
			groups = []string{"ungrouped"} // a host exists only if a group lists it
		}
		for _, name := range groups {
			g := groupNamed(name)
			g.Hosts = append(g.Hosts, host.Name)
		}
	}
	document["_meta"] = map[string]any{"hostvars": hostvars}
	return Indented(document)
}

// Indented returns value as JSON that a person can read and compare.
func Indented(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(value)
	return out.Bytes(), err
}

// Table returns the hosts for a person to read.
func (inv Inventory) Table() []byte {
	if len(inv.Hosts) == 0 {
		return []byte("no hosts\n")
	}
	renamed := slices.ContainsFunc(inv.Hosts, func(h Host) bool { return h.Name != h.Server })
	var out bytes.Buffer
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	row := func(cells ...string) {
		if !renamed {
			cells = slices.Delete(cells, 1, 2)
		}
		for i, cell := range cells {
			cells[i] = cmp.Or(console.Line(cell), "-")
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	row("HOST", "SERVER", "ADDRESS", "PRIVATE", "STATUS", "GROUPS")
	for _, host := range inv.Hosts {
		// A stack's server has groups of its own id and name, which would only crowd the line.
		groups := slices.DeleteFunc(slices.Clone(host.Groups), func(g string) bool {
			return host.Stack != "" && (g == host.ID || g == host.Server)
		})
		row(host.Name, host.Server, host.Address, host.Private, host.Status, strings.Join(groups, ","))
	}
	table.Flush()
	return out.Bytes()
}
