package file

import (
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/hstage/hstage/pkg/config"
)

// Recognize tells a stage file from an inventory's config, by a map that only a stage file has.
// A config may have "networks: [a]" or "labels: {a: b}" by mistake, and should get its own error.
func Recognize(text []byte) bool {
	var top map[string]config.Value
	source, _ := config.Parse("", text, &top)
	inBoth := append(config.Keys[Project](), "stage", "labels")
	return source != nil && slices.ContainsFunc(config.Keys[document](), func(key string) bool {
		return !slices.Contains(inBoth, key) && source.Has(key) && top[key].IsMap()
	})
}

// AnyVars gives each variable in a file's text a value, for a reader that uses none of them and is given none.
func AnyVars(text []byte) (vars []string) {
	for _, use := range variable.FindAllString(string(text), -1) {
		if name := strings.Trim(use, "${}"); use == "${"+name+"}" && checkVariableName(name) == nil {
			vars = append(vars, name+"="+strings.ToLower(strings.Trim(name, "_-"))+"0")
		}
	}
	return vars
}

// CheckText records the problems that Resources finds, and returns all so far. It opens no key file and no user data file.
func (f *File) CheckText() error {
	alone := *f
	alone.SSHKeys = maps.Clone(f.SSHKeys)
	maps.DeleteFunc(alone.SSHKeys, func(_ string, key SSHKey) bool { return key.PublicKeyFile != "" && key.PublicKey == "" })
	alone.ServerDefaults.Server = withEmptyUserData(f.ServerDefaults.Server)
	alone.Servers = map[string]Group{}
	for key, group := range f.Servers {
		group.Server, group.Members = withEmptyUserData(group.Server), maps.Clone(group.Members)
		for number, member := range group.Members {
			group.Members[number] = withEmptyUserData(member)
		}
		alone.Servers[key] = group
	}
	alone.Resources()
	return alone.Err()
}

func withEmptyUserData(s Server) Server {
	if s.UserDataFile != "" {
		s.UserDataFile = os.DevNull
	}
	return s
}
