package converge_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/pkg/resource"
	"github.com/hstage/hstage/pkg/resource/network"
	"github.com/hstage/hstage/pkg/resource/volume"
	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/simtest"
)

// project is an empty simulated project under a simulated clock.
type project struct {
	*testing.T
	cloud  *simtest.Cloud
	client *hetzner.Client
}

func inProject(t *testing.T, test func(project)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		cloud, dial := simtest.StartInMemory(t, sim.Options{ActionTime: 2 * time.Second})
		client, err := hetzner.New(hetzner.Options{Token: cloud.Token, Endpoint: cloud.URL, Dial: dial})
		bed.Must(t, err)
		defer client.Close()
		test(project{t, cloud, client})
	})
}

// run returns a line for each resource: its changes, or why it has none.
func (p project) run(preview bool, resources ...converge.Resource) (lines []string) {
	p.Helper()
	run, err := converge.Prepare(p.Context(), p.client, resources, converge.Options{Timeout: time.Hour})
	bed.Must(p, err)
	if preview {
		run.Predict()
	} else {
		run.Execute(p.Context())
	}
	for _, o := range run.Outcomes {
		switch {
		case o.Halted:
			lines = append(lines, fmt.Sprint(o.Resource, ": halted"))
		case o.Err != nil:
			lines = append(lines, fmt.Sprint(o.Resource, ": failed: ", o.Err))
		case o.Changes != nil:
			lines = append(lines, fmt.Sprint(o.Resource, ": ", strings.Join(o.Changes, ", ")))
		}
	}
	return lines
}

// scripted gives its plans one after another, as for a project that others change.
type scripted struct{ plans *[][]converge.Step }

func (scripted) String() string { return "it" }

func (s scripted) Plan(*converge.View) (converge.Plan, error) {
	steps := (*s.plans)[0]
	*s.plans = (*s.plans)[1:]
	return converge.Plan{Steps: steps}, nil
}

func TestWhatBecomesOfSteps(t *testing.T) {
	ending := func(name string, effect converge.Effect, err error) converge.Step {
		return converge.Do(name, effect, func(context.Context, *converge.Job) error { return err })
	}
	type steps = []converge.Step
	moved := ending("label", 0, converge.ErrMoved)
	for name, c := range map[string]struct {
		plans [][]converge.Step
		want  string
	}{
		"a new plan may add what is harmless": {[]steps{{moved}, {ending("rename", 0, nil)}}, "it: rename"},
		"and keep an agreed stop":             {[]steps{{moved, ending("stop", converge.Disrupts, nil)}, {ending("stop", converge.Disrupts, nil)}}, "it: stop"},
		"but add no stop":                     {[]steps{{moved}, {ending("stop", converge.Disrupts, nil)}}, `did not include the step "stop"`},
		"and no deletion":                     {[]steps{{moved}, {ending("delete", converge.Deletes, nil)}}, `did not include the step "delete"`},
		"planning again ends":                 {[]steps{{moved}, {moved}, {moved}, {moved}}, "failed: label: the project has changed"},
		"a panic is an error": {[]steps{{converge.Do("label", 0, func(context.Context, *converge.Job) error { panic("boom") })}},
			"failed: label: hstage hit a bug (boom)"},
	} {
		t.Run(name, func(t *testing.T) {
			inProject(t, func(p project) { bed.Mentions(p, strings.Join(p.run(false, scripted{&c.plans}), "\n"), c.want) })
		})
	}
}

func TestAStepThatIsPlannedAgainKeepsTheRecoveryOfBothPlans(t *testing.T) {
	var recovered []string
	failing := func(err error, recoveries ...string) []converge.Step {
		step := converge.Do("assign", 0, func(context.Context, *converge.Job) error { return err })
		for _, name := range recoveries {
			step.Recover = append(step.Recover, converge.Do(name, 0, func(context.Context, *converge.Job) error {
				recovered = append(recovered, name)
				return nil
			}))
		}
		return []converge.Step{step}
	}
	plans := [][]converge.Step{failing(converge.ErrMoved, "undo", "both"), failing(errors.New("refused"), "both", "start")}
	inProject(t, func(p project) {
		bed.Equal(p, "the run", p.run(false, scripted{&plans}), []string{"it: failed: assign: refused"})
		bed.Equal(p, "recovery", recovered, []string{"undo", "both", "start"})
	})
}

func TestNothingIsWrittenOrPredictedWhileAPlanHasFailed(t *testing.T) {
	inProject(t, func(p project) {
		for _, preview := range []bool{true, false} {
			bed.Equal(p, "the run", p.run(preview, network.Spec{Identity: resource.Identity{Name: "main"}, IPRange: "10.0.0.0/16"},
				volume.Spec{Identity: resource.Identity{Name: "data"}, Size: new(10), Server: new("db")}),
				[]string{`volume "data": failed: resource (server) does not exist: db`})
		}
		bed.Equal(p, "writes", len(p.cloud.Writes()), 0)
	})
}
