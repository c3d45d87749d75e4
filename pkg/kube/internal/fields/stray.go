package fields

import (
	"slices"
	"strings"

	"github.com/hstage/hstage/pkg/kube/internal/api"
)

// Strays returns what has to leave live: the fields that want lacks, and that goes gives up for each
// of their owners. A field that nobody owns was made by the server, and stays unless all around it goes.
func Strays(want, live *api.Object, goes func(Owner, Path) bool) []Path {
	owners := OwnersOf(live)
	var leaving, staying []Path
	for _, owner := range owners {
		for _, leaf := range owner.Fields.Leaves() {
			if goes(owner, leaf) {
				leaving = append(leaving, leaf)
			} else {
				staying = append(staying, leaf)
			}
		}
	}
	free := func(path Path) bool {
		return !path.container() && !path.In(want.Object) && !slices.ContainsFunc(staying, func(p Path) bool { return p.Under(path) })
	}
	var strays []Path
	for _, leaf := range leaving {
		if !free(leaf) || !leaf.In(live.Object) {
			continue
		}
		// Half of a probe or a container is invalid, so the largest part that nobody needs goes.
		if stray := leaf.shortest(free); !stray.isListKey() && !slices.ContainsFunc(strays, stray.Under) {
			strays = append(strays, stray)
		}
	}
	return strays
}

func (p Path) isListKey() bool {
	if len(p) < 2 {
		return false
	}
	_, isKey := parseSelector(p[len(p)-2]).keys[strings.TrimPrefix(p[len(p)-1], "f:")]
	return isKey
}

// remove takes path out of node, in place, and returns the node.
func remove(node any, path Path) any {
	step, last := path[0], len(path) == 1
	switch node := node.(type) {
	case map[string]any:
		name := strings.TrimPrefix(step, "f:")
		if last {
			delete(node, name)
		} else if child, ok := node[name]; ok {
			node[name] = remove(child, path[1:])
		}
	case []any:
		matches := parseSelector(step).matches
		if last {
			return slices.DeleteFunc(node, matches)
		}
		if i := slices.IndexFunc(node, matches); i >= 0 {
			node[i] = remove(node[i], path[1:])
		}
	}
	return node
}
