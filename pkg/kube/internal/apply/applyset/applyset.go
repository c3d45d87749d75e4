// Package applyset reads and writes the parent of a set, in Kubernetes' ApplySet format.
package applyset

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply/target"
	"github.com/hstage/hstage/pkg/kube/internal/fields"
	"github.com/hstage/hstage/pkg/version"
)

// The names of Kubernetes' format.
const (
	IDLabel              = "applyset.kubernetes.io/id"
	PartOfLabel          = "applyset.kubernetes.io/part-of"
	toolingAnnotation    = "applyset.kubernetes.io/tooling"
	kindsAnnotation      = "applyset.kubernetes.io/contains-group-kinds"
	namespacesAnnotation = "applyset.kubernetes.io/additional-namespaces"
)

// Our own annotations, which are there only while a run changes the set, or after one was cut off.
const (
	runAnnotation     = "hstage/run"
	pruningAnnotation = "hstage/pruning"
)

// Membership is where an object says which set it is in.
var Membership = fields.At("metadata", "labels", PartOfLabel)

// Set is a parent Secret, which says where to look for the objects that carry its ID.
type Set struct {
	api.Ref
	ID      string
	UID     types.UID // the parent's
	Version string    // the parent's resourceVersion; empty if it does not exist
	Changed time.Time // when a run last wrote the parent, as of Read
	Scope   Scope
	Run     string           // the latest run that has begun and not ended
	Pruning sets.Set[string] // the ShortUID of each member that this run may delete
}

// Scope is the kinds of a set's members, and their namespaces besides the parent's.
type Scope struct{ Kinds, Namespaces sets.Set[string] }

func (s Scope) Union(other Scope) Scope {
	return Scope{s.Kinds.Union(other.Kinds), s.Namespaces.Union(other.Namespaces)}
}

func (s Scope) Equal(other Scope) bool {
	return s.Kinds.Equal(other.Kinds) && s.Namespaces.Equal(other.Namespaces)
}

// ShortUID is enough to tell members apart. Two that share it cost a needless write.
func ShortUID(object *api.Object) string { return fmt.Sprintf("%.8s", object.GetUID()) }

// Named returns the set of that name, not yet read.
func Named(namespace, name string) (Set, error) {
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return Set{}, fmt.Errorf("the ApplySet %q needs a name that a Secret can have: lower-case letters, digits, dots and dashes", name)
	}
	hash := sha256.Sum256([]byte(name + "." + namespace + ".Secret."))
	return Set{Ref: api.Secrets.In(namespace, name), ID: "applyset-" + base64.RawURLEncoding.EncodeToString(hash[:]) + "-v1"}, nil
}

// Label makes the targets' manifests those of members.
func (s Set) Label(targets []target.Target) error {
	for _, t := range targets {
		if t.ID() == target.IDOf(s.Ref) {
			return t.Source.Position.Errorf("%s has the name of the ApplySet's parent; give the set another name", t.Ref)
		}
		if t.Hook != nil && t.Name == "" { // the next run would prune it, and so have a reason to run it again
			continue
		}
		t.Want.SetLabels(labels.Merge(t.Want.GetLabels(), labels.Set{PartOfLabel: s.ID}))
	}
	return nil
}

// ScopeOf returns the scope that covers the objects.
func (s Set) ScopeOf(refs []api.Ref) Scope {
	covered := Scope{sets.New[string](), sets.New[string]()}
	for _, ref := range refs {
		covered.Kinds.Insert(ref.GroupKind().String())
		covered.Namespaces.Insert(ref.Namespace)
	}
	covered.Namespaces.Delete("", s.Namespace)
	return covered
}

// Read returns the set as its parent has it now.
func (s Set) Read(ctx context.Context, client *api.Client) (Set, error) {
	parent, err := client.Get(ctx, s.Ref)
	if err == nil && parent != nil {
		err = s.check(parent)
	}
	if err != nil {
		return s, fmt.Errorf("the ApplySet's parent, %s: %w", s.Ref, err)
	}
	return s.as(cmp.Or(parent, new(api.Object))), nil
}

func (s Set) as(parent *api.Object) Set {
	s.Version, s.Scope = parent.GetResourceVersion(), ScopeOn(parent)
	s.Run, s.Pruning = parent.GetAnnotations()[runAnnotation], listOn(parent, pruningAnnotation)
	s.UID, s.Changed = parent.GetUID(), LastWritten(parent)
	return s
}

// ScopeOn returns the scope that a parent records.
func ScopeOn(parent *api.Object) Scope {
	return Scope{listOn(parent, kindsAnnotation), listOn(parent, namespacesAnnotation)}
}

func listOn(parent *api.Object, annotation string) sets.Set[string] {
	return sets.New(strings.Split(parent.GetAnnotations()[annotation], ",")...).Delete("")
}

func (s Set) check(parent *api.Object) error {
	switch tool, _, _ := strings.Cut(parent.GetAnnotations()[toolingAnnotation], "/"); {
	case tool == "":
		return fmt.Errorf("it exists and lacks %s, so it is no ApplySet; give the set another name", toolingAnnotation)
	case tool != api.FieldManager:
		return fmt.Errorf("it belongs to %s; give the set another name", tool)
	case parent.GetLabels()[IDLabel] != s.ID:
		return fmt.Errorf("its label %s is not %s; was it copied from another set?", IDLabel, s.ID)
	}
	return nil
}

// maxListed keeps an annotation's list under the server's limit of 256 KiB.
const maxListed = 20_000

// Write stores the set. It fails with a conflict if the parent has changed since it was read.
func (s Set) Write(ctx context.Context, client *api.Client, mode api.Mode) (Set, error) {
	annotations := map[string]string{
		toolingAnnotation:    api.FieldManager + "/" + version.String(),
		kindsAnnotation:      strings.Join(sets.List(s.Scope.Kinds), ","),
		namespacesAnnotation: strings.Join(sets.List(s.Scope.Namespaces), ","),
	}
	if s.Run != "" {
		annotations[runAnnotation] = s.Run
		annotations[pruningAnnotation] = strings.Join(sets.List(s.Pruning)[:min(len(s.Pruning), maxListed)], ",")
	}
	parent := new(api.Object)
	parent.SetGroupVersionKind(s.GroupVersionKind)
	parent.SetName(s.Name)
	parent.SetResourceVersion(s.Version)
	parent.SetLabels(map[string]string{IDLabel: s.ID})
	parent.SetAnnotations(annotations)
	written, err := client.Apply(ctx, s.Ref, parent, mode)
	if err != nil {
		return s, fmt.Errorf("the ApplySet's parent, %s: %w", s.Ref, err)
	}
	s.UID, s.Version = written.GetUID(), written.GetResourceVersion()
	return s, nil
}
