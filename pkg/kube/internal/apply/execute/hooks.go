package execute

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply/guard"
	"github.com/hstage/hstage/pkg/kube/internal/apply/observe"
	"github.com/hstage/hstage/pkg/kube/internal/apply/plan"
	"github.com/hstage/hstage/pkg/kube/internal/apply/target"
	"github.com/hstage/hstage/pkg/kube/internal/apply/wait"
	"github.com/hstage/hstage/pkg/kube/internal/apply/write"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
	"github.com/hstage/hstage/pkg/kube/internal/wave"
)

// recordHooks notes the hooks that have to run before anything changes, but for the Namespaces of those notes.
func recordHooks(ctx context.Context, env Env, p plan.Plan) (_ plan.Plan, err error) {
	if len(p.Hooks.Runs) == 0 || (p.Failed() && !slices.ContainsFunc(p.HoldBack().Steps, func(s plan.Step) bool { return s.Changed })) {
		p.Hooks.Records = nil
		return p, nil
	}
	p.Steps = plan.Each(p.Steps, func(s plan.Step) plan.Step {
		if s.Is(kinds.Namespace) && s.Fresh() && !s.Done && (s.Delete == nil || !p.Failed()) {
			return One(ctx, env, p.Options, s)
		}
		return s
	})
	p.Hooks.Records, err = p.Hooks.Records.Write(ctx, env.Client, p.Set)
	return p, err
}

// isAwaitedHook follows Helm, which waits only for Jobs and Pods, and Argo CD, whose hooks may be workflows.
func isAwaitedHook(s plan.Step) bool {
	return s.Run != nil && (s.RunsOnce() || (!s.Hook.ByHelm && !s.Is(kinds.PersistentVolumeClaim)))
}

// endHooks follows the delete policies of a stage that has succeeded. Until then one hook may need another.
func endHooks(ctx context.Context, env Env, p plan.Plan, stage wave.Stage) (plan.Plan, error) {
	records := p.Hooks.Records.Of(stage)
	if len(records) == 0 {
		return p, nil
	}
	var errs []error
	p.Steps = slices.Clone(p.Steps)
	for _, phase := range slices.Backward(target.Phases) {
		for i, s := range p.Steps {
			if s.Run != nil && s.Wave.Stage == stage && s.Phase == phase && s.Hook.DeleteOnSuccess {
				var err error
				p.Steps[i], err = deleteHook(ctx, env, s, p.Options)
				errs = append(errs, err)
			}
		}
	}
	if err := errors.Join(errs...); err != nil {
		return p, err
	}
	return p, records.Delete(ctx, env.Client)
}

// deleteFailedHooks leaves a hook that has only outlasted the timeout, since it may still be at work.
func deleteFailedHooks(ctx context.Context, env Env, p plan.Plan) []plan.Step {
	return plan.Each(p.Steps, func(s plan.Step) plan.Step {
		if s.Run == nil || !s.Hook.DeleteOnFailure || !errors.Is(s.Reason, wait.ErrFailed) {
			return s
		}
		s, err := deleteHook(ctx, env, s, p.Options)
		if err != nil {
			s.Reason = fmt.Errorf("%w; %w", s.Reason, err)
		} else if s.Live == nil {
			s.Reason = fmt.Errorf("%w; its policy has deleted it", s.Reason)
		}
		return s
	})
}

func deleteHook(ctx context.Context, env Env, s plan.Step, options plan.Options) (plan.Step, error) {
	if s.Run.Kept != "" || s.Live == nil {
		return s, nil
	}
	var err error
	if !options.AllowDataLoss {
		err = guard.Data(ctx, observe.NewCluster(env.Client), s.Object, "deleting")
	}
	if err == nil {
		_, err = write.Delete{Ref: s.Ref, UID: s.Live.GetUID()}.Send(ctx, env.Client, api.ForReal)
	} else if !errors.Is(err, guard.ErrUnknown) {
		return s.Note("not deleted: " + err.Error()), nil
	}
	if err != nil {
		return s, fmt.Errorf("the hook %s was not deleted, as its policy asks: %w", s.Ref, err)
	}
	s.Live = nil
	return s, nil
}
