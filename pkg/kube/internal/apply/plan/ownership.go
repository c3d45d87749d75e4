package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply/applyset"
	"github.com/hstage/hstage/pkg/kube/internal/apply/guard"
	"github.com/hstage/hstage/pkg/kube/internal/apply/keep"
	"github.com/hstage/hstage/pkg/kube/internal/apply/observe"
	"github.com/hstage/hstage/pkg/kube/internal/apply/write"
	"github.com/hstage/hstage/pkg/kube/internal/fields"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
	"github.com/hstage/hstage/pkg/kube/internal/remedy"
	"github.com/hstage/hstage/pkg/kube/internal/strategy"
)

func own(rules keep.Rules) *write.Own {
	return &write.Own{Ref: rules.Ref, Want: rules.Applied, TakeOverFrom: rules.TakeOverFrom}
}

// withOwnership adds a takeover to a step, if the fields of the manifest would otherwise not be ours: they
// would go when their owner lets go, or stay when the manifest drops them.
func withOwnership(rules keep.Rules, s Step, applied *api.Object, inherited bool) Step {
	gained, released := fields.OwnershipChange(rules.Live, applied)
	for _, owner := range rules.Owners.Where(fields.Owner.Controller) {
		if staying := slices.DeleteFunc(slices.Clone(released), func(path fields.Path) bool { return !owner.Fields.Touches(path) }); len(staying) > 0 {
			s = s.Note(fmt.Sprintf("left %s, also set by %s", guard.Few(3, staying), owner))
		}
	}
	atOldVersion := func(o fields.Owner) bool { return o.Us() && o.APIVersion != applied.GetAPIVersion() }
	if s.Changed && s.Own == nil && !fields.OwnersOf(applied).OwnsEmptyLists(rules.Applied) {
		s.Own = own(rules)
	}
	if !inherited && (s.Changed || (len(gained) == 0 && !slices.ContainsFunc(rules.Owners, atOldVersion))) {
		return s
	}
	var names []string
	for _, owner := range rules.Owners {
		had := owner.Predecessor() || (!owner.Untracked() && slices.ContainsFunc(gained, owner.Fields.Touches))
		if had && owner.Manager != api.FieldManager && !slices.Contains(names, owner.Manager) {
			names = append(names, owner.Manager)
		}
	}
	if s.Own = own(rules); len(names) == 0 {
		return s.Note("took over its fields")
	}
	return s.Note("took over from " + strings.Join(names, " and "))
}

// withConflicts notes on a step whose fields it takes, and which other set keeps its object. It refuses
// either if the user wants nothing taken.
func withConflicts(ctx context.Context, cluster observe.Cluster, rules keep.Rules, s Step, options Options) (Step, error) {
	set, wanted := rules.Live.GetLabels()[applyset.PartOfLabel], rules.Want.GetLabels()[applyset.PartOfLabel]
	if set != "" && wanted != "" && set != wanted && rules.Choice.Strategy != strategy.Nothing {
		name := setName(ctx, cluster, set, rules.Namespace, options.Namespace)
		adopt := remedy.Set(remedy.Adopt, "moves it into this one")
		switch {
		case options.Adopt:
			s = s.Note("moved from the ApplySet " + name)
		case options.FailOnConflict:
			return Step{}, adopt.For(fmt.Errorf("it is in the ApplySet %s", name))
		default:
			s.Reason = adopt.For(fmt.Errorf("it stays in the ApplySet %s", name))
		}
	}
	if !s.Changed {
		return s, nil
	}

	_, ownMerge := s.Write.(write.Overwrite)
	var conflicts []string
	for _, loss := range fields.Losses(rules.Owners.Where(isRival), s.Before, s.After) {
		var taken, removed []fields.Path
		for _, path := range loss.Paths {
			if path.In(rules.Applied.Object) {
				taken = append(taken, path)
			} else {
				removed = append(removed, path)
			}
		}
		if len(taken) > 0 {
			s = s.Note(fmt.Sprintf("took %s from %s", guard.Few(3, taken), loss.Owner))
		}
		if len(removed) > 0 {
			s = s.Note(fmt.Sprintf("removed %s, set by %s", guard.Few(3, removed), loss.Owner))
		}
		if ownMerge && !rules.Choice.Replaces() {
			taken = append(taken, removed...) // nobody asked for others' fields to go
		}
		if len(taken) > 0 {
			conflicts = append(conflicts, fmt.Sprintf("%s with %s", guard.Few(3, taken), loss.Owner))
		}
	}
	if options.FailOnConflict && len(conflicts) > 0 {
		return Step{}, remedy.Set(remedy.ForceConflicts, "lets the manifest win").For(errors.New("conflict over " + strings.Join(conflicts, ", and over ")))
	}
	return s, nil
}

// isRival reports whether changing an owner's field is a conflict. kubectl's create was an earlier manifest.
func isRival(o fields.Owner) bool {
	return !o.Mine() && !o.Untracked() && o.Subresource != "status" && !slices.Contains(fields.KubectlCreate, o.Manager)
}

// setName finds the parent of a set, where the user may look for it, and otherwise returns its id.
func setName(ctx context.Context, cluster observe.Cluster, id string, namespaces ...string) string {
	for _, namespace := range append(namespaces, metav1.NamespaceAll) {
		if parents, _ := cluster.List(ctx, kinds.Secret, namespace, applyset.IDLabel+"="+id); len(parents) > 0 {
			return parents[0].GetNamespace() + "/" + parents[0].GetName()
		}
	}
	return id
}

// HandEdits returns the object as the step leaves it, with and without the fields that only people have set
// and the manifest lacks. Both are nil if there are none.
func (s Step) HandEdits() (with, without *api.Object) {
	if s.rules == nil || s.Action == Failed || s.Action == Recreated {
		return nil, nil
	}
	with = cmp.Or(s.After, s.rules.Live)
	owners := fields.OwnersOf(with)
	added := fields.Strays(s.rules.Applied, with, owners, func(o fields.Owner, path fields.Path, _ bool) bool {
		return o.Person() && !o.Mine() && !o.DeployTool() && o.Subresource != "status" && !path.Under(keep.RestartedAt)
	})
	if len(added) == 0 {
		return nil, nil
	}
	without = fields.Merge(&api.Object{Object: map[string]any{}}, with, added, owners)
	if fields.SameContent(with, without, s.Resource) {
		return nil, nil
	}
	return with, without
}
