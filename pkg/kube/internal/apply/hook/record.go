package hook

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply/applyset"
	"github.com/hstage/hstage/pkg/kube/internal/apply/observe"
	"github.com/hstage/hstage/pkg/kube/internal/apply/write"
	"github.com/hstage/hstage/pkg/kube/internal/wave"
	"github.com/hstage/hstage/pkg/parallel"
)

// Record is the ConfigMap that says that a hook has yet to succeed. The hook's own object cannot tell: it
// may be that of the release before, or a policy may have deleted it.
type Record struct {
	api.Ref
	Stage wave.Stage
	Due   bool // the run needs it; any other is deleted

	of       int    // the hook's index in the input
	hook     string // for a person who finds the ConfigMap
	isNew    bool   // this run has made it
	uid      types.UID
	event    wave.Event
	replaces types.UID // the hook's object from before this release
}

// Records are those of one input.
type Records []Record

// Read returns a Record for each stage of each hook, whether it exists or not. namespace is the run's.
func Read(ctx context.Context, cluster observe.Cluster, input []observe.Object, namespace string) (records Records, _ error) {
	if i := slices.IndexFunc(input, func(o observe.Object) bool { return o.Hook != nil && o.Namespaced }); i >= 0 {
		namespace = input[i].Namespace
	}
	for i, o := range input {
		if o.Hook == nil {
			continue
		}
		for _, moment := range slices.CompactFunc(slices.Clone(o.Hook.Moments), func(a, b wave.Moment) bool { return a.Stage == b.Stage }) {
			name := o.In(o.Namespace, cmp.Or(o.Name, o.Want.GetGenerateName())).String()
			sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %d", o.Group, name, moment.Stage))
			ref := api.ConfigMaps.In(cmp.Or(o.Namespace, namespace), fmt.Sprintf("hstage-hook-%x", sum[:6]))
			records = append(records, Record{Ref: ref, Stage: moment.Stage, of: i, hook: name})
		}
	}
	return records, parallel.Each(records, parallel.Requests, func(i int, r Record) error {
		live, err := cluster.Get(ctx, r.Ref)
		if live != nil && live.GetDeletionTimestamp() == nil {
			data, _ := live.Object["data"].(map[string]any)
			records[i].uid, records[i].event, records[i].replaces = live.GetUID(), wave.Event(fmt.Sprint(data["event"])), types.UID(fmt.Sprint(data["replaces"]))
		}
		return r.wrap(err)
	})
}

func (r Record) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s, which records whether the hook %s has to run: %w", r.Ref, r.hook, err)
}

// Write stores the records that are due, and deletes the others. With a set's parent as owner, those in its
// namespace go with the set.
func (records Records) Write(ctx context.Context, client *api.Client, set *applyset.Set) (Records, error) {
	written := slices.Clone(records)
	return written, parallel.Each(records, parallel.Requests, func(i int, r Record) error {
		if !r.Due {
			written[i].uid = ""
			return r.delete(ctx, client)
		}
		body := r.body()
		if set != nil && set.UID != "" && set.Namespace == r.Namespace {
			body.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: set.Ref.Version, Kind: set.Kind, Name: set.Name, UID: set.UID}})
		}
		live, err := client.Apply(ctx, r.Ref, body, api.ForReal)
		if err == nil {
			written[i].uid, written[i].isNew = live.GetUID(), r.uid == ""
		}
		return r.wrap(err)
	})
}

// Check is the dry run of Write. It reports only a refusal, since a record's Namespace may come with the run.
func (records Records) Check(ctx context.Context, cluster observe.Cluster) error {
	return parallel.Each(records, parallel.Requests, func(_ int, r Record) error {
		if !r.Due {
			return nil
		}
		if _, err := cluster.Try(ctx, write.Create{Ref: r.Ref, Body: r.body()}); apierrors.IsForbidden(err) {
			return r.wrap(err)
		}
		return nil
	})
}

func (r Record) body() *api.Object {
	body := &api.Object{Object: map[string]any{"data": map[string]any{"hook": r.hook, "event": string(r.event), "replaces": string(r.replaces)}}}
	body.SetGroupVersionKind(r.GroupVersionKind)
	body.SetName(r.Name)
	return body
}

// Of returns the records of a stage.
func (records Records) Of(stage wave.Stage) Records {
	return slices.DeleteFunc(slices.Clone(records), func(r Record) bool { return r.Stage != stage })
}

// New returns the records that this run has made.
func (records Records) New() Records {
	return slices.DeleteFunc(slices.Clone(records), func(r Record) bool { return !r.isNew })
}

// Delete deletes those that exist.
func (records Records) Delete(ctx context.Context, client *api.Client) error {
	return parallel.Each(records, parallel.Requests, func(_ int, r Record) error { return r.delete(ctx, client) })
}

func (r Record) delete(ctx context.Context, client *api.Client) error {
	if r.uid == "" {
		return nil
	}
	_, err := client.Delete(ctx, r.Ref, r.uid, "", metav1.DeletePropagationBackground, api.ForReal)
	return r.wrap(err)
}
