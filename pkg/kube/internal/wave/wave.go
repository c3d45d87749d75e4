// Package wave reads the order that manifests state: hstage's waves, and the hooks and waves of Helm and Argo CD.
package wave

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// Stage is a part of a run. Each has its own waves.
type Stage int

// The stages, in their order.
const (
	Definitions Stage = iota - 2 // Namespaces and CRDs, in a run that has several waves
	Pre
	Main
	Post
)

// Wave is a group of objects that is ready before the next is written. The zero value is the default wave.
type Wave struct {
	Stage  Stage
	Number int
	Name   string // of a Job or a Pod of Helm's, which runs those of one weight in turn
}

// Compare orders waves.
func Compare(a, b Wave) int {
	return cmp.Or(cmp.Compare(a.Stage, b.Stage), cmp.Compare(a.Number, b.Number), cmp.Compare(a.Name, b.Name))
}

func (w Wave) Before(other Wave) bool { return Compare(w, other) < 0 }

// Order is what an object's annotations say of when it is applied.
type Order struct {
	Number  int
	Hook    *Hook
	LeftOut string // why the object is not applied, if so
}

// Read returns an object's order. With an error it is still right about the hook, which is all that a delete needs.
func Read(annotations map[string]string, noHooks bool) (order Order, err error) {
	order.Hook, order.LeftOut = hookOf(annotations)
	if order.Hook != nil && noHooks {
		return Order{LeftOut: "it is a hook, and this run skips hooks"}, nil
	}
	if !noHooks {
		err = checkMoments(annotations)
	}
	if err == nil && order.LeftOut == "" {
		order.Number, err = numberOf(annotations)
	}
	return order, err
}

// numberOf returns the number of an object's wave. The first of the annotations that it has counts.
func numberOf(annotations map[string]string) (int, error) {
	for _, name := range []string{"hstage/wave", "argocd.argoproj.io/sync-wave", "helm.sh/hook-weight"} {
		text := strings.TrimSpace(annotations[name])
		if text == "" || (name == "helm.sh/hook-weight" && annotations[helm.annotation] == "") {
			continue
		}
		number, err := strconv.Atoi(text)
		if err != nil {
			return 0, fmt.Errorf(`the annotation %s must be a whole number, such as "-1", not %q`, name, text)
		}
		return number, nil
	}
	return 0, nil
}
