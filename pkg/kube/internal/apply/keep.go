package apply

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/fields"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
	"github.com/hstage/hstage/pkg/kube/internal/strategy"
)

// allocated is what the cluster hands out or injects. It stays whoever is recorded as its owner.
var allocated = map[schema.GroupKind][]fields.Path{
	kinds.Service: {
		fields.At("spec", "clusterIP"), fields.At("spec", "clusterIPs"), fields.At("spec", "ipFamilies"),
		fields.At("spec", "healthCheckNodePort"),
	},
	kinds.PersistentVolumeClaim: {fields.At("spec", "volumeName"), fields.At("spec", "storageClassName")},
	kinds.PersistentVolume:      {fields.At("spec", "claimRef")},
	kinds.Pod:                   {fields.At("spec", "nodeName")},
	kinds.Namespace:             {fields.At("spec", "finalizers")},
	kinds.Job: {
		fields.At("spec", "selector"),
		fields.At("spec", "template", "metadata", "labels", "controller-uid"),
		fields.At("spec", "template", "metadata", "labels", "job-name"),
		fields.At("spec", "template", "metadata", "labels", "batch.kubernetes.io/controller-uid"),
		fields.At("spec", "template", "metadata", "labels", "batch.kubernetes.io/job-name"),
	},
	kinds.APIService: {fields.At("spec", "caBundle")},
	kinds.CRD:        {fields.At("spec", "conversion", "webhook", "clientConfig", "caBundle")},
}

// allocatedInItems is like allocated, for a field of list items. It stays if the manifest has its item.
var allocatedInItems = map[schema.GroupKind]fields.Path{
	kinds.Service:           fields.At("spec", "ports", "*", "nodePort"),
	kinds.MutatingWebhook:   fields.At("webhooks", "*", "clientConfig", "caBundle"),
	kinds.ValidatingWebhook: fields.At("webhooks", "*", "clientConfig", "caBundle"),
}

// controllersNeed is what a replace leaves, unless an earlier manifest had set it. The empty kind is every kind.
var controllersNeed = map[schema.GroupKind][]fields.Path{
	{}:                   {fields.At("metadata", "finalizers"), fields.At("metadata", "ownerReferences")},
	kinds.ServiceAccount: {fields.At("secrets"), fields.At("imagePullSecrets")},
}

// clusterAnnotations start the names of annotations that Kubernetes' own controllers keep.
var clusterAnnotations = []string{
	"deployment.kubernetes.io/", "deprecated.daemonset.template.generation", "kubernetes.io/service-account.",
	"pv.kubernetes.io/", "volume.kubernetes.io/", "volume.beta.kubernetes.io/",
}

// keeper decides which fields of a live object stay although the manifest lacks them.
type keeper struct {
	*target
	held []fields.Path
}

func (t *target) replaces() bool {
	return t.choice.Strategy == strategy.Replace || t.choice.Strategy == strategy.ForceReplace
}

// strays returns the fields of object that have to go and that a server-side apply would leave: those
// of an earlier manifest that kubectl applied, and under a replace, everyone else's.
func (k keeper) strays(want, object *api.Object) []fields.Path {
	mayGo := func(owner fields.Owner) bool {
		if owner.Us() || owner.Subresource == "status" || owner.Kubernetes() || k.choice.Strategy == strategy.Nothing {
			return false
		}
		return owner.Predecessor() || k.replaces()
	}
	if !slices.ContainsFunc(fields.OwnersOf(object), mayGo) {
		return nil
	}
	return fields.Strays(want, object, func(owner fields.Owner, path fields.Path) bool {
		return (owner.Us() || mayGo(owner)) && !k.stays(want, owner, path)
	})
}

// dropped returns the fields that we applied before and that have left the manifest.
func (k keeper) dropped(want *api.Object) []fields.Path {
	return fields.Strays(want, k.live, func(owner fields.Owner, path fields.Path) bool {
		return owner.Us() && !k.stays(want, owner, path)
	})
}

// ownerlessKeys returns the keys that a replace takes from a Secret though nobody owns them: a
// server-side apply of stringData leaves one behind for each key that it drops.
func (k keeper) ownerlessKeys(want *api.Object) (keys []fields.Path) {
	if !k.is(kinds.Secret) || !k.replaces() || isTokenSecret(k.live) {
		return nil
	}
	data, _ := k.live.Object["data"].(map[string]any)
	for key := range data {
		if path := fields.At("data", key); !path.In(want.Object) && !fields.OwnersOf(k.live).Touch(path) {
			keys = append(keys, path)
		}
	}
	return keys
}

// mirrored are the two names of a Pod's account. The server fills either from the other.
var mirrored = map[string]string{"f:serviceAccountName": "f:serviceAccount", "f:serviceAccount": "f:serviceAccountName"}

// mirrors returns the server's copies of fields that are leaving, from which it would bring them back.
func (k keeper) mirrors(want *api.Object, leaving []fields.Path) (copies []fields.Path) {
	for _, path := range leaving {
		last := len(path) - 1
		other, has := mirrored[path[last]]
		if !has || !kinds.BuiltIn(k.Group) {
			continue
		}
		if account, _ := path.Value(k.live.Object); k.is(kinds.Pod) && account == "default" { // as a new Pod's would be
			continue
		}
		mirror := append(slices.Clone(path[:last]), other)
		if !mirror.In(want.Object) && !fields.OwnersOf(k.live).Touch(mirror) {
			copies = append(copies, mirror)
		}
	}
	return copies
}

func (k keeper) stays(want *api.Object, owner fields.Owner, path fields.Path) bool {
	under := func(prefixes ...fields.Path) bool { return slices.ContainsFunc(prefixes, path.Under) }
	inItem, hasItems := allocatedInItems[k.GroupKind()]
	switch {
	case under(k.held...), under(allocated[k.GroupKind()]...), k.HasStatus && under(fields.At("status")),
		hasItems && under(inItem) && path[:len(path)-1].In(want.Object),
		isTokenSecret(k.live) && under(fields.At("data")),
		k.is(kinds.ClusterRole) && want.Object["aggregationRule"] != nil && under(fields.At("rules")):
		return true
	case under(fields.At("metadata", "annotations", "*")):
		return isControllersAnnotation(owner, strings.TrimPrefix(path[2], "f:"))
	default:
		return !owner.Mine() && (under(controllersNeed[schema.GroupKind{}]...) || under(controllersNeed[k.GroupKind()]...))
	}
}

// isControllersAnnotation goes by Kubernetes' convention that a controller gives its keys a prefix.
func isControllersAnnotation(owner fields.Owner, key string) bool {
	if owner.Us() {
		return false
	}
	return slices.ContainsFunc(clusterAnnotations, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) ||
		(strings.Contains(key, "/") && !owner.Mine() && !owner.Person())
}
