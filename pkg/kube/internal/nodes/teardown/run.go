package teardown

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hstage/hstage/pkg/hetzner/price"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply"
)

// servers is the kind under which a report lists a Hetzner server.
var servers = api.Resource{GroupVersionKind: schema.GroupVersionKind{Group: "hetzner.cloud", Version: "v1", Kind: "Server"}}

// Report is what a run did, or would do, and what is still paid for after it.
type Report struct {
	apply.Report
	Remaining []*hcloud.Server // of the pools
	Untouched []*hcloud.Server // those that have a node group's label and are no pool's
	Prices    price.List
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

// RemoveAutoscaler is Run for the autoscaler's objects alone. It does not look at Hetzner.
func (t *Teardown) RemoveAutoscaler(ctx context.Context) (apply.Report, error) {
	var report Report
	objects, err := t.readObjects(ctx)
	if err == nil {
		err = t.deleteObjects(ctx, objects, &report)
	}
	return report.Report, err
}

func (t *Teardown) execute(ctx context.Context, p *plan, report *Report) error {
	if err := t.deleteObjects(ctx, p.objects, report); err != nil {
		return err
	}
	if !t.DryRun && len(p.objects)+len(p.machines)+len(p.fleet.Arriving) > 0 {
		if err := t.rereadMachines(ctx, p); err != nil {
			return err
		}
	}
	return t.deleteMachines(ctx, p, report)
}

func (t *Teardown) deleteObjects(ctx context.Context, rest []object, report *Report) error {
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
	return nil
}

func (t *Teardown) deleteObject(ctx context.Context, o object, report *Report) error {
	result := apply.Result{Ref: o.Ref, Action: apply.Skipped, Message: o.keep}
	var err error
	if o.keep == "" {
		result, err = t.delete(ctx, o.Ref, o.live.GetUID())
	}
	report.Results = append(report.Results, result)
	return err
}

func (t *Teardown) delete(ctx context.Context, ref api.Ref, uid types.UID) (apply.Result, error) {
	_, err := t.Cluster.Delete(ctx, ref, uid, "", metav1.DeletePropagationBackground, api.Mode(t.DryRun))
	return outcome(ctx, ref, "", err)
}

// unconfirmed is the error of a server's deletion that Hetzner may have begun.
type unconfirmed struct{ error }

func outcome(ctx context.Context, ref api.Ref, note string, err error) (apply.Result, error) {
	switch {
	case err == nil:
		return apply.Result{Ref: ref, Action: apply.Deleted, Changed: true, Message: note}, nil
	case api.Uncertain(err) || errors.As(err, new(unconfirmed)):
		err = fmt.Errorf("perhaps deleted, but not confirmed: %w", err)
		return apply.Result{Ref: ref, Action: apply.Failed, Changed: true, Message: err.Error()}, fmt.Errorf("%s: %w", ref, err)
	case ctx.Err() != nil:
		return apply.Result{Ref: ref, Action: apply.Skipped, Message: "interrupted"}, err
	default:
		return apply.Result{Ref: ref, Action: apply.Failed, Message: err.Error()}, fmt.Errorf("%s: %w", ref, err)
	}
}

// rereadMachines adds the servers that the autoscaler ordered before it stopped, and the Nodes and volumes
// that appeared while the question was open.
func (t *Teardown) rereadMachines(ctx context.Context, p *plan) error {
	confirmed := p.machines
	waiting, cancel := context.WithTimeoutCause(ctx, t.Timeout, fmt.Errorf("the pools' servers are still not known after %s; run this again", t.Timeout))
	defer cancel()
	if err := hetzner.Poll(waiting, func() (bool, error) {
		now, machines, err := t.readMachines(waiting)
		if err != nil {
			return false, err
		}
		p.fleet, p.machines = now, machines
		complete := !t.WithNodes || len(now.Arriving) == 0
		if !complete {
			t.Waiting("the new server " + now.Arriving[0].Name + " to enter the network")
		}
		return complete, nil
	}); err != nil {
		return err
	}
	added := slices.DeleteFunc(slices.Clone(p.machines), func(m Machine) bool {
		return m.Server == nil || slices.ContainsFunc(confirmed, func(known Machine) bool { return known.Server != nil && known.Server.ID == m.Server.ID })
	})
	if err := t.checkDeletable(p.machines); err != nil || len(added) == 0 {
		return err
	}
	return t.Confirm(ctx, added, p.prices)
}
