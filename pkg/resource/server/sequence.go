package server

import (
	"fmt"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
)

func finalStatus(f facts) hcloud.ServerStatus {
	switch state := f.want.State; {
	case state == Stopped:
		return hcloud.ServerStatusOff
	case state == Started, state == Restarted, hasLabel(f.server, ResumeLabel), f.want.Replace != nil:
		return hcloud.ServerStatusRunning
	case startedByChange(f):
		return hcloud.ServerStatusOff
	}
	return f.server.Status
}

func mayStop(f facts) bool {
	return isOff(f.server) || f.want.AllowStop || f.want.State == Stopped || startedByChange(f)
}

// power is what an update does to a server's power.
type power struct {
	stop, start bool
	label       string // ResumeLabel or HaltLabel, if the run after a crash needs one
}

func planPower(f facts, d *draft) (p power, err error) {
	if d.needsOff != nil && !mayStop(f) {
		return p, AllowStop.For(hetzner.Refuse(hcloud.ErrorCodeServerNotStopped, "server %q must be off to %s", f.server.Name, d.needsOff))
	}
	off, endsOff, state := isOff(f.server), d.after.Status == hcloud.ServerStatusOff, f.want.State
	p.stop = !off && (d.needsOff != nil || endsOff || state == Restarted || state == Rebuild && (writesToVolumes(f.server) || f.want.Replace != nil))
	p.start = !endsOff && (p.stop || off || d.disk != nil)
	switch {
	case p.start && (!off || f.want.isNew || hasLabel(f.server, ResumeLabel)):
		p.label = ResumeLabel
	case endsOff && d.disk != nil && state != Stopped:
		p.label = HaltLabel
	}
	return p, nil
}

// sequence turns the draft's edits into steps, with the changes of power between them.
func sequence(f facts, d *draft) error {
	// This comes first, since allowing a stop would not help. A server that is cut off already may still be changed.
	if d.before.connected() || isOff(f.server) || f.want.State == Restarted || d.disk != nil {
		if err := checkBootable(f, d); err != nil {
			return err
		}
	}
	p, err := planPower(f, d)
	if err != nil {
		return err
	}
	planRescue(f, d, p.start || d.disk != nil)

	s, recovery := targetOf(f), converge.Step{}
	switch p.label {
	case ResumeLabel:
		recovery = resumeStep(f, d)
	case HaltLabel:
		recovery = converge.Step{Change: clearHalt{s}, Hidden: true}
	}
	d.LeftOff = p.start && isOff(f.server) && hasLabel(f.server, ResumeLabel)
	if p.start && !isOff(f.server) {
		d.Steps = append(d.Steps, awaitPeers(f)...)
	}
	if f.want.isNew && p.label != "" && !hasLabel(f.server, p.label) {
		d.Steps = append(d.Steps, s.setLabel(p.label)) // or a failed attachment would leave it off for good
	}
	for _, e := range d.early {
		// A server that has never booted must not do so without its network.
		if _, isAttach := e.action.(attach); d.LeftOff && !isAttach {
			d.Steps = append(d.Steps, recoverWith(recovery, s.step(e))...)
		} else {
			d.Steps = append(d.Steps, s.step(e))
		}
	}
	d.Steps = append(d.Steps, recoverWith(recovery, aroundTheStop(f, d, p)...)...)
	for _, e := range d.late {
		d.Steps = append(d.Steps, s.step(e))
	}

	d.LeftOff = d.LeftOff || awaitsReady(f, p) && hasLabel(f.server, ResumeLabel)
	d.after.Restarted = p.stop && p.start
	if d.after.Status == hcloud.ServerStatusOff && f.want.State == Present {
		d.Warnings = append(d.Warnings, ChoosePower.For(fmt.Errorf("server %q is off, and is left off", d.after.Name)))
	}
	return nil
}

// aroundTheStop returns the steps from setting our label to removing it.
func aroundTheStop(f facts, d *draft, p power) (steps []converge.Step) {
	s, edits := targetOf(f), slices.Concat(d.offline, d.disk)
	if f.want.Replace != nil && f.want.State == Rebuild {
		steps = append(steps, announceReplacement(f))
	}
	if p.label != "" {
		steps = append(steps, s.setLabel(p.label))
	}
	if p.stop {
		var purpose []condition
		for _, e := range edits {
			purpose = append(purpose, e.action)
		}
		if f.want.State == Restarted {
			purpose = append(purpose, restarted{f.history.newest()})
		}
		if !p.start {
			purpose = nil // being off is the purpose
		}
		steps = append(steps, stopSteps(f, d, purpose)...)
	}
	for _, e := range edits {
		step := s.step(e)
		step.CheckFirst = true
		steps = append(steps, step)
	}
	if conditional := !p.stop && !isOff(f.server); p.start {
		steps = append(steps, converge.Step{Change: start{s, conditional}, Conditional: conditional})
	} else if d.disk != nil {
		for _, step := range stopSteps(f, &draft{}, nil) {
			step.Effect, step.Conditional = 0, true
			steps = append(steps, step)
		}
	}
	if awaitsReady(f, p) { // while it has our label, so that the run after a crash waits too
		steps = append(steps, converge.Step{Change: awaitReady{s, *f.want.Ready}, Hidden: !p.start, Outside: true})
	}
	if p.label != "" || hasLabel(f.server, ResumeLabel) || hasLabel(f.server, HaltLabel) {
		steps = append(steps, s.setLabel(""))
	}
	return steps
}

// recoverWith adds recovery, unless it is empty, to each of steps.
func recoverWith(recovery converge.Step, steps ...converge.Step) []converge.Step {
	for i := range steps {
		if recovery.Change != nil {
			steps[i].Recover = append(steps[i].Recover, recovery)
		}
	}
	return steps
}
