// Package keep decides which fields of a live object stay, and which go, where its manifest lacks them.
//
// An apply removes what an earlier apply stated. A replace also removes hand edits and what deploy tools
// wrote. Neither removes what a controller wrote, or what has no known author.
package keep

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply/observe"
	"github.com/hstage/hstage/pkg/kube/internal/apply/target"
	"github.com/hstage/hstage/pkg/kube/internal/fields"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
)

// Options are what a run adds to the rules.
type Options struct {
	TakeOverFrom []string // managers whose fields count as stated by an earlier apply
	Adopt        bool     // move objects of another set into this run's
	HPAs         HPAs
}

// Rules are those for one object that exists.
type Rules struct {
	observe.Object
	Applied      *api.Object // the manifest as it is applied to the live object
	Owners       fields.Owners
	TakeOverFrom []string
	held         []fields.Path
}

// For returns the rules for an object. It asks the cluster only if a replica count is at stake.
func For(ctx context.Context, cluster observe.Cluster, o observe.Object, options Options) (r Rules, err error) {
	r = Rules{Object: o, TakeOverFrom: options.TakeOverFrom}
	if o.Choice.Replaces() {
		r.TakeOverFrom = slices.Concat(r.TakeOverFrom, fields.KubectlCreate)
	}
	r.Owners = fields.OwnersOf(o.Live).TakenOver(r.TakeOverFrom)
	if r.held, err = held(ctx, cluster, o, r.Owners, options); err != nil {
		return Rules{}, err
	}
	r.Applied = holding(o.Want, o.Live, r.held, r.Owners)
	return r, nil
}

// Holds reports whether a field keeps its live value, whatever the manifest says.
func (r Rules) Holds(path fields.Path) bool { return slices.ContainsFunc(r.held, path.Under) }

// Shared reports whether anyone but us has fields that could go.
func (r Rules) Shared() bool {
	return slices.ContainsFunc(r.Owners, func(o fields.Owner) bool { return !o.Us() && !o.Controller() && o.Subresource != "status" })
}

// Leaving returns the fields that have to go from a state of the object.
func (r Rules) Leaving(object *api.Object) []fields.Path {
	return fields.Strays(r.Applied, object, fields.OwnersOf(object).TakenOver(r.TakeOverFrom), r.goes)
}

func (r Rules) goes(owner fields.Owner, path fields.Path, stated bool) bool {
	return !r.clusterNeeds(owner, path) && r.givesUp(owner, path, stated)
}

func (r Rules) givesUp(owner fields.Owner, path fields.Path, stated bool) bool {
	under := func(prefixes []fields.Path) bool { return slices.ContainsFunc(prefixes, path.Under) }
	switch {
	case owner.Subresource == "status" || owner.Controller():
		return false
	case stated:
		return true
	case !r.Choice.Replaces() || owner.Untracked() || path.Under(fields.At("status")):
		return false
	case path.Under(annotation): // by convention, a program gives its keys a prefix
		return owner.Person() || !strings.Contains(path[2], "/")
	default:
		return !under(controllersNeed[schema.GroupKind{}]) && !under(controllersNeed[r.GroupKind()])
	}
}

var annotation = fields.At("metadata", "annotations", "*")

// clusterNeeds reports whether a field stays whoever is recorded as its owner.
func (r Rules) clusterNeeds(owner fields.Owner, path fields.Path) bool {
	inItem, hasItems := allocatedInItems[r.GroupKind()]
	switch {
	case r.Holds(path), slices.ContainsFunc(allocated[r.GroupKind()], path.Under), r.HasStatus && path.Under(fields.At("status")),
		hasItems && path.Under(inItem) && path[:len(path)-1].In(r.Applied.Object),
		target.IsTokenSecret(r.Live) && path.Under(fields.At("data")),
		r.Is(kinds.ClusterRole) && r.Applied.Object["aggregationRule"] != nil && path.Under(fields.At("rules")):
		return true
	default:
		return !owner.Us() && path.Under(annotation) &&
			slices.ContainsFunc(clusterAnnotations, func(prefix string) bool { return strings.HasPrefix(path[2], "f:"+prefix) })
	}
}

var clusterIP = fields.At("spec", "clusterIP")

// EndsHeadless reports whether a Service has to get an address. The server would keep None, as it keeps
// an address that it has handed out.
func (r Rules) EndsHeadless() bool {
	if !r.Is(kinds.Service) {
		return false
	}
	want := api.As[corev1.Service](r.Want).Spec
	if address, _ := clusterIP.Value(r.Live.Object); address != corev1.ClusterIPNone || want.ClusterIP != "" || len(want.ClusterIPs) > 0 ||
		want.Type == corev1.ServiceTypeExternalName {
		return false
	}
	// Only a manifest can have said None, so one that nobody owns has been dropped by an earlier run.
	return (len(r.Owners) > 0 && !r.Owners.Touch(clusterIP) && !r.Owners.Touch(fields.At("spec", "clusterIPs"))) ||
		len(fields.Strays(r.Want, r.Live, r.Owners, func(owner fields.Owner, path fields.Path, stated bool) bool {
			return slices.Contains([]string{"spec.clusterIP", "spec.clusterIPs"}, path.String()) && r.givesUp(owner, path, stated)
		})) > 0
}

// Ownerless returns the fields that go along with those that are leaving, though nobody owns them.
func (r Rules) Ownerless(leaving []fields.Path) []fields.Path {
	var paths []fields.Path
	// A server-side apply of stringData leaves a key behind for each that it drops.
	byManifest := r.Owners.Where(func(o fields.Owner) bool { return !o.Controller() })
	if r.Is(kinds.Secret) && r.Choice.Replaces() && !target.IsTokenSecret(r.Live) && byManifest.Touch(fields.At("stringData")) {
		data, _ := r.Live.Object["data"].(map[string]any)
		for key := range data {
			paths = append(paths, fields.At("data", key))
		}
	}
	for _, path := range leaving {
		last := len(path) - 1
		other, isMirrored := mirrored[path[last]]
		if !isMirrored || !kinds.BuiltIn(r.Group) {
			continue
		}
		if account, _ := path.Value(r.Live.Object); !r.Is(kinds.Pod) || account != "default" { // as a new Pod's would be
			paths = append(paths, append(slices.Clone(path[:last]), other))
		}
	}
	return slices.DeleteFunc(paths, func(path fields.Path) bool { return path.In(r.Applied.Object) || r.Owners.Touch(path) })
}
