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

// Number returns the number of an object's wave. The first of the annotations that it has counts.
func Number(annotations map[string]string) (int, error) {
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
