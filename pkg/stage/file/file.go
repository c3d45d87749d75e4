// Package file reads a stage file, and lists the resources that it describes. It knows nothing of the project.
package file

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hstage/hstage/pkg/config"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/suggest"
	"github.com/hstage/hstage/pkg/textfile"
)

// File is one stage of a file. It collects problems, so that those with the project can join its own.
type File struct {
	Body
	Stage string
	// Entry is the key of stages that the stage has, or matches. It may be "".
	Entry string
	// GivenContext is the hcloud CLI's context that the user has chosen in place of the file's project.
	GivenContext string

	source    *config.File      // nil for a stage that has only a name
	own       string            // the file's own stage
	variables map[string]string // by ${name}
	givenVars []string
}

// Named returns a stage without a file, which is enough to take it down.
func Named(stage string) (*File, error) { return &File{Stage: stage}, checkStageName(stage) }

// Load is Parse for the file at path.
func Load(path, stage string, vars ...string) (*File, error) {
	text, err := textfile.ReadFile(path, config.MaxSize)
	if err != nil {
		return nil, err
	}
	return Parse(path, text, stage, vars...)
}

// head is what has to be known to choose a stage.
type head struct {
	Stage  string             `yaml:"stage"`
	Stages map[string]Project `yaml:"stages"`
}

// Parse reads a stage, by default the file's own. Each of vars is NAME=VALUE. It fails only if the stage or its
// project is not known: see Err.
func Parse(name string, text []byte, stage string, vars ...string) (*File, error) {
	var head head
	headSource, err := config.Options{IgnoreUnknown: true}.Parse(name, text, &head)
	if headSource == nil {
		return nil, err
	}
	if err := checkStageName(stage); stage != "" && err != nil {
		return nil, err
	}
	var whole document
	f, keys := &File{Stage: cmp.Or(stage, head.Stage), own: head.Stage}, slices.Sorted(maps.Keys(head.Stages))
	entries := entriesFor(f.Stage, keys)
	f.Entry = cmp.Or(entries...)
	f.source, _ = config.Options{Overlay: []string{"stages", f.Entry}}.Parse(name, text, &whole)
	f.Body = whole.Body
	own := func(key string) bool { return headSource.Mentions(config.Join(config.Join("stages", f.Entry), key)) }
	if slices.ContainsFunc([]string{"hcloud_context", "api_token_env", "api_token_file"}, own) {
		f.Project = head.Stages[f.Entry] // or an inherited token would beat the stage's own context
	}
	if !f.checkStage(keys, entries) || !f.checkProject(own) {
		return nil, f.Err()
	}
	if err := f.setVariables(text, vars); err != nil {
		return nil, err
	}
	f.TokenFile = f.source.Resolve(f.TokenFile)
	f.completeKubernetes()
	return f, nil
}

// entriesFor returns the key that is the stage's name, or else the longest patterns that match it.
func entriesFor(stage string, keys []string) (best []string) {
	if slices.Contains(keys, stage) {
		return []string{stage}
	}
	for _, key := range keys {
		switch matches, _ := path.Match(key, stage); {
		case !matches:
		case best == nil || len(key) > len(best[0]):
			best = []string{key}
		case len(key) == len(best[0]):
			best = append(best, key)
		}
	}
	return best
}

// Samples returns a stage's name for the file's own, and for each key of its stages.
func Samples(name string, text []byte) ([]string, error) {
	var head head
	if source, err := (config.Options{IgnoreUnknown: true}).Parse(name, text, &head); source == nil {
		return nil, err
	}
	var samples []string
	for _, key := range slices.Sorted(maps.Keys(head.Stages)) {
		samples = append(samples, strings.ReplaceAll(key, "*", "0"))
	}
	if head.Stage != "" || samples == nil {
		samples = append(samples, cmp.Or(head.Stage, "0"))
	}
	return samples, nil
}

// Command returns a command line of hstage for this stage.
func (f *File) Command(words string) string {
	add := func(flag, value string) {
		if !plainWord.MatchString(value) {
			value = "'" + strings.ReplaceAll(value, "'", `'\''`) + "'"
		}
		words += " " + flag + " " + value
	}
	if name := f.source.Name; filepath.Ext(name) != "" && name != DefaultName {
		add("-f", name)
	}
	if f.Stage != f.own {
		add("--stage", f.Stage)
	}
	for _, pair := range f.givenVars {
		add("--var", pair)
	}
	if f.GivenContext != "" {
		add("--hcloud-context", f.GivenContext)
	}
	return "hstage " + words
}

var plainWord = regexp.MustCompile(`^[\w./=:@+-]+$`)

// NamesStage reports whether the stage is one that the file names or matches, or the file leaves the name to its user.
func (f *File) NamesStage() bool { return f.own == "" || f.Stage == f.own || f.Entry != "" }

// DefaultName is the file that a command reads unless it is given another.
const DefaultName = "stage.yaml"

func checkStageName(stage string) error {
	if stage == "" || hetzner.CheckLabel("stage", stage) != nil {
		return fmt.Errorf("the stage's name %q must have 1 to 63 letters, digits and -_. and begin and end with a letter or digit", stage)
	}
	return nil
}

func (f *File) checkStage(keys, entries []string) bool {
	known := slices.DeleteFunc(append(keys, f.own), func(name string) bool { return name == "" })
	for _, key := range known {
		if strings.ContainsAny(key, `?[\`) {
			f.source.Errorf(config.Join("stages", key), "the pattern %s may have only *, which stands for any text", key)
		}
	}
	switch err := checkStageName(f.Stage); {
	case f.Stage == "":
		f.source.Errorf("stage", "no stage is named; add a line such as stage: dev, or choose one for this run, as with --stage")
	case err != nil:
		f.source.Errorf("stage", "%v", err)
	case len(entries) > 1:
		f.source.Errorf("stages", "stage %s matches %s; make one of them longer, or give it a key of its own", f.Stage, strings.Join(entries, " and "))
	case f.source.Has("stages") && f.Entry == "" && f.Stage != f.own:
		f.source.Errorf("stages", "the file has no stage %q%s", f.Stage, cmp.Or(suggest.Hint(f.Stage, known), "; it has "+strings.Join(known, ", ")))
	default:
		return true
	}
	return false
}

func (f *File) checkProject(own func(key string) bool) (ok bool) {
	ok, given := true, 0
	for key, value := range map[string]string{"hcloud_context": f.Context, "api_token_env": f.TokenEnv, "api_token_file": f.TokenFile} {
		if value != "" {
			given++
		}
		// As after envsubst. Falling back could reach another project.
		if f.Project == (Project{}) && (f.source.Mentions(key) || own(key)) {
			f.source.Errorf(key, "%s is empty; give it a value, or remove it to use the environment's token", key)
			ok = false
		}
	}
	if given > 1 {
		f.source.Errorf(f.first("api_token_env", "api_token_file"), "hcloud_context, api_token_env and api_token_file each choose the project; keep one")
	}
	return ok && given <= 1
}

// first returns the first of the paths that the file has, or "".
func (f *File) first(paths ...string) string {
	return append(slices.DeleteFunc(paths, func(path string) bool { return !f.source.Has(path) }), "")[0]
}

// ProjectOptions returns those for this project, unless the user's own choose one.
func (p Project) ProjectOptions(given hetzner.Options) hetzner.Options {
	if given.Token == "" && given.Context == "" {
		given.Context, given.TokenEnv, given.TokenFile = p.Context, p.TokenEnv, p.TokenFile
	}
	return given
}

// HasResources reports whether the file describes anything at Hetzner.
func (f *File) HasResources() bool {
	return len(f.SSHKeys)+len(f.Networks)+len(f.Firewalls)+len(f.PlacementGroups)+len(f.Servers)+len(f.Volumes)+len(f.PrimaryIPs)+len(f.FloatingIPs)+len(f.LoadBalancers) > 0
}

// Errorf records a problem at a path of the file, or near it.
func (f *File) Errorf(path, format string, args ...any) {
	f.source.Errorf(path, "%s: %s", path, fmt.Sprintf(format, args...))
}

// ErrorAt returns an error with the place of a path in the file. It is not recorded.
func (f *File) ErrorAt(path string, err error) error {
	return fmt.Errorf("%s: %s: %w", f.source.Position(path), path, err)
}

// Source returns where the file's keys are, for checks that another package makes.
func (f *File) Source() *config.File { return f.source }

// Err returns all problems so far, each with its file and line, or nil.
func (f *File) Err() error {
	if f.source == nil {
		return nil
	}
	return errors.Join(f.source.Problems()...)
}

// PathOf returns where one of a resource's keys, such as "rules[2].port", is given, or else where the resource is.
func (f *File) PathOf(r *Resource, key string) string {
	top := key[:strings.IndexAny(key+".", ".[")]
	for _, path := range slices.Concat(r.layers, []string{""}) {
		inherited := path != "" || top == "location" || top == "labels"
		if top != "" && inherited && f.source.Has(config.Join(path, top)) {
			return config.Join(path, key)
		}
	}
	return r.Path
}
