package teardown

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hstage/hstage/internal/hetzner"
	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply"
	"github.com/hstage/hstage/pkg/kube/internal/nodes/fleet"
	"github.com/hstage/hstage/pkg/kube/internal/parallel"
)

// servers lets a Hetzner server stand among the cluster's objects in a report.
var servers = api.Resource{GroupVersionKind: schema.GroupVersionKind{Group: "hetzner.cloud", Version: "v1", Kind: "Server"}}

// Report is what a run did, or would do, and what is still paid for after it.
type Report struct {
	apply.Report
	Remaining []*hcloud.Server // of the pools
	Untouched []*hcloud.Server // those that have a node group's label and are no pool's
	Prices    fleet.Prices
}

// Run returns a Report with an error too, unless it has written nothing.
func (t *Teardown) Run(ctx context.Context) (*Report, error) {
	p, err := t.plan(ctx)
	if err == nil && t.WithNodes && !t.DryRun && len(p.machines)+len(p.objects) > 0 {
		err = t.Confirm(ctx, p.machines, p.prices)
	}
	if ctx.Err() != nil {
		err = errors.New("interrupted; nothing was changed")
	}
	if err != nil {
		return nil, err
	}
	report := &Report{Prices: p.prices}
	if err = t.execute(ctx, p, report); ctx.Err() != nil {
		err = errors.New("interrupted; run the same command again to finish")
	}
	report.Remaining = slices.DeleteFunc(slices.Concat(p.fleet.Members, p.fleet.Arriving), func(server *hcloud.Server) bool {
		return slices.ContainsFunc(report.Results, func(r apply.Result) bool { return r.Ref == servers.In("", server.Name) && r.Action == apply.Deleted })
	})
	report.Untouched = slices.Concat(p.fleet.Leftovers, p.fleet.Outsiders)
	return report, err
}

func (t *Teardown) execute(ctx context.Context, p *plan, report *Report) error {
	rest := p.objects
	if len(rest) > 0 && rest[0].Resource == deployments {
		if err := t.deleteObject(ctx, rest[0], report); err != nil {
			return err
		}
		rest = rest[1:]
	}
	// It needs its permissions while it stops, to take its taints off the nodes.
	if !t.DryRun {
		if err := t.awaitStop(ctx); err != nil {
			return err
		}
	}
	for _, o := range rest {
		if err := t.deleteObject(ctx, o, report); err != nil {
			return err
		}
	}
	if !t.DryRun && len(p.objects)+len(p.machines)+len(p.fleet.Arriving) > 0 {
		if err := t.lookAgain(ctx, p); err != nil {
			return err
		}
	}
	return t.deleteMachines(ctx, p, report)
}

func (t *Teardown) deleteObject(ctx context.Context, o object, report *Report) error {
	result := apply.Result{Ref: o.Ref, Action: apply.Skipped, Message: o.keep}
	var err error
	if o.keep == "" {
		_, err = t.Cluster.Delete(ctx, o.Ref, o.live.GetUID(), metav1.DeletePropagationBackground, api.Mode(t.DryRun))
		result, err = outcome(o.Ref, "", err)
	}
	report.Results = append(report.Results, result)
	return err
}

func outcome(ref api.Ref, note string, err error) (apply.Result, error) {
	if err != nil {
		return apply.Result{Ref: ref, Action: apply.Failed, Message: err.Error()}, fmt.Errorf("%s: %w", ref, err)
	}
	return apply.Result{Ref: ref, Action: apply.Deleted, Changed: true, Message: note}, nil
}

// lookAgain takes in the servers that the autoscaler ordered before it stopped, and the Nodes that have
// joined while the question was open.
func (t *Teardown) lookAgain(ctx context.Context, p *plan) error {
	confirmed := p.machines
	waiting, cancel := context.WithTimeoutCause(ctx, t.Timeout, fmt.Errorf("the pools' servers are still not known after %s; run this again", t.Timeout))
	defer cancel()
	if err := hetzner.Poll(waiting, func() (bool, error) {
		now, machines, err := t.readMachines(waiting)
		if err != nil {
			return false, err
		}
		p.fleet, p.machines = now, machines
		settled := !t.WithNodes || len(now.Arriving) == 0
		if !settled {
			t.Waiting("the new server " + now.Arriving[0].Name + " to enter the network")
		}
		return settled, nil
	}); err != nil {
		return err
	}
	added := slices.DeleteFunc(slices.Clone(p.machines), func(m Machine) bool {
		return m.Server == nil || slices.ContainsFunc(confirmed, func(known Machine) bool { return known.Server != nil && known.Server.ID == m.Server.ID })
	})
	if len(added) == 0 {
		return nil
	}
	if err := deletable(added); err != nil {
		return err
	}
	return t.Confirm(ctx, added, p.prices)
}

// deleteMachines cordons all of them first, so that no Pod moves from one to the next.
func (t *Teardown) deleteMachines(ctx context.Context, p *plan, report *Report) error {
	if err := parallel.Each(p.machines, parallel.Requests, func(_ int, m Machine) error { return t.cordon(ctx, m) }); err != nil {
		return err
	}
	results, errs := make([][]apply.Result, len(p.machines)), make([]error, len(p.machines))
	// All at once: one that waits for a budget must not hold up another.
	err := parallel.Each(p.machines, len(p.machines), func(i int, m Machine) error {
		results[i], errs[i] = t.deleteMachine(ctx, p, m)
		return nil
	})
	report.Results = append(report.Results, slices.Concat(results...)...)
	return errors.Join(append(errs, err)...)
}

// deleteMachine deletes the Node last, or its kubelet would register it again.
func (t *Teardown) deleteMachine(ctx context.Context, p *plan, m Machine) ([]apply.Result, error) {
	var results []apply.Result
	if m.Server != nil {
		note, err := t.drain(ctx, m)
		if err == nil && !t.DryRun {
			err = t.deleteServer(ctx, p.fleet, m.Server.ID)
		}
		result, err := outcome(servers.In("", m.Server.Name), note, err)
		if results = append(results, result); err != nil {
			return results, err
		}
	}
	if m.Node == nil {
		return results, nil
	}
	ref := nodes.In("", m.Node.Name)
	_, err := t.Cluster.Delete(ctx, ref, m.Node.UID, metav1.DeletePropagationBackground, api.Mode(t.DryRun))
	result, err := outcome(ref, "", err)
	return append(results, result), err
}

func (t *Teardown) deleteServer(ctx context.Context, pools *fleet.Fleet, id int64) error {
	ctx, cancel := context.WithTimeoutCause(ctx, t.Timeout, fmt.Errorf("not gone after %s", t.Timeout))
	defer cancel()
	var server *hcloud.Server
	going := func() (_ bool, err error) {
		server, err = hetzner.Servers.ByID(ctx, t.Hetzner, id)
		return server == nil || server.Status == hcloud.ServerStatusDeleting, err
	}
	var action *hcloud.Action
	if err := hetzner.Poll(ctx, func() (bool, error) {
		if begun, err := going(); begun || err != nil {
			return begun, err
		}
		if !pools.IsMember(server) { // a drain can take minutes
			return false, errors.New("it has left its pool meanwhile, and was kept; its Node is still cordoned")
		}
		barred := server.Locked
		err := t.Hetzner.Write(ctx, func() error {
			result, _, err := t.Hetzner.Server.DeleteWithResult(ctx, &hcloud.Server{ID: id})
			if err == nil {
				action = result.Action
			}
			return err
		}, going)
		if hcloud.IsError(err, hcloud.ErrorCodeNotFound) || hcloud.IsError(err, hcloud.ErrorCodeLocked) && !barred {
			return false, nil // another run was quicker, or the server is still being made
		}
		return true, err
	}); err != nil {
		return err
	}
	if action != nil {
		return t.Hetzner.Wait(ctx, action)
	}
	return hetzner.Poll(ctx, func() (bool, error) {
		_, err := going()
		return server == nil, err
	})
}
