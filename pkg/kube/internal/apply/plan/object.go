package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply/guard"
	"github.com/hstage/hstage/pkg/kube/internal/apply/keep"
	"github.com/hstage/hstage/pkg/kube/internal/apply/observe"
	"github.com/hstage/hstage/pkg/kube/internal/apply/refusal"
	"github.com/hstage/hstage/pkg/kube/internal/apply/write"
	"github.com/hstage/hstage/pkg/kube/internal/fields"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
	"github.com/hstage/hstage/pkg/kube/internal/remedy"
	"github.com/hstage/hstage/pkg/kube/internal/strategy"
)

// maxLooks bounds the plans for an object that others keep changing.
const maxLooks = 12

// Object plans for one object of the input. It starts over if the object changes meanwhile.
func Object(ctx context.Context, cluster observe.Cluster, o observe.Object, options Options) Step {
	if o.LeftOut != "" {
		return Step{Object: o}.Skip(errors.New(o.LeftOut))
	}
	if o.Idle() {
		return noChange(o, Unchanged)
	}
	for looks := 1; ; looks++ {
		s, err := decide(ctx, cluster, o, options)
		if err == nil {
			return s
		}
		if looks == maxLooks || !o.Served || !Moved(o, err) {
			return Step{Object: o, rules: s.rules}.Fail(err)
		}
		now, getErr := cluster.Get(ctx, o.Ref)
		if getErr != nil || (now != nil && o.Live != nil && now.GetResourceVersion() == o.Live.GetResourceVersion()) {
			return Step{Object: o}.Fail(cmp.Or(getErr, err))
		}
		o.Live = now
	}
}

// Again reads a step's object again, and plans for that.
func Again(ctx context.Context, cluster observe.Cluster, s Step, options Options) Step {
	if s.Name != "" {
		live, err := cluster.Get(ctx, s.Ref)
		if err != nil {
			return Step{Object: s.Object}.Fail(err)
		}
		s.Live = live
	}
	return Object(ctx, cluster, s.Object, options)
}

// Moved reports whether an error may mean that the object has changed since it was read.
func Moved(o observe.Object, err error) bool {
	return o.Name != "" && (errors.Is(err, refusal.ErrMoved) || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) ||
		(o.Live != nil && apierrors.IsNotFound(err)))
}

func decide(ctx context.Context, cluster observe.Cluster, o observe.Object, options Options) (Step, error) {
	switch {
	case o.Err != nil:
		return Step{}, o.Err
	case o.Live == nil || o.Terminating():
		return create(ctx, cluster, o, options)
	}
	rules, err := keep.For(ctx, cluster, o, options.Options)
	if err != nil {
		return Step{}, err
	}
	s, err := existing(ctx, cluster, rules, options)
	s.rules = &rules
	return s, err
}

func existing(ctx context.Context, cluster observe.Cluster, rules keep.Rules, options Options) (s Step, err error) {
	switch {
	case rules.Choice.Strategy == strategy.Nothing:
		s, err = leave(ctx, cluster, rules)
	case rules.Hook != nil:
		s, err = runHook(ctx, cluster, rules, options)
	default:
		s, err = update(ctx, cluster, rules, options)
	}
	if err == nil && s.Action != Recreated {
		s, err = unlessItHasFailed(ctx, cluster, rules, s, options)
	}
	if err != nil {
		return Step{}, err
	}
	return withConflicts(ctx, cluster, rules, s, options)
}

func create(ctx context.Context, cluster observe.Cluster, o observe.Object, options Options) (s Step, err error) {
	body, extra := o.Want, guard.Extra{}
	if o.Is(kinds.StatefulSet) {
		body, extra, err = guard.Resume(ctx, cluster, o, options.Options)
	} else if o.Run != nil && o.RunsOnce() && o.Name == "" {
		err = guard.GenerateHook(ctx, cluster, o)
	}
	s = creation(o, body)
	s.Pods, s.Notes = extra.Pods, append(s.Notes, extra.Notes...)
	return s, err
}

// creation asks the server nothing: a real create is its own check.
func creation(o observe.Object, body *api.Object) Step {
	s := change(o, Created, body)
	s.Before, s.Write = nil, write.Create{Ref: o.Ref, Body: body}
	if o.Name != "" {
		s.Own = &write.Own{Ref: o.Ref, Want: body, IfUnrecorded: true}
	}
	if o.Live != nil {
		return s.Note("the old one was being deleted")
	}
	return s
}

func update(ctx context.Context, cluster observe.Cluster, rules keep.Rules, options Options) (Step, error) {
	s, err := inPlace(ctx, cluster, rules)
	if refused, ok := errors.AsType[*refusedUpdate](err); ok {
		return afterRefusal(ctx, cluster, rules, refused, options)
	}
	return s, err
}

// leave plans for an object that is never written. It tells whether an apply would change it.
func leave(ctx context.Context, cluster observe.Cluster, rules keep.Rules) (Step, error) {
	differs, err := differs(ctx, cluster, rules)
	how := []remedy.Setting{{Option: remedy.DefaultTable}}
	mustMatch := rules.Choice.ByTable() && !rules.Is(strategy.ClusterMaintained...)
	// What another tool stated and the manifest lacks can be the whole difference, as with a policy's rules.
	if tools := rules.Owners.Where(fields.Owner.DeployTool); mustMatch && err == nil && !differs && len(tools) > 0 {
		for _, tool := range tools {
			how = append(how, remedy.Setting{Option: remedy.TakeOverFrom, Value: tool.Manager})
		}
		differs, err = differsInSpec(ctx, cluster, rules, tools)
	}
	switch {
	case err != nil || !differs:
		return noChange(rules.Object, Unchanged), err
	case !mustMatch:
		s := noChange(rules.Object, Skipped, fmt.Sprintf("differs from the manifest, and %s leaves it", strategy.Nothing))
		s.Differs = true
		return s, nil
	}
	effect := fmt.Sprintf("would update it, and the annotation %s: %s leaves it on purpose", strategy.Annotation, strategy.Nothing)
	return Step{}, remedy.Remedy{Settings: how, Effect: effect}.For(
		fmt.Errorf("it differs from the manifest, and the %s table never updates this kind", rules.Choice.Table))
}

func differs(ctx context.Context, cluster observe.Cluster, rules keep.Rules) (bool, error) {
	if fields.ProvesMatch(rules.Applied, rules.Live) && nothingLeaves(rules) {
		return false, nil
	}
	s, err := inPlace(ctx, cluster, rules)
	if _, refused := errors.AsType[*refusedUpdate](err); refused {
		return true, nil
	}
	if apierrors.IsForbidden(err) {
		return !fields.Covers(rules.Live.Object, rules.Applied.Object), nil
	}
	return s.Changed, err
}

func differsInSpec(ctx context.Context, cluster observe.Cluster, rules keep.Rules, tools fields.Owners) (bool, error) {
	for _, tool := range tools {
		rules.TakeOverFrom = append(slices.Clip(rules.TakeOverFrom), tool.Manager)
	}
	leaving := slices.DeleteFunc(rules.Leaving(rules.Live), func(path fields.Path) bool { return path.Under(fields.At("metadata")) })
	if len(leaving) == 0 {
		return false, nil
	}
	after, err := cluster.Try(ctx, write.Overwrite{Ref: rules.Ref, Live: rules.Live, Body: fields.Merge(rules.Applied, rules.Live, leaving, rules.Owners)})
	if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) { // they may be no more than defaults
		return false, nil
	}
	return err == nil && !fields.SameContent(rules.Live, after, rules.Resource), err
}
