package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/hstage/hstage/pkg/kube/internal/apply/guard"
	"github.com/hstage/hstage/pkg/kube/internal/apply/hook"
	"github.com/hstage/hstage/pkg/kube/internal/apply/observe"
	"github.com/hstage/hstage/pkg/kube/internal/apply/target"
	"github.com/hstage/hstage/pkg/kube/internal/apply/write"
	"github.com/hstage/hstage/pkg/kube/internal/remedy"
)

// MakeDelete plans to delete the objects. What the user has listed may go, but nothing else of value with it.
func MakeDelete(ctx context.Context, cluster observe.Cluster, objects []observe.Object, options Options) (Plan, error) {
	steps, listed := make([]Step, len(objects)), sets.New[types.UID]()
	for i, o := range objects {
		if steps[i] = deletion(o); steps[i].Delete == nil {
			continue
		}
		if listed.Insert(o.Live.GetUID()); options.AllowDataLoss {
			continue
		}
		if err := guard.Annotated(o); err != nil {
			steps[i] = steps[i].Skip(remedy.Set(remedy.AllowDataLoss, "would delete it").For(err))
		}
	}
	staying := slices.DeleteFunc(slices.Clone(steps), func(s Step) bool { return s.Action != Skipped || s.Live == nil })
	steps = Each(steps, func(s Step) Step {
		if s.Delete == nil {
			return s
		}
		if err := holdsAny(s, staying); err != nil {
			return s.Skip(err)
		}
		var err error
		if !options.AllowDataLoss {
			err = guard.Unlisted(ctx, cluster, s.Object, "deleting", listed)
		}
		if err == nil && options.DryRun {
			_, err = cluster.Try(ctx, s.Delete)
		}
		if err != nil {
			return s.Fail(err)
		}
		return s
	})
	records, err := hook.Read(ctx, cluster, objects, options.Namespace)
	if apierrors.IsForbidden(err) { // this user has written none
		err = nil
	}
	return Plan{Options: options, Steps: steps, Hooks: hook.Schedule{Records: records}}, cmp.Or(ctx.Err(), err)
}

func deletion(o observe.Object) Step {
	switch {
	case o.Err != nil:
		return Step{Object: o}.Fail(o.Err)
	case o.Name == "":
		return Step{Object: o}.Skip(errors.New("it has only a generateName, so nothing says which to delete"))
	case o.Live == nil:
		return noChange(o, Unchanged).Note(o.LeftOut)
	case o.Terminating():
		return noChange(o, Unchanged, "already being deleted")
	}
	s, request := change(o, Deleted, nil), write.Delete{Ref: o.Ref, UID: o.Live.GetUID()}
	if o.Want == nil { // another run that wants it, or another set, says so by changing it
		request.Version = o.Live.GetResourceVersion()
	}
	s.Delete = request
	return s
}

// holdsAny refuses to delete the Namespace or the CRD of an object that stays.
func holdsAny(s Step, staying []Step) error {
	if s.Phase != target.Definitions {
		return nil
	}
	for _, other := range staying {
		if namespace, crd := target.Parents(other.Ref); s.ID() == namespace || s.ID() == crd {
			return fmt.Errorf("it would take %s with it", other.Ref)
		}
	}
	return nil
}
