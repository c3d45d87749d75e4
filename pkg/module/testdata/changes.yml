# These follow examples.yml. Each changes something, and the last leaves an empty project.
- hstage.hcloud.ssh_key: {name: ops, labels: {a: b}}
- hstage.hcloud.ssh_key:
    name: ops
    public_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgIC other
    labels: {a: b}
    force: true
- hstage.hcloud.network:
    {id: "{{ lan.hcloud_network.id }}", name: wide, ip_range: 10.0.0.0/15, expose_routes_to_vswitch: true, delete_protection: true}
- hstage.hcloud.subnetwork: {network: wide, ip_range: 10.0.2.0/24, network_zone: eu-central, type: cloud}
- hstage.hcloud.server_network: {server: gate, network: wide, alias_ips: [10.0.1.12]}
- hstage.hcloud.placement_group: {name: spread, labels: {a: b}}
- hstage.hcloud.primary_ip: {name: gate, labels: {a: b}, delete_protection: false, auto_delete: false}
- hstage.hcloud.firewall: {name: admin, rules: [{direction: out, protocol: udp, port: "53", destination_ips: [0.0.0.0/0]}]}
- hstage.hcloud.server: {name: spare, server_type: cx23, image: debian-13, location: fsn1, state: created, enable_ipv6: false, ssh_keys: [ops]}
- hstage.hcloud.primary_ip: {name: six, type: ipv6, server: spare}
- hstage.hcloud.server_network: {server: spare, network: wide, ip: 10.0.1.20}
- hstage.hcloud.server_network: {server: spare, network: wide, ip_range: 10.0.2.0/24}
- hstage.hcloud.volume: {name: data, size: 30, labels: {a: b}}
- hstage.hcloud.volume: {name: logs, size: 10, server: spare}
- hstage.hcloud.volume_attachment: {volume: data, server: spare}
- hstage.hcloud.floating_ip: {name: mail, server: spare, force: true, description: moved}
- hstage.hcloud.floating_ip: {name: mail}
- hstage.hcloud.floating_ip: {name: far, type: ipv6, home_location: hel1}
- hstage.hcloud.floating_ip: {name: far, server: gate}
- hstage.hcloud.certificate: {name: shop, labels: {a: b}}
- hstage.hcloud.load_balancer: {name: front, load_balancer_type: lb21, algorithm: round_robin, disable_public_interface: true}
- hstage.hcloud.load_balancer: {name: front, disable_public_interface: false}
- hstage.hcloud.load_balancer_service: {load_balancer: front, protocol: tcp, listen_port: 25, destination_port: 2525}
- hstage.hcloud.load_balancer_service: {load_balancer: front, listen_port: 25, destination_port: 26, proxyprotocol: true}
- hstage.hcloud.load_balancer_target: {load_balancer: front, type: label_selector, label_selector: role=web}
- hstage.hcloud.load_balancer_target: {load_balancer: front, type: ip, ip: 203.0.113.9}
- hstage.hcloud.load_balancer_info:

- hstage.hcloud.load_balancer_target: {load_balancer: front, type: label_selector, label_selector: role=web, state: absent}
- hstage.hcloud.load_balancer_target: {load_balancer: front, type: server, server: gate, state: absent}
- hstage.hcloud.load_balancer_service: {load_balancer: front, listen_port: 443, state: absent}
- hstage.hcloud.load_balancer_network: {load_balancer: front, network: wide, state: absent}
- hstage.hcloud.load_balancer: {name: front, state: absent}
- hstage.hcloud.certificate: {name: shop, state: absent}
- hstage.hcloud.floating_ip: {name: mail, state: absent}
- hstage.hcloud.floating_ip: {name: far, state: absent, force: true}
- hstage.hcloud.volume_attachment: {volume: data, state: absent}
- hstage.hcloud.volume: {name: data, state: absent}
- hstage.hcloud.volume: {name: logs, state: absent}
- hstage.hcloud.firewall_resource: {firewall: admin, servers: [gate], state: absent}
- hstage.hcloud.firewall: {name: admin, state: absent, force: true}
- hstage.hcloud.rdns: {server: gate, ip_address: "{{ gate.hcloud_server.ipv4_address }}", state: absent}
- hstage.hcloud.server_network: {server: spare, network: wide, state: absent}
- hstage.hcloud.subnetwork: {network: wide, ip_range: 10.0.2.0/24, network_zone: eu-central, type: cloud, state: absent}
- hstage.hcloud.route: {network: wide, destination: 0.0.0.0/0, gateway: 10.0.1.10, state: absent}
- hstage.hcloud.network: {name: wide, delete_protection: false}
- hstage.hcloud.network: {name: wide, state: absent}
- hstage.hcloud.primary_ip: {name: six, state: absent}
- hstage.hcloud.server: {name: spare, state: absent}
- hstage.hcloud.server: {name: gate, state: absent}
- hstage.hcloud.primary_ip: {name: gate, state: absent}
- hstage.hcloud.placement_group: {name: spread, state: absent}
- hstage.hcloud.ssh_key: {name: ops, state: absent}
