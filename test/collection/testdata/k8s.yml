- hosts: localhost
  gather_facts: false
  environment: {KUBECONFIG: /no/such/file}
  module_defaults:
    hstage.hcloud.kube_setup: {kubeconfig: "{{ playbook_dir }}/own config", context: live}
  vars: {origin: a template}
  tasks:
    - hstage.hcloud.kube_setup:
        state: present
        template:
          - plain.yaml.j2
          - {path: brackets.yaml.j2, variable_start_string: "[[", variable_end_string: "]]"}
        apply: true
        wait: true
        wait_timeout: 60

    - hstage.hcloud.kube_setup: {src: [namesake.yaml, vaulted.yaml]}

    - hstage.hcloud.kube_setup: {file: [tree, namesake.yaml], recursive: true, kustomize: overlay}
      register: several

    - hstage.hcloud.kube_setup: {template: missing.j2}
      register: missing
      ignore_errors: true

    - hstage.hcloud.kube_setup: {template: plain.yaml.j2, src: namesake.yaml}
      register: both
      ignore_errors: true

    - assert:
        that:
          - several.meta | map(attribute='action') | list == ['created', 'unchanged', 'created']
          - missing is failed and 'missing.j2' in missing.msg
          - "'mutually exclusive: template|src' in both.msg"
