package inventory

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/hstage/hstage/pkg/console"
	"github.com/hstage/hstage/pkg/inventory/internal/heat"
	"github.com/hstage/hstage/pkg/inventory/internal/settings"
)

const help = `An Ansible inventory from Hetzner Cloud and OpenStack Heat.

Usage:
  ansible-hcloud-inventory [CONFIG | STAGE_FILE] [--list | --host NAME | --table]
  ansible-hcloud-inventory --source heat [STACK...] [--list | --host NAME | --table]

Without CONFIG, the file is HSTAGE_INVENTORY_CONFIG; without that, the environment is enough.

Examples:
  # See the servers labelled stage=dev, with the token in HCLOUD_TOKEN
  HETZNER_STAGE=dev ansible-hcloud-inventory --table

  # See a stage file's servers, with a group for each server group
  ansible-hcloud-inventory stage.yaml --table

  # Run a playbook on a config that has the key plugin: hstage.hcloud.inventory
  ansible-playbook -i dev.yml site.yml

  # Renew the cache, and learn why a server is missing
  ansible-hcloud-inventory dev.yml --table --refresh --verbose

  # List a Heat stack, with the account from an openrc file or OS_CLOUD
  ansible-hcloud-inventory --source heat overcloud --group-regex 'controller|compute' --list

Flags:
`

// flags hold what was typed.
type flags struct {
	set *pflag.FlagSet

	config, kind, host            string
	list, table, refresh, verbose bool
	help, version, plugin         bool
	heat                          heat.Options
}

const configVariable = "HSTAGE_INVENTORY_CONFIG"

var heatFlags = []string{"auth-url", "username", "password", "project-id", "project-name", "group-regex"}

func newFlags() *flags {
	set := pflag.NewFlagSet(program, pflag.ContinueOnError)
	set.SetOutput(io.Discard)
	set.SortFlags = false
	f := &flags{set: set}
	set.BoolVar(&f.list, "list", false, "print the inventory as JSON (the default)")
	set.StringVar(&f.host, "host", "", "print the variables of the host `NAME`")
	set.BoolVar(&f.table, "table", false, "print the hosts for a person to read")
	set.BoolVar(&f.refresh, "refresh", false, "ask the cloud, and renew the cache")
	set.BoolVarP(&f.verbose, "verbose", "v", false, "say on stderr what was found and what was left out")
	set.StringVar(&f.kind, "source", "", "use only sources of this `KIND`: hcloud or heat")
	set.StringVar(&f.heat.AuthURL, "auth-url", "", "heat: Keystone's `URL`")
	set.StringVar(&f.heat.Username, "username", "", "heat: the user's `NAME`")
	set.StringVar(&f.heat.Password, "password", "", "heat: the `PASSWORD`; ps shows it, so prefer OS_PASSWORD")
	set.StringVar(&f.heat.ProjectID, "project-id", "", "heat: the project's `ID` or name")
	set.StringVar(&f.heat.ProjectName, "project-name", "", "heat: the project's `NAME`")
	set.StringVar(&f.heat.GroupRegex, "group-regex", "", "heat: group by the part of a resource's name that `REGEX` matches")
	set.BoolVar(&f.version, "version", false, "print the version")
	set.BoolVarP(&f.help, "help", "h", false, "print this help")
	set.BoolVar(&f.plugin, "ansible-plugin", false, "answer the Ansible plugin's request on stdin")
	set.Lookup("ansible-plugin").Hidden = true
	return f
}

func usage() string { return help + newFlags().set.FlagUsages() }

func parseFlags(args []string) (*flags, error) {
	f := newFlags()
	if len(args) == 0 {
		args = []string{program}
	}
	if filepath.Base(args[0]) == "heat.py" { // a link that replaces TripleO's script
		f.kind = settings.Heat
	}
	if err := f.set.Parse(args[1:]); err != nil {
		return nil, fmt.Errorf("%w%s", console.FlagError(err), cmp.Or(console.FlagHint(err, f.set), "; --help lists the flags"))
	}
	switch host := f.set.Changed("host"); {
	case f.list && f.table || host && (f.list || f.table):
		return nil, errors.New("give only one of --list, --host and --table")
	case f.kind != "" && f.kind != settings.Hcloud && f.kind != settings.Heat:
		return nil, fmt.Errorf("--source must be hcloud or heat, not %q", f.kind)
	}
	if err := f.takeArguments(f.set.Args()); err != nil || f.help || f.version || f.plugin {
		return f, err
	}
	return f, f.checkNotEmpty()
}

// checkNotEmpty refuses an empty flag or variable whose default could be another project, or more hosts.
func (f *flags) checkNotEmpty() error {
	for _, name := range []string{"source", "auth-url", "username", "project-id", "project-name"} {
		if flag := f.set.Lookup(name); flag.Changed && strings.TrimSpace(flag.Value.String()) == "" {
			return fmt.Errorf("--%s is empty; give it a value, or leave it out", name)
		}
	}
	for _, name := range []string{configVariable, heat.ConfigVariable} {
		if value, set := os.LookupEnv(name); set && value == "" && f.config == "" && len(f.heat.Stacks) == 0 {
			return fmt.Errorf("%s is set but empty; give it a file's name, or unset it", name)
		}
	}
	return nil
}

func (f *flags) takeArguments(args []string) error {
	f.config = os.Getenv(configVariable)
	switch {
	case len(args) == 0:
	case f.kind == settings.Heat:
		f.heat.Stacks = args
	case f.kind == "" && os.Getenv(heat.ConfigVariable) != "" && !isFile(args[0]):
		f.kind, f.heat.Stacks = settings.Heat, args
	case len(args) > 1:
		return fmt.Errorf("%d arguments, but only one config file is read; stacks need --source heat", len(args))
	case args[0] == "":
		return errors.New("the config file's name is empty")
	default:
		f.config = args[0]
	}
	return nil
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

func (f *flags) checkHeatFlags(blocks []settings.Block) error {
	if slices.ContainsFunc(blocks, func(b settings.Block) bool { return b.Kind == settings.Heat }) {
		return nil
	}
	if at := slices.IndexFunc(heatFlags, f.set.Changed); at >= 0 {
		return fmt.Errorf("--%s is for OpenStack; add --source heat", heatFlags[at])
	}
	return nil
}
