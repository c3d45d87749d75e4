package target

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
	"github.com/hstage/hstage/pkg/kube/internal/manifest"
	"github.com/hstage/hstage/pkg/kube/internal/strategy"
	"github.com/hstage/hstage/pkg/kube/internal/wave"
)

// Options say how the input is read.
type Options struct {
	Policy         strategy.Policy
	Namespace      string // for objects that name none
	NamespaceGiven bool   // by the user, so that naming another is an error
	ToDelete       bool   // any version of a kind will do, and a custom kind may have gone
	NoHooks        bool
}

// Resolve returns the targets in the input's order, or all that is wrong with the input.
func Resolve(catalog *api.Catalog, objects []manifest.Object, options Options) ([]Target, error) {
	known := knownKinds(catalog, objects)
	errs := known.checkOverrides(options.Policy)
	targets := make([]Target, 0, len(objects))
	seen := map[ID]int{}
	for i := range objects {
		t, err := resolve(known, &objects[i], options)
		twin, twice := seen[t.ID()]
		switch {
		case err != nil:
			errs = append(errs, objects[i].Position.Errorf("%w", err))
		case t.Name == "" || t.LeftOut != "": // a chart may have a hook with the name of another object
			targets = append(targets, t)
		case !twice:
			seen[t.ID()], targets = len(targets), append(targets, t)
		case !reflect.DeepEqual(targets[twin].Want, t.Want) && !options.ToDelete:
			errs = append(errs, t.Source.Position.Errorf("%s is also defined, differently, at %s", t.Ref, targets[twin].Source.Position))
		}
	}
	definitionsFirst(targets)
	return targets, errors.Join(errs...)
}

// resolve gives an object its resource, its namespace by kubectl's rules, and its strategy.
func resolve(known kindList, source *manifest.Object, options Options) (Target, error) {
	annotations := source.GetAnnotations()
	t, err := known.locate(source.GroupVersionKind(), source.GetNamespace() != "")
	versions := known.catalog.Versions(t.GroupKind())
	order, orderErr := wave.Read(annotations, options.NoHooks)
	switch {
	case !options.ToDelete && order.LeftOut != "":
		t.LeftOut, err = order.LeftOut, orderErr
	case !options.ToDelete:
		t.Wave.Number, err = order.Number, cmp.Or(err, orderErr)
	case !t.Served && len(versions) > 0:
		t.Resource, t.Served, err = versions[0], true, nil
	case err != nil && !kinds.BuiltIn(t.Group): // it has gone with its CRD
		t.LeftOut, err = fmt.Sprintf("the cluster has no kind %s", t.GroupKind()), nil
	}
	if err != nil {
		return t, err
	}

	stated := source.GetNamespace()
	if t.Namespaced && options.NamespaceGiven && stated != "" && stated != options.Namespace {
		return t, fmt.Errorf("%s %s is in the namespace %q, but the run was given %q", t.Kind, source.GetName(), stated, options.Namespace)
	}
	t.Ref = t.In(cmp.Or(stated, options.Namespace), source.GetName())
	t.Source, t.Want, t.Phase = source, ShallowCopy(&source.Unstructured), PhaseOf(&source.Unstructured)
	t.Want.SetNamespace(t.Namespace)
	if t.HasStatus || kinds.BuiltIn(t.Group) {
		delete(t.Want.Object, "status")
	}
	t.Choice = options.Policy.For(t.GroupKind(), annotations[strategy.Annotation], func(name string) bool {
		return known.catalog.Called(t.Resource, name)
	})
	if options.ToDelete {
		t.Hook = order.Hook
		return t, nil
	}
	return t.asHook(order.Hook), nil
}
