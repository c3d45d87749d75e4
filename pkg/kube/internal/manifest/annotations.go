package manifest

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hstage/hstage/pkg/kube/internal/strategy"
	"github.com/hstage/hstage/pkg/suggest"
)

const ownPrefix = "hstage/"

// checkOwnAnnotations finds a mistake that would otherwise leave an object without its protection, order or strategy.
func (d document) checkOwnAnnotations(node *yaml.Node, o Object) error {
	found, _, _ := unstructured.NestedFieldNoCopy(o.Object, "metadata", "annotations")
	annotations, _ := found.(map[string]any)
	var errs []error
	for _, key := range sortedKeys(annotations) {
		value, isText := annotations[key].(string) // a null is no annotation
		if err := checkOwnAnnotation(key, value); err != nil && isText {
			errs = append(errs, d.at(find(node, "metadata", "annotations", key)).Errorf("%w", err))
		}
	}
	return errors.Join(errs...)
}

func checkOwnAnnotation(key, value string) error {
	prefix, name, _ := strings.Cut(key, "/")
	if !strings.HasPrefix(strings.ToLower(prefix), "hstag") { // so that hstage.io/keep is found too
		return nil
	}
	switch meant := suggest.Nearest(name, []string{"keep", "strategy", "wave"}); {
	case meant != "" && key != ownPrefix+meant: // any other may be one that hstage wrote, in an exported manifest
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
