// Package restart tells which workloads have to restart because a ConfigMap or a Secret has changed.
//
// The write that changes a config's data also notes on it a new token, and the uids of the workloads that read
// it. A workload has to restart while its Pod template lacks the token of a config that names it. So a run that
// dies between the two writes leaves enough for the next, and no token is made from any data.
package restart

import (
	"crypto/sha256"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply/applyset"
	"github.com/hstage/hstage/pkg/kube/internal/apply/keep"
	"github.com/hstage/hstage/pkg/kube/internal/apply/target"
	"github.com/hstage/hstage/pkg/kube/internal/fields"
)

// DataChanges reports whether two states of a config differ in what a Pod reads.
func DataChanges(before, after *api.Object) bool {
	return before == nil || slices.ContainsFunc([]string{"data", "binaryData"}, func(key string) bool {
		was, _ := before.Object[key].(map[string]any)
		now, _ := after.Object[key].(map[string]any)
		return len(was)+len(now) > 0 && !reflect.DeepEqual(was, now)
	})
}

// Announce returns a config's manifest with a new token for its live readers. The same readers get the same
// token until one of them has restarted, so a plan does not differ from run to run.
func Announce(config target.Target, readers []*api.Object) *api.Object {
	var uids, states []string
	for _, reader := range readers {
		uids, states = append(uids, applyset.ShortUID(reader)), append(states, fmt.Sprint(reader.GetUID(), words(reader, keep.RestartedFor)))
	}
	slices.Sort(uids)
	slices.Sort(states)
	sum := sha256.Sum256(fmt.Append(nil, config.ID(), states))
	return with(config.Want, keep.Restarts, append([]string{fmt.Sprintf("%x", sum[:5])}, uids...))
}

// Token returns the token that a config has for a live workload, if any, and whether the workload has yet to restart for it.
func Token(config, workload *api.Object) (token string, due bool) {
	noted := words(config, keep.Restarts)
	if len(noted) == 0 || !slices.Contains(noted[1:], applyset.ShortUID(workload)) {
		return "", false
	}
	return noted[0], !slices.Contains(words(workload, keep.RestartedFor), noted[0])
}

// Restarted returns a workload's manifest with the tokens in its Pod template.
func Restarted(workload *api.Object, tokens []string) *api.Object {
	return with(workload, keep.RestartedFor, slices.Sorted(slices.Values(tokens)))
}

func words(object *api.Object, path fields.Path) []string {
	value, _ := path.Value(object.Object)
	text, _ := value.(string)
	return strings.Fields(text)
}

func with(object *api.Object, path fields.Path, words []string) *api.Object {
	object = object.DeepCopy()
	_ = unstructured.SetNestedField(object.Object, strings.Join(words, " "), path.Names()...) // a manifest of another shape is refused anyway
	return object
}
