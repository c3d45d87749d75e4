package strategy

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestTables(t *testing.T) {
	for table, rows := range map[string]map[Strategy]string{
		"default": {
			Apply:        "Deployment.apps ConfigMap PersistentVolumeClaim Namespace Pod Job.batch.volcano.sh StatefulSet.apps.kruise.io",
			ForceReplace: "Job.batch StatefulSet.apps RoleBinding.rbac.authorization.k8s.io ClusterRoleBinding.rbac.authorization.k8s.io StorageClass.storage.k8s.io",
		},
		"classic": {
			Replace:      "ConfigMap Secret Deployment.apps CronJob.batch ScheduledJob.batch",
			Apply:        "DaemonSet.apps Job.batch Namespace PersistentVolume Service Cluster.postgresql.cnpg.io NetworkPolicy.crd.projectcalico.org Role.rbac.authorization.k8s.io",
			ForceReplace: "StatefulSet.apps PetSet.apps",
			Nothing: "Cluster.federation ComponentStatus Endpoints Event HorizontalPodAutoscaler.autoscaling Ingress.networking.k8s.io LimitRange " +
				"NetworkPolicy.networking.k8s.io Node PersistentVolumeClaim Pod PodSecurityPolicy.policy PodTemplate ReplicaSet.apps " +
				"ReplicationController ResourceQuota ServiceAccount StorageClass.storage.k8s.io ThirdPartyResource.extensions",
		},
		"create_or_replace": {Replace: "Job.batch Pod"},
	} {
		policy, err := NewPolicy(table, nil)
		if err != nil {
			t.Fatal(err)
		}
		for want, kinds := range rows {
			for kind := range strings.FieldsSeq(kinds) {
				if got := policy.For(schema.ParseGroupKind(kind), "", nil); got != (Choice{want, table == "default"}) {
					t.Errorf("%s gives %s %+v, want %s", table, kind, got, want)
				}
			}
		}
	}
}
