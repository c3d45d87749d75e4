package file

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hstage/hstage/pkg/suggest"
)

var variableName = regexp.MustCompile(`^[A-Za-z_][\w-]*$`)

func checkVariableName(name string) error {
	if !variableName.MatchString(name) || slices.Contains([]string{"stage", "name", "index", "address"}, name) {
		return fmt.Errorf("a variable cannot be named %q; use letters, digits and _-, and none of stage, name, index and address", name)
	}
	return nil
}

// setVariables takes the file's, and over them the user's, each as NAME=VALUE. text is the whole file.
func (f *File) setVariables(text []byte, given []string) error {
	f.variables, f.givenVars = map[string]string{}, given
	set := func(name, value string) error {
		if err := checkVariableName(name); err != nil {
			return err
		}
		f.variables["${"+name+"}"] = strings.ReplaceAll(value, "${stage}", f.Stage)
		return nil
	}
	for name, value := range f.Vars {
		if err := set(name, value); err != nil {
			f.Errorf("vars."+name, "%v", err)
		}
	}
	for _, pair := range given {
		name, value, _ := strings.Cut(pair, "=")
		_, declared := f.Vars[name]
		switch err := set(name, value); {
		case err != nil:
			return err
		case value == "": // as from a shell's variable that is not set
			return fmt.Errorf("the variable %s is given no value; write %[1]s=VALUE", name)
		case !declared && !bytes.Contains(text, []byte("${"+name+"}")):
			return fmt.Errorf("%s has no variable ${%s}%s", f.source.Name, name, suggest.Hint(name, slices.Collect(maps.Keys(f.Vars))))
		}
	}
	f.variables["${stage}"] = f.Stage
	return nil
}

// Fill fills in the stage's variables, and leaves any other ${...} as it is, since the text may be a script.
func (f *File) Fill(text string) string {
	return variable.ReplaceAllStringFunc(text, func(name string) string {
		if value, known := f.variables[name]; known {
			return value
		}
		return name
	})
}

var variable = regexp.MustCompile(`\$\{[^}]*\}?`)

// Expand fills in the variables in the text of one of a resource's keys.
func (f *File) Expand(r *Resource, key, text string) string {
	if !strings.Contains(text, "${") {
		return text
	}
	return f.expand(r, f.PathOf(r, key), text)
}

func (f *File) expand(r *Resource, path, text string) string {
	return variable.ReplaceAllStringFunc(text, func(name string) string {
		switch value, known := f.variables[name]; {
		case known:
			return value
		case r == nil:
			f.Errorf(path, "unknown variable %s; here there are only ${stage} and those of vars", name)
		case name == "${name}" && r.Name != "":
			return r.Name
		case name == "${index}" && r.Index > 0:
			return strconv.Itoa(r.Index)
		case name == "${name}":
			f.Errorf(path, "a name cannot hold ${name}")
		case name == "${index}":
			f.Errorf(path, "${index} is only for a group's members, and with for_each")
		default:
			f.Errorf(path, "unknown variable %s; there are ${stage}, ${name}, ${index} and those of vars", name)
		}
		return "unknown"
	})
}
