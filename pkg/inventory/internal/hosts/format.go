package hosts

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hstage/hstage/pkg/console"
)

// List returns a merged inventory as Ansible reads it from a script. It is put together by hand because
// encoding/json would scan all variables twice more, which is most of the time of a cached run.
func (inv Inventory) List() []byte {
	size := 0
	for _, host := range inv.Hosts {
		size += len(host.Vars)
	}
	out := bytes.NewBuffer(make([]byte, 0, size*3/2)) // with indents and groups
	out.WriteString("{\n  \"_meta\": {\n    \"hostvars\": {")
	for i, host := range inv.Hosts {
		if i > 0 {
			out.WriteByte(',')
		}
		const indent = "      "
		fmt.Fprintf(out, "\n%s%s: ", indent, encode(host.Name))
		for line := range bytes.Lines(host.Vars) {
			if out.Write(line); line[len(line)-1] == '\n' {
				out.WriteString(indent)
			}
		}
	}
	out.WriteString("\n    }\n  }")
	members := inv.members()
	for _, group := range slices.Sorted(maps.Keys(members)) {
		fmt.Fprintf(out, ",\n  %s: {\n    \"hosts\": %s\n  }", encode(group), encode(members[group]))
	}
	out.WriteString("\n}\n")
	return out.Bytes()
}

func (inv Inventory) members() map[string][]string {
	members := map[string][]string{}
	for _, group := range inv.Groups {
		members[group] = []string{} // Ansible refuses null
	}
	for _, host := range inv.Hosts {
		for _, group := range host.Groups {
			members[group] = append(members[group], host.Name)
		}
		if len(host.Groups) == 0 { // a host exists only if a group lists it
			members["ungrouped"] = append(members["ungrouped"], host.Name)
		}
	}
	return members
}

func encode[T string | []string](names T) []byte {
	encoded, _ := json.MarshalIndent(names, "    ", "  ") // text always encodes
	return encoded
}

// Table returns the hosts for a person to read.
func (inv Inventory) Table() []byte {
	if len(inv.Hosts) == 0 {
		return []byte("no hosts\n")
	}
	renamed := slices.ContainsFunc(inv.Hosts, func(h Host) bool { return h.Name != h.Server })
	jumps := slices.ContainsFunc(inv.Hosts, func(h Host) bool { return h.Bastion != "" })
	var table console.Table
	row := func(cells ...string) {
		if !jumps {
			cells = slices.Delete(cells, 3, 4)
		}
		if !renamed {
			cells = slices.Delete(cells, 1, 2)
		}
		for i, cell := range cells {
			cells[i] = cmp.Or(console.Line(cell), "-")
		}
		table.Add(cells...)
	}
	row("HOST", "SERVER", "ADDRESS", "BASTION", "PRIVATE", "STATUS", "GROUPS")
	for _, host := range inv.Hosts {
		// A stack's server has groups of its own id and name, which the row already shows.
		groups := slices.DeleteFunc(slices.Clone(host.Groups), func(g string) bool {
			return host.Stack != "" && (g == host.ID || g == host.Server)
		})
		row(host.Name, host.Server, host.Address, host.Bastion, host.Private, host.Status, strings.Join(groups, ","))
	}
	return []byte(table.String())
}
