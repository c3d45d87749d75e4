package guard

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply/observe"
	"github.com/hstage/hstage/pkg/kube/internal/apply/target"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
	"github.com/hstage/hstage/pkg/parallel"
)

// Future is how the cluster will differ from now by the time of a prune.
type Future struct {
	Wanted   []*api.Object       // will exist like this
	Outdated sets.Set[types.UID] // workloads that will no longer be as they are
	Ending   sets.Set[types.UID] // whose present Pods will go
}

// workloads are the kinds that are searched for references. Pods come last, as their owner is the better name.
var workloads = []schema.GroupKind{kinds.Deployment, kinds.StatefulSet, kinds.DaemonSet, kinds.CronJob, kinds.Job, kinds.Pod}

// Users returns, for the objects among ids that something needs, why they have to stay. Such a Pod could not
// start again.
func Users(ctx context.Context, cluster observe.Cluster, ids sets.Set[target.ID], future Future) map[target.ID]error {
	reasons := map[target.ID]error{}
	note := func(user *api.Object) {
		for _, id := range needed(user, ids) {
			reasons[id] = cmp.Or(reasons[id], stillUses(user))
		}
	}
	for _, user := range future.Wanted {
		note(user)
	}
	namespaces := sets.New[string]()
	for id := range ids {
		if reasons[id] == nil && id.Namespace != "" {
			namespaces.Insert(id.Namespace)
		}
	}
	for _, namespace := range sets.List(namespaces) {
		users, err := liveUsers(ctx, cluster, namespace, ids, future)
		for _, user := range users {
			note(user)
		}
		for id := range ids {
			if id.Namespace == namespace && err != nil {
				reasons[id] = cmp.Or(reasons[id], err)
			}
		}
	}
	return reasons
}

func stillUses(user *api.Object) error {
	return fmt.Errorf("%s still uses it", refOf(user))
}

func needed(user *api.Object, among sets.Set[target.ID]) (ids []target.ID) {
	for _, use := range target.Uses(user) {
		if !use.Optional && among.Has(use.ID) {
			ids = append(ids, use.ID)
		}
	}
	return ids
}

func liveUsers(ctx context.Context, cluster observe.Cluster, namespace string, ids sets.Set[target.ID], future Future) ([]*api.Object, error) {
	found := make([][]*api.Object, len(workloads))
	err := parallel.Each(workloads, parallel.Requests, func(i int, kind schema.GroupKind) error {
		objects, err := cluster.List(ctx, kind, namespace, "")
		switch {
		case apierrors.IsForbidden(err) && kind == kinds.Pod:
			return dataLoss("a Pod may still use it, and this user may not list Pods")
		case err != nil && !apierrors.IsForbidden(err):
			return unknown(err, "a %s uses it", kind.Kind)
		}
		for _, object := range objects {
			if len(needed(object, ids)) == 0 || finished(object) || future.Outdated.Has(object.GetUID()) {
				continue
			}
			if ends, err := descends(ctx, cluster, object, future.Ending, sets.New[types.UID]()); err != nil {
				return unknown(err, "%s %s will still use it", kind.Kind, object.GetName())
			} else if !ends {
				found[i] = append(found[i], object)
			}
		}
		return nil
	})
	return slices.Concat(found...), err
}

// finished reports whether a workload will start no container again.
func finished(object *api.Object) bool {
	phase, _, _ := unstructured.NestedString(object.Object, "status", "phase")
	ended := func(c batchv1.JobCondition) bool {
		return (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed) && c.Status == corev1.ConditionTrue
	}
	return object.GetDeletionTimestamp() != nil || phase == string(corev1.PodSucceeded) || phase == string(corev1.PodFailed) ||
		(object.GetKind() == kinds.Job.Kind && slices.ContainsFunc(api.As[batchv1.Job](object).Status.Conditions, ended))
}
