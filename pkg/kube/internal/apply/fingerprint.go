package apply

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/diff"
	"github.com/hstage/hstage/pkg/kube/internal/secret"
)

// Fingerprint returns a digest of what a dry run would do: the objects that change, with their manifests.
// It has nothing from the server's dry run, so it does not depend on the right to write, and no value of a Secret.
func (r Report) Fingerprint() []byte {
	var entries []string
	for _, result := range r.Results {
		if result.Changed {
			_, wanted := diff.Sides(nil, withoutChecksums(result.want), r.Secrets)
			entries = append(entries, fmt.Sprintf("%q\n", []string{result.Group, result.Ref.String(), wanted}))
		}
	}
	slices.Sort(entries)
	sum := sha256.Sum256([]byte(strings.Join(entries, "")))
	return sum[:]
}

// withoutChecksums masks the annotations that restart Pods when a Secret changes. They are made from its
// values, and the autoscaler's also from a salt that is random until it is installed.
func withoutChecksums(want *api.Object) map[string]any {
	if want == nil {
		return nil
	}
	content := want.DeepCopy().Object
	value, _, _ := unstructured.NestedFieldNoCopy(content, "spec", "template", "metadata", "annotations")
	annotations, _ := value.(map[string]any)
	for name := range annotations {
		if strings.Contains(name, "checksum") {
			annotations[name] = secret.Mask
		}
	}
	return content
}
