// Package settings reads the inventory's config file into a block of settings for each source.
package settings

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/hstage/hstage/pkg/config"
	"github.com/hstage/hstage/pkg/inventory/internal/hcloud"
	"github.com/hstage/hstage/pkg/inventory/internal/heat"
	"github.com/hstage/hstage/pkg/inventory/internal/hosts"
)

// The kinds of source.
const (
	Hcloud = "hcloud"
	Heat   = "heat"
)

// Block is the settings of one source.
type Block struct {
	Kind         string `yaml:"source" choices:"hcloud,heat"`
	Name         string `yaml:"name"`
	Timeout      int32  `yaml:"timeout"`
	Cache        bool   `yaml:"cache"`
	CacheTimeout int32  `yaml:"cache_timeout"`

	Common hosts.Settings  `yaml:",inline"`
	Hcloud hcloud.Settings `yaml:",inline"`
	Heat   heat.Settings   `yaml:",inline"`

	Label string // names the source in messages; "" unless the file has a list of them

	stageFileAt string // the position of the key stage_file
	hasOwnToken bool   // it is not inherited, so it beats the stage file's
}

// Defaults returns the block of an empty config.
func Defaults() Block {
	return Block{CacheTimeout: 3600, Hcloud: hcloud.Defaults(), Heat: heat.Defaults()}
}

// document is a config file. With sources, the keys of Top are their defaults.
type document struct {
	Top     Block          `yaml:",inline"`
	Sources []config.Value `yaml:"sources"`
	Plugin  string         `yaml:"plugin"`
	Ansible ansibleKeys    `yaml:",inline"`
}

// ansibleKeys are read by the Ansible plugin, which accepts any typo. So they are checked here.
type ansibleKeys struct {
	Hostname    string                  `yaml:"hostname"`
	Compose     map[string]config.Value `yaml:"compose"`
	Groups      map[string]config.Value `yaml:"groups"`
	KeyedGroups []struct {
		Key               string `yaml:"key"`
		Prefix            string `yaml:"prefix"`
		Separator         string `yaml:"separator"`
		ParentGroup       string `yaml:"parent_group"`
		DefaultValue      string `yaml:"default_value"`
		TrailingSeparator bool   `yaml:"trailing_separator"`
	} `yaml:"keyed_groups"`
	Strict           bool         `yaml:"strict"`
	LeadingSeparator bool         `yaml:"leading_separator"`
	UseExtraVars     bool         `yaml:"use_extra_vars"`
	CachePlugin      string       `yaml:"cache_plugin"`
	CacheConnection  config.Value `yaml:"cache_connection"`
	CachePrefix      string       `yaml:"cache_prefix"`
}

// Input is a config file and what the caller knows besides.
type Input struct {
	Path     string
	Text     []byte
	Values   map[string]any // decrypted or templated by Ansible, by the key's path
	Defaults Block
	Kind     string // from --source: only such sources are wanted
}

// Config is a checked config.
type Config struct {
	Blocks     []Block
	PluginKeys []string // those given that only the Ansible plugin applies
	Warnings   []string
}

// Parse checks the whole file, and reports all its problems at once.
func Parse(in Input) (Config, error) {
	var root config.Value
	var ignored ignoredKeys
	file, err := config.Options{Values: in.Values, Skip: ignored.skip}.Parse(in.Path, in.Text, &root)
	if file == nil {
		return Config{}, err
	}
	if in.isStageFile(root) {
		return in.stageFileConfig()
	}
	ignored.allowed = isForOlderPlugin(root) && !in.prefersHeat()
	doc := document{Top: in.Defaults}
	root.Decode(&doc)
	if in.Path != "" && file.IsEmpty() && file.Err() == nil { // as a failed template leaves it
		return Config{}, fmt.Errorf("%s: the file has no key; write stage: NAME, or source: hcloud to list every stage", in.Path)
	}
	r := reader{Input: in, file: file, plugin: doc.Plugin}
	c := Config{PluginKeys: r.given("", config.Keys[ansibleKeys]()), Warnings: ignored.report(file)}
	if doc.Plugin == "" && len(c.PluginKeys) > 0 {
		file.Errorf(c.PluginKeys[0], "only the Ansible plugin applies %s; add plugin: hstage.hcloud.inventory", strings.Join(c.PluginKeys, " and "))
	}
	r.check(doc.Top, "")
	if file.Mentions("sources") {
		c.Blocks = r.listed(doc.Top, doc.Sources)
	} else {
		c.Blocks = []Block{r.resolve(doc.Top, "")}
	}
	if err = file.Err(); err == nil && in.Kind != "" {
		c.Blocks, err = in.wanted(c.Blocks)
	}
	for i := 0; i < len(c.Blocks) && err == nil; i++ {
		err = c.Blocks[i].readStageFile()
	}
	return c, err
}

// wanted keeps the blocks of the kind that --source names.
func (in Input) wanted(blocks []Block) ([]Block, error) {
	if blocks = slices.DeleteFunc(blocks, func(b Block) bool { return b.Kind != in.Kind }); len(blocks) > 0 {
		return blocks, nil
	}
	if in.Kind == Hcloud {
		return nil, fmt.Errorf("%s has no hcloud source; leave out --source", in.Path)
	}
	// heat.py's command line needs no config, so an exported one for Hetzner must not stop it.
	block := in.Defaults
	block.Kind = Heat
	return []Block{block}, nil
}

// prefersHeat reports whether a file that names no kind of source is for Heat.
func (in Input) prefersHeat() bool {
	return in.Kind == Heat || in.Kind == "" && os.Getenv(heat.ConfigVariable) != ""
}

type reader struct {
	Input
	file   *config.File
	plugin string
}

const maxSources = 1000

func (r reader) listed(top Block, sources []config.Value) []Block {
	if len(sources) == 0 {
		r.file.Errorf("sources", "sources needs at least one source")
	}
	if len(sources) > maxSources {
		r.file.Errorf("sources", "sources has %d entries, more than the limit of %d", len(sources), maxSources)
		return nil
	}
	var blocks []Block
	for i, source := range sources {
		path, block := fmt.Sprintf("sources[%d]", i), top
		own := r.Defaults
		source.Decode(&own)
		r.check(own, path)
		source.Decode(&block)
		if own.Hcloud.Credentials != (hcloud.Credentials{}) { // or an inherited token would beat the source's own context
			block.Hcloud.Credentials = own.Hcloud.Credentials
		}
		block.Label = fmt.Sprintf("%s at %s", path, r.file.Position(path))
		if own.Name != "" {
			block.Label = fmt.Sprintf("source %q at %s", own.Name, r.file.Position(path))
		}
		blocks = append(blocks, r.resolve(block, path))
	}
	for kind, given := range r.givenByKind("") {
		if len(given) > 0 && len(blocks) > 0 && !slices.ContainsFunc(blocks, func(b Block) bool { return b.Kind == kind }) {
			r.file.Errorf(given[0], "%s needs source: %s, and no source is of that kind", given[0], kind)
		}
	}
	return blocks
}

// resolve sets the block's kind, checks its keys against that, and makes its paths relative to the file.
func (r reader) resolve(block Block, path string) Block {
	keys := r.givenByKind(path)
	misspelt := block.Kind == "" && r.file.Has(config.Join(path, "source")) // and reported already
	switch {
	case block.Kind != "":
	case path != "" || len(keys[Hcloud]) > 0 || r.plugin == netgoPlugin:
		block.Kind = Hcloud
	case r.prefersHeat():
		block.Kind = Heat
	default:
		block.Kind = Hcloud
	}
	for kind, given := range keys {
		for _, key := range given {
			if kind != block.Kind && !misspelt {
				r.file.Errorf(config.Join(path, key), "%s needs source: %s, and this source is %s", key, kind, block.Kind)
			}
		}
	}
	credentials := &block.Hcloud.Credentials
	if _, set := os.LookupEnv(netgoToken); set && r.plugin == netgoPlugin && *credentials == (hcloud.Credentials{}) {
		credentials.TokenEnv = netgoToken
	}
	if block.Kind == Hcloud && !block.Hcloud.HasSelection() {
		r.checkEveryStageIsMeant(path)
	}
	credentials.TokenFile, block.Heat.CAFile = r.file.Resolve(credentials.TokenFile), r.file.Resolve(block.Heat.CAFile)
	block.Hcloud.StageFile, block.stageFileAt = r.file.Resolve(block.Hcloud.StageFile), r.file.Position(config.Join(path, "stage_file"))
	block.hasOwnToken = len(r.given(path, config.Keys[hcloud.Credentials]())) > 0
	return block
}

const (
	netgoPlugin = "netgo-hcloud"
	netgoToken  = "HETZNER_CLOUD_TOKEN" // the only variable that this plugin reads
)

// checkEveryStageIsMeant refuses a source with no stage and no selector if the file seems to have lost one.
func (r reader) checkEveryStageIsMeant(path string) {
	for _, at := range []string{config.Join(path, "label_selector"), "label_selector"} {
		if r.file.Mentions(at) {
			r.emptyKey(at, "label_selector")
			return
		}
	}
	if r.plugin == netgoPlugin && !r.file.Mentions("stage") {
		r.file.Errorf("plugin", "%s needs a stage; write stage: NAME, or set HETZNER_STAGE", netgoPlugin)
	}
}

// check looks at a block that holds the keys written at path, and no inherited ones.
func (r reader) check(block Block, path string) {
	file := r.file
	block.Hcloud.Check(file, path)
	block.Heat.Check(file, path)
	r.checkNotEmpty(block, path)
	if at := config.Join(path, "timeout"); file.Has(at) && block.Timeout < 1 {
		file.Errorf(at, "timeout must be at least 1 second")
	}
	if block.CacheTimeout < 0 {
		file.Errorf(config.Join(path, "cache_timeout"), "cache_timeout must be a number of seconds, or 0 for no limit")
	}
	h := block.Hcloud
	for key, value := range map[string]string{
		"api_token": h.Credentials.Token, "token": h.Credentials.TokenAlias, "network": block.Common.Network,
		"stage": h.Stage, "stage_file": h.StageFile, "stage_kube": h.StageKube, "label_selector": h.LabelSelector,
	} {
		if r.Values == nil && hosts.IsTemplate(value) {
			file.Errorf(config.Join(path, key), "%s is a template, which only the Ansible plugin fills in", key)
		}
	}
}

// checkNotEmpty looks at the keys that choose a project or its servers. After envsubst, or a lookup of an unset
// variable, an empty one would read as absent: the play would run on every stage, or on another project.
func (r reader) checkNotEmpty(block Block, path string) {
	hetzner, openstack := block.Hcloud, block.Heat
	values := map[string]string{
		"stage": hetzner.Stage, "stage_file": hetzner.StageFile, "bastion": hetzner.Bastion, "hcloud_context": hetzner.Credentials.Context,
		"stacks": strings.Join(openstack.Options.Stacks, ""), "cloud": openstack.Cloud, "region": openstack.Region,
		"project_id": openstack.Options.ProjectID, "project_name": openstack.Options.ProjectName, "auth_url": openstack.Options.AuthURL, "username": openstack.Options.Username,
	}
	if !r.file.Has(config.Join(path, "stage")) { // old plugins' files leave a key without a value to the environment
		values["stage"] = os.Getenv(hcloud.StageVariable)
	}
	for key, value := range map[string][]string{
		"label_selector": {hetzner.LabelSelector}, "network": {block.Common.Network},
		"locations": hetzner.Locations, "types": hetzner.Types, "images": hetzner.Images, "status": hetzner.Status,
	} {
		if _, templated := r.Values[config.Join(path, key)]; templated { // without a template, empty is the official plugin's default
			values[key] = strings.Join(value, "")
		}
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if at := config.Join(path, key); r.file.Mentions(at) && strings.TrimSpace(values[key]) == "" {
			r.emptyKey(at, key)
		}
	}
}

func (r reader) emptyKey(at, key string) {
	r.file.Errorf(at, "%s is empty; give it a value, or remove it to use its default", key)
}

func (r reader) givenByKind(path string) map[string][]string {
	return map[string][]string{Hcloud: r.given(path, config.Keys[hcloud.Settings]()), Heat: r.given(path, config.Keys[heat.Settings]())}
}

func (r reader) given(path string, keys []string) []string {
	return slices.DeleteFunc(keys, func(key string) bool { return !r.file.Has(config.Join(path, key)) })
}
