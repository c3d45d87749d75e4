- hosts: localhost
  gather_facts: false
  module_defaults:
    group/hstage.hcloud.all: "{{ defaults }}"
  vars:
    defaults: {kubectl_opts: --context=live, api_token: for the other module, endpoint: its alias}
  roles: [app]
  tasks:
    - hstage.hcloud.kube_setup: {file: "{{ item }}"}
      loop: [namesake.yaml, shop/, vaulted.yaml, vaulted-utf16.yaml, "{{ playbook_dir }}/shop/config.yaml", $HERE/shop]
      environment: {HERE: "{{ playbook_dir }}"}
      register: applied

    - hstage.hcloud.kube_setup: {file: namesake.yaml}
      async: 120
      poll: 1
      register: background

    - hstage.hcloud.kube_setup:
        definition: {apiVersion: v1, kind: ConfigMap, metadata: {name: inline}, data: {from: 2024-01-02}}

    - hstage.hcloud.kube_setup:
        definition: {apiVersion: v1, kind: ConfigMap, metadata: {name: inline}, data: {from: check mode}}
      check_mode: true
      diff: true
      register: checked

    - hstage.hcloud.kube_setup: {file: missing.yaml}
      register: missing
      ignore_errors: true

    - hstage.hcloud.kube_setup: {file: shop/}
      module_defaults:
        group/hstage.hcloud.all: {namspace: shop}
      register: misspelt
      ignore_errors: true

    - hstage.hcloud.kube_setup: {file: ~no-such-user/app.yaml}
      register: homeless
      ignore_errors: true

    - hstage.hcloud.kube_setup: {definition: {data: {limit: .inf}}}
      register: infinite
      ignore_errors: true

    - assert:
        that:
          - applied.results | map(attribute='changed') | list == [true, true, true, true, false, false]
          - background.meta[0].action == 'unchanged'
          - checked is changed
          - "'module: namspace.' in misspelt.msg"
          - missing is failed and 'files/missing.yaml' in missing.msg and 'remote_src' not in missing.msg
          - "'app.yaml: no such file' in homeless.msg"
          - "'holds the number inf' in infinite.msg"
