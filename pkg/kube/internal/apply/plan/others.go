package plan

import (
	"cmp"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hstage/hstage/pkg/kube/internal/apply/refusal"
	"github.com/hstage/hstage/pkg/kube/internal/apply/target"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
	"github.com/hstage/hstage/pkg/kube/internal/wave"
)

// Others is what the steps of a run mean for each other, at one moment.
type Others struct {
	early       map[target.ID]Step // the definitions and foundations that change or fail
	webhooks    map[string]Step    // what defines each, by its name
	ordered     bool               // a known failure would keep the earlier steps from being tried
	failure     *Step              // the first
	stopped     wave.Wave          // with a failure, the first wave that cannot be completed
	holdsAll    bool               // with a failure, nothing more is written
	firstChange *Step              // of the steps that are done
}

// Others takes stock of the plan.
func (p Plan) Others() Others {
	others := Others{early: map[target.ID]Step{}, webhooks: map[string]Step{}, holdsAll: p.Rollback, ordered: p.Rollback}
	for _, steps := range [][]Step{p.Steps, p.Prunes} {
		for i := range steps {
			s := &steps[i]
			if s.Phase <= target.Foundations && s.Want != nil && (s.Changed || failed(*s)) {
				others.early[s.ID()] = *s
			}
			if others.failure == nil && failed(*s) {
				others.failure = new(*s)
			}
			if s.Done && s.Changed && (others.firstChange == nil || s.precedes(others.firstChange)) {
				others.firstChange = new(*s)
			}
			others.ordered = others.ordered || s.Wave != wave.Wave{}
			for _, name := range s.webhooks() {
				others.webhooks[name] = *s
			}
		}
	}
	if others.failure != nil {
		others.stopped = wave.Wave{Stage: wave.Post + 1}
		for _, s := range p.Steps {
			if (failed(s) || (!s.Done && s.needsNoFailure())) && s.Wave.Before(others.stopped) {
				others.stopped = s.Wave
			}
		}
	}
	return others
}

func (s *Step) precedes(other *Step) bool {
	return s.Wave.Before(other.Wave) || (s.Wave == other.Wave && s.Phase < other.Phase)
}

// needsNoFailure reports whether a step does what a later run could not take back.
func (s *Step) needsNoFailure() bool { return s.Delete != nil || (s.Run != nil && s.Changed) }

// ChangedBefore reports whether the run has changed something that may decide whether a step is accepted,
// such as a Role or a quota.
func (o Others) ChangedBefore(s Step) bool { return o.firstChange != nil && o.firstChange.precedes(&s) }

// Failed reports whether any step has failed, or is known to fail.
func (o Others) Failed() bool { return o.failure != nil }

func (o Others) parents(s Step) []Step {
	namespace, crd := target.Parents(s.Ref)
	return []Step{o.early[namespace], o.early[crd]}
}

func (o Others) crd(s Step) Step { return o.parents(s)[1] }

func (o Others) freshParent(s Step) (Step, bool) {
	for _, parent := range o.parents(s) {
		if parent.Fresh() {
			return parent, true
		}
	}
	return Step{}, false
}

// Awaited returns the step of this run for want of which the server has refused s with err.
func (o Others) Awaited(s Step, err error) (Step, bool) {
	if err == nil {
		return Step{}, false
	}
	if crd := o.crd(s); crd.Changed && (apierrors.IsNotFound(err) || (!crd.Fresh() && (refusal.Schema(err) || apierrors.IsInvalid(err)))) {
		return crd, true
	}
	for _, other := range o.early {
		if other.Phase == target.Foundations && other.precedes(&s) &&
			((other.Fresh() && refusal.Lacks(err, other.Kind, other.Name)) || (other.Changed && other.Is(kinds.StorageClass) && refusal.CannotExpand(err))) {
			return other, true
		}
	}
	return Step{}, false
}

// mayPermit returns an earlier step after which the server may no longer forbid s, such as a larger quota.
func (o Others) mayPermit(s Step, err error) (first Step, found bool) {
	if !o.ordered {
		return Step{}, false
	}
	for _, other := range o.early {
		permits := (refusal.OverQuota(err) && other.Is(kinds.ResourceQuota)) || (refusal.ByPodSecurity(err) && other.Is(kinds.Namespace))
		if permits && other.Action == Updated && other.precedes(&s) && s.Namespace == cmp.Or(other.Namespace, other.Name) && (!found || other.Name < first.Name) {
			first, found = other, true
		}
	}
	return first, found
}

// Hold returns what becomes of a step that must not begin, because of a failure.
func (o Others) Hold(s Step) (Step, bool) {
	if o.failure == nil {
		return s, false
	}
	if s.Want != nil && s.Action != Deleted && !failed(s) && (o.holdsAll || o.stopped.Before(s.Wave) || (s.Run != nil && s.Changed)) {
		return o.holdWhole(s), true
	}
	if s.Action != Deleted {
		if err := o.missingFor(s); err != nil {
			s = s.Fail(err)
			s.Done = true
			return s, true
		}
	}
	if s.Delete != nil {
		return s.Skip(fmt.Errorf("not %s, as %s failed", s.Action, o.failure.Ref)), true
	}
	return s, false
}

// holdWhole returns a step that writes nothing.
func (o Others) holdWhole(s Step) Step {
	switch {
	case s.Run != nil:
		return s.Skip(fmt.Errorf("not run, as %s failed", o.failure.Ref))
	case s.Changed:
		return s.Skip(fmt.Errorf("not %s, as %s failed", s.Action, o.failure.Ref))
	case s.Provisional:
		return s.Skip(fmt.Errorf("not applied, as %s failed", o.failure.Ref))
	default:
		return Step{Object: s.Object, Outcome: Outcome{Action: s.Action}, Done: true, rules: s.rules}
	}
}

// missingFor says what a step needs that has failed, or whose recreate is held back.
func (o Others) missingFor(s Step) error {
	lacking := func(other Step, ifFailed bool) string {
		switch {
		case other.Action == Recreated && !other.Done:
			return fmt.Sprintf("%s, which was not recreated", other.Ref)
		case failed(other) && ifFailed:
			return fmt.Sprintf("%s, which failed", other.Ref)
		default:
			return ""
		}
	}
	for _, parent := range o.parents(s) {
		if what := lacking(parent, parent.Err == nil && (parent.Live == nil || (parent.Is(kinds.CRD) && !s.Served))); what != "" {
			return errors.New("it needs " + what)
		}
	}
	if !s.Changed || s.Phase != target.Workloads {
		return nil
	}
	// Its new Pods would read the old values, and the run that corrects those would restart none of them.
	for _, use := range target.Uses(s.Want) {
		if what := lacking(o.early[use.ID], true); what != "" && (use.Kind == kinds.ConfigMap || use.Kind == kinds.Secret) {
			return errors.New("it reads " + what)
		}
	}
	return nil
}
