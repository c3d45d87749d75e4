# Generated from `kubectl-hstage --ansible-doc`; see docs/collection.md.
DOCUMENTATION:
  author: The hstage authors
  description:
    - Brings a cluster to a file or a folder of manifests, or removes their objects.
      It needs no kubectl.
    - A task is changed only if an object was. Check mode and diff are supported.
  module: kube_setup
  options:
    adopt:
      default: false
      description: Move objects that are in another set into C(applyset).
      type: bool
    allow_data_loss:
      default: false
      description: Permit what would delete data, or leave it behind. With C(absent),
        also delete what is annotated to be kept.
      type: bool
    applyset:
      description: The name of the set for C(prune), and of its parent Secret. With
        C(absent) and no input, the set to delete.
      type: str
    cascade:
      choices:
        - background
        - foreground
        - orphan
      default: background
      description: What a deletion does to dependents.
      type: str
    context:
      description: The context in the kubeconfig.
      type: str
    definition:
      aliases:
        - resource_definition
        - inline
      description: 'In place of C(file): YAML text, an object, or a list of either.'
      type: raw
    field_manager:
      description: Write under this name in place of C(hstage). Not with C(applyset).
      type: str
    file:
      aliases:
        - src
      description: A file or a folder of manifests, or a URL, or a list of these.
        Required unless C(definition), C(template) or C(kustomize) is given.
      type: raw
    grace_period:
      default: -1
      description: The seconds that a deleted Pod gets to stop; a negative number
        leaves its own.
      type: int
    hand_edits:
      default: false
      description: With C(--diff), also show what people have added, which an apply
        leaves.
      type: bool
    ignore_not_found:
      default: true
      description: With C(absent), count an object that does not exist as unchanged;
        C(false) fails it.
      type: bool
    kubeconfig:
      description: The path of the kubeconfig.
      type: raw
    kubectl_opts:
      description: kubectl's connection flags, such as C(--context=live). They are
        split as a shell would, and never given to one. They beat the C(K8S_AUTH_*)
        variables of C(kubernetes.core), which are read too.
      type: str
    kustomize:
      description: A folder with a kustomization to build, alone or after C(file).
      type: path
    namespace:
      description: The namespace for objects that name none. An object that names
        another is an error.
      type: str
    no_hooks:
      default: false
      description: Skip the hooks of Helm and Argo CD.
      type: bool
    overwrite:
      aliases:
        - force_conflicts
      default: true
      description: Take a field that someone else owns; C(false) fails the object.
      type: bool
    prune:
      default: false
      description: Delete what an earlier run of C(applyset) applied and this input
        lacks.
      type: bool
    recursive:
      default: false
      description: Read subfolders too.
      type: bool
    rerun_failed:
      default: false
      description: Recreate a Job or a Pod that has failed.
      type: bool
    restart_on_config:
      default: false
      description: Restart the workloads that read a ConfigMap or a Secret which changes.
      type: bool
    rollback_on_failure:
      default: false
      description: Wait, and if the task fails, put back what it changed.
      type: bool
    selector:
      aliases:
        - label_selectors
      description: Take only the objects of the input whose labels match all of these.
        Not with C(applyset).
      elements: str
      type: list
    server_side:
      aliases:
        - apply
      description: Has no effect, as every apply is server-side.
      type: bool
    state:
      choices:
        - present
        - absent
      default: present
      description: C(absent) deletes the objects.
      type: str
    strategy:
      choices:
        - default
        - auto
        - create_or_apply
        - create_or_replace
        - create_or_force_replace
        - create_or_nothing
      default: default
      description: C(default) is the C(classic) table, and C(auto) is the plugin's
        default table. Any other is one strategy for every kind.
      type: str
    take_over_from:
      description: Field managers, such as C(helm), whose fields go where the manifest
        lacks them.
      elements: str
      type: list
    template:
      description: 'In place of C(file): a Jinja template on the controller, or a
        list of them. Each is a path, or a dict of C(path) and options of the C(template)
        lookup. It needs the collection.'
      type: raw
    timeout:
      aliases:
        - wait_timeout
      default: "300"
      description: 'How long to wait: seconds, or a duration such as C(5m).'
      type: str
    validate:
      description: 'What an unknown field does: C(strict), the default, fails; C(warn)
        and C(ignore) drop it. A dict with C(fail_on_error) is C(strict) or C(warn).'
      type: raw
    wait:
      default: false
      description: Wait until the objects are ready, or with C(absent) until they
        are gone.
      type: bool
  short_description: Apply Kubernetes manifests, each object by the strategy for its
    kind
EXAMPLES: |
  - name: Apply a folder and wait until it is ready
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
RETURN:
  meta:
    contains:
      action:
        description: C(created), C(updated), C(recreated), C(deleted), C(unchanged),
          C(skipped) or C(failed).
        returned: always
        type: str
      file:
        description: The file that holds the object; null for C(definition), for C(template)
          and for a pruned object.
        returned: always
        type: str
      object_kind:
        description: The object's kind.
        returned: always
        type: str
      object_name:
        description: The object's name.
        returned: always
        type: str
      object_namespace:
        description: The namespace in the manifest; null if it has none.
        returned: always
        type: str
      response:
        description: A sentence that says what happened.
        returned: always
        type: str
      status:
        description: False if the object failed.
        returned: always
        type: bool
      strategy:
        description: The strategy that the object got.
        returned: always
        type: str
    description: One entry an object, in input order, and then one for each that was
      pruned.
    elements: dict
    returned: always
    type: list
