package local

import (
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

type object = map[string]any

// defaults are what the server gives a field that a built-in kind lacks, beyond those that package fields
// knows. A key is the end of a path that starts with ".KIND", and a function takes the map that holds the
// field. One that is missing here shows as a change once a manifest drops it or leaves it empty.
var defaults = object{
	".imagePullPolicy":                       pullPolicy,
	".terminationMessagePath":                "/dev/termination-log",
	".terminationMessagePolicy":              "File",
	"Probe.timeoutSeconds":                   1,
	"Probe.periodSeconds":                    10,
	"Probe.successThreshold":                 1,
	"Probe.failureThreshold":                 3,
	".httpGet.path":                          "/",
	".httpGet.scheme":                        "HTTP",
	".grpc.service":                          "",
	".defaultMode":                           0o644,
	".hostPath.type":                         "",
	".serviceAccountToken.expirationSeconds": 3600,
	".spec.dnsPolicy":                        "ClusterFirst",
	".spec.restartPolicy":                    "Always",
	".spec.schedulerName":                    "default-scheduler",
	".spec.securityContext":                  object{},
	".spec.terminationGracePeriodSeconds":    30,
	".spec.serviceAccount":                   func(spec object) any { return spec["serviceAccountName"] },
	".Pod.spec.enableServiceLinks":           true,

	".spec.replicas":                         1,
	".spec.revisionHistoryLimit":             10,
	".spec.progressDeadlineSeconds":          600,
	".spec.podManagementPolicy":              "OrderedReady",
	".strategy.type":                         "RollingUpdate",
	".strategy.rollingUpdate":                object{},
	".strategy.rollingUpdate.maxSurge":       "25%",
	".strategy.rollingUpdate.maxUnavailable": "25%",

	".updateStrategy.type":                         "RollingUpdate",
	".updateStrategy.rollingUpdate":                object{},
	".updateStrategy.rollingUpdate.partition":      0,
	".updateStrategy.rollingUpdate.maxSurge":       0,
	".updateStrategy.rollingUpdate.maxUnavailable": 1,
	".persistentVolumeClaimRetentionPolicy":        object{},
	"RetentionPolicy.whenDeleted":                  "Retain",
	"RetentionPolicy.whenScaled":                   "Retain",
	".volumeClaimTemplates.status.phase":           "Pending",

	".Job.spec.backoffLimit":                   6,
	".Job.spec.completionMode":                 "NonIndexed",
	".Job.spec.completions":                    completions,
	".Job.spec.manualSelector":                 false,
	".Job.spec.parallelism":                    1,
	".Job.spec.podReplacementPolicy":           "TerminatingOrFailed",
	"Job.spec.suspend":                         false,
	".CronJob.spec.concurrencyPolicy":          "Allow",
	".CronJob.spec.failedJobsHistoryLimit":     1,
	".CronJob.spec.successfulJobsHistoryLimit": 3,

	".Service.spec.allocateLoadBalancerNodePorts": true,
	".Service.spec.externalTrafficPolicy":         "Cluster",
	".Service.spec.internalTrafficPolicy":         "Cluster",
	".Service.spec.ipFamilyPolicy":                "SingleStack",
	".Service.spec.ports.targetPort":              func(port object) any { return port["port"] },
	".Service.spec.sessionAffinity":               "None",
	".Service.spec.type":                          "ClusterIP",
	".NetworkPolicy.spec.policyTypes":             policyTypes,
	".EndpointSlice.ports.name":                   "",
	".IngressClass.spec.parameters.scope":         "Cluster",

	".failurePolicy":                      "Fail",
	".matchPolicy":                        "Equivalent",
	".service.port":                       443,
	".webhooks.reinvocationPolicy":        "Never",
	".webhooks.timeoutSeconds":            10,
	".webhooks.namespaceSelector":         object{},
	".matchConstraints.namespaceSelector": object{},
	".matchResources.namespaceSelector":   object{},
	".objectSelector":                     object{},

	".CSIDriver.spec.attachRequired":       true,
	".CSIDriver.spec.fsGroupPolicy":        "ReadWriteOnceWithFSType",
	".CSIDriver.spec.podInfoOnMount":       false,
	".CSIDriver.spec.requiresRepublish":    false,
	".CSIDriver.spec.seLinuxMount":         false,
	".CSIDriver.spec.storageCapacity":      false,
	".CSIDriver.spec.volumeLifecycleModes": []any{"Persistent"},
	".StorageClass.reclaimPolicy":          "Delete",
	".StorageClass.volumeBindingMode":      "Immediate",
	".spec.persistentVolumeReclaimPolicy":  "Retain",

	".Secret.type":                    "Opaque",
	".PriorityClass.preemptionPolicy": "PreemptLowerPriority",
	".spec.minReplicas":               1,
	".spec.conversion":                object{},
	".spec.conversion.strategy":       "None",
	".spec.names.listKind":            func(names object) any { return text(names["kind"]) + "List" },
	".spec.names.singular":            func(names object) any { return strings.ToLower(text(names["kind"])) },
}

// fillDefaults gives value, which is at path, its default for each field that only live has.
func fillDefaults(path string, value, live any) {
	switch value := value.(type) {
	case object:
		live, _ := live.(object)
		switch {
		case path == ".LimitRange.spec.limits" && value["type"] == "Container":
			inherit(value, "default", "max", "default")
			inherit(value, "defaultRequest", "min", "default", "defaultRequest")
		case path == ".Namespace.metadata":
			_ = unstructured.SetNestedField(value, value["name"], "labels", corev1.LabelMetadataName) // labels are a map
		case path == ".Pod.spec":
			keepTolerations(value, live)
		}
		for key, stored := range live {
			if key == "managedFields" || key == "openAPIV3Schema" { // their keys are no fields of the kind
				continue
			}
			if value[key] == nil {
				if given := defaultAt(path+"."+key, value); given != nil {
					value[key] = given
				}
			}
			fillDefaults(path+"."+key, value[key], stored)
		}
	case []any:
		for i := range value {
			fillDefaults(path, value[i], item(live, i))
		}
	}
}

func defaultAt(path string, holder object) any {
	for end, value := range defaults {
		if !strings.HasSuffix(path, end) {
			continue
		}
		switch value := value.(type) {
		case func(object) any:
			return value(holder)
		case int:
			return int64(value)
		default:
			return runtime.DeepCopyJSONValue(value)
		}
	}
	return nil
}

func text(value any) string {
	s, _ := value.(string)
	return s
}

func pullPolicy(container object) any {
	image := text(container["image"])
	name, _, hasDigest := strings.Cut(image[strings.LastIndex(image, "/")+1:], "@")
	if _, tag, _ := strings.Cut(name, ":"); tag == "latest" || (tag == "" && !hasDigest) {
		return "Always"
	}
	return "IfNotPresent"
}

func completions(spec object) any {
	if spec["parallelism"] != nil && spec["parallelism"] != int64(1) {
		return nil
	}
	return int64(1)
}

func policyTypes(spec object) any {
	if item(spec["egress"], 0) != nil {
		return []any{"Ingress", "Egress"}
	}
	return []any{"Ingress"}
}

// inherit sets a LimitRange's amounts under key from those under several keys, of which the last wins.
func inherit(limit object, key string, from ...string) {
	amounts := object{}
	for _, name := range from {
		given, _ := limit[name].(object)
		maps.Copy(amounts, given)
	}
	if len(amounts) > 0 {
		limit[key] = amounts
	}
}

// keepTolerations keeps those that admission has added after a Pod's own.
func keepTolerations(spec, live object) {
	stated, _ := spec["tolerations"].([]any)
	all, _ := live["tolerations"].([]any)
	for _, toleration := range all[min(len(stated), len(all)):] {
		if entries, _ := toleration.(object); strings.HasPrefix(text(entries["key"]), "node.kubernetes.io/") {
			stated = append(stated, toleration)
			spec["tolerations"] = stated
		}
	}
}
