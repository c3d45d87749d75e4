package stage

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource"
	"github.com/hstage/hstage/pkg/resource/server"
)

// What a user can do about this package's errors, and about what it skips.
const (
	Adopt         converge.Remedy = "adopt it"
	AllowDataLoss converge.Remedy = "allow the loss of data"
	// leftAlone marks the warning for any other difference that a plan skips.
	leftAlone converge.Remedy = "left alone"
)

const onHold = "it is labelled " + holdLabel

// A task is one plan for an item, which may have several. It holds the kind's plan to the rules of ownership,
// also when that is made again during a run.
type task struct {
	*item
	spec   converge.Resource // nil if the item has only problems
	survey *survey

	waitsFor map[int64][]converge.Address // what each server's plan waits for
	concerns []*item                      // the servers that its steps concern, or nil
	hidden   bool                         // its steps are bookkeeping
}

func (t *task) Plan(v *converge.View) (converge.Plan, error) {
	if t.spec == nil {
		return converge.Plan{Address: t.address()}, t.problems.Err()
	}
	plan, err := t.spec.Plan(v)
	now := kinds[t.kind].EntryWithID(v.View, plan.Address.ID)
	switch {
	case !v.Complete() || t.kind == sshKeys:
		return plan, err
	case now != nil && isHeld(now):
		differs := len(converge.ProblemsIn(err))+len(plan.Changes()) > 0
		return skip(plan, differs, leftAlone.For(errors.New(onHold))), nil
	case now != nil && isBeingReplaced(now) && !t.replaced && t.want != nil:
		return skip(plan, true, leftAlone.For(errors.New(t.survey.unfinished(t.item)))), nil
	case now != nil && !t.mayChange(now):
		return converge.Plan{Address: plan.Address}, fmt.Errorf("%s is no longer labelled as the plan found it, and is left alone", now)
	case errors.As(err, new(converge.Busy)):
		return plan, err
	case t.problems != nil:
		plan.Record = nil // it was planned without what is wrong
		return plan, slices.Concat(t.problems, converge.ProblemsIn(err))
	}
	if spec, ok := t.spec.(server.Spec); ok && !plan.Ends() && plan.Has(converge.LosesData) && !t.survey.AllowDataLoss {
		spec.Backups = nil
		plan, err = spec.Plan(v)
		plan.Warnings = append(plan.Warnings, AllowDataLoss.For(errors.New("backups: false would delete its backups")))
	}
	if reason := t.reasonToSkip(plan, err); reason != nil {
		return skip(plan, true, reason), nil
	}
	if err = cmp.Or(err, t.checkNoneHalfReplaced(plan)); err == nil {
		plan = t.withNode(plan, now)
	}
	return t.finish(v, plan), err
}

// mayChange reports whether a resource is still whose the survey found it to be, or has become ours.
func (t *task) mayChange(now *hetzner.Entry) bool {
	if t.have == nil {
		return t.survey.owns(now)
	}
	sameOwner := t.survey.owns(now) || now.Labels[hetzner.StageLabel] == t.have.Labels[hetzner.StageLabel]
	return sameOwner && (!t.goes || now.Labels[keyLabel] == t.have.Labels[keyLabel])
}

// skip returns a plan that leaves the resource alone, and says why if it differs.
func skip(plan converge.Plan, differs bool, reason error) converge.Plan {
	skipped := converge.Plan{Address: plan.Address, Partial: true}
	if differs {
		skipped.Warnings = []error{reason}
	}
	return skipped
}

func (t *task) reasonToSkip(plan converge.Plan, err error) error {
	if hetzner.HasCode(err, hcloud.ErrorCodeProtected) && (!t.survey.losesClustersData(t.item) || t.survey.AllowDataLoss) {
		return nil
	}
	if loss := t.loss(plan); loss != "" && !t.survey.AllowDataLoss {
		return AllowDataLoss.For(errors.New(loss))
	}
	if at := slices.IndexFunc(t.concerns, (*item).held); at >= 0 && plan.Changes() != nil {
		return leftAlone.For(fmt.Errorf("%s is labelled %s", t.concerns[at], holdLabel))
	}
	for _, ip := range t.survey.deletedWith(t.item) {
		switch {
		case isHeld(ip):
			return leftAlone.For(fmt.Errorf("%s would go with it, and is labelled %s", ip, holdLabel))
		case len(ip.Labels) > 0 && !t.survey.owns(ip) && t.survey.itemOf(ip.Kind, ip.ID) == nil && !t.survey.AllowDataLoss:
			return AllowDataLoss.For(fmt.Errorf("%s would go with it, and has labels that are not this stage's", ip))
		}
	}
	var waiting error
	for _, problem := range converge.ProblemsIn(err) {
		inUse, ok := errors.AsType[resource.InUse](problem.Err)
		if !ok || slices.ContainsFunc(inUse.Holders, func(h resource.Holder) bool { return !t.survey.leavesAlone(h) }) {
			return nil
		}
		waiting = leftAlone.For(inUse)
	}
	return waiting
}

// loss says what a deletion takes that needs AllowDataLoss, or returns "".
func (t *task) loss(plan converge.Plan) string {
	switch {
	case !t.goes || t.hidden || t.kind == primaryIPs && t.have.Labels[keyLabel] == "":
		return ""
	case t.survey.losesClustersData(t.item):
		return "the cluster made it"
	case !plan.Has(converge.LosesData):
		return ""
	case t.kind == servers:
		return "deleting it loses its backups"
	case t.kind == volumes:
		return "deleting it loses its data"
	}
	return "deleting it loses its address"
}

func (t *task) finish(v *converge.View, plan converge.Plan) converge.Plan {
	if t.kind == servers {
		for _, other := range t.waitsFor[plan.Address.ID] {
			v.WaitFor(other.Kind, other.ID)
		}
	} else if t.want != nil {
		plan.Turns.Group = t.want.Path // so that it neither waits for other keys nor halts them
	}
	for i := range plan.Steps {
		plan.Steps[i].Hidden = plan.Steps[i].Hidden || t.hidden
	}
	plan.Warnings = slices.DeleteFunc(plan.Warnings, server.DeleteOldIP.In) // such an IP has its own row
	if plan.Remaining != nil {
		remaining := *t
		remaining.spec = plan.Remaining
		plan.Remaining = &remaining
	}
	return plan
}
