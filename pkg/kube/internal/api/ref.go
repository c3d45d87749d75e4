package api

import (
	"path"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hstage/hstage/pkg/kube/internal/kinds"
)

// Ref names an object, or without Name all of a resource in a namespace.
type Ref struct {
	Resource
	Namespace, Name string
}

// In returns the reference to an object of this resource.
func (r Resource) In(namespace, name string) Ref {
	if !r.Namespaced {
		namespace = ""
	}
	return Ref{r, namespace, name}
}

// Collection is the Ref of the list that holds the object.
func (r Ref) Collection() Ref { return r.In(r.Namespace, "") }

// FullName is NAMESPACE/NAME, or NAME where there is no namespace.
func (r Ref) FullName() string { return path.Join(r.Namespace, r.Name) }

func (r Ref) String() string { return r.Kind + " " + r.FullName() }

func (r Ref) path() string {
	prefix := "/apis/" + r.Group
	if r.Group == "" {
		prefix = "/api"
	}
	if r.Namespace == "" {
		return path.Join(prefix, r.Version, r.Plural, r.Name)
	}
	return path.Join(prefix, r.Version, "namespaces", r.Namespace, r.Plural, r.Name)
}

// Resources that every cluster serves.
var (
	Claims            = Resource{kinds.PersistentVolumeClaim.WithVersion("v1"), "persistentvolumeclaims", true, true}
	ConfigMaps        = Resource{kinds.ConfigMap.WithVersion("v1"), "configmaps", true, false}
	Events            = Resource{schema.GroupVersionKind{Version: "v1", Kind: "Event"}, "events", true, false}
	HPAs              = Resource{schema.GroupVersionKind{Group: "autoscaling", Version: "v2", Kind: "HorizontalPodAutoscaler"}, "horizontalpodautoscalers", true, true}
	Pods              = Resource{kinds.Pod.WithVersion("v1"), "pods", true, true}
	RulesReviews      = Resource{schema.GroupVersionKind{Group: "authorization.k8s.io", Version: "v1", Kind: "SelfSubjectRulesReview"}, "selfsubjectrulesreviews", false, false}
	Namespaces        = Resource{kinds.Namespace.WithVersion("v1"), "namespaces", false, true}
	Services          = Resource{schema.GroupVersionKind{Version: "v1", Kind: "Service"}, "services", true, true}
	PersistentVolumes = Resource{kinds.PersistentVolume.WithVersion("v1"), "persistentvolumes", false, true}
	Nodes             = Resource{schema.GroupVersionKind{Version: "v1", Kind: "Node"}, "nodes", false, true}
	Secrets           = Resource{kinds.Secret.WithVersion("v1"), "secrets", true, false}
	SelfReviews       = Resource{schema.GroupVersionKind{Group: "authentication.k8s.io", Version: "v1", Kind: "SelfSubjectReview"}, "selfsubjectreviews", false, false}
	StorageClasses    = Resource{kinds.StorageClass.WithVersion("v1"), "storageclasses", false, false}
)
