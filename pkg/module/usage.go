package module

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/hstage/hstage/pkg/ansible"
)

const usageText = `Bring Hetzner Cloud servers, and all around them, to a stated condition. Ansible modules that also run from a shell.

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

  # Run another module; --module=NAME --help lists its options
  hcloud-server --module=volume name=data size=20 server=web-1
  hcloud-server --module=stage --check file=stage.yaml

Flags:
%s
Modules:
%s

Options of %s:
%s
The result is one JSON object on stdout. The exit code is 1 if it has "failed".
`

func usage(module *ansible.Module, flags *pflag.FlagSet) string {
	const column = 26
	var options strings.Builder
	for _, option := range module.Options {
		fmt.Fprintln(&options, wrap(fmt.Sprintf("  %-*s", column-3, option.Name), strings.Repeat(" ", column-1), strings.ReplaceAll(option.Meaning(), "`", "")))
	}
	return fmt.Sprintf(usageText, flags.FlagUsages(), wrap(" ", " ", strings.Join(slices.Sorted(maps.Keys(modules)), " ")), module.Name, options.String())
}

// wrap breaks text into lines. The first begins with line, and the others with indent.
func wrap(line, indent, text string) (wrapped string) {
	const width = 100
	for word := range strings.FieldsSeq(text) {
		if len(line)+len(word) >= width {
			wrapped, line = wrapped+line+"\n", indent
		}
		line += " " + word
	}
	return wrapped + line
}
