package render

import (
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/spec"
)

func (s Setup) access() []any {
	const api = "rbac.authorization.k8s.io/v1"
	local, global := s.meta(spec.Name), s.meta(spec.Name)
	global.Namespace = ""
	account := []rbacv1.Subject{{Kind: "ServiceAccount", Name: spec.Name, Namespace: local.Namespace}}
	role := func(kind string) rbacv1.RoleRef {
		return rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: kind, Name: spec.Name}
	}
	return []any{
		&corev1.ServiceAccount{TypeMeta: kind("v1", "ServiceAccount"), ObjectMeta: local},
		&rbacv1.ClusterRole{TypeMeta: kind(api, "ClusterRole"), ObjectMeta: global, Rules: s.clusterRules()},
		&rbacv1.ClusterRoleBinding{TypeMeta: kind(api, "ClusterRoleBinding"), ObjectMeta: global, Subjects: account, RoleRef: role("ClusterRole")},
		&rbacv1.Role{TypeMeta: kind(api, "Role"), ObjectMeta: local, Rules: s.namespaceRules()},
		&rbacv1.RoleBinding{TypeMeta: kind(api, "RoleBinding"), ObjectMeta: local, Subjects: account, RoleRef: role("Role")},
	}
}

var read = []string{"get", "list", "watch"}

func allow(verbs []string, group string, resources ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{Verbs: verbs, APIGroups: []string{group}, Resources: resources}
}

func (s Setup) clusterRules() []rbacv1.PolicyRule {
	storage := []string{"storageclasses", "csinodes", "csidrivers", "csistoragecapacities"}
	if s.Autoscaler.ReadsVolumeAttachments() {
		storage = append(storage, "volumeattachments")
	}
	rules := []rbacv1.PolicyRule{
		allow(read, "", "namespaces", "nodes", "pods", "services", "replicationcontrollers", "persistentvolumes", "persistentvolumeclaims"),
		allow([]string{"update"}, "", "nodes", "pods/status"),
		allow([]string{"create"}, "", "pods/eviction"),
		allow([]string{"create", "patch"}, "", "events"),
		allow(read, "apps", "daemonsets", "replicasets", "statefulsets"),
		allow(read, "batch", "jobs"),
		allow([]string{"list", "watch"}, "policy", "poddisruptionbudgets"),
		allow(read, "storage.k8s.io", storage...),
	}
	if s.Autoscaler.ReadsResourceClaims() {
		rules = append(rules, allow(read, "resource.k8s.io", "resourceclaims", "resourceslices", "deviceclasses"))
	}
	return rules
}

func (s Setup) namespaceRules() []rbacv1.PolicyRule {
	lease := allow([]string{"get", "update"}, "coordination.k8s.io", "leases")
	lease.ResourceNames = []string{s.File.Autoscaler.Lease()}
	status := allow([]string{"get", "update", "delete"}, "", "configmaps")
	status.ResourceNames = []string{s.File.Autoscaler.StatusConfigMap()}
	return []rbacv1.PolicyRule{
		allow([]string{"create"}, "coordination.k8s.io", "leases"), lease,
		allow([]string{"create", "list", "watch"}, "", "configmaps"), status,
	}
}
