package fields

import (
	"slices"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
)

// LosesEmpty reports whether a server-side apply has removed a list or a map that want states as empty.
// It does that where it takes out the last entry, and the result can mean something else.
func LosesEmpty(want, live, applied *api.Object) bool {
	structs := kinds.BuiltIn(want.GroupVersionKind().Group)
	return losesEmpty(OwnersOf(applied).ours().Fields, root(want.Object), root(live.Object), root(applied.Object), structs)
}

func losesEmpty(ours Set, want, live, applied node, structs bool) bool {
	_, isMap := want.value.(map[string]any)
	_, isList := want.value.([]any)
	if applied.value == nil && ((isMap && (!structs || !Zero(live.value))) || (isList && !structs)) {
		return true
	}
	wanted, held, got := want.children(ours), live.children(ours), applied.children(ours)
	return slices.ContainsFunc(want.steps(ours), func(step string) bool {
		return losesEmpty(ours.child(step), wanted(step), held(step), got(step), structs)
	})
}

// IsEmptyList reports whether an object has an empty list at the path.
func (p Path) IsEmptyList(object *api.Object) bool {
	value, _ := p.Value(object.Object)
	return value != nil && blank(value)
}

// OwnsEmptyLists reports whether our entry has each empty list of a custom object's manifest. The server
// records a list whose items are owned one by one only through those, so an empty one would never go.
func (owners Owners) OwnsEmptyLists(want *api.Object) bool {
	return kinds.BuiltIn(want.GroupVersionKind().Group) || emptyLists(owners.ours().Fields, root(want.Object)) == nil
}

// WithEmptyLists returns owners for which OwnsEmptyLists holds.
func (owners Owners) WithEmptyLists(want *api.Object) Owners {
	if owners.OwnsEmptyLists(want) {
		return owners
	}
	ours := owners.ours()
	if ours.entry == nil {
		ours = Owner{Manager: api.FieldManager, Applied: true, APIVersion: want.GetAPIVersion()}
		ours.entry = map[string]any{"manager": ours.Manager, "operation": "Apply", "fieldsType": "FieldsV1"}
	}
	return append(owners.Where(func(o Owner) bool { return !o.Us() }), ours.with(ours.Fields.union(emptyLists(ours.Fields, root(want.Object)))))
}

// emptyLists returns those in want that ours lacks, or nil.
func emptyLists(ours Set, want node) (missing Set) {
	if ours != nil && !ours.granular() { // it is owned as one
		return nil
	}
	if items, isList := want.value.([]any); isList && len(items) == 0 {
		return Set{}
	}
	child := want.children(ours)
	for _, step := range want.steps(ours) {
		if below := emptyLists(ours.child(step), child(step)); below != nil {
			missing = missing.union(Set{step: map[string]any(below)})
		}
	}
	return missing
}

// NothingToOwn reports whether the server would record no field of a manifest as ours.
func NothingToOwn(want *api.Object) bool {
	for name, entries := range map[string]Set{"": want.Object, "metadata": Set(want.Object).child("metadata")} {
		for key, value := range entries {
			if !slices.Contains(neverOwned[name], key) && !onlyEmptyLists(value) {
				return false
			}
		}
	}
	return true
}

// onlyEmptyLists reports a value of which the server may record no part.
func onlyEmptyLists(value any) bool {
	entries, _ := value.(map[string]any)
	for _, entry := range entries {
		if !onlyEmptyLists(entry) {
			return false
		}
	}
	return len(entries) > 0 || blank(value)
}
