package settings

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/hstage/hstage/pkg/config"
	"github.com/hstage/hstage/pkg/inventory/internal/hcloud"
	"github.com/hstage/hstage/pkg/inventory/internal/hosts"
	stagefile "github.com/hstage/hstage/pkg/stage/file"
	"github.com/hstage/hstage/pkg/textfile"
)

// isStageFile reports whether a stage file was given in place of a config.
func (in Input) isStageFile(root config.Value) bool {
	return !slices.ContainsFunc([]string{"plugin", "source", "sources", "stage_file"}, func(key string) bool {
		_, found := root.Lookup(key)
		return found
	}) && stagefile.Recognize(in.Text)
}

// stageFileConfig returns what a config with only the key stage_file would give.
func (in Input) stageFileConfig() (Config, error) {
	if in.Kind == Heat {
		blocks, err := in.wanted(nil)
		return Config{Blocks: blocks}, err
	}
	block := in.Defaults
	block.Kind, block.Hcloud.StageFile = Hcloud, in.Path
	err := block.takeStage(in.Text)
	return Config{Blocks: []Block{block}}, err
}

func (b *Block) readStageFile() error {
	if b.Kind != Hcloud || b.Hcloud.StageFile == "" {
		return nil
	}
	text, err := textfile.ReadFile(b.Hcloud.StageFile, config.MaxSize)
	if err != nil {
		return fmt.Errorf("%s: stage_file: %w", b.stageFileAt, err)
	}
	return b.takeStage(text)
}

// takeStage fills in the stage, the project and the server groups from the text of the block's stage file.
func (b *Block) takeStage(text []byte) (err error) {
	s := &b.Hcloud
	if s.Stage = strings.TrimSpace(s.Stage); s.Stage == "" {
		if s.Stage, err = stageFromEnv(s.StageFile, text); err != nil {
			return err
		}
	}
	f, err := stagefile.Parse(s.StageFile, text, s.Stage, stagefile.AnyVars(text)...)
	if err != nil {
		return err
	}
	s.Stage, s.ServerGroups = f.Stage, serverGroups(f)
	if f.Project != (stagefile.Project{}) && !b.hasOwnToken {
		s.Credentials = hcloud.Credentials{Context: f.Context, TokenEnv: f.TokenEnv, TokenFile: f.TokenFile}
	}
	return f.CheckText()
}

// stageFromEnv returns the stage that the environment chooses, or "". It refuses where either choice would be a guess.
func stageFromEnv(path string, text []byte) (string, error) {
	stage, set := os.LookupEnv(hcloud.StageVariable)
	if !set {
		return "", nil
	}
	var root config.Value
	_, _ = config.Parse(path, text, &root) // reading the stage reports its problems
	own, _ := root.Lookup("stage")
	_, several := root.Lookup("stages")
	switch stage = strings.TrimSpace(stage); {
	case several && stage == "":
		return "", fmt.Errorf("%s is set but empty; name one of the stages of %s, or unset it", hcloud.StageVariable, path)
	case !several && own != "" && cmp.Or(stage, own) != own:
		return "", fmt.Errorf("%s has only the stage %s, but %s is %q; unset the variable, or add that stage under stages", path, own, hcloud.StageVariable, stage)
	}
	return stage, nil
}

// serverGroups returns the Ansible group for each key of servers, and for the key that it was renamed from.
func serverGroups(f *stagefile.File) map[string]string {
	groups, keys := map[string]string{}, map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(f.Servers)) {
		name := hosts.GroupName(key)
		if other, taken := keys[name]; taken {
			f.Errorf(config.Join("servers", key), "servers.%s gives the Ansible group %s too; rename one", other, name)
		}
		groups[key], keys[name] = name, key
		if old := f.Servers[key].RenamedFrom; old != "" && groups[old] == "" {
			groups[old] = name
		}
	}
	return groups
}
