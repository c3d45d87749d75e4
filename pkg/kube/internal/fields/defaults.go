package fields

import (
	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
)

// defaults are what the server fills into values that are replaced as one: by the value's name, then
// the field's. One that is missing here costs a request or a line in a diff, never a wrong result.
var defaults = map[[2]string]any{
	{"fieldRef", "apiVersion"}:             "v1",
	{"resourceFieldRef", "divisor"}:        "0",
	{"ports", "protocol"}:                  "TCP",
	{"roleRef", "apiGroup"}:                kinds.Role.Group,
	{"rules", "scope"}:                     "*",
	{"resourceRules", "scope"}:             "*",
	{"volumeClaimTemplates", "apiVersion"}: "v1",
	{"volumeClaimTemplates", "kind"}:       kinds.PersistentVolumeClaim.Kind,
	{"volumeClaimTemplates", "status"}:     map[string]any{"phase": "Pending"},
	{"spec", "volumeMode"}:                 "Filesystem",
}

// isDefault reports whether the server would give that value to a field that holder, called name, lacks.
func isDefault(name, field string, value any, holder map[string]any) bool {
	if name == "subjects" && field == "apiGroup" {
		return value == kinds.Role.Group && holder["kind"] != "ServiceAccount"
	}
	known, ok := defaults[[2]string{name, field}]
	return ok && equal(known, value, true)
}

// RestoreDefaults copies from live the defaults that merged lacks only because no server has seen it.
func RestoreDefaults(merged, live *api.Object) {
	if kinds.BuiltIn(merged.GroupVersionKind().Group) {
		restoreDefaults("", merged.Object, live.Object)
	}
}

func restoreDefaults(name string, merged, live any) {
	switch merged := merged.(type) {
	case map[string]any:
		live, _ := live.(map[string]any)
		for field, value := range live {
			if child, set := merged[field]; set {
				restoreDefaults(field, child, value)
			} else if isDefault(name, field, value, merged) {
				merged[field] = value
			}
		}
	case []any:
		live, _ := live.([]any)
		for i := range min(len(merged), len(live)) {
			restoreDefaults(name, merged[i], live[i])
		}
	}
}
