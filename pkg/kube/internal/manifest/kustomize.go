package manifest

import (
	"fmt"
	"regexp"
	"strings"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// quotedContent matches where kustomize's errors quote an object, a patch or a generator's literal.
var quotedContent = regexp.MustCompile("(?s)(map\\[|\\{|`|patch: |literal source|patch from|unknown anchor).*")

func loadKustomization(folder string) ([]Object, error) {
	name := withoutCredentials(folder)
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), folder)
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
