- name: The demo stage, from a playbook
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Do what hstage up does
      hstage.hcloud.stage:
        file: stage.yaml
        state: "{{ state | default('present') }}"

    - name: List the servers that it has made
      ansible.builtin.meta: refresh_inventory

# A real playbook installs Kubernetes here. This one does not log in, since the demo's servers are simulated.
- name: The stage's servers
  hosts: control:node:db
  gather_facts: false
  tasks:
    - name: Show what the inventory knows
      ansible.builtin.debug:
        msg: "{{ hcloud_private_networks[0].ip }}, volumes: {{ hcloud_volumes | map(attribute='name') | join(' ') or 'none' }}"
