- hosts: localhost
  gather_facts: false
  vars:
    opts: "--kubeconfig '{{ playbook_dir }}/a config' -n {{ ns }}"
    shop: "{{ playbook_dir }}/shop"
  tasks:
    - kube_setup: {file: "{{ shop }}", kubectl_opts: "{{ opts }}"}
      check_mode: true
      register: checked
    - kube_setup: {file: "{{ shop }}", kubectl_opts: "{{ opts }}"}
      register: created
    - kube_setup: {file: "{{ shop }}", kubectl_opts: "{{ opts }}", strategy: auto, wait: true, timeout: 60}
      register: again
    - kube_setup: {file: "{{ playbook_dir }}/mixed.yaml", kubectl_opts: "{{ opts }}"}
      register: mixed
      ignore_errors: true
    - kube_setup:
        kubectl_opts: "{{ opts }}"
        namespace: "{{ ns }}"
        prune: true
        applyset: inline
        definition: "{{ item }}"
      loop:
        - {apiVersion: v1, kind: ConfigMap, metadata: {name: first}, data: {k: one}}
        - "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: second}\ndata: {k: two}\n"
      register: inline
    - kube_setup: {file: "{{ shop }}/b.yaml", kubectl_opts: "{{ opts }}", state: absent}
    - kube_setup: {file: "{{ shop }}", kubectl_opts: "{{ opts }}", state: absent, wait: true}
      register: absent
    - kube_setup: {file: "{{ shop }}", kubectl_opts: "{{ opts }}", state: absent}
      register: absent_again

    - assert:
        quiet: true
        that:
          - checked is changed and checked.meta[0].response == 'ConfigMap ' ~ ns ~ '/c would be created.'
          - created is changed
          - >-
            created.meta[0] == {'status': true, 'file': shop ~ '/a.yaml', 'response': 'ConfigMap ' ~ ns ~ '/c was created.',
            'object_kind': 'ConfigMap', 'object_name': 'c', 'object_namespace': ns, 'strategy': 'create_or_replace', 'action': 'created'}
          - created.meta[1].object_namespace is none and created.meta[1].strategy == 'create_or_nothing'
          - again is not changed and again.meta | map(attribute='strategy') | unique | list == ['create_or_apply']
          - mixed is failed and mixed is changed and 'mixed.yaml:1' in mixed.msg
          - mixed.meta | map(attribute='status') | list == [false, true]
          - inline.results[1].meta | map(attribute='action') | list == ['created', 'deleted']
          - inline.results[1].meta[0].file is none
          - absent is changed and absent.meta | map(attribute='action') | list == ['deleted', 'deleted', 'unchanged']
          - absent_again is not changed
