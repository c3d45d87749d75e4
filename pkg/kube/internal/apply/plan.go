package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/fields"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
	"github.com/hstage/hstage/pkg/kube/internal/strategy"
)

// write is the request that carries out a plan.
type write int

const (
	noWrite write = iota
	create
	serverSideApply
	overwrite // with an object that we merged ourselves
	recreate
)

// plan is what takes one live object to its manifest, and what is reported once that is done.
type plan struct {
	outcome
	write write
	body  *api.Object
	want  *api.Object // the manifest with its held fields
	// settle means that managedFields need rewriting afterwards, so that our fields are ours alone.
	settle bool
	// stranded are Pods that a recreated StatefulSet would not adopt.
	stranded []*api.Object
}

func change(action Action, how write, body, before, after *api.Object) plan {
	return plan{outcome: outcome{action: action, changed: true, before: before, after: after}, write: how, body: body}
}

func noChange(action Action, notes ...string) plan {
	return plan{outcome: outcome{action: action, notes: notes}}
}

// plan works out what to do. It writes nothing, and sends no request where managedFields can answer.
func (r *run) plan(ctx context.Context, t *target) (p plan, err error) {
	if t.live == nil || t.live.GetDeletionTimestamp() != nil {
		p, err = r.planCreate(ctx, t)
	} else {
		p, err = r.planUpdate(ctx, t)
	}
	if err == nil || !r.DryRun {
		return p, err
	}
	lacking := r.missingFoundation(t, err)
	if lacking == nil && (misfit(err) || apierrors.IsInvalid(err) || apierrors.IsNotFound(err)) {
		lacking = t.changedCRD()
	}
	if lacking == nil {
		return p, err
	}
	return unvalidated(t, lacking), nil
}

// unvalidated is a dry run's plan for a target that depends on a write that was not made.
func unvalidated(t, lacking *target) plan {
	p := change(Created, create, t.want, nil, t.want)
	if t.live != nil && t.choice.Strategy == strategy.Nothing {
		p = noChange(Skipped)
	} else if t.live != nil {
		p = change(Updated, serverSideApply, t.want, t.live, fields.Merge(t.want, t.live, nil, fields.OwnersOf(t.live)))
	}
	p.notes = []string{fmt.Sprintf("the server could not validate it before %s is %s", lacking.Ref, lacking.action)}
	return p
}

// planCreate asks the server only in a dry run: a real create is its own check.
func (r *run) planCreate(ctx context.Context, t *target) (plan, error) {
	p := change(Created, create, t.want, nil, t.want)
	if t.live != nil {
		p.notes = []string{"the old one was being deleted"}
	}
	fresh := slices.IndexFunc(t.needs, (*target).fresh)
	if t.is(kinds.StatefulSet) && fresh < 0 {
		if err := r.resume(ctx, t, &p); err != nil {
			return plan{}, err
		}
	}
	switch {
	case !r.DryRun:
		return p, nil
	case fresh >= 0:
		return unvalidated(t, t.needs[fresh]), nil
	case t.live != nil:
		return p, r.probe(ctx, t, p.body)
	}
	_, err := r.create(ctx, t, p.body, api.DryRun)
	return p, err
}

func (r *run) planUpdate(ctx context.Context, t *target) (plan, error) {
	want, held, err := r.hold(ctx, t)
	if err != nil {
		return plan{}, err
	}
	p, err := r.planInPlace(ctx, t, want, held)
	if t.choice.Strategy == strategy.Nothing {
		return planNothing(t, want, p, err)
	}
	if refused, ok := errors.AsType[*refusedUpdate](err); ok {
		p, err = r.planRecreate(ctx, t, refused, held)
	}
	p.want = want
	if err != nil || !p.changed {
		return p, err
	}
	if p.write == serverSideApply && slices.ContainsFunc(held, replicas.Under) && replicas.In(want.Object) {
		p.body = shallowCopy(want) // the count that we repeat must still be the live one
		p.body.SetResourceVersion(t.live.GetResourceVersion())
	}
	err = r.claim(t, want, &p)
	return p, err
}

// planInPlace plans an update that keeps the object's uid.
func (r *run) planInPlace(ctx context.Context, t *target, want *api.Object, held []fields.Path) (plan, error) {
	owners := fields.OwnersOf(t.live)
	rules := keeper{t, held}
	strays := append(rules.strays(want, t.live), rules.ownerlessKeys(want)...)
	inherited := t.choice.Strategy != strategy.Nothing && slices.ContainsFunc(owners, fields.Owner.Predecessor)
	unknown := len(owners) == 0 && rules.replaces() // only an apply makes the server list what is there
	if len(strays) == 0 && !inherited && !unknown && fields.ProvesNoOp(want, t.live) {
		return noChange(Unchanged), nil
	}

	applied, err := r.serverSideApply(ctx, t, want, api.DryRun)
	if err != nil && !mergeRefused(err) {
		return plan{}, err
	}
	p := change(Updated, serverSideApply, want, t.live, applied)
	if err == nil {
		if err := r.stillCurrent(ctx, t, applied); err != nil {
			return plan{}, err
		}
		if unknown {
			strays = rules.strays(want, applied)
		}
		_, p.settle = fields.OwnersOf(applied).Settled()
		owners = append(owners, fields.OwnersOf(applied)...)
	}
	takeover := p.settle || (err == nil && inherited)
	leaving := slices.Concat(strays, rules.dropped(want))
	if mirrors := rules.mirrors(want, leaving); err != nil || len(strays) > 0 || len(mirrors) > 0 {
		merged := fields.Merge(want, t.live, append(leaving, mirrors...), owners)
		if p, err = r.planOverwrite(ctx, t, want, merged); err != nil {
			return plan{}, err
		}
	}
	if fields.SameContent(t.live, p.after, t.Resource) {
		p = noChange(Unchanged)
	}
	if takeover {
		p.settle, p.notes = true, takeoverNote(fields.OwnersOf(t.live))
	}
	return p, nil
}

// stillCurrent makes sure that a dry run was made on the state that we observed, since any difference
// is about to be called ours.
func (r *run) stillCurrent(ctx context.Context, t *target, applied *api.Object) error {
	if applied.GetResourceVersion() == t.live.GetResourceVersion() || fields.SameContent(t.live, applied, t.Resource) {
		return nil
	}
	now, err := r.client.Get(ctx, t.Ref)
	if err == nil && (now == nil || now.GetUID() != t.live.GetUID() || !fields.SameContent(t.live, now, t.Resource)) {
		return errMoved
	}
	return err
}

// refusedUpdate is a change that the server will not make in place.
type refusedUpdate struct {
	error
	merged *api.Object // what it was asked to make of the object
}

func (r *refusedUpdate) Unwrap() error { return r.error }

// maxYields bounds the rounds of making room in a merged object; one is the rule.
const maxYields = 5

// planOverwrite tries a merged object, and takes out of it what others have set against the manifest.
func (r *run) planOverwrite(ctx context.Context, t *target, want, merged *api.Object) (plan, error) {
	var first error
	body := merged.DeepCopy()
	for range maxYields {
		after, err := r.overwrite(ctx, t, body, api.DryRun)
		if !apierrors.IsInvalid(err) {
			p := change(Updated, overwrite, body, t.live, after)
			p.settle = true
			return p, err
		}
		if first == nil {
			first = err
		}
		if saysImmutable(err) || !slices.ContainsFunc(invalidFields(err), func(field string) bool { return fields.Yield(body, want, field) }) {
			break
		}
	}
	return plan{}, &refusedUpdate{first, merged}
}

// planNothing turns the plan of an apply into a statement of whether the object matches.
func planNothing(t *target, want *api.Object, p plan, err error) (plan, error) {
	switch {
	case err == nil && !p.changed, apierrors.IsForbidden(err) && fields.Covers(t.live.Object, want.Object):
		return noChange(Unchanged), nil
	case err == nil, apierrors.IsInvalid(err), apierrors.IsForbidden(err):
		return noChange(Skipped, fmt.Sprintf("differs from the manifest, and %s leaves it", strategy.Nothing)), nil
	default:
		return plan{}, err
	}
}
