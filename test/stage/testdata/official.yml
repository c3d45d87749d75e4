# stage.yaml, with the official modules. `own` has hstage's labels, by "kind name".
- hosts: localhost
  gather_facts: false
  vars:
    own: {}
    workers: 10
    common: {team: shop, stage: dev}
    control_names: [dev-control-1, dev-control-2, dev-control-3]
    worker_names: "{{ range(1, workers | int + 1) | map('regex_replace', '^', 'dev-worker-') | list }}"
    sources: [203.0.113.0/24]
  tasks:
    - hetzner.hcloud.ssh_key:
        name: dev-ops
        public_key: "{{ lookup('file', 'ops.pub') }}"
        labels: "{{ common | combine(own['ssh_key dev-ops'] | default({})) }}"
    - hetzner.hcloud.network:
        name: dev-main
        ip_range: 10.0.0.0/16
        labels: "{{ common | combine(own['network dev-main'] | default({})) }}"
    - hetzner.hcloud.subnetwork: {network: dev-main, ip_range: "{{ item }}", type: cloud, network_zone: eu-central}
      loop: [10.0.1.0/24, 10.0.2.0/24]
    - hetzner.hcloud.route: {network: dev-main, destination: 192.168.0.0/24, gateway: 10.0.1.111}
    - hetzner.hcloud.firewall:
        name: dev-nodes
        labels: "{{ common | combine(own['firewall dev-nodes'] | default({})) }}"
        rules:
          - {direction: in, protocol: tcp, port: "22", source_ips: "{{ sources }}"}
          - {direction: in, protocol: tcp, port: "6443", source_ips: "{{ sources }}"}
          - {direction: in, protocol: icmp, source_ips: [0.0.0.0/0, "::/0"]}
    - hetzner.hcloud.placement_group:
        name: dev-control
        type: spread
        labels: "{{ common | combine(own['placement_group dev-control'] | default({})) }}"
    - hetzner.hcloud.primary_ip:
        name: dev-api-{{ item }}
        type: ipv4
        location: fsn1
        labels: "{{ common | combine(own['primary_ip dev-api-' ~ item] | default({})) }}"
      loop: [1, 2, 3]
    - hetzner.hcloud.server:
        name: "{{ item }}"
        state: created
        server_type: cx23
        image: debian-13
        location: fsn1
        ssh_keys: [dev-ops]
        firewalls: [dev-nodes]
        placement_group: dev-control
        ipv4: dev-api-{{ item[-1] }}
        labels: "{{ common | combine({'service': 'kube_control_plane'}, own['server ' ~ item] | default({})) }}"
      loop: "{{ control_names }}"
      register: controls
    - hetzner.hcloud.server:
        name: "{{ item }}"
        state: created
        server_type: "{{ 'cx43' if item == 'dev-worker-5' else 'cx33' }}"
        location: "{{ 'nbg1' if item == 'dev-worker-5' else 'fsn1' }}"
        image: debian-13
        ssh_keys: [dev-ops]
        firewalls: [dev-nodes]
        user_data: "{{ lookup('file', 'worker.yaml', rstrip=false) }}"
        labels: "{{ common | combine({'service': 'kube_node'}, own['server ' ~ item] | default({})) }}"
      loop: "{{ worker_names }}"
    - hetzner.hcloud.server_network: {network: dev-main, server: "{{ item }}", ip: "10.0.1.11{{ item[-1] }}"}
      loop: "{{ control_names }}"
    - hetzner.hcloud.server_network: {network: dev-main, server: "{{ item }}", ip_range: 10.0.2.0/24}
      loop: "{{ worker_names }}"
    - hetzner.hcloud.server: {name: "{{ item }}", state: started}
      loop: "{{ control_names + worker_names }}"
    - hetzner.hcloud.server:
        name: dev-db-1
        server_type: cx33
        image: debian-13
        location: fsn1
        ssh_keys: [dev-ops]
        firewalls: [dev-nodes]
        private_networks: [dev-main]
        backups: true
        labels: "{{ common | combine({'service': 'postgres'}, own['server dev-db-1'] | default({})) }}"
    - hetzner.hcloud.rdns:
        server: "{{ item.0.name }}"
        ip_address: "{{ item.0[item.1] | replace('/64', '1') }}"
        dns_ptr: "{{ item.0.name }}.example.com"
      loop: "{{ controls.results | map(attribute='hcloud_server') | product(['ipv4_address', 'ipv6']) | list }}"
    - hetzner.hcloud.volume:
        name: dev-data
        size: 50
        format: ext4
        server: dev-db-1
        labels: "{{ common | combine(own['volume dev-data'] | default({})) }}"
    - hetzner.hcloud.volume:
        name: "{{ item | replace('worker', 'scratch') }}"
        size: 10
        server: "{{ item }}"
        labels: "{{ common | combine(own['volume ' ~ item | replace('worker', 'scratch')] | default({})) }}"
      loop: "{{ worker_names }}"
    - hetzner.hcloud.floating_ip:
        name: dev-mail
        type: ipv4
        home_location: fsn1
        labels: "{{ common | combine(own['floating_ip dev-mail'] | default({})) }}"
    - hetzner.hcloud.load_balancer:
        name: dev-ingress
        load_balancer_type: lb11
        location: fsn1
        labels: "{{ common | combine(own['load_balancer dev-ingress'] | default({})) }}"
    - hetzner.hcloud.load_balancer_network: {load_balancer: dev-ingress, network: dev-main, ip: 10.0.1.105}
    - hetzner.hcloud.load_balancer_service: {load_balancer: dev-ingress, protocol: tcp, listen_port: 443, destination_port: 30443}
    - hetzner.hcloud.load_balancer_target: {load_balancer: dev-ingress, type: server, server: "{{ item }}", use_private_ip: true}
      loop: "{{ worker_names }}"
