package apply

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply/applyset"
	"github.com/hstage/hstage/pkg/kube/internal/apply/guard"
	"github.com/hstage/hstage/pkg/kube/internal/apply/observe"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
	"github.com/hstage/hstage/pkg/kube/internal/manifest"
	"github.com/hstage/hstage/pkg/yamlsyntax"
)

// madeForAnnotation names the set for which a Namespace was made, and with which it is deleted.
const madeForAnnotation = "hstage/made-for"

// Named returns an object that has only its name, as for Delete. source stands for its file in a message.
func Named(ref api.Ref, source string) manifest.Object {
	object := manifest.Object{Position: yamlsyntax.Position{File: source}}
	object.SetGroupVersionKind(ref.GroupVersionKind)
	object.SetNamespace(ref.Namespace)
	object.SetName(ref.Name)
	return object
}

// withNamespace carries out Options.MakeNamespace.
func withNamespace(ctx context.Context, client *api.Client, objects []manifest.Object, options Options) ([]manifest.Object, error) {
	if !options.MakeNamespace {
		return objects, nil
	}
	ref := api.Namespaces.In("", client.Namespace)
	switch live, err := client.Get(ctx, ref); {
	case apierrors.IsForbidden(err), live != nil && live.GetAnnotations()[madeForAnnotation] != options.ApplySet:
		return objects, nil
	case err != nil:
		return nil, err
	}
	objects = slices.Clone(objects)
	at := slices.IndexFunc(objects, func(o manifest.Object) bool {
		return o.GroupVersionKind().GroupKind() == kinds.Namespace && o.GetName() == ref.Name
	})
	if at < 0 {
		at, objects = 0, slices.Insert(objects, 0, Named(ref, "the set "+options.ApplySet))
	}
	objects[at].Unstructured = *objects[at].DeepCopy()
	objects[at].SetAnnotations(labels.Merge(objects[at].GetAnnotations(), labels.Set{madeForAnnotation: options.ApplySet}))
	return objects, nil
}

// DeleteSet prunes all members of Options.ApplySet, and then deletes its parent, unless a member stays.
// One that another stage has too moves to that stage's set.
func DeleteSet(ctx context.Context, client *api.Client, options Options) (Report, error) {
	parent, home := api.Secrets.In(client.Namespace, options.ApplySet), api.Namespaces.In("", client.Namespace)
	dropped, err := dropNeeds(ctx, client, parent, options)
	if err != nil {
		return refuse(ctx, err)
	}
	report, err := pruneAll(ctx, client, options)
	// No prune takes the parent's Namespace, so that is no reason for the set to stay.
	onlyHoldsParent := func(r Result) bool {
		return r.Action == Skipped && r.GroupKind() == kinds.Namespace && r.Name == home.Name && !errors.As(r.step.Reason, new(guard.ContentsError))
	}
	if err != nil || report.overtaken || slices.ContainsFunc(report.Results, func(r Result) bool { return r.Action == Skipped && !onlyHoldsParent(r) }) {
		report.Results = append(report.Results, dropped...)
		if err == nil {
			report.Warnings = append(report.Warnings, fmt.Sprintf("the set %s stays, since not all of its members were deleted", options.ApplySet))
		}
		return report, err
	}
	last := []api.Ref{parent}
	if slices.ContainsFunc(report.Results, onlyHoldsParent) {
		if goes, err := namespaceGoes(ctx, client, home, options); err != nil {
			return report, err
		} else if goes { // first, since only the parent shows that it is a member
			last, report.Results = []api.Ref{home, parent}, slices.DeleteFunc(report.Results, onlyHoldsParent)
			options.AllowDataLoss = true // namespaceGoes has checked
		}
	}
	for _, ref := range last {
		end, err := Delete(ctx, client, []manifest.Object{Named(ref, "the set "+options.ApplySet)}, options)
		if report.Results = append(report.Results, slices.DeleteFunc(end.Results, func(r Result) bool { return r.Action == Unchanged })...); err != nil {
			return report, err
		}
	}
	return report, nil
}

// UninstallSet is DeleteSet for a user who has typed the set's name, and is told if there is none.
func UninstallSet(ctx context.Context, client *api.Client, options Options) (Report, error) {
	mustExist := options.MustExist
	options.MustExist = false
	report, err := DeleteSet(ctx, client, options)
	if err != nil || len(report.Results) > 0 {
		return report, err
	}
	missing := fmt.Sprintf("the namespace %s has no set %q", client.Namespace, options.ApplySet)
	if mustExist {
		return report, errors.New(missing)
	}
	report.Warnings = append(report.Warnings, missing)
	return report, nil
}

// namespaceGoes reports whether the Namespace of a set's parent, which is a member, may go with the set.
func namespaceGoes(ctx context.Context, client *api.Client, home api.Ref, options Options) (bool, error) {
	live, err := client.Get(ctx, home)
	if live == nil {
		return false, err
	}
	namespace := observe.Object{Live: live}
	namespace.Ref = home
	parents, err := client.List(ctx, api.Secrets.In(home.Name, ""), url.Values{"labelSelector": {applyset.IDLabel}})
	madeForSet := live.GetAnnotations()[madeForAnnotation] == options.ApplySet
	switch {
	case err != nil, len(parents) > 1, guard.Annotated(namespace) != nil, options.MakeNamespace && !madeForSet:
		return false, err
	case options.AllowDataLoss:
		return true, nil
	}
	return madeForSet && guard.Unlisted(ctx, observe.NewCluster(client), namespace, "deleting", nil) == nil, nil
}
