package stageplan

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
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
	for i, entry := range f.Manifests() {
		in := manifest.Input{Recursive: entry.Recursive, Kustomize: entry.Kustomize, Stdin: strings.NewReader("")}
		if entry.Path != "" {
			in.Paths = []string{entry.Path}
		} else if in.Kustomize == "" {
			continue // the file has said so
		}
		objects, err := manifest.Load(ctx, in)
		if _, missing := os.Stat(filepath.Join(entry.Path, "kustomization.yaml")); err != nil && entry.Path != "" && missing == nil {
			err = f.ErrorAt(file.ManifestPath(i), errors.New("that folder has a kustomization; write {kustomize: FOLDER}"))
		} else if err != nil && (in.Kustomize != "" || errors.Is(err, fs.ErrNotExist)) {
			err = f.ErrorAt(file.ManifestPath(i), err)
		}
		all, errs = append(all, objects...), append(errs, err)
	}
	for i, image := range f.Images() {
		used := false
		for _, object := range all {
			used = setImage(object.Object, image) || used
		}
		if !used && errors.Join(errs...) == nil {
			f.Errorf(file.ImagePath(i), "no container of the manifests has the image %s", image.Name)
		}
	}
	return all, errors.Join(errs...)
}

// imageParts splits a reference into its name, and its tag and digest.
var imageParts = regexp.MustCompile(`^(.*?)((?::[^:/@]*)?(?:@.*)?)$`)

// setImage changes the containers anywhere in an object, as kustomize does, and reports whether one has the image.
func setImage(value any, image file.Image) (used bool) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			used = setImage(item, image) || used
		}
	case map[string]any:
		for key, item := range value {
			containers, _ := item.([]any)
			if key != "containers" && key != "initContainers" {
				containers, used = nil, setImage(item, image) || used
			}
			for _, entry := range containers {
				container, _ := entry.(map[string]any)
				text, _ := container["image"].(string)
				if parts := imageParts.FindStringSubmatch(text); parts != nil && parts[1] == image.Name && text != "" {
					container["image"], used = cmp.Or(image.NewName, image.Name)+cmp.Or(versionOf(image), parts[2]), true
				}
			}
		}
	}
	return used
}

func versionOf(image file.Image) (version string) {
	if image.NewTag != "" {
		version = ":" + image.NewTag
	}
	if image.Digest != "" {
		version += "@" + image.Digest
	}
	return version
}
