// Package strategy decides how each object that already exists is brought to its manifest.
package strategy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hstage/hstage/internal/suggest"
)

// Annotation sets one object's strategy.
const Annotation = "hstage/strategy"

// Strategy is a way to treat an object that exists. A missing one is created under all of them.
type Strategy string

// The strategies.
const (
	Apply        Strategy = "create_or_apply"
	Replace      Strategy = "create_or_replace"
	ForceReplace Strategy = "create_or_force_replace"
	Nothing      Strategy = "create_or_nothing"
)

// Names lists the strategies.
var Names = []string{string(Apply), string(Replace), string(ForceReplace), string(Nothing)}

// Parse returns the strategy of that name.
func Parse(name string) (Strategy, error) {
	if !slices.Contains(Names, name) {
		return "", unknown(name, Names)
	}
	return Strategy(name), nil
}

func unknown(name string, known []string) error {
	return fmt.Errorf("unknown strategy %q%s", name, cmp.Or(suggest.Hint(name, known), "; use one of "+strings.Join(known, ", ")))
}

// Choice is the strategy for one object.
type Choice struct {
	Strategy Strategy
	// Careful means that nobody asked for a recreate, so it must not stop a running Pod.
	Careful bool
}

// Override is the strategy that the user gave for a kind, as they spelled it.
type Override struct {
	Kind     string
	Strategy Strategy
}

// Policy holds the user's choices. Its zero value is the default table.
type Policy struct {
	table     *Table
	Overrides []Override
}

// NewPolicy reads a strategy or a table's name, and overrides of the form KIND=STRATEGY.
func NewPolicy(name string, overrides []string) (Policy, error) {
	var policy Policy
	switch name {
	case Default.Name:
	case Classic.Name:
		policy.table = &Classic
	default:
		all, err := Parse(name)
		if err != nil {
			return Policy{}, unknown(name, slices.Concat([]string{Default.Name, Classic.Name}, Names))
		}
		policy.table = &Table{Otherwise: all}
	}
	for _, override := range overrides {
		kind, name, found := strings.Cut(override, "=")
		if !found || kind == "" {
			return Policy{}, fmt.Errorf("--strategy-for takes KIND=STRATEGY, such as Job=%s, not %q", Nothing, override)
		}
		strategy, err := Parse(name)
		if err != nil {
			return Policy{}, fmt.Errorf("--strategy-for %s: %w", kind, err)
		}
		policy.Overrides = append(policy.Overrides, Override{kind, strategy})
	}
	return policy, nil
}

// For chooses for an object of a kind, given its Annotation, if any. called reports whether a name
// that the user typed means this kind.
func (p Policy) For(kind schema.GroupKind, annotation string, called func(name string) bool) Choice {
	if annotation != "" {
		return Choice{Strategy: Strategy(annotation)}
	}
	for _, override := range slices.Backward(p.Overrides) {
		if called(override.Kind) {
			return Choice{Strategy: override.Strategy}
		}
	}
	return Choice{Strategy: cmp.Or(p.table, &Default).strategy(kind), Careful: p.table == nil}
}
