package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
)

const (
	// How long a shutdown may take if the user sets no ShutdownTimeout.
	shutdownPatience = 5 * time.Minute
	// A server can miss the request, as one does that is still booting, so it is asked again this often.
	shutdownInterval = 30 * time.Second
)

var errStillRunning = errors.New("the server is still running")

func shutdownLimit(want Spec) time.Duration {
	return *cmp.Or(want.ShutdownTimeout, new(shutdownPatience))
}

// stopSteps shut the server down, and cut its power only where the user has set a time for that. They are
// skipped or ended once another run has met all of purpose.
func stopSteps(f facts, d *draft, purpose []condition) []converge.Step {
	s, timeout, effect := targetOf(f), f.want.ShutdownTimeout, converge.Disrupts|converge.Stops
	if startedByChange(f) {
		effect = 0
	}
	shutdown := converge.Step{Effect: effect, CheckFirst: true, Change: stop{
		target: s, until: purpose, since: f.history.newest(), limit: shutdownLimit(f.want), cutFollows: timeout != nil,
	}}
	if timeout == nil {
		return []converge.Step{shutdown}
	}
	cut := converge.Step{Effect: effect, CheckFirst: true, Change: cutPower{request{s, powerOff{purpose}}, *timeout}}
	if *timeout == 0 {
		d.warn(cutAtOnce, s.name)
		return []converge.Step{cut}
	}
	cut.Conditional = true
	return []converge.Step{shutdown, cut}
}

// offOr holds if the server is off, or if the changes that it is stopped for are all made.
type offOr []condition

func (o offOr) done(s seen) bool {
	return isOff(s.Server) || len(o) > 0 && !slices.ContainsFunc(o, func(c condition) bool { return !c.done(s) })
}

// restarted holds once the server has started after the action with the id since.
type restarted struct{ since int64 }

func (r restarted) done(s seen) bool { return s.history().did(r.since, commandStart, commandResize) }

// stop asks for a shutdown until the server is off, or has had limit.
type stop struct {
	target
	until      offOr
	since      int64 // the newest action that the plan saw
	limit      time.Duration
	cutFollows bool
}

func (stop) String() string { return "shut down" }

func (s stop) Make(ctx context.Context, j *converge.Job) (converge.Result, error) {
	result, err := s.ask(ctx, j)
	switch {
	case err == nil, errors.Is(err, converge.ErrMoved):
		return result, err
	case errors.Is(err, errStillRunning) && s.cutFollows:
		return result, nil
	case errors.Is(err, errStillRunning):
		err = AllowPowerCut.For(fmt.Errorf("%w after %s", err, converge.Seconds(s.limit)))
	case result != converge.Unchanged && !s.cutFollows && errors.Is(ctx.Err(), context.DeadlineExceeded):
		err = AllowPowerCut.For(err)
	}
	return min(result, converge.Unconfirmed), err
}

func (s stop) ask(ctx context.Context, j *converge.Job) (result converge.Result, err error) {
	if _, err := s.awaitStatus(ctx, j); err != nil {
		return result, err
	}
	var deadline time.Time
	for asked := s.since; ; {
		sent, err := request{s.target, shutdown{s.until, asked}}.Make(ctx, j)
		if result = max(result, sent); err != nil {
			return result, err
		}
		deadline = cmp.Or(deadline, time.Now().Add(s.limit))
		if done, err := s.await(ctx, j, s.until, min(time.Until(deadline), shutdownInterval)); done || err != nil {
			return result, err
		}
		if err := s.look(ctx, j, func(s seen) { asked = s.history().shutdowns().newest() }); err != nil {
			return result, err
		}
		if asked == 0 {
			return result, fmt.Errorf("%w: the server was started again", converge.ErrMoved)
		}
		if time.Until(deadline) <= 0 {
			return result, errStillRunning
		}
	}
}

// await watches the server until c holds or the time is up: a shutdown's action ends as soon as the signal is sent.
func (t target) await(ctx context.Context, j *converge.Job, c condition, limit time.Duration) (done bool, err error) {
	pauses, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	first := true
	look := func() (bool, error) {
		if !first {
			j.Forget()
		}
		first = false
		err := t.look(ctx, j, func(s seen) { done = c.done(s) })
		return done, err
	}
	if err = hetzner.Poll(pauses, look); err != nil && pauses.Err() != nil && ctx.Err() == nil {
		_, err = look() // the power is cut only on fresh evidence
	}
	return done && err == nil, err
}

// shutdown sends the signal, unless somebody has sent one after the action with the id since.
type shutdown struct {
	until offOr
	since int64
}

func (shutdown) String() string { return "shut down" }

func (a shutdown) done(s seen) bool {
	return a.until.done(s) || s.history().shutdowns().newest() > a.since
}

func (shutdown) send(ctx context.Context, j *converge.Job, s *hcloud.Server) (converge.Sent, error) {
	return converge.Action(j.Client.Server.Shutdown(ctx, s))
}

const cutAtOnce = "shutdown_timeout is 0, so the power of server %q is cut without a shutdown"

// cutPower says why the power was cut.
type cutPower struct {
	request
	after time.Duration
}

func (c cutPower) Make(ctx context.Context, j *converge.Job) (converge.Result, error) {
	result, err := c.request.Make(ctx, j)
	if result != converge.Unchanged && c.after == 0 {
		j.Warn(cutAtOnce, c.name)
	} else if result != converge.Unchanged {
		j.Warn("server %q did not shut down within %s, so its power was cut; shutdown_timeout gives it longer", c.name, converge.Seconds(c.after))
	}
	return result, err
}

type powerOff struct{ offOr }

func (powerOff) String() string { return "cut the power" }

func (powerOff) send(ctx context.Context, j *converge.Job, s *hcloud.Server) (converge.Sent, error) {
	return converge.Action(j.Client.Server.Poweroff(ctx, s))
}

// start starts the server, unless it runs by then.
type start struct {
	target
	conditional bool // it was not planned to be off, so finding it running is no change
}

func (start) String() string { return "start" }

func (s start) Make(ctx context.Context, j *converge.Job) (converge.Result, error) {
	const tries = 3
	for try := 1; ; try++ {
		server, err := s.awaitStatus(ctx, j)
		switch {
		case err != nil:
			return converge.Unchanged, err
		case server.Status != hcloud.ServerStatusRunning:
		case s.conditional || len(j.Changes) == 0:
			return converge.Unchanged, nil
		default:
			return converge.Changed, nil // it came with the step before
		}
		result, err := request{s.target, powerOn{}}.Make(ctx, j)
		if !hetzner.ActionFailed(err) || try == tries {
			return result, err
		}
		j.Warn("server %q was started again, because %s", s.name, err.Error())
	}
}

type powerOn struct{}

func (powerOn) String() string { return "start" }

func (powerOn) done(s seen) bool { return s.Status == hcloud.ServerStatusRunning }

func (powerOn) send(ctx context.Context, j *converge.Job, s *hcloud.Server) (converge.Sent, error) {
	return converge.Action(j.Client.Server.Poweron(ctx, s))
}

const labelValue = "true"

// setLabel returns the step that leaves the server with one of our own labels, or with "" none.
func (t target) setLabel(label string) converge.Step {
	return converge.Step{Change: setLabel{t, label}, Hidden: true}
}

type setLabel struct {
	target
	label string
}

func (setLabel) String() string { return "writing the label that lets an interrupted run be finished" }

func (l setLabel) Make(ctx context.Context, j *converge.Job) (converge.Result, error) {
	var current map[string]string
	if err := l.look(ctx, j, func(s seen) { current = s.Labels }); err != nil {
		return converge.Unchanged, err
	}
	labels := UserLabels(current)
	if l.label != "" {
		labels[l.label] = cmp.Or(current[l.label], labelValue)
	}
	if maps.Equal(labels, current) {
		return converge.Unchanged, nil
	}
	return request{l.target, update{labels: labels}}.Make(ctx, j)
}
