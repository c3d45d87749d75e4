package manifest

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/hstage/hstage/pkg/kube/internal/strategy"
	"github.com/hstage/hstage/pkg/suggest"
)

const ownPrefix = "hstage/"

// checkOwnAnnotations finds a mistake that would otherwise leave an object without its protection, order or strategy.
func (d document) checkOwnAnnotations(node *yaml.Node, o Object) error {
	annotations := o.GetAnnotations()
	var errs []error
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		if err := checkOwnAnnotation(key, annotations[key]); err != nil {
			errs = append(errs, d.at(find(node, "metadata", "annotations", key)).Errorf("%w", err))
		}
	}
	return errors.Join(errs...)
}

func checkOwnAnnotation(key, value string) error {
	name, isOwn := strings.CutPrefix(key, ownPrefix)
	if !isOwn {
		return nil
	}
	switch meant := suggest.Nearest(name, []string{"keep", "strategy", "wave"}); {
	case meant != "" && meant != name: // any other may be one that hstage wrote, in an exported manifest
		return fmt.Errorf("unknown annotation %s; did you mean %s?", key, ownPrefix+meant)
	case key == strategy.Annotation:
		_, err := strategy.Parse(value)
		return err
	case name == "keep" && !slices.Contains([]string{"true", "false"}, strings.ToLower(strings.TrimSpace(value))):
		return fmt.Errorf(`the annotation %s must be "true" or "false", not %q`, key, value)
	default:
		return nil
	}
}
