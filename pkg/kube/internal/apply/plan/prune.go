package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/hstage/hstage/pkg/kube/internal/apply/guard"
	"github.com/hstage/hstage/pkg/kube/internal/apply/observe"
	"github.com/hstage/hstage/pkg/kube/internal/apply/target"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
	"github.com/hstage/hstage/pkg/kube/internal/remedy"
)

// prunes plans to delete the members of the set that the input lacks.
func prunes(ctx context.Context, cluster observe.Cluster, p Plan, leftovers []observe.Object) []Step {
	for _, o := range leftovers {
		if !o.Terminating() || p.Wait { // one that an interrupted run has deleted is still to be waited for
			p.Prunes = append(p.Prunes, deletion(o))
		}
	}
	return spare(ctx, cluster, p)
}

// PrunesNow checks the prunes that are still to do against the leftovers as they are now. It adds none.
func PrunesNow(ctx context.Context, cluster observe.Cluster, p Plan, leftovers []observe.Object) []Step {
	now := map[types.UID]observe.Object{}
	for _, o := range leftovers {
		now[o.Live.GetUID()] = o
	}
	p.Prunes = slices.Clone(p.Prunes)
	for i, s := range p.Prunes {
		if s.Done {
			continue
		}
		if o, isMember := now[s.Live.GetUID()]; isMember {
			p.Prunes[i] = deletion(o)
		} else {
			p.Prunes[i] = noChange(observe.Object{Target: s.Target}, Unchanged, "it has left the set meanwhile")
		}
	}
	return spare(ctx, cluster, p)
}

// spare skips the prunes of what has to stay. Each check needs to know what the one before it has spared.
func spare(ctx context.Context, cluster observe.Cluster, p Plan) []Step {
	if len(p.Prunes) == 0 {
		return nil
	}
	if p.SpareShared {
		p.Prunes = skipIf(p.Prunes, func(s Step) error { return guard.Shared(ctx, cluster, s.Object, *p.Set, p.AllowDataLoss) })
	}
	p.Prunes = skipIf(p.Prunes, func(s Step) error {
		if err := guard.Annotated(s.Object); err != nil || p.AllowDataLoss || s.Phase == target.Definitions {
			return err
		}
		return guard.Data(ctx, cluster, s.Object, "deleting")
	})

	if usable := usable(p.Prunes); len(usable) > 0 {
		reasons := guard.Users(ctx, cluster, usable, future(p))
		p.Prunes = skipIf(p.Prunes, func(s Step) error {
			if err := reasons[s.ID()]; !p.AllowDataLoss || remedy.Of(err).Settings == nil {
				return err
			}
			return nil
		})
	}

	staying := slices.Concat(p.Steps, slices.DeleteFunc(slices.Clone(p.Prunes), func(s Step) bool { return s.Action != Skipped }))
	return skipIf(p.Prunes, func(s Step) error {
		if namespace, _ := target.Parents(p.Set.Ref); s.ID() == namespace {
			return errors.New("it holds the ApplySet's parent")
		}
		if err := holdsAny(s, staying); err != nil || p.AllowDataLoss || s.Phase != target.Definitions {
			return err
		}
		return guard.Data(ctx, cluster, s.Object, "deleting")
	})
}

// skipIf skips each prune for which there is a reason, and fails one for which the check got no answer.
func skipIf(steps []Step, reason func(Step) error) []Step {
	return Each(steps, func(s Step) Step {
		if s.Delete == nil || s.Done {
			return s
		}
		switch err := reason(s); {
		case err == nil:
			return s
		case errors.Is(err, guard.ErrUnknown):
			return s.Fail(err)
		default:
			return s.Skip(fmt.Errorf("not pruned: %w", err))
		}
	})
}

func usable(prunes []Step) sets.Set[target.ID] {
	ids := sets.New[target.ID]()
	for _, s := range prunes {
		if s.Delete != nil && !s.Done && target.CanBeUsed(s.GroupKind()) {
			ids.Insert(s.ID())
		}
	}
	return ids
}

// future says what the plan will have changed by the time of the prune. Once the steps are done, the
// cluster itself shows most of that.
func future(p Plan) guard.Future {
	f := guard.Future{Outdated: sets.New[types.UID](), Ending: sets.New[types.UID]()}
	for _, s := range p.Steps {
		if s.Action == Skipped {
			continue
		}
		f.Wanted = append(f.Wanted, s.Want)
		if s.Action == Recreated && !s.Is(kinds.StatefulSet) {
			f.Ending.Insert(s.Before.GetUID())
		}
		if s.Live != nil && !s.Done && s.Changed {
			f.Outdated.Insert(s.Live.GetUID())
		}
		if s.Live != nil && !s.Done && p.Wait {
			f.Ending.Insert(s.Live.GetUID())
		}
	}
	for _, s := range p.Prunes {
		if object := cmp.Or(s.Before, s.Live); s.Action == Skipped {
			f.Wanted = append(f.Wanted, object)
		} else if object != nil {
			f.Outdated.Insert(object.GetUID())
			f.Ending.Insert(object.GetUID())
		}
	}
	return f
}
