package apply

import (
	"fmt"
	"slices"

	"github.com/hstage/hstage/pkg/kube/internal/kinds"
)

// configKinds tells what a key in a Pod's spec refers to: in an env entry, a volume or a projection.
var configKinds = map[string]string{
	"configMap": kinds.ConfigMap.Kind, "configMapRef": kinds.ConfigMap.Kind, "configMapKeyRef": kinds.ConfigMap.Kind,
	"secret": kinds.Secret.Kind, "secretRef": kinds.Secret.Kind, "secretKeyRef": kinds.Secret.Kind,
}

// checkConfig holds a workload back whose ConfigMap or Secret has failed. Its new Pods would read the
// old one, and the run that mends that would restart none of them.
func (r *run) checkConfig(t *target) error {
	if t.phase() != workloadPhase {
		return nil
	}
	for _, config := range r.failed {
		if config.Group == "" && config.Namespace == t.Namespace && refersTo(t.want.Object["spec"], config) {
			return fmt.Errorf("it reads %s, which failed", config.Ref)
		}
	}
	return nil
}

func refersTo(value any, config *target) bool {
	switch value := value.(type) {
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return refersTo(item, config) })
	case map[string]any:
		for key, item := range value {
			ref, _ := item.(map[string]any)
			if configKinds[key] == config.Kind && (ref["name"] == config.Name || ref["secretName"] == config.Name) || refersTo(item, config) {
				return true
			}
		}
	}
	return false
}
