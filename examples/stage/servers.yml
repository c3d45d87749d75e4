- name: Servers of the demo stage
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Bring them all up at once
      hstage.hcloud.server:
        state: "{{ state | default('present') }}"
        server_type: cx23
        image: ubuntu-24.04
        location: fsn1
        ssh_keys: [ops]
        firewalls: [demo]
        private_networks: [demo]
        servers: # the options above are their defaults
          - name: demo-control-1
            labels: {stage: demo, service: kube_control_plane}
            private_networks: [{name: demo, ip: 10.0.0.2}]
          - name: demo-node-1
            labels: {stage: demo, service: kube_node}
          - name: demo-node-2
            labels: {stage: demo, service: kube_node}
          - name: demo-db-1
            labels: {stage: demo, service: postgres}
            backups: true
