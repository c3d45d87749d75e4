package apply_test

import (
	"fmt"
	"strings"
)

// Manifests in flow style. Each takes what a test is about, as the entries of a mapping.

func docs(manifests ...string) string { return strings.Join(manifests, "\n---\n") }

func object(apiVersion, kind, name, rest string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s}, %s}", apiVersion, kind, name, rest)
}

func withMetadata(manifest, entries string) string {
	return strings.Replace(manifest, "metadata: {", "metadata: {"+entries+", ", 1)
}

func configMap(name, data string) string { return object("v1", "ConfigMap", name, "data: {"+data+"}") }

func secret(name, data string) string { return object("v1", "Secret", name, "stringData: {"+data+"}") }

func namespace(name string) string { return object("v1", "Namespace", name, "") }

func service(spec string) string { return object("v1", "Service", "web", "spec: {"+spec+"}") }

func claim(spec string) string {
	return object("v1", "PersistentVolumeClaim", "data", "spec: {resources: {requests: {storage: 1Gi}}, "+spec+"}")
}

func pod(name, spec string) string {
	return object("v1", "Pod", name, "spec: {containers: [{name: main, image: web}], "+spec+"}")
}

func workload(kind, name, app, container, spec string) string {
	return object("apps/v1", kind, name, fmt.Sprintf(
		"spec: {selector: {matchLabels: {app: %s}}, template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: main, %s}]}}, %s}",
		app, container, spec))
}

func deployment(container, spec string) string {
	return workload("Deployment", "web", "web", container, spec)
}

func statefulSet(app, spec string) string {
	return workload("StatefulSet", "db", app, "image: db", "persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}, "+
		"volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}], "+spec)
}

func job(container, spec string) string {
	return object("batch/v1", "Job", "migrate", "spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, "+container+"}]}}, "+spec+"}")
}

func roleBinding(name, role, user string) string {
	return object("rbac.authorization.k8s.io/v1", "RoleBinding", name, "roleRef: {kind: Role, name: "+role+"}, subjects: [{kind: User, name: "+user+"}]")
}

func hpa(kind, name string) string {
	return object("autoscaling/v2", "HorizontalPodAutoscaler", name, "spec: {maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: "+kind+", name: "+name+"}}")
}

const (
	widgetCRD  = "CustomResourceDefinition/widgets.$NS.example.com"
	widgetKind = "widgets.$NS.example.com"
	anyContent = "x-kubernetes-preserve-unknown-fields: true"
	sizeOnly   = "properties: {size: {type: integer}}"
	hasStatus  = "subresources: {status: {}}"
	replace    = "--strategy=create_or_replace"
	force      = "--strategy=create_or_force_replace"
	leaveAlone = "--strategy=create_or_nothing"
	plainApply = "--strategy=create_or_apply"
)

func crd(specSchema, version string) string {
	return object("apiextensions.k8s.io/v1", "CustomResourceDefinition", widgetKind, fmt.Sprintf(
		"spec: {group: $NS.example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true, "+
			"schema: {openAPIV3Schema: {type: object, properties: {status: {type: object, %s}, spec: {type: object, %s}}}}, %s}]}", anyContent, specSchema, version))
}

func widget(spec string) string {
	return object("$NS.example.com/v1", "Widget", "w", "spec: {"+spec+"}")
}

// deadWebhook refuses every write to a resource in the user's namespace, as one whose Pod is not up does.
func deadWebhook(resource string) string {
	return object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "$NS", `webhooks: [{name: dead.example.com,
  admissionReviewVersions: [v1], sideEffects: None, clientConfig: {caBundle: "", service: {namespace: $NS, name: web}},
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}},
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [`+resource+`]}]}]`)
}

// policy judges the updates of a resource in the user's namespace.
func policy(resource, validation, action string) string {
	return docs(
		object("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", "$NS", `spec: {validations: [{`+validation+`}], matchConstraints: {
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}},
  resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [`+resource+`]}]}}`),
		object("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicyBinding", "$NS", "spec: {policyName: $NS, validationActions: ["+action+"]}"))
}
