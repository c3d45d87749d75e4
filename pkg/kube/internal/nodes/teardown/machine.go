package teardown

import (
	"context"
	"errors"
	"fmt"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply"
	"github.com/hstage/hstage/pkg/kube/internal/nodes/fleet"
	"github.com/hstage/hstage/pkg/parallel"
	"github.com/hstage/hstage/pkg/resource/server"
)

// deleteMachines cordons all of them first, so that no Pod moves from one to the next.
func (t *Teardown) deleteMachines(ctx context.Context, p *plan, report *Report) error {
	if err := parallel.Each(p.machines, parallel.Requests, func(_ int, m Machine) error { return t.cordon(ctx, m) }); err != nil {
		return err
	}
	removals := make([]*removal, len(p.machines))
	resources := make([]converge.Resource, len(p.machines))
	for i, m := range p.machines {
		removals[i] = &removal{Machine: m, teardown: t, pools: p.fleet}
		resources[i] = removals[i]
	}
	run, err := converge.Prepare(ctx, t.Hetzner, resources, converge.Options{})
	if err != nil {
		return err
	}
	run.Execute(ctx)
	var errs []error
	for i, r := range removals {
		results, err := r.report(ctx, run.Outcomes[i].Err)
		report.Results, errs = append(report.Results, results...), append(errs, err)
	}
	return errors.Join(errs...)
}

// removal is the resource that takes a cordoned machine away. Its steps note what the report needs.
type removal struct {
	Machine
	teardown *Teardown
	pools    *fleet.Fleet

	note       string
	deletion   converge.Result
	serverGone bool
	node       *apply.Result
}

func (r *removal) String() string { return r.Name() }

// Plan deletes the Node last, or its kubelet would register it again. In a dry run the cluster's steps are
// dry runs too.
func (r *removal) Plan(*converge.View) (converge.Plan, error) {
	var steps []converge.Step
	if r.Server != nil {
		steps = append(steps, converge.Do("drain", converge.Disrupts, r.drain), converge.Do("delete", converge.Deletes, r.deleteServer))
	}
	if r.Node != nil {
		steps = append(steps, converge.Do("delete the Node", converge.Deletes, r.deleteNode))
	}
	return converge.Plan{Steps: steps}, nil
}

func (r *removal) drain(ctx context.Context, _ *converge.Job) (err error) {
	r.note, err = r.teardown.drain(ctx, r.Machine)
	return err
}

func (r *removal) deleteServer(ctx context.Context, j *converge.Job) error {
	if r.serverGone = r.teardown.DryRun; r.serverGone {
		return nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, r.teardown.Timeout, fmt.Errorf("not gone after %s", r.teardown.Timeout))
	defer cancel()
	var now *hcloud.Server // a drain can take minutes
	err := j.Look(ctx, func(v *hetzner.View) { now = hetzner.Servers.WithID(v, r.Server.ID) })
	switch {
	case err != nil, now == nil:
	case now.Locked:
		err = errors.New("Hetzner has locked it; ask its support why") //nolint:staticcheck // a name
	case now.Status != hcloud.ServerStatusDeleting && !r.pools.IsMember(now):
		err = errors.New("it has left its pool meanwhile, and was kept; its Node is still cordoned")
	default:
		r.deletion, err = j.Write(ctx, server.Deletion(now.ID))
	}
	r.serverGone = err == nil
	return err
}

func (r *removal) deleteNode(ctx context.Context, _ *converge.Job) error {
	result, err := r.teardown.delete(ctx, api.Nodes.In("", r.Node.Name), r.Node.UID)
	r.node = &result
	return err
}

// report returns the rows of the server and the Node, given the error of the step that failed.
func (r *removal) report(ctx context.Context, failure error) (results []apply.Result, err error) {
	cause := errors.Unwrap(failure) // without the step's name
	if r.Server != nil && r.serverGone {
		results = append(results, apply.Result{Ref: servers.In("", r.Server.Name), Action: apply.Deleted, Changed: true, Message: r.note})
	} else if r.Server != nil {
		result, err := r.serverFailure(ctx, cause)
		return []apply.Result{result}, err
	}
	if r.node != nil {
		results = append(results, *r.node)
	}
	return results, cause
}

func (r *removal) serverFailure(ctx context.Context, cause error) (apply.Result, error) {
	begun, note := r.deletion == converge.Unconfirmed, ""
	if begun && ctx.Err() != nil && !hetzner.Uncertain(cause) {
		note, cause = "Hetzner has begun, and was not waited for", nil
	} else if begun {
		cause = unconfirmed{cause}
	}
	result, err := outcome(ctx, servers.In("", r.Server.Name), note, cause)
	if cordoned := r.Node != nil && !r.Node.Spec.Unschedulable; cordoned || begun {
		result.Changed = true
	}
	if result.Action == apply.Skipped && r.Node != nil && !r.teardown.DryRun {
		result.Message += "; its Node stays cordoned"
	}
	return result, err
}
