package teardown

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hstage/hstage/pkg/hetzner/price"
	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply"
	"github.com/hstage/hstage/pkg/kube/internal/apply/wait"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/spec"
	"github.com/hstage/hstage/pkg/kube/internal/manifest"
	"github.com/hstage/hstage/pkg/kube/internal/nodes/fleet"
)

// Replacement removes servers of one pool, one at a time, so that the autoscaler makes new ones.
type Replacement struct {
	*Teardown
	Group string
	// Chosen says which servers go. Resumed is true if an earlier run has not finished, whose rest goes in any case.
	Chosen func(m Machine, resumed bool) bool
}

// journal is what a run that is cut off leaves to the next, in a ConfigMap.
type journal struct {
	servers []string // the ids of those that go; their successors must not
	owners  []string // the uids of the controllers whose Pods have been moved
}

func (r Replacement) journalRef() api.Ref {
	return resource("", "ConfigMap", true).In(r.File.Autoscaler.Namespace, spec.Name+"-replace-"+r.Group)
}

func (r Replacement) write(ctx context.Context, j journal) error {
	object := apply.Named(r.journalRef(), "")
	object.Object["data"] = map[string]any{"servers": strings.Join(j.servers, " "), "owners": strings.Join(j.owners, " ")}
	_, err := r.Cluster.Apply(ctx, r.journalRef(), &object.Unstructured, api.ForReal)
	return err
}

// Run returns a Report with an error too.
func (r Replacement) Run(ctx context.Context) (report Report, _ error) {
	r.WithNodes = true
	stored, err := r.Cluster.Get(ctx, r.journalRef())
	if err != nil {
		return report, err
	}
	var j journal
	if stored != nil {
		data := api.As[corev1.ConfigMap](stored).Data
		j = journal{strings.Fields(data["servers"]), strings.Fields(data["owners"])}
	}
	_, machines, err := r.left(ctx, func(m Machine) bool { return j.has(m) || r.Chosen(m, stored != nil) })
	if err = errors.Join(err, r.checkDeletable(machines)); err != nil || len(machines) == 0 && stored == nil {
		return report, err
	}
	for _, m := range machines {
		if r.DryRun {
			report.Results = append(report.Results, apply.Result{Ref: servers.In("", m.Name()), Action: apply.Deleted, Changed: true, Message: fmt.Sprintf("in its turn, after a drain of %d Pods", len(m.Pods))})
		}
		if m.Server != nil && !j.has(m) {
			j.servers = append(j.servers, strconv.FormatInt(m.Server.ID, 10))
		}
	}
	if r.DryRun {
		return report, nil
	}
	if len(machines) > 0 {
		prices, _ := price.Read(ctx, r.Hetzner) // only for the question
		if err := r.Confirm(ctx, machines, prices); err != nil {
			return report, err
		}
	}
	if err := r.removeInTurn(ctx, j, &report); err != nil {
		return report, fmt.Errorf("%w\nthe rest is untouched, and the same command goes on from here", err)
	}
	_, err = apply.Delete(ctx, r.Cluster, []manifest.Object{apply.Named(r.journalRef(), "replace")}, apply.Options{})
	return report, err
}

func (j journal) has(m Machine) bool {
	return slices.Contains(j.servers, strconv.FormatInt(m.Server.ID, 10))
}

// left returns the pool's machines that go, beginning with one that a run has begun on.
func (r Replacement) left(ctx context.Context, goes func(Machine) bool) (*fleet.Fleet, []Machine, error) {
	pools, all, err := r.readMachines(ctx)
	var begun, rest []Machine
	for _, m := range all {
		switch {
		case m.Node != nil && m.Node.Annotations[drainedAnnotation] == r.Group:
			begun = append(begun, m)
		case m.Server != nil && fleet.Group(m.Server) == r.Group && goes(m):
			rest = append(rest, m)
		}
	}
	return pools, append(begun, rest...), err
}

func (r Replacement) removeInTurn(ctx context.Context, j journal, report *Report) error {
	for {
		pools, machines, err := r.left(ctx, j.has)
		if err != nil {
			return err
		}
		if len(machines) == 0 || machines[0].Node == nil || machines[0].Node.Annotations[drainedAnnotation] == "" {
			if waited, err := r.awaitPods(ctx, j.owners); err != nil || len(machines) == 0 {
				return err
			} else if waited {
				continue // the autoscaler may have removed servers meanwhile
			}
		}
		for _, pod := range machines[0].Pods {
			if owner := metav1.GetControllerOf(&pod); owner != nil && isReady(&pod) && !slices.Contains(j.owners, string(owner.UID)) {
				j.owners = append(j.owners, string(owner.UID))
			}
		}
		if err := cmp.Or(r.checkDeletable(machines[:1]), r.write(ctx, j)); err != nil {
			return err
		}
		before, err := r.podsOf(ctx, j.owners)
		if err != nil {
			return err
		}
		if err := r.deleteMachines(ctx, &plan{fleet: pools, machines: machines[:1]}, report); err != nil {
			return err
		}
		// A successor that is yet to be created is not waited for by awaitPods. An owner may also want fewer now.
		if _, err := api.Poll(ctx, min(r.Timeout, wait.ControllerLag), func() (bool, error) {
			now, err := r.podsOf(ctx, j.owners)
			return len(now) >= len(before), err
		}); err != nil {
			return err
		}
	}
}

// podsOf returns those of the owners that have not ended and are not being deleted.
func (r Replacement) podsOf(ctx context.Context, owners []string) ([]corev1.Pod, error) {
	var pods *corev1.PodList
	if err := api.Retry(ctx, func() (err error) {
		pods, err = r.Typed.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: fleet.Unfinished})
		return err
	}); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
		owner := metav1.GetControllerOf(&pod)
		return owner == nil || !slices.Contains(owners, string(owner.UID)) || pod.DeletionTimestamp != nil
	}), nil
}

// awaitPods waits until all Pods of the owners are ready.
func (r Replacement) awaitPods(ctx context.Context, owners []string) (waited bool, _ error) {
	var late string
	ready, err := api.Poll(ctx, r.Timeout, func() (bool, error) {
		pods, err := r.podsOf(ctx, owners)
		for _, pod := range pods {
			if !isReady(&pod) {
				late = pod.Namespace + "/" + pod.Name
				r.Waiting(late + " to run again")
				return false, nil
			}
		}
		return true, err
	})
	if err == nil && !ready {
		err = fmt.Errorf("the Pod %s is not ready after %s; `autoscaler status` may say why", late, r.Timeout)
	}
	return late != "", err
}

func isReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue })
}
