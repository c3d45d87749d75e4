- name: Drive the simulator with Hetzner's own modules
  hosts: localhost
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    web: &web
      name: web
      server_type: cx23
      image: debian-12
      location: hel1
      ssh_keys: [ops]
      volumes: [data]
      firewalls: [wall]
      private_networks: [net]
      user_data: "#cloud-config"
      labels: {stage: dev}
  tasks:
    - name: Create
      hetzner.hcloud.server: *web
      register: created
    - name: Create again
      hetzner.hcloud.server: *web
      register: again
    - name: Change all that can change
      hetzner.hcloud.server:
        name: web
        server_type: cx33
        force: true
        ipv4: spare
        placement_group: spread
        firewalls: []
        private_networks: [backend]
        labels: {stage: prod}
        backups: true
        delete_protection: true
        rebuild_protection: true
      register: updated
    - name: Meet a refusal
      hetzner.hcloud.server: {name: web, state: absent}
      register: refused
      ignore_errors: true
    - name: Rebuild another
      hetzner.hcloud.server: {name: db, image: rocky-9, state: rebuild}
    - name: Rescue it
      hetzner.hcloud.server: {name: db, rescue_mode: linux64, state: stopped}
    - name: Delete a third
      hetzner.hcloud.server: {name: old, state: absent}
    - name: Make a load balancer
      hetzner.hcloud.load_balancer: {name: ingress, load_balancer_type: lb11, location: hel1}
    - name: Check the results
      ansible.builtin.assert:
        that:
          - created is changed and again is not changed and updated is changed
          - created.root_password is none
          - created.hcloud_server.status == "running"
          - 'created.hcloud_server.private_networks_info == [{"name": "net", "ip": "10.0.0.2"}]'
          - updated.hcloud_server.ipv4_address == "192.0.2.7"
          - refused.failure.code == "protected"
