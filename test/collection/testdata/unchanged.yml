# A playbook from before hstage. Only our server module returns `changes`.
- hosts: localhost
  gather_facts: false
  collections: [hetzner.hcloud]
  module_defaults: &defaults
    group/hetzner.hcloud.all: {api_token: "{{ token }}"}
    hetzner.hcloud.server: {server_type: cx23, image: debian-13}
    kube_setup: {file: namesake.yaml}
  tasks:
    - tags: one
      block:
        - {hetzner.hcloud.server: {name: full}, register: full}
        - {kube_setup: {kubectl_opts: --context=live}, register: kube}
        - assert:
            that:
              - (full.changes is defined) == (switched | bool)
              - (kube.old is defined) != (switched | bool)

    - {hetzner.hcloud.hcloud_server: {name: old}, register: old}
    - {server: {name: short}, register: short}
    - {hcloud_server: {name: short-old}, register: short_old}
    - {hetzner.hcloud.server_info: {name: full}, register: info}
    - assert:
        that:
          - "[old, short, short_old] | selectattr('changes', 'defined') | list | length == 3"
          - info.hcloud_server_info[0].server_type == 'cx23'

- hosts: localhost
  gather_facts: false
  module_defaults: *defaults
  tasks:
    - {hcloud_server: {name: bare}, register: bare}
    - include_role: {name: legacy}
    - meta: flush_handlers
    - assert:
        that:
          - "[bare, in_role, in_handler] | selectattr('changes', 'defined') | list | length == 3"
