package converge

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
)

// maxJobs is how many resources are worked on at once. They mostly wait, and the client bounds their requests.
const maxJobs = 500

// Execute carries out the plans, unless one has Failed. Independent ones run at once. Those that take a
// resource out of service take Turns, and the first failure in a group halts the rest of it. Any other
// failure halts only what depends on it.
func (r *Run) Execute(ctx context.Context) {
	if r.Failed() {
		return
	}
	for _, o := range r.Outcomes {
		o.Warnings = slices.Clone(o.Plan.Warnings)
	}
	s := newSchedule(r)
	finished := make(chan *Outcome)
	for waited, started := false, 0; ; waited = true {
		for _, o := range s.begin() {
			started++
			job := &Job{Outcome: o, Client: r.client, IDs: &r.ids, run: r, priority: started}
			group := s.groupOf[o]
			planAgain := group != nil && waited || r.Recheck && o.Plan.Has(Disrupts|Deletes|LosesData|Wipes)
			go func() {
				defer func() { finished <- o }()
				job.execute(ctx, planAgain, group.halt)
			}()
		}
		if s.running == 0 {
			return
		}
		o := <-finished
		s.end(o)
		if r.Finished != nil {
			r.Finished(o)
		}
	}
}

// Predict fills the Outcomes as Execute would, and writes nothing.
func (r *Run) Predict() {
	if r.Failed() {
		return
	}
	for _, o := range r.Outcomes {
		o.Changes, o.Warnings = o.Plan.Changes(), o.Plan.Warnings
	}
}

// Keep drops all outcomes but those that are wanted, and those that they wait for.
func (r *Run) Keep(wanted func(Resource) bool) {
	kept := map[*Outcome]bool{}
	for _, o := range slices.Backward(r.Outcomes) {
		if kept[o] = kept[o] || wanted(o.Resource); kept[o] {
			for _, need := range o.needs {
				kept[need] = true
			}
		}
	}
	r.Outcomes = slices.DeleteFunc(r.Outcomes, func(o *Outcome) bool { return !kept[o] })
}

// Postpone takes the steps from each outcome for which there is a reason, and from those that wait for it. The
// reason becomes their warning.
func (r *Run) Postpone(reason func(Resource) error) {
	reasons := map[*Outcome]error{}
	for _, o := range r.Outcomes {
		why := reason(o.Resource)
		for _, need := range o.needs {
			why = cmp.Or(why, reasons[need])
		}
		if why != nil && len(o.Plan.Steps) > 0 {
			reasons[o], o.Plan = why, Plan{Address: o.Plan.Address, Warnings: []error{why}}
		}
	}
}

// takesTurns leaves deletions out, as nothing comes back from those, unless they name a group.
func takesTurns(p Plan) bool {
	return p.LeftOff || p.Has(Disrupts) && (!p.Ends() || p.Turns.Group != "")
}

// group is the plans that take the same Turns. Only halted is shared with the jobs.
type group struct {
	room   int
	halted atomic.Bool // one has failed; set before it recovers
}

func (g *group) halt() {
	if g != nil {
		g.halted.Store(true)
	}
}

// schedule says which plans may begin.
type schedule struct {
	waiting    []*Outcome
	running    int
	unfinished map[*Outcome]bool
	groupOf    map[*Outcome]*group // only for those that take turns
}

func newSchedule(r *Run) *schedule {
	s := &schedule{unfinished: map[*Outcome]bool{}, groupOf: map[*Outcome]*group{}}
	groups := map[Turns]*group{}
	var leftOff, rest []*Outcome
	for _, o := range r.Outcomes {
		switch {
		case len(o.Plan.Steps) == 0:
			continue
		case o.Plan.LeftOff:
			leftOff = append(leftOff, o)
		default:
			rest = append(rest, o)
		}
		s.unfinished[o] = true
		if turns := o.Plan.Turns; takesTurns(o.Plan) {
			if groups[turns] == nil {
				groups[turns] = &group{room: max(turns.Serial, 1)}
			}
			s.groupOf[o] = groups[turns]
		}
	}
	s.waiting = slices.Concat(leftOff, rest)
	return s
}

// begin returns the plans that may begin now, and counts them as running. It halts those that never may.
func (s *schedule) begin() (begun []*Outcome) {
	for again := true; again; {
		again = false
		s.waiting = slices.DeleteFunc(s.waiting, func(o *Outcome) bool {
			g := s.groupOf[o]
			if s.running >= maxJobs || g != nil && g.room == 0 || slices.ContainsFunc(o.needs, func(need *Outcome) bool { return s.unfinished[need] }) {
				return false
			}
			o.Halted = g != nil && g.halted.Load() || slices.ContainsFunc(o.needs, failed)
			if o.Halted {
				s.unfinished[o], again = false, true // one that was passed over may have waited for it
				return true
			}
			s.running, begun = s.running+1, append(begun, o)
			if g != nil {
				g.room--
			}
			return true
		})
	}
	return begun
}

func (s *schedule) end(o *Outcome) {
	s.running, s.unfinished[o] = s.running-1, false
	if s.groupOf[o] != nil {
		s.groupOf[o].room++
	}
}

func failed(o *Outcome) bool { return o.Err != nil || o.Halted }
