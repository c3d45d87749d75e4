- name: A host of our platform, with no hstage and no Python
  hosts: localhost
  gather_facts: false
  module_defaults:
    group/hstage.hcloud.all: {api_token: "{{ token }}", server_type: cx23, image: debian-13}
  tasks:
    - hstage.hcloud.server: {name: "{{ item.name }}"}
      loop: [{name: delegated, check: false}, {name: only-checked, check: true}]
      check_mode: "{{ item.check }}"
      diff: true
      delegate_to: bare
      register: delegated

    - hstage.hcloud.server: {name: in-background}
      delegate_to: bare
      vars: {ansible_python_interpreter: "{{ ansible_playbook_python }}"}
      async: 120
      poll: 1
      register: background

    - assert:
        that:
          - delegated.results | map(attribute='changed') | list == [true, true]
          - background.hcloud_server.name == 'in-background'

- name: A host of another platform, with kubectl-hstage only
  hosts: equipped
  gather_facts: false
  tasks:
    - hstage.hcloud.kube_setup: {file: namesake.yaml}

    - hstage.hcloud.server: {name: foreign}
      register: foreign
      ignore_errors: true

    - assert:
        that:
          - "'the host is freebsd-arm64' in foreign.msg and 'delegate_to: localhost' in foreign.msg"
