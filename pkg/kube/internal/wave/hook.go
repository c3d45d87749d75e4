package wave

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hstage/hstage/pkg/convert"
	"github.com/hstage/hstage/pkg/suggest"
)

// Event is what a run is to its hooks.
type Event string

// The events.
const (
	Install Event = "install"
	Upgrade Event = "upgrade"
)

// Moment is a value of a hook's annotation that is part of applying.
type Moment struct {
	Name   string
	Stage  Stage
	Events []Event
}

// Hook is what the annotations of a hook say.
type Hook struct {
	Moments []Moment
	ByHelm  bool
	// Its delete policies.
	DeleteBefore, DeleteOnSuccess, DeleteOnFailure bool
}

// IsFor reports whether an event runs the hook, in any stage.
func (h Hook) IsFor(event Event) bool {
	return slices.ContainsFunc(h.Moments, func(m Moment) bool { return slices.Contains(m.Events, event) })
}

// tool has the words of Helm or of Argo CD.
type tool struct {
	annotation                   string
	moments                      []Moment
	otherMoments                 []string // which are not taken for a misspelling of the former
	before, onSuccess, onFailure string
}

var (
	always = []Event{Install, Upgrade}

	helm = tool{"helm.sh/hook", []Moment{
		{"crd-install", Pre, []Event{Install}},
		{"pre-install", Pre, []Event{Install}},
		{"pre-upgrade", Pre, []Event{Upgrade}},
		{"post-install", Post, []Event{Install}},
		{"post-upgrade", Post, []Event{Upgrade}},
	}, []string{"pre-delete", "post-delete", "pre-rollback", "post-rollback", "pre-uninstall", "post-uninstall", "test"}, "before-hook-creation", "hook-succeeded", "hook-failed"}

	argoCD = tool{"argocd.argoproj.io/hook", []Moment{
		{"PreSync", Pre, always}, {"Sync", Main, always}, {"PostSync", Post, always},
	}, []string{"PreDelete", "PostDelete", "SyncFail", "Skip"}, "BeforeHookCreation", "HookSucceeded", "HookFailed"}
)

// hookOf returns nil for an object that is no hook. leftOut says why a hook for another moment, such as an
// uninstall, is not applied. Where both tools' annotations are set, Argo CD's moments count.
func hookOf(annotations map[string]string) (hook *Hook, leftOut string) {
	policies := annotations[helm.annotation+"-delete-policy"] + "," + annotations[argoCD.annotation+"-delete-policy"]
	for _, t := range []tool{helm, argoCD} {
		value := annotations[t.annotation]
		if len(words(value)) == 0 {
			continue
		}
		hook = &Hook{
			Moments: slices.DeleteFunc(slices.Clone(t.moments), func(m Moment) bool { return !lists(value, m.Name) }),
			ByHelm:  t.annotation == helm.annotation,

			DeleteBefore:    len(words(policies)) == 0 || lists(policies, helm.before, argoCD.before),
			DeleteOnSuccess: lists(policies, helm.onSuccess, argoCD.onSuccess),
			DeleteOnFailure: lists(policies, helm.onFailure, argoCD.onFailure),
		}
		if len(hook.Moments) == 0 {
			return nil, fmt.Sprintf("it is annotated %s: %s, and such a hook is no part of an install or an upgrade", t.annotation, value)
		}
	}
	return hook, ""
}

// checkMoments finds a misspelled moment, for which a release would go on without its migration.
// Any other unknown one is skipped, as the tools do.
func checkMoments(annotations map[string]string) error {
	for _, t := range []tool{helm, argoCD} {
		for _, word := range words(annotations[t.annotation]) {
			ours := convert.Each(t.moments, func(m Moment) string { return m.Name })
			if meant := suggest.Nearest(word, slices.Concat(t.otherMoments, ours)); slices.Contains(ours, meant) && !strings.EqualFold(meant, word) {
				return fmt.Errorf("the annotation %s has the unknown hook %q; did you mean %s?", t.annotation, word, meant)
			}
		}
	}
	return nil
}

func words(value string) []string { return strings.Fields(strings.ReplaceAll(value, ",", " ")) }

func lists(value string, names ...string) bool {
	return slices.ContainsFunc(words(value), func(word string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, word) })
	})
}

// Run is one run of a hook. A hook for two stages has two.
type Run struct {
	Moment Moment
	// Resumed means that the live object is from an earlier try of this run, so that it stays unless it has failed.
	Resumed bool
	// Kept says why no delete policy applies, if so.
	Kept string
}
