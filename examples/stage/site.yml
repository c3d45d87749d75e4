- name: The demo stage, from a playbook
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Do what hstage up does
      hstage.hcloud.stage:
        file: stage.yaml
        state: "{{ state | default('present') }}"
