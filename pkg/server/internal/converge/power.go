package converge

import (
	"context"
	"slices"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/internal/hetzner"
	"github.com/hstage/hstage/pkg/server/internal/observe"
	"github.com/hstage/hstage/pkg/server/internal/plan"
	"github.com/hstage/hstage/pkg/server/internal/spec"
)

// cutPower is what a Stop becomes when a shutdown is not wanted or not heeded.
const cutPower plan.Op = "cut the power"

const cutAtOnce = "shutdown_timeout is 0, so the power of server %q is cut without a shutdown"

// Another run can start a server that we have stopped; we stop it this often at most.
const maxStops = 3

func (j *job) off() bool { return j.Server.Status == hcloud.ServerStatusOff }

// steady makes sure that the record is current, and that the power is not changing.
func (j *job) steady(ctx context.Context) error {
	if err := j.catchUp(ctx); err != nil || !observe.InTransition(j.Server) {
		return err
	}
	return j.mustSettle(ctx)
}

func (j *job) start(ctx context.Context, step plan.Step) error {
	if err := j.steady(ctx); err != nil {
		return err
	}
	if j.Server.Status != hcloud.ServerStatusRunning {
		return j.change(ctx, step)
	}
	if !step.Conditional && len(j.Changes) > 0 {
		j.record(step.String(), true, nil) // it came with the step before
	}
	return nil
}

// stop asks for a shutdown, and cuts the power only of a server that ignores it.
func (j *job) stop(ctx context.Context) error {
	if err := j.steady(ctx); err != nil || j.off() {
		return err
	}
	warning := cutAtOnce
	if j.Want.ShutdownTimeout > 0 {
		for range maxStops {
			if err := j.shutDown(ctx); err != nil || j.off() {
				return err
			}
			if restarted, err := j.restartedMeanwhile(ctx); err != nil {
				return err
			} else if !restarted {
				break
			}
		}
		warning = "server %q did not shut down within " + seconds(j.Want.ShutdownTimeout) + ", so its power was cut; shutdown_timeout gives it longer"
	}
	err := j.change(ctx, plan.Step{Op: cutPower})
	if err == nil {
		j.warn(warning, j.Server.Name)
		j.shutdownBy = time.Time{}
	}
	return err
}

func (j *job) shutDown(ctx context.Context) error {
	before := len(j.Changes)
	err := j.change(ctx, plan.Step{Op: plan.Stop})
	if len(j.Changes) > before {
		j.shutdownBy = time.Now().Add(j.Want.ShutdownTimeout)
	}
	if err != nil {
		return err
	}
	return j.awaitOff(ctx)
}

// awaitOff watches the server until it is off or its time is up: a shutdown's action ends as soon as
// the signal is sent.
func (j *job) awaitOff(ctx context.Context) error {
	pauses, cancel := context.WithDeadline(ctx, j.shutdownBy)
	defer cancel()
	look := func() (bool, error) {
		err := j.refresh(ctx)
		return j.off(), err
	}
	err := hetzner.Poll(pauses, look)
	if err != nil && pauses.Err() != nil && ctx.Err() == nil {
		_, err = look() // the power is cut only on fresh evidence
	}
	if err == nil && j.off() {
		j.shutdownBy = time.Time{}
	}
	return err
}

// restartedMeanwhile tells a server that ignored its shutdown from one that obeyed and was started
// again between two looks.
func (j *job) restartedMeanwhile(ctx context.Context) (bool, error) {
	actions, err := observe.Actions(ctx, j.client, j.Server.ID)
	last := slices.IndexFunc(actions, func(a *hcloud.Action) bool {
		return slices.Contains([]string{"shutdown_server", "start_server", "change_server_type", "rebuild_server"}, a.Command)
	})
	return last >= 0 && actions[last].Command != "shutdown_server", err
}

// whileOff takes a step that needs the server off, as the plan has left it.
func (j *job) whileOff(ctx context.Context, step plan.Step) error {
	mayStop := (j.Want.Force || j.Want.State == spec.Stopped) && j.Plan.Has(plan.Start, plan.Stop)
	for stops := 1; ; stops++ {
		if !j.stale && inRecord(step, j.Server) {
			return nil // another run has done it
		}
		err := j.change(ctx, step)
		if !hcloud.IsError(err, hcloud.ErrorCodeServerNotStopped) || !mayStop || stops == maxStops {
			return err
		}
		if j.Plan.Has(plan.Start) && j.Plan.Has(plan.Unmark) {
			if err := j.update(ctx, plan.Step{Op: plan.Mark, Name: spec.ResumeLabel}); err != nil {
				return err
			}
		}
		if err := j.stop(ctx); err != nil {
			return err
		}
	}
}
