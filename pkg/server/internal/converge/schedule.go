package converge

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hstage/hstage/pkg/server/internal/observe"
	"github.com/hstage/hstage/pkg/server/internal/plan"
	"github.com/hstage/hstage/pkg/server/internal/spec"
)

// schedule says when each job may run. All run at once, but for two things: those that take a server out
// of service take turns, and those that leave a private address to chance wait for those that do not.
type schedule struct {
	free, rolling []*turn
	left          time.Duration // the time that each has once its turn comes
	halted        atomic.Bool   // one of rolling has failed

	// For pin.
	project *observe.Project
	pinning sync.Mutex // guards ledger
	ledger  *plan.Ledger
}

type turn struct {
	*job
	rank    int
	rolling bool
	after   []*turn

	seated  chan struct{} // closed when it has the particular addresses that it asks for, or never will
	gaveUp  bool          // it never will
	closing sync.Once
}

func newSchedule(jobs []*job, ledger *plan.Ledger, project *observe.Project, left time.Duration) *schedule {
	s := &schedule{left: left, project: project, ledger: ledger}
	var particular []*turn
	for _, j := range jobs {
		t := &turn{job: j, rank: ledger.Rank(j.Plan), rolling: j.interrupted() || j.Plan.Disrupts(), seated: make(chan struct{})}
		switch {
		case j.interrupted():
			s.rolling = slices.Insert(s.rolling, 0, t) // it is out of service already
		case t.rolling:
			s.rolling = append(s.rolling, t)
		case len(j.Plan.Steps) > 0:
			s.free = append(s.free, t)
		}
		if slices.ContainsFunc(j.Plan.Steps, plan.Step.Particular) {
			particular = append(particular, t)
		}
	}
	for _, t := range slices.Concat(s.free, s.rolling) {
		if t.rank > 0 {
			t.after = slices.DeleteFunc(slices.Clone(particular), func(other *turn) bool { return other.rank >= t.rank })
		}
	}
	// None may hold a turn while it waits for one behind it.
	slices.SortStableFunc(s.rolling, func(a, b *turn) int { return cmp.Compare(a.rank, b.rank) })
	return s
}

func (s *schedule) run(ctx context.Context, serial int) {
	var group sync.WaitGroup
	for _, t := range s.free {
		group.Go(func() { s.take(ctx, t) })
	}
	slots := make(chan struct{}, serial)
	for _, t := range s.rolling {
		slots <- struct{}{}
		group.Go(func() {
			s.take(ctx, t)
			<-slots
		})
	}
	group.Wait()
}

func (s *schedule) take(ctx context.Context, t *turn) {
	defer t.settleSeats(false)
	unclaimed := false // an address that another asks for is still free
	for _, other := range t.after {
		<-other.seated
		unclaimed = unclaimed || other.gaveUp
	}
	if t.Halted = t.rolling && s.halted.Load(); t.Halted {
		return
	}
	t.Err = observe.Safely(func() error {
		if unclaimed {
			if err := s.pin(ctx, t.job); err != nil {
				return err
			}
		}
		return t.run(ctx, s.left, func(rest []plan.Step, err error) {
			// This is before the server is mended, so that no other is stopped meanwhile.
			if err != nil && t.rolling {
				s.halted.Store(true)
			}
			if err == nil && !slices.ContainsFunc(rest, plan.Step.Particular) {
				t.settleSeats(true)
			}
		})
	})
}

// pin plans a job anew, with addresses of our choosing where Hetzner's choice could be the one that a
// failed server will ask for again in the next run.
func (s *schedule) pin(ctx context.Context, j *job) error {
	ctx, cancel := j.runner.within(ctx, s.left)
	defer cancel()
	occupants, err := s.project.Occupants(ctx)
	if err != nil {
		return err
	}
	if j.Want.Networks, err = s.choose(j, occupants); err == nil {
		j.Plan, err = j.makePlan(ctx, s.project, j.Want)
	}
	return err
}

func (s *schedule) choose(j *job, occupants plan.Occupants) ([]spec.Attachment, error) {
	s.pinning.Lock()
	defer s.pinning.Unlock()
	return s.ledger.Pin(j.Plan, j.Want.Networks, j.Networks, occupants)
}

func (t *turn) settleSeats(taken bool) {
	t.closing.Do(func() {
		t.gaveUp = !taken
		close(t.seated)
	})
}
