package module

import (
	"github.com/hstage/hstage/pkg/ansible"
	"github.com/hstage/hstage/pkg/kube/internal/strategy"
)

// Definition is what the module accepts and returns.
var Definition = ansible.Module{
	Name:    "kube_setup",
	Summary: "Apply Kubernetes manifests, each object by the strategy for its kind",
	Description: []string{
		"Brings a cluster to a file or a folder of manifests, or removes their objects. It needs no kubectl.",
		"A task is changed only if an object was. Check mode and diff are supported.",
	},
	Examples: `- name: Apply a folder and wait until it is ready
  hstage.hcloud.kube_setup:
    file: shop/
    strategy: auto
    kubectl_opts: --context=live
    wait: true

- name: Apply an object from the playbook
  hstage.hcloud.kube_setup:
    namespace: shop
    definition:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: flags}
      data: {checkout: "on"}
`,
	Spec: ansible.Spec{
		Options: []ansible.Option{
			{Name: "file", Type: ansible.Raw, Aliases: []string{"src"}, Doc: "A file or a folder of manifests, or a URL, or a list of these. Required unless `definition`, `template` or `kustomize` is given."},
			{Name: "recursive", Type: ansible.Bool, Default: false, Doc: "Read subfolders too."},
			{Name: "kustomize", Type: ansible.Path, Doc: "A folder with a kustomization to build, alone or after `file`."},
			{Name: "definition", Type: ansible.Raw, Aliases: []string{"resource_definition", "inline"}, Doc: "In place of `file`: YAML text, an object, or a list of either."},
			{Name: "template", Type: ansible.Raw, Doc: "In place of `file`: a Jinja template on the controller, or a list of them. Each is a path, or a dict of `path` and options of the `template` lookup. It needs the collection."},
			{Name: "selector", Type: ansible.List, Elements: ansible.Str, Aliases: []string{"label_selectors"}, Doc: "Take only the objects of the input whose labels match all of these. Not with `applyset`."},
			{Name: "state", Type: ansible.Str, Default: "present", Choices: []string{"present", "absent"}, Doc: "`absent` deletes the objects."},
			{
				Name: "strategy", Type: ansible.Str, Default: "default", Choices: append([]string{"default", "auto"}, strategy.Names...),
				Doc: "`default` is the `classic` table, and `auto` is the plugin's default table. Any other is one strategy for every kind.",
			},
			{Name: "kubeconfig", Type: ansible.Raw, Doc: "The path of the kubeconfig."},
			{Name: "context", Type: ansible.Str, Doc: "The context in the kubeconfig."},
			{Name: "kubectl_opts", Type: ansible.Str, Doc: "kubectl's connection flags, such as `--context=live`. They are split as a shell would, and never given to one. They beat the `K8S_AUTH_*` variables of `kubernetes.core`, which are read too."},
			{Name: "namespace", Type: ansible.Str, Doc: "The namespace for objects that name none. An object that names another is an error."},
			{Name: "wait", Type: ansible.Bool, Default: false, Doc: "Wait until the objects are ready, or with `absent` until they are gone."},
			{Name: "timeout", Type: ansible.Str, Default: "300", Aliases: []string{"wait_timeout"}, Doc: "How long to wait: seconds, or a duration such as `5m`."},
			{Name: "prune", Type: ansible.Bool, Default: false, Doc: "Delete what an earlier run of `applyset` applied and this input lacks."},
			{Name: "applyset", Type: ansible.Str, Doc: "The name of the set for `prune`, and of its parent Secret. With `absent` and no input, the set to delete."},
			{Name: "adopt", Type: ansible.Bool, Default: false, Doc: "Move objects that are in another set into `applyset`."},
			{Name: "take_over_from", Type: ansible.List, Elements: ansible.Str, Doc: "Field managers, such as `helm`, whose fields go where the manifest lacks them."},
			{Name: "rerun_failed", Type: ansible.Bool, Default: false, Doc: "Recreate a Job or a Pod that has failed."},
			{Name: "allow_data_loss", Type: ansible.Bool, Default: false, Doc: "Permit what would delete data, or leave it behind. With `absent`, also delete what is annotated to be kept."},
			{Name: "no_hooks", Type: ansible.Bool, Default: false, Doc: "Skip the hooks of Helm and Argo CD."},
			{Name: "restart_on_config", Type: ansible.Bool, Default: false, Doc: "Restart the workloads that read a ConfigMap or a Secret which changes."},
			{Name: "rollback_on_failure", Type: ansible.Bool, Default: false, Doc: "Wait, and if the task fails, put back what it changed."},
			{Name: "hand_edits", Type: ansible.Bool, Default: false, Doc: "With `--diff`, also show what people have added, which an apply leaves."},
			{Name: "validate", Type: ansible.Raw, Doc: "What an unknown field does: `strict`, the default, fails; `warn` and `ignore` drop it. A dict with `fail_on_error` is `strict` or `warn`."},
			{Name: "field_manager", Type: ansible.Str, Doc: "Write under this name in place of `hstage`. Not with `applyset`."},
			{Name: "overwrite", Type: ansible.Bool, Default: true, Aliases: []string{"force_conflicts"}, Doc: "Take a field that someone else owns; `false` fails the object."},
			{Name: "server_side", Type: ansible.Bool, Aliases: []string{"apply"}, Doc: "Has no effect, as every apply is server-side."},
			{Name: "ignore_not_found", Type: ansible.Bool, Default: true, Doc: "With `absent`, count an object that does not exist as unchanged; `false` fails it."},
			{Name: "cascade", Type: ansible.Str, Default: "background", Choices: []string{"background", "foreground", "orphan"}, Doc: "What a deletion does to dependents."},
			{Name: "grace_period", Type: ansible.Int, Default: -1, Doc: "The seconds that a deleted Pod gets to stop; a negative number leaves its own."},
		},
	},
	Returns: []ansible.Return{{
		Name: "meta", Type: ansible.List, Elements: ansible.Dict, Returned: "always",
		Doc: "One entry an object, in input order, and then one for each that was pruned.",
		Contains: []ansible.Return{
			{Name: "status", Type: ansible.Bool, Returned: "always", Doc: "False if the object failed."},
			{Name: "file", Type: ansible.Str, Returned: "always", Doc: "The file that holds the object; null for `definition`, for `template` and for a pruned object."},
			{Name: "response", Type: ansible.Str, Returned: "always", Doc: "A sentence that says what happened."},
			{Name: "object_kind", Type: ansible.Str, Returned: "always", Doc: "The object's kind."},
			{Name: "object_name", Type: ansible.Str, Returned: "always", Doc: "The object's name."},
			{Name: "object_namespace", Type: ansible.Str, Returned: "always", Doc: "The namespace in the manifest; null if it has none."},
			{Name: "strategy", Type: ansible.Str, Returned: "always", Doc: "The strategy that the object got."},
			{Name: "action", Type: ansible.Str, Returned: "always", Doc: "`created`, `updated`, `recreated`, `deleted`, `unchanged`, `skipped` or `failed`."},
		},
	}},
}
