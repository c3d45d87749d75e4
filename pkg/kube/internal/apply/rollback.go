package apply

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hstage/hstage/pkg/kube/internal/apply/execute"
	"github.com/hstage/hstage/pkg/kube/internal/apply/plan"
	"github.com/hstage/hstage/pkg/kube/internal/apply/refusal"
	"github.com/hstage/hstage/pkg/kube/internal/apply/rollback"
	"github.com/hstage/hstage/pkg/kube/internal/apply/target"
)

// rollBack undoes a run that has failed with err, and adds how that went to its report and its error.
func rollBack(ctx context.Context, env execute.Env, p plan.Plan, madeSet bool, report Report, err error) (Report, error) {
	env.Tell("the rollback")
	outcomes, undoErr := rollback.Run(ctx, env, p, madeSet)
	errs := []error{err, undoErr}
	for i, result := range report.Results {
		cause, changed := outcomes[target.IDOf(result.step.Ref)]
		if !changed || !result.Changed {
			continue
		}
		note := "rolled back"
		if cause != nil {
			note = "not rolled back: " + refusal.Explain(cause, report.Secrets, result.step.Want, result.step.Before)
			errs = append(errs, fmt.Errorf("%s: %s", result.Ref, note))
		}
		report.Results[i].RolledBack = cause == nil
		report.Results[i].Message = strings.TrimPrefix(result.Message+"; "+note, "; ")
		if result.Action != Failed { // it is advice for a change that was to stay
			report.Results[i].Remedy.Settings = nil
		}
	}
	switch {
	case len(outcomes) == 0:
		errs = append(errs, errors.New("the run changed nothing, so there is nothing to roll back"))
	case outcomes.Complete():
		errs = append(errs, errors.New("the run was rolled back"))
	default:
		errs = append(errs, errors.New("the run was rolled back, except for the changes named above"))
	}
	return report, errors.Join(errs...)
}
