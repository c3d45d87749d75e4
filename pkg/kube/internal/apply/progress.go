package apply

import (
	"cmp"
	"sync"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply/execute"
	"github.com/hstage/hstage/pkg/kube/internal/apply/plan"
	"github.com/hstage/hstage/pkg/kube/internal/apply/wait"
)

// Progress is where a run stands.
type Progress struct {
	Done, Total int
	Waiting     string // what for, if anything
	// Unready is not nil in a wait for several objects. One that has left it since the last call is ready, or gone.
	Unready []Unready
}

// Unready is an object that is waited for.
type Unready = wait.Unready

// newEnv returns what a real run works with, and a function that takes the total for its progress from a plan.
func newEnv(client *api.Client, options Options) (env execute.Env, count func(plan.Plan)) {
	var mu sync.Mutex
	var progress Progress
	tell := func(update func()) {
		mu.Lock()
		defer mu.Unlock()
		if update(); options.Progress != nil {
			options.Progress(progress)
		}
	}
	env = execute.Env{
		Waiter: wait.Waiter{
			Client: client, Timeout: cmp.Or(options.Timeout, DefaultTimeout),
			Tell: func(what string) { tell(func() { progress.Waiting, progress.Unready = what, nil }) },
			TellEach: func(all []Unready) {
				tell(func() { progress.Waiting, progress.Unready = "", append([]Unready{}, all...) })
			},
		},
		StepDone: func() { tell(func() { progress.Done, progress.Waiting, progress.Unready = progress.Done+1, "", nil }) },
	}
	client.OnShed(func() { env.Tell("the API server, which is shedding load") })
	return env, func(p plan.Plan) {
		mu.Lock()
		defer mu.Unlock()
		progress.Total = len(p.Steps) + len(p.Prunes)
	}
}
