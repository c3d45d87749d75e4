# A project that has grown by hand: odd names, gaps in the numbering, shared resources and another stage.
- hosts: localhost
  gather_facts: false
  vars:
    ours: {team: shop}
  tasks:
    - hetzner.hcloud.ssh_key: {name: dev-ops, public_key: "{{ lookup('file', 'ops.pub') }}"}
    - hetzner.hcloud.network: {name: dev-main, ip_range: 10.0.0.0/16, labels: "{{ ours }}"}
    - hetzner.hcloud.subnetwork: {network: dev-main, ip_range: 10.0.1.0/24, type: cloud, network_zone: eu-central}
    - hetzner.hcloud.route: {network: dev-main, destination: 0.0.0.0/0, gateway: 10.0.1.2}
    - hetzner.hcloud.firewall: {name: office}
    - hetzner.hcloud.firewall:
        name: Web servers (dev)
        labels: {team: shop, stage: dev}
        rules:
          - {direction: in, protocol: tcp, port: "80", source_ips: [0.0.0.0/0, "::/0"]}
          - {direction: in, protocol: tcp, port: "22", source_ips: [203.0.113.7/32], description: "on"}
          - {direction: in, protocol: tcp, port: "443", source_ips: [0.0.0.0/0, "::/0"]}
    - hetzner.hcloud.server:
        name: "{{ item.name }}"
        server_type: "{{ item.type | default('cx23') }}"
        image: debian-13
        location: "{{ item.location | default('fsn1') }}"
        ssh_keys: [dev-ops]
        firewalls: "{{ item.firewalls | default(['office']) }}"
        backups: "{{ item.backups | default(false) }}"
        labels: "{{ ours | combine(item.labels | default({})) }}"
      loop:
        - {name: dev-web-1, firewalls: [office, Web servers (dev)], labels: {role: web}}
        - {name: dev-web-2, firewalls: [office, Web servers (dev)], labels: {role: web, canary: "yes"}, location: nbg1}
        - {name: dev-web-5, firewalls: [office, Web servers (dev)], labels: {role: web}}
        - {name: pg01.example.com, type: cx33, backups: true, labels: {stage: dev, version: "1.30"}}
        - {name: pg02.example.com, type: cx33, backups: true, labels: {stage: dev, version: "1.30"}}
        - {name: dev-bastion}
        - {name: dev-web-9, labels: {stage: prod}}
    - hetzner.hcloud.server_network: {network: dev-main, server: "{{ item.key }}", ip: "10.0.1.{{ item.value }}"}
      loop: "{{ {'dev-web-1': 11, 'dev-web-2': 12, 'dev-web-5': 15, 'pg01.example.com': 21, 'pg02.example.com': 22, 'dev-bastion': 2} | dict2items }}"
    - hetzner.hcloud.volume: {name: "dev-pg-{{ item }}-data", size: 100, format: xfs, server: "pg0{{ item }}.example.com", labels: "{{ ours }}"}
      loop: [1, 2]
    - hetzner.hcloud.volume: {name: dev-uploads, size: 20, server: dev-web-5, delete_protection: true, labels: "{{ ours }}"}
    - hetzner.hcloud.volume: {name: old-backup, size: 200, location: fsn1}
    - hetzner.hcloud.primary_ip: {name: spare, type: ipv4, location: fsn1}
    - hetzner.hcloud.floating_ip: {name: dev-mail, type: ipv4, server: dev-bastion, labels: "{{ ours }}"}
    - hetzner.hcloud.load_balancer: {name: dev-ingress, load_balancer_type: lb11, location: fsn1, labels: "{{ ours }}"}
    - hetzner.hcloud.load_balancer_network: {load_balancer: dev-ingress, network: dev-main, ip: 10.0.1.5}
    - hetzner.hcloud.load_balancer_service: {load_balancer: dev-ingress, protocol: http, listen_port: 80, destination_port: 8080, http: {sticky_sessions: true}}
    - hetzner.hcloud.load_balancer_target: {load_balancer: dev-ingress, type: server, server: "{{ item }}", use_private_ip: true}
      loop: [dev-web-1, dev-web-2, dev-web-5]
