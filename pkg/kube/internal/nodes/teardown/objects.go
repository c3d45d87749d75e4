package teardown

import (
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/render"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/spec"
	"github.com/hstage/hstage/pkg/kube/internal/nodes/fleet"
)

// object is one of the autoscaler's that exists.
type object struct {
	api.Ref
	live *api.Object
	keep string // why it stays, if it does
}

func resource(group, kind string, namespaced bool) api.Resource {
	return api.Resource{GroupVersionKind: schema.GroupVersionKind{Group: group, Version: "v1", Kind: kind}, Plural: strings.ToLower(kind) + "s", Namespaced: namespaced}
}

var deployments = resource(appsv1.GroupName, "Deployment", true)

// refs are in the order of deletion. A binding is deleted after its role, since it shows who uses the role.
func refs(settings spec.Autoscaler) (rendered, written []api.Ref) {
	namespace := settings.Namespace
	rendered = []api.Ref{
		deployments.In(namespace, spec.Name),
		api.Secrets.In(namespace, spec.ConfigSecret),
		resource(rbacv1.GroupName, "Role", true).In(namespace, spec.Name),
		resource(rbacv1.GroupName, "RoleBinding", true).In(namespace, spec.Name),
		resource(rbacv1.GroupName, "ClusterRole", false).In("", spec.Name),
		resource(rbacv1.GroupName, "ClusterRoleBinding", false).In("", spec.Name),
		resource("", "ServiceAccount", true).In(namespace, spec.Name),
	}
	written = []api.Ref{
		resource("", "ConfigMap", true).In(namespace, settings.StatusConfigMap()),
		resource("coordination.k8s.io", "Lease", true).In(namespace, settings.Lease()),
		resource("", "ConfigMap", true).In(namespace, spec.StageConfigMap),
	}
	return rendered, written
}

func (t *Teardown) readObjects(ctx context.Context) ([]object, error) {
	settings := t.File.Autoscaler
	rendered, written := refs(settings)
	all := slices.Concat(rendered, written)
	seen, err := t.Cluster.Observe(ctx, all)
	if err != nil {
		return nil, err
	}
	var objects []object
	for i, ref := range all {
		if seen[i].Err != nil {
			return nil, fmt.Errorf("reading %s: %w", ref, seen[i].Err)
		}
		o := object{Ref: ref, live: seen[i].Object}
		switch {
		case o.live == nil:
			continue
		case ref == api.Secrets.In(settings.Namespace, settings.TokenSecret.Name):
			o.keep = "it holds the Hetzner token"
		case slices.Contains(rendered, ref) && o.live.GetLabels()[render.ManagedByLabel] != render.ManagedBy:
			o.keep = "hstage did not make it"
		}
		objects = append(objects, o)
	}
	keepShared(objects, settings.Namespace)
	return objects, t.checkDeployment(objects)
}

// keepShared keeps the cluster-wide objects if an autoscaler in another namespace uses them.
func keepShared(objects []object, namespace string) {
	binding := slices.IndexFunc(objects, func(o object) bool { return o.Kind == "ClusterRoleBinding" })
	if binding < 0 {
		return
	}
	for _, subject := range api.As[rbacv1.ClusterRoleBinding](objects[binding].live).Subjects {
		for i := range objects {
			if subject.Namespace != namespace && subject.Kind == rbacv1.ServiceAccountKind && !objects[i].Namespaced {
				objects[i].keep = "the autoscaler in " + subject.Namespace + " uses it"
			}
		}
	}
}

// checkDeployment stops a run that has the wrong file or the wrong cluster.
func (t *Teardown) checkDeployment(objects []object) error {
	if len(objects) == 0 || objects[0].Resource != deployments {
		return nil
	}
	found := objects[0]
	if found.keep != "" {
		return fmt.Errorf("hstage did not make %s; remove it with the tool that did, or take it over with `kubectl hstage autoscaler apply`", found.Ref)
	}
	if groups := groupsOf(api.As[appsv1.Deployment](found.live)); len(groups) > 0 && !t.anyPool(groups) {
		return fmt.Errorf("%s has the node groups %s, and %s has none of them; check that the file and the cluster belong together",
			found.Ref, strings.Join(groups, ", "), t.File.Name())
	}
	return nil
}

func (t *Teardown) anyPool(groups []string) bool {
	return slices.ContainsFunc(groups, func(group string) bool { return t.File.PoolOf(group) >= 0 })
}

func groupsOf(deployment *appsv1.Deployment) (groups []string) {
	for _, container := range deployment.Spec.Template.Spec.Containers {
		for _, value := range spec.FlagValues(slices.Concat(container.Command, container.Args), "nodes") {
			groups = append(groups, value[strings.LastIndex(value, ":")+1:])
		}
	}
	return groups
}

func (t *Teardown) checkNoOtherAutoscaler(ctx context.Context) error {
	var list *appsv1.DeploymentList
	if err := api.Retry(ctx, func() (err error) {
		list, err = t.Typed.AppsV1().Deployments("").List(ctx, metav1.ListOptions{})
		return err
	}); err != nil {
		return fmt.Errorf("looking for other autoscalers: %w", err)
	}
	for _, other := range list.Items {
		ours := other.Namespace == t.File.Autoscaler.Namespace && other.Name == spec.Name
		stopped := other.Spec.Replicas != nil && *other.Spec.Replicas == 0
		if !ours && !stopped && t.anyPool(groupsOf(&other)) {
			return fmt.Errorf("the Deployment %s/%s scales these pools, and would replace their servers; delete it, or set autoscaler.namespace if it is this file's",
				other.Namespace, other.Name)
		}
	}
	return nil
}

// awaitStop waits until no Pod of the autoscaler is left, nor a ReplicaSet that would make one.
func (t *Teardown) awaitStop(ctx context.Context) error {
	namespace := t.File.Autoscaler.Namespace
	selector := metav1.ListOptions{LabelSelector: labels.FormatLabels(render.Selector())}
	var left string
	stopped, err := api.Poll(ctx, t.Timeout, func() (bool, error) {
		if left != "" {
			t.Waiting("the autoscaler to stop")
		}
		err := api.Retry(ctx, func() (err error) {
			left, err = t.stillRunning(ctx, namespace, selector)
			return err
		})
		return left == "" && err == nil, err
	})
	if err != nil {
		return fmt.Errorf("waiting for the autoscaler to stop: %w", err)
	}
	if !stopped {
		return fmt.Errorf("the autoscaler has not stopped after %s, so no server was touched; run this again once %s has gone", t.Timeout, left)
	}
	return nil
}

func (t *Teardown) stillRunning(ctx context.Context, namespace string, selector metav1.ListOptions) (string, error) {
	sets, err := t.Typed.AppsV1().ReplicaSets(namespace).List(ctx, selector)
	if err != nil {
		return "", err
	}
	for _, set := range sets.Items {
		if owner := metav1.GetControllerOf(&set); owner != nil && owner.Name == spec.Name {
			return "ReplicaSet " + namespace + "/" + set.Name, nil
		}
	}
	selector.FieldSelector = fleet.Unfinished
	pods, err := t.Typed.CoreV1().Pods(namespace).List(ctx, selector)
	if err != nil {
		return "", err
	}
	if i := slices.IndexFunc(pods.Items, func(pod corev1.Pod) bool { return pod.Spec.ServiceAccountName == spec.Name }); i >= 0 {
		return "Pod " + namespace + "/" + pods.Items[i].Name, nil
	}
	return "", nil
}
