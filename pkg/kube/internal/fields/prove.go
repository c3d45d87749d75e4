package fields

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
)

// ProvesNoOp reports whether applying want to live is certain to change nothing, not even who owns what.
// False means only that the server has to be asked.
//
// Live must hold every value of want, and we must own those and no others. Where our entry does not
// show the parts of a value, the two must be equal: a subset is not enough, since a key that left a
// selector or an RBAC rule shows nowhere else.
func ProvesNoOp(want, live *api.Object) bool { return prove(want, live, true) }

// ProvesMatch is ProvesNoOp for content alone, whoever owns it.
func ProvesMatch(want, live *api.Object) bool { return prove(want, live, false) }

func prove(want, live *api.Object, mustOwn bool) bool {
	ours := OwnersOf(live).ours()
	if ours.Fields != nil && ours.APIVersion != want.GetAPIVersion() {
		return false
	}
	p := proof{structs: kinds.BuiltIn(want.GroupVersionKind().Group), mustOwn: mustOwn}
	return p.entries("", want.Object, live.Object, ours.Fields)
}

type proof struct{ structs, mustOwn bool }

// neverOwned are the fields that the server records for nobody, by the name of their map.
var neverOwned = map[string][]string{"": {"apiVersion", "kind", "metadata"}, "metadata": {"name", "namespace"}}

// value checks one field, which stands under key in the map called parent.
func (p proof) value(parent, key string, want, live any, ours Set) bool {
	if ours.granular() || (parent == "" && key == "metadata") {
		switch want := want.(type) {
		case map[string]any:
			live, _ := live.(map[string]any)
			return p.entries(key, want, live, ours)
		case []any:
			live, _ := live.([]any)
			return p.items(key, want, live, ours)
		}
	}
	if ours == nil && p.mustOwn && !slices.Contains(neverOwned[parent], key) && !onlyEmptyLists(want) {
		return false
	}
	return p.whole(parent, key, want, live)
}

func (p proof) entries(name string, want, live map[string]any, ours Set) bool {
	for step := range ours {
		if step == "." {
			continue
		}
		key, isField := strings.CutPrefix(step, "f:")
		_, kept := want[key]
		if _, present := live[key]; !isField || (present && !kept) {
			return false
		}
	}
	for key, value := range want {
		have, present := live[key]
		owned := ours.child("f:" + key)
		switch {
		case present || owned.granular():
			if !p.value(name, key, value, have, owned) {
				return false
			}
		// We applied an empty value before, and the server dropped it.
		case !p.structs || !Zero(value) || (owned == nil && !blank(value)):
			return false
		}
	}
	return true
}

// items checks a list whose items are owned one by one. Others' items may stand between ours.
func (p proof) items(name string, want, live []any, ours Set) bool {
	index := newListIndex(ours)
	wanted, held := index.positions(want), index.positions(live)
	positions := make([]int, len(want))
	matched := 0
	for step := range ours {
		if step == "." {
			continue
		}
		w, l := wanted[step], held[step]
		if len(w) != 1 || len(l) != 1 || !p.value(name, name, want[w[0]], live[l[0]], ours.child(step)) {
			return false
		}
		positions[w[0]] = l[0]
		matched++
	}
	return matched == len(want) && slices.IsSorted(positions)
}

// whole checks a value that is replaced as one.
func (p proof) whole(parent, key string, want, live any) bool {
	if !p.structs || key == schemaKey {
		return equal(want, live, false)
	}
	switch want := want.(type) {
	case map[string]any:
		live, ok := live.(map[string]any)
		for field, value := range live {
			if _, set := want[field]; !set && !blank(value) && !isDefault(key, field, value, live) {
				return false
			}
		}
		for field, value := range want {
			if !p.whole(key, field, value, live[field]) {
				return false
			}
		}
		return ok
	case []any:
		live, _ := live.([]any)
		return slices.EqualFunc(want, live, func(w, l any) bool { return p.whole(parent, key, w, l) })
	default:
		return want == live || sameQuantity(parent, want, live)
	}
}

// sameQuantity reports whether the server would rewrite want as live, such as 1000m as 1.
func sameQuantity(parent string, want, live any) bool {
	if !slices.Contains([]string{"limits", "requests", "hard", "capacity", "overhead"}, parent) {
		return false
	}
	text := fmt.Sprint(want)
	if len(text) > 20 || slices.ContainsFunc([]byte(text), func(c byte) bool { return c == 'e' || c == 'E' }) {
		return false // parsing a huge exponent takes minutes
	}
	quantity, err := resource.ParseQuantity(text)
	return err == nil && quantity.String() == live
}
