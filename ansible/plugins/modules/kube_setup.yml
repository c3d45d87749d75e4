{
  "DOCUMENTATION": {
    "author": "The hstage authors",
    "description": [
      "Brings a cluster to a file or a folder of manifests, or removes their objects. It needs no kubectl.",
      "A task is changed only if an object was. Check mode and diff are supported."
    ],
    "module": "kube_setup",
    "options": {
      "allow_data_loss": {
        "description": "Let a Namespace, CRD, volume or claim be recreated or pruned.",
        "type": "bool",
        "default": false
      },
      "applyset": {
        "description": "The name of the set for C(prune), and of its parent Secret.",
        "type": "str"
      },
      "definition": {
        "description": "In place of C(file): YAML text, an object, or a list of either.",
        "type": "raw"
      },
      "file": {
        "description": "A file or a folder of manifests, or a URL. Required unless C(definition) is given.",
        "type": "path"
      },
      "kubectl_opts": {
        "description": "kubectl's connection flags, such as C(--context=live). They are split as a shell would, and never given to one.",
        "type": "str"
      },
      "namespace": {
        "description": "The namespace for objects that name none. An object that names another is an error.",
        "type": "str"
      },
      "prune": {
        "description": "Delete what an earlier run of C(applyset) applied and this input lacks.",
        "type": "bool",
        "default": false
      },
      "state": {
        "description": "C(absent) deletes the objects.",
        "type": "str",
        "default": "present",
        "choices": [
          "present",
          "absent"
        ]
      },
      "strategy": {
        "description": "C(default) is the C(classic) table, and C(auto) is the plugin's default table. Any other is one strategy for every kind.",
        "type": "str",
        "default": "default",
        "choices": [
          "default",
          "auto",
          "create_or_apply",
          "create_or_replace",
          "create_or_force_replace",
          "create_or_nothing"
        ]
      },
      "timeout": {
        "description": "How long to wait: seconds, or a duration such as C(5m).",
        "type": "str",
        "default": "300"
      },
      "wait": {
        "description": "Wait until the objects are ready, or with C(absent) until they are gone.",
        "type": "bool",
        "default": false
      }
    },
    "short_description": "Apply Kubernetes manifests, each object by the strategy for its kind"
  },
  "EXAMPLES": "- name: Apply a folder and wait until it is ready\n  hstage.hcloud.kube_setup:\n    file: shop/\n    strategy: auto\n    kubectl_opts: --context=live\n    wait: true\n\n- name: Apply an object from the playbook\n  hstage.hcloud.kube_setup:\n    namespace: shop\n    definition:\n      apiVersion: v1\n      kind: ConfigMap\n      metadata: {name: flags}\n      data: {checkout: \"on\"}\n",
  "RETURN": {
    "meta": {
      "description": "One entry an object, in input order, and then one for each that was pruned.",
      "type": "list",
      "elements": "dict",
      "returned": "always",
      "contains": {
        "action": {
          "description": "C(created), C(updated), C(recreated), C(deleted), C(unchanged), C(skipped) or C(failed).",
          "type": "str",
          "returned": "always"
        },
        "file": {
          "description": "The file that holds the object; null for C(definition) and for a pruned object.",
          "type": "str",
          "returned": "always"
        },
        "object_kind": {
          "description": "The object's kind.",
          "type": "str",
          "returned": "always"
        },
        "object_name": {
          "description": "The object's name.",
          "type": "str",
          "returned": "always"
        },
        "object_namespace": {
          "description": "The namespace in the manifest; null if it has none.",
          "type": "str",
          "returned": "always"
        },
        "response": {
          "description": "A sentence that says what happened.",
          "type": "str",
          "returned": "always"
        },
        "status": {
          "description": "False if the object failed.",
          "type": "bool",
          "returned": "always"
        },
        "strategy": {
          "description": "The strategy that the object got.",
          "type": "str",
          "returned": "always"
        }
      }
    }
  }
}
