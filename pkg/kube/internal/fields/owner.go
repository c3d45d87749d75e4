package fields

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/secret"
)

// untracked owns what an object held when the server began to track its fields, whoever had set it.
const untracked = "before-first-apply"

// Owner is one entry of managedFields.
type Owner struct {
	Manager, Subresource, APIVersion string
	Applied                          bool // by server-side apply
	Fields                           Set

	entry map[string]any
}

// Owners are all the entries of an object.
type Owners []Owner

// OwnersOf reads an object's managedFields. The result shares memory with the object.
func OwnersOf(object *api.Object) Owners {
	value, _, _ := unstructured.NestedFieldNoCopy(object.Object, "metadata", "managedFields")
	entries, _ := value.([]any)
	owners := make(Owners, len(entries))
	for i, item := range entries {
		entry, _ := item.(map[string]any)
		text := func(key string) string { s, _ := entry[key].(string); return s }
		owners[i] = Owner{
			Manager: text("manager"), Subresource: text("subresource"), APIVersion: text("apiVersion"),
			Applied: text("operation") == "Apply", Fields: Set(entry).child("fieldsV1"), entry: entry,
		}
		// The server moves stringData to data, and does not move its owner along.
		if plain := owners[i].Fields.child("f:stringData"); plain != nil && secret.Is(object) {
			owners[i].Fields = owners[i].Fields.union(Set{"f:data": map[string]any(plain)})
		}
	}
	return owners
}

// Us reports whether this is the entry of our server-side applies.
func (o Owner) Us() bool { return o.Manager == api.FieldManager && o.Applied && o.Subresource == "" }

// Predecessor reports whether the entry came from an earlier form of the manifest: kubectl's apply,
// create or replace, or a write of ours that was no server-side apply.
func (o Owner) Predecessor() bool {
	if o.Subresource != "" {
		return false
	}
	if o.Applied {
		return o.Manager == "kubectl" || o.Manager == "kubectl-last-applied"
	}
	return slices.Contains([]string{"kubectl-client-side-apply", "kubectl-create", "kubectl-replace", api.FieldManager}, o.Manager)
}

// Mine reports whether the entry's fields are the manifest's to change and to drop.
func (o Owner) Mine() bool { return o.Us() || o.Predecessor() }

// Untracked reports whether nobody knows who set the entry's fields.
func (o Owner) Untracked() bool { return o.Manager == untracked }

// Person reports whether the entry was made by hand.
func (o Owner) Person() bool {
	return strings.HasPrefix(o.Manager, "kubectl") || slices.Contains([]string{"k9s", "node-fetch", "dashboard", "Mozilla"}, o.Manager)
}

// Kubernetes reports whether the entry was made by the cluster itself.
func (o Owner) Kubernetes() bool {
	return slices.Contains([]string{
		"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "k3s", "clusterrole-aggregation-controller",
	}, o.Manager)
}

// String names the owner for a person.
func (o Owner) String() string {
	switch {
	case o.Manager == "helm":
		return "Helm"
	case strings.HasPrefix(o.Manager, "argocd"):
		return "Argo CD (" + o.Manager + ")"
	case o.Manager == "kustomize-controller" || o.Manager == "helm-controller":
		return "Flux (" + o.Manager + ")"
	case o.Person() && o.Subresource == "scale":
		return "a hand edit (" + o.Manager + " scale)"
	case o.Person():
		return "a hand edit (" + o.Manager + ")"
	default:
		return o.Manager
	}
}

// Where returns the owners that pass a test.
func (owners Owners) Where(test func(Owner) bool) Owners {
	return slices.DeleteFunc(slices.Clone(owners), func(o Owner) bool { return !test(o) })
}

// Touch reports whether any of the owners has path, or anything below it.
func (owners Owners) Touch(path Path) bool {
	return slices.ContainsFunc(owners, func(o Owner) bool { return o.Fields.Touches(path) })
}

func (owners Owners) union() Set {
	all := Set{}
	for _, owner := range owners {
		all = all.union(owner.Fields)
	}
	return all
}

// Settled takes the owners after an apply, and returns managedFields in which nobody whom we have
// succeeded shares our fields: a field leaves an object only when its last owner drops it.
func (owners Owners) Settled() (entries []any, changed bool) {
	ours := owners.Where(Owner.Us).union()
	for _, owner := range owners {
		switch {
		case owner.Predecessor():
			changed = true
		case owner.Untracked() && slices.ContainsFunc(owner.Fields.Leaves(), ours.Touches):
			changed = true
			entry := maps.Clone(owner.entry)
			entry["fieldsV1"] = map[string]any(owner.Fields.without(ours))
			entries = append(entries, entry)
		default:
			entries = append(entries, owner.entry)
		}
	}
	if len(entries) == 0 {
		entries = []any{map[string]any{}} // the server's spelling of "none"
	}
	return entries, changed
}

// Loss is what a change takes from one other owner.
type Loss struct {
	Owner Owner
	Paths []Path // changed or gone
}

// Losses compares the fields that others own in before with their values in after.
func Losses(before, after *api.Object) []Loss {
	var losses []Loss
	for _, owner := range OwnersOf(before) {
		if owner.Mine() || owner.Untracked() || owner.Subresource == "status" {
			continue
		}
		loss := Loss{Owner: owner}
		for _, leaf := range owner.Fields.Leaves() {
			was, found := leaf.Value(before.Object)
			if entries, isMap := was.(map[string]any); !found || (isMap && len(entries) == 0) {
				continue
			}
			if now, stays := leaf.Value(after.Object); !stays {
				gone := leaf.shortest(func(prefix Path) bool { return !prefix.container() && !prefix.In(after.Object) })
				if !slices.ContainsFunc(loss.Paths, gone.Under) {
					loss.Paths = append(loss.Paths, gone)
				}
			} else if !equal(was, now, true) {
				loss.Paths = append(loss.Paths, leaf)
			}
		}
		if len(loss.Paths) > 0 {
			losses = append(losses, loss)
		}
	}
	return losses
}

// shortest returns the shortest prefix of p that passes a test, or else p.
func (p Path) shortest(test func(Path) bool) Path {
	for n := 1; n < len(p); n++ {
		if test(p[:n]) {
			return p[:n]
		}
	}
	return p
}
