package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hstage/hstage/internal/suggest"
	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
	"github.com/hstage/hstage/pkg/kube/internal/manifest"
	"github.com/hstage/hstage/pkg/kube/internal/strategy"
)

// definitions are the resources that the input's CRDs add.
type definitions map[schema.GroupKind][]api.Resource

// resolve turns the input into targets, and reports all that is wrong with it. locate finds an
// object's resource.
func (r *run) resolve(ctx context.Context, objects []manifest.Object, locate func(*target, definitions) error) (err error) {
	if r.catalog, err = r.client.Catalog(ctx); err != nil {
		return err
	}
	defined := definitions{}
	for i := range objects {
		defined.add(&objects[i].Unstructured)
	}
	errs := r.checkOverrides(defined)
	known := map[identity]*target{}
	for i := range objects {
		t := &target{source: &objects[i]}
		if err := cmp.Or(locate(t, defined), r.place(t)); err != nil {
			errs = append(errs, t.source.Position.Errorf("%w", err))
			continue
		}
		twin := known[identityOf(t.Ref)]
		switch {
		case twin == nil || t.Name == "":
			known[identityOf(t.Ref)] = t
			r.targets = append(r.targets, t)
		case !reflect.DeepEqual(twin.want, t.want):
			errs = append(errs, t.source.Position.Errorf("%s is also defined, differently, at %s", t.Ref, twin.source.Position))
		}
	}
	for _, t := range r.targets {
		for _, id := range []identity{{kind: kinds.Namespace, name: t.Namespace}, {kind: kinds.CRD, name: t.Plural + "." + t.Group}} {
			if needed := known[id]; needed != nil && id.name != "" {
				t.needs = append(t.needs, needed)
			}
		}
	}
	return errors.Join(errs...)
}

func (d definitions) add(object *api.Object) {
	if object.GroupVersionKind().GroupKind() != kinds.CRD {
		return
	}
	spec := api.As[struct {
		Spec struct {
			Group string `json:"group"`
			Scope string `json:"scope"`
			Names struct {
				Kind   string `json:"kind"`
				Plural string `json:"plural"`
			} `json:"names"`
			Versions []struct {
				Name         string         `json:"name"`
				Served       bool           `json:"served"`
				Subresources map[string]any `json:"subresources"`
			} `json:"versions"`
		} `json:"spec"`
	}](object).Spec
	kind := schema.GroupKind{Group: spec.Group, Kind: spec.Names.Kind}
	for _, version := range spec.Versions {
		if version.Served {
			d[kind] = append(d[kind], api.Resource{
				GroupVersionKind: kind.WithVersion(version.Name), Plural: spec.Names.Plural,
				Namespaced: spec.Scope == "Namespaced", HasStatus: version.Subresources["status"] != nil,
			})
		}
	}
}

// locate finds the resource of an object to apply. A CRD in the input beats the cluster's, which it replaces.
func (r *run) locate(t *target, defined definitions) error {
	kind := t.source.GroupVersionKind()
	atVersion := func(resource api.Resource) bool { return resource.Version == kind.Version }
	versions := r.catalog.Versions(kind.GroupKind())
	t.served = slices.ContainsFunc(versions, atVersion)
	if own := defined[kind.GroupKind()]; own != nil {
		versions = own
	}
	if i := slices.IndexFunc(versions, atVersion); i >= 0 {
		t.Resource = versions[i]
		return nil
	}
	t.Resource = api.Resource{GroupVersionKind: kind, Namespaced: t.source.GetNamespace() != ""}
	switch {
	case r.catalog.Unavailable(kind.Group):
		t.err = fmt.Errorf("the aggregated API %s does not answer", kind.Group)
		return nil
	case len(versions) > 0:
		return fmt.Errorf("%s is not served as %s; use %s", kind.Kind, kind.GroupVersion(), versions[0].GroupVersion())
	default:
		return fmt.Errorf("neither the cluster nor a CRD in the input defines %s in %s%s", kind.Kind, kind.GroupVersion(), r.hintKind(kind, defined))
	}
}

func (r *run) hintKind(kind schema.GroupVersionKind, defined definitions) string {
	var inGroup []string
	elsewhere := ""
	for _, resource := range r.resources(defined) {
		if resource.Group == kind.Group {
			inGroup = append(inGroup, resource.Kind)
		} else if resource.Kind == kind.Kind && elsewhere == "" {
			elsewhere = fmt.Sprintf("; did you mean apiVersion %s?", resource.GroupVersion())
		}
	}
	return cmp.Or(elsewhere, suggest.Hint(kind.Kind, inGroup))
}

func (r *run) resources(defined definitions) []api.Resource {
	return append(r.catalog.All(), slices.Concat(slices.Collect(maps.Values(defined))...)...)
}

// place gives a target its namespace, by kubectl's rules, and its strategy.
func (r *run) place(t *target) error {
	stated := t.source.GetNamespace()
	if t.Namespaced && r.client.NamespaceGiven && stated != "" && stated != r.client.Namespace {
		return fmt.Errorf("%s %s is in the namespace %q, but the run was given %q", t.Kind, t.source.GetName(), stated, r.client.Namespace)
	}
	t.Ref = t.In(cmp.Or(stated, r.client.Namespace), t.source.GetName())
	t.want = shallowCopy(&t.source.Unstructured)
	t.want.SetNamespace(t.Namespace)
	if t.HasStatus || kinds.BuiltIn(t.Group) {
		delete(t.want.Object, "status")
	}
	t.choice = r.Policy.For(t.GroupKind(), t.want.GetAnnotations()[strategy.Annotation], func(name string) bool {
		return r.catalog.Called(t.Resource, name)
	})
	return nil
}

// checkOverrides finds a misspelt kind in --strategy-for, which would leave the real one unprotected.
func (r *run) checkOverrides(defined definitions) (errs []error) {
	for _, override := range r.Policy.Overrides {
		resources := r.resources(defined)
		if slices.ContainsFunc(resources, func(resource api.Resource) bool { return r.catalog.Called(resource, override.Kind) }) {
			continue
		}
		var names []string
		for _, resource := range resources {
			names = append(names, resource.Kind)
		}
		name, _, _ := strings.Cut(override.Kind, ".")
		errs = append(errs, fmt.Errorf("--strategy-for: neither the cluster nor the input has a kind %q%s", override.Kind, suggest.Hint(name, names)))
	}
	return errs
}

// shallowCopy returns an object whose top level and metadata may be changed.
func shallowCopy(object *api.Object) *api.Object {
	content := maps.Clone(object.Object)
	metadata, _ := content["metadata"].(map[string]any)
	content["metadata"] = maps.Clone(metadata)
	return &api.Object{Object: content}
}
