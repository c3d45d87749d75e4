package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// quotedContent matches where kustomize's errors quote an object, a patch or a generator's literal.
var quotedContent = regexp.MustCompile("(?s)(map\\[|\\{|`|patch: |literal source|patch from|unknown anchor).*")

func loadKustomization(folder string) ([]Object, error) {
	name := withoutCredentials(folder)
	disk := &guardedDisk{FileSystem: filesys.MakeFsOnDisk()}
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(disk, folder)
	if disk.refusal != nil {
		return nil, fmt.Errorf("kustomization %s: %w", name, disk.refusal)
	}
	if err != nil {
		reason := quotedContent.ReplaceAllString(strings.ReplaceAll(err.Error(), folder, name), "$1 ... (cut, as it may hold a secret)")
		return nil, fmt.Errorf("kustomization %s: %s", name, strings.Join(strings.Fields(reason), " "))
	}
	var objects []Object
	for _, resource := range built.Resources() {
		text, err := resource.MarshalJSON()
		if err != nil {
			return nil, fmt.Errorf("kustomization %s: %s cannot be written as JSON; is one of its keys not text?", name, resource.CurId())
		}
		found, err := ParseGenerated(name, text)
		if err != nil {
			return nil, fmt.Errorf("%w (in %s %s)", err, resource.GetKind(), resource.GetName())
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

// guardedDisk holds the files that kustomize reads to our limits on size and aliases, as it has none.
type guardedDisk struct {
	filesys.FileSystem
	refusal error // kustomize would bury it under its attempts to read the path in other ways
}

func (d *guardedDisk) ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if len(content) > maxFileSize {
		d.refusal = fmt.Errorf("%s: larger than the limit of %d MiB", path, maxFileSize>>20)
	} else if bytes.ContainsRune(content, '&') && bytes.ContainsRune(content, '*') {
		// Any other fault is for kustomize to judge: this may be a patch, or a generator's file of any kind.
		if _, err := Parse(path, content); errors.Is(err, errAliasBomb) || errors.Is(err, errTooDeep) {
			d.refusal = err
		}
	}
	if d.refusal != nil {
		return nil, d.refusal
	}
	return content, err
}
