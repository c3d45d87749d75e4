package apply

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply/keep"
	"github.com/hstage/hstage/pkg/kube/internal/apply/plan"
	"github.com/hstage/hstage/pkg/kube/internal/manifest"
	"github.com/hstage/hstage/pkg/kube/internal/strategy"
)

// DefaultTimeout is how long a wait may last unless Options says otherwise.
const DefaultTimeout = 5 * time.Minute

// Options are a user's choices. The zero value is a plain apply with the default table.
type Options struct {
	Policy          strategy.Policy
	DryRun          bool
	Wait            bool          // until objects are ready, or gone
	Timeout         time.Duration // for each wait
	ApplySet        string        // if set, prune what an earlier run of this set applied
	Adopt           bool          // move objects of other sets into that one
	MakeNamespace   bool          // add the run's namespace to that set if it is missing, and delete it only then
	TakeOverFrom    []string      // field managers whose fields go if the manifest lacks them
	SpareShared     bool          // prune nothing that another stage needs, or that another set's objects are in or use
	AllowDataLoss   bool
	FailOnConflict  bool // instead of taking a field from its owner
	RerunFailed     bool // recreate a Job or a Pod that has failed
	NoHooks         bool
	RestartOnConfig bool            // restart the workloads that read a changed ConfigMap or Secret
	Rollback        bool            // wait, and undo a run that fails
	Selector        labels.Selector // if set, the objects of the input that count
	MustExist       bool            // fail the deletion of what is not there
	Progress        func(Progress)  // never called concurrently

	// Begun is called once the set's parent exists, before the members are written.
	Begun func(context.Context) error
}

func (o Options) forPlan(client *api.Client) plan.Options {
	var managers []string
	for _, name := range o.TakeOverFrom {
		managers = append(managers, client.ManagerAsRead(name))
	}
	return plan.Options{
		Options:   keep.Options{TakeOverFrom: managers, Adopt: o.Adopt},
		Namespace: client.Namespace, AllowDataLoss: o.AllowDataLoss, FailOnConflict: o.FailOnConflict,
		RerunFailed: o.RerunFailed, Wait: o.Wait || o.Rollback, DryRun: o.DryRun, RestartOnConfig: o.RestartOnConfig, Rollback: o.Rollback,
		SpareShared: o.SpareShared,
	}
}

// selected carries out Options.Selector.
func (o Options) selected(objects []manifest.Object) []manifest.Object {
	if o.Selector == nil {
		return objects
	}
	return slices.DeleteFunc(slices.Clone(objects), func(object manifest.Object) bool { return !o.Selector.Matches(labels.Set(object.GetLabels())) })
}

func (o Options) noneSelected() string {
	return fmt.Sprintf("no object of the input matches the selector %q", o.Selector)
}
