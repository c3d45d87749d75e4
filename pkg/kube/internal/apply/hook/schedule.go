// Package hook decides which hooks a run runs, and records those that have yet to succeed.
package hook

import (
	"slices"

	"github.com/hstage/hstage/pkg/kube/internal/apply/observe"
	"github.com/hstage/hstage/pkg/kube/internal/apply/target"
	"github.com/hstage/hstage/pkg/kube/internal/ready"
	"github.com/hstage/hstage/pkg/kube/internal/wave"
)

// Schedule is what a run does about its hooks.
type Schedule struct {
	Event   wave.Event
	Runs    map[int][]wave.Run // by index in the input, in order
	Records Records
	// Unfinished means that a hook runs because its last run failed or was cut off.
	Unfinished bool
}

// Plan returns the hooks to run. changes tells whether the run changes anything else.
func Plan(input []observe.Object, records Records, changes bool) Schedule {
	s := Schedule{Event: eventOf(input), Runs: map[int][]wave.Run{}, Records: slices.Clone(records)}
	// The hooks of a stage are run together, since one may be another's ServiceAccount.
	unfinished := map[wave.Stage][]wave.Event{}
	for _, r := range records {
		o := input[r.of]
		if _, isFor := momentOf(o, r.Stage, r.event); isFor && (s.Event == wave.Upgrade || r.event == wave.Install) {
			unfinished[r.Stage] = append(unfinished[r.Stage], r.event)
		} else if _, isFor := momentOf(o, r.Stage, s.Event); isFor && HasFailed(o) {
			unfinished[r.Stage] = append(unfinished[r.Stage], s.Event)
		}
	}
	s.Unfinished = len(unfinished) > 0
	for i, r := range records {
		o, events := input[r.of], slices.Clone(unfinished[r.Stage])
		if changes {
			events = append(events, s.Event)
		}
		for _, event := range events {
			moment, isFor := momentOf(o, r.Stage, event)
			if !isFor {
				continue
			}
			// Work that was done before the present changes does not count for them.
			begun := r.uid != "" && o.Live != nil && o.Live.GetUID() != r.replaces
			run := wave.Run{Moment: moment, Resumed: begun && (!o.RunsOnce() || (!changes && !inEarlierStage(o, r.Stage)))}
			if s.Records[i].Due, s.Records[i].event = true, event; !run.Resumed && o.Live != nil {
				s.Records[i].replaces = o.Live.GetUID()
			}
			s.Runs[r.of] = append(s.Runs[r.of], run)
			break
		}
	}
	return s
}

// eventOf goes by Namespaces and CRDs only if there is nothing else: they precede an install, and outlast an uninstall.
func eventOf(input []observe.Object) wave.Event {
	others := slices.DeleteFunc(slices.Clone(input), func(o observe.Object) bool { return o.Hook != nil || o.LeftOut != "" })
	if contents := slices.DeleteFunc(slices.Clone(others), func(o observe.Object) bool { return o.Phase == target.Definitions }); len(contents) > 0 {
		others = contents
	}
	if slices.ContainsFunc(others, func(o observe.Object) bool { return o.Live != nil && !o.Terminating() }) {
		return wave.Upgrade
	}
	return wave.Install
}

func momentOf(o observe.Object, stage wave.Stage, event wave.Event) (wave.Moment, bool) {
	for _, moment := range o.Hook.Moments {
		if moment.Stage == stage && slices.Contains(moment.Events, event) {
			return moment, true
		}
	}
	return wave.Moment{}, false
}

func inEarlierStage(o observe.Object, stage wave.Stage) bool { return o.Hook.Moments[0].Stage < stage }

// HasFailed reports whether a hook's object has ended in failure.
func HasFailed(o observe.Object) bool {
	return o.Live != nil && ready.Of(o.Live, o.Resource).State == ready.Failed
}

// IsRunning reports whether a hook's Job or Pod has yet to end.
func IsRunning(o observe.Object) bool {
	return o.Live != nil && o.RunsOnce() && ready.ToEnd(o.Live, o.Resource).State == ready.Pending
}
