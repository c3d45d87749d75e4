package apply

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/hstage/hstage/internal/version"
	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
)

// The names of Kubernetes' ApplySet format.
const (
	idLabel              = "applyset.kubernetes.io/id"
	partOfLabel          = "applyset.kubernetes.io/part-of"
	toolingAnnotation    = "applyset.kubernetes.io/tooling"
	kindsAnnotation      = "applyset.kubernetes.io/contains-group-kinds"
	namespacesAnnotation = "applyset.kubernetes.io/additional-namespaces"
)

// applySet is a parent Secret, which says where to look for the objects that carry its id.
type applySet struct {
	api.Ref
	id     string
	exists bool
	scope  scope // as the parent records it
}

type scope struct{ kinds, namespaces sets.Set[string] }

func (s *applySet) scopeOf(targets []*target) scope {
	covered := scope{sets.New[string](), sets.New[string]()}
	for _, t := range targets {
		covered.kinds.Insert(t.GroupKind().String())
		covered.namespaces.Insert(t.Namespace)
	}
	covered.namespaces.Delete("", s.Namespace)
	return covered
}

// openApplySet reads and checks the parent, and labels the targets as members. Without a set it returns nil.
func (r *run) openApplySet(ctx context.Context) (*applySet, error) {
	if r.ApplySet == "" {
		return nil, nil
	}
	if len(validation.IsDNS1123Subdomain(r.ApplySet)) > 0 {
		return nil, fmt.Errorf("the ApplySet %q needs a name that a Secret can have: lower-case letters, digits, dots and dashes", r.ApplySet)
	}
	set := &applySet{Ref: api.Secrets.In(r.client.Namespace, r.ApplySet)}
	hash := sha256.Sum256([]byte(set.Name + "." + set.Namespace + ".Secret."))
	set.id = "applyset-" + base64.RawURLEncoding.EncodeToString(hash[:]) + "-v1"
	if err := r.readParent(ctx, set); err != nil {
		return nil, fmt.Errorf("the ApplySet's parent, %s: %w", set.Ref, err)
	}
	for _, t := range r.targets {
		if identityOf(t.Ref) == identityOf(set.Ref) {
			return nil, t.source.Position.Errorf("%s has the name of the ApplySet's parent; give the set another name", t.Ref)
		}
		labels := t.want.GetLabels()
		if labels == nil {
			labels = map[string]string{}
		}
		labels[partOfLabel] = set.id
		t.want.SetLabels(labels)
	}
	return set, nil
}

func (r *run) readParent(ctx context.Context, set *applySet) error {
	set.scope = set.scopeOf(nil)
	parent, err := r.client.Get(ctx, set.Ref)
	if parent == nil {
		return err
	}
	annotations := parent.GetAnnotations()
	switch tool, _, _ := strings.Cut(annotations[toolingAnnotation], "/"); {
	case tool == "":
		return fmt.Errorf("it exists and lacks %s, so it is no ApplySet; give the set another name", toolingAnnotation)
	case tool != api.FieldManager:
		return fmt.Errorf("it belongs to %s; give the set another name", tool)
	case parent.GetLabels()[idLabel] != set.id:
		return fmt.Errorf("its label %s is not %s; was it copied from another set?", idLabel, set.id)
	}
	split := func(list string) sets.Set[string] { return sets.New(strings.Split(list, ",")...).Delete("") }
	set.exists, set.scope = true, scope{split(annotations[kindsAnnotation]), split(annotations[namespacesAnnotation])}
	return nil
}

// widen adds the input's kinds and namespaces to the parent before any member is written, so that an
// interrupted run forgets nothing.
func (r *run) widen(ctx context.Context, set *applySet) error {
	for _, t := range r.targets {
		if t.is(kinds.Namespace) && t.Name == set.Namespace && !set.exists {
			if err := r.each(ctx, []*target{t}, r.converge); err != nil || (r.DryRun && t.fresh()) {
				return err
			}
		}
	}
	needed := set.scopeOf(r.targets)
	return r.record(ctx, set, scope{needed.kinds.Union(set.scope.kinds), needed.namespaces.Union(set.scope.namespaces)})
}

// record writes a scope to the parent, unless it stands there already.
func (r *run) record(ctx context.Context, set *applySet, wanted scope) error {
	if set.exists && wanted.kinds.Equal(set.scope.kinds) && wanted.namespaces.Equal(set.scope.namespaces) {
		return nil
	}
	parent := new(api.Object)
	parent.SetGroupVersionKind(set.GroupVersionKind)
	parent.SetName(set.Name)
	parent.SetLabels(map[string]string{idLabel: set.id})
	parent.SetAnnotations(map[string]string{
		toolingAnnotation:    api.FieldManager + "/" + version.String(),
		kindsAnnotation:      strings.Join(sets.List(wanted.kinds), ","),
		namespacesAnnotation: strings.Join(sets.List(wanted.namespaces), ","),
	})
	if _, err := r.client.Apply(ctx, set.Ref, parent, r.mode()); err != nil {
		return fmt.Errorf("the ApplySet's parent, %s: %w", set.Ref, err)
	}
	set.exists, set.scope = true, wanted
	return nil
}
