package spec

import (
	"cmp"
	"fmt"

	"github.com/hstage/hstage/pkg/config"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/stage/file"
	"github.com/hstage/hstage/pkg/textfile"
)

// Stage returns the stage whose autoscaler this is, or nil.
func (f *File) Stage() *file.File { return f.stage }

func parseStage(name string, text []byte, stage string) (*File, error) {
	parsed, err := file.Parse(name, text, stage)
	if err != nil {
		return nil, err
	}
	if err := parsed.Err(); err != nil || !parsed.HasAutoscaler() {
		return nil, cmp.Or(err, fmt.Errorf("stage %s in %s has no kubernetes.autoscaler", parsed.Stage, name))
	}
	return OfStage(parsed)
}

// OfStage is Parse for the autoscaler of a stage, whose keys it turns into what the project knows them by.
func OfStage(stage *file.File) (f *File, err error) {
	f = Defaults()
	f.Cluster, f.stage = stage.Stage, stage
	path, keys := stage.Kubernetes.Autoscaler.Source()
	if keys != nil {
		f, err = f.finish(config.Options{Text: stage.Fill}.ParsePart(*keys, f))
	} else if text, readErr := textfile.ReadFile(path, config.MaxSize); readErr != nil {
		return nil, stage.ErrorAt("kubernetes.autoscaler", readErr)
	} else {
		f, err = f.finish(config.Parse(path, text, f))
	}
	if f == nil {
		return nil, err
	}
	h := &f.Hetzner
	h.Network, h.Firewall = stage.Reference(hetzner.Networks.Name, h.Network), stage.Reference(hetzner.Firewalls.Name, h.Firewall)
	h.SSHKey = stage.Reference(hetzner.SSHKeys.Name, h.SSHKey)
	for i := range f.Pools {
		f.Pools[i].PlacementGroup = stage.Reference(hetzner.PlacementGroups.Name, f.Pools[i].PlacementGroup)
	}
	return f, err
}
