package stageplan

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/hstage/hstage/pkg/kube/internal/manifest"
	"github.com/hstage/hstage/pkg/stage/file"
)

// loadManifests reads those of the file. An entry with no object is an error, as its objects would be pruned.
func loadManifests(ctx context.Context, f *file.File) (all []manifest.Object, _ error) {
	var errs []error
	if name := f.Kubernetes.Namespace; name != "" && len(validation.IsDNS1123Label(name)) > 0 {
		errs = append(errs, f.ErrorAt("kubernetes.namespace", errors.New("it must have at most 63 lower-case letters, digits and inner dashes, unlike "+name)))
	}
	for i, entry := range f.Kubernetes.Manifests {
		in := manifest.Input{Recursive: entry.Value.Recursive, Kustomize: entry.Value.Kustomize, Stdin: strings.NewReader("")}
		if entry.Value.Path != "" {
			in.Paths = []string{entry.Value.Path}
		} else if in.Kustomize == "" {
			continue // the file has said so
		}
		objects, err := manifest.Load(ctx, in)
		if errors.Is(err, fs.ErrNotExist) {
			err = f.ErrorAt(file.ManifestPath(i), err)
		}
		all, errs = append(all, objects...), append(errs, err)
	}
	return all, errors.Join(errs...)
}
