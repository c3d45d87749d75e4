package apply

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/hstage/hstage/pkg/kube/internal/diff"
	"github.com/hstage/hstage/pkg/kube/internal/secret"
)

// Fingerprint returns a digest of what a dry run would do: the objects to create, change or delete, their
// manifests, and the names of the fields that differ.
//
// Objects are compared locally for it, whoever runs, so it does not depend on the right to write. It covers
// no value of a Secret, so it cannot be used to test a guess.
func (r Report) Fingerprint() []byte {
	var entries []string
	add := func(result Result, changes []string, want map[string]any) {
		content := runtime.DeepCopyJSON(want)
		maskChecksums(content)
		_, wanted := diff.Sides(nil, content, r.Secrets)
		entries = append(entries, fmt.Sprintf("%q %q %q %q\n", result.Group, result.Ref, changes, wanted))
	}
	var hooks []Result
	for _, result := range r.Results {
		if result.step != nil && result.step.Hook != nil && result.step.Want != nil {
			hooks = append(hooks, result)
		} else if changes, want := result.changes(); len(changes) > 0 {
			add(result, changes, want)
		}
	}
	// Whether hooks run for a change may depend on the server's answer, so they count with any local difference.
	if len(entries) > 0 || len(hooks) == len(r.Results) || slices.ContainsFunc(hooks, func(hook Result) bool { return hook.unfinished }) {
		for _, hook := range hooks {
			add(hook, []string{"hook"}, hook.step.Want.Object)
		}
	}
	slices.Sort(entries)
	sum := sha256.Sum256([]byte(strings.Join(slices.Compact(entries), "")))
	return sum[:]
}

// changes returns what happens to the object, by the names of its fields if it stays, and its manifest.
func (r Result) changes() ([]string, map[string]any) {
	switch {
	case r.Action == Deleted || (r.step == nil && r.Changed):
		return []string{string(r.Action)}, nil
	case r.step == nil, r.step.Want == nil: // a member that is not pruned has no manifest
		return nil, nil
	case r.Action == Created:
		return []string{string(r.Action)}, r.step.Want.Object
	default:
		return r.step.LocalChanges(), r.step.Want.Object
	}
}

// maskChecksums hides, in place, the annotations that restart Pods when a Secret changes. They are made from
// its values, and the autoscaler's also from a salt that is random until it is installed.
func maskChecksums(content map[string]any) {
	annotations, _ := content["annotations"].(map[string]any)
	for name := range annotations {
		if strings.Contains(strings.ToLower(name), "checksum") {
			annotations[name] = secret.Mask
		}
	}
	for _, value := range content {
		if below, isMap := value.(map[string]any); isMap {
			maskChecksums(below)
		}
	}
}
