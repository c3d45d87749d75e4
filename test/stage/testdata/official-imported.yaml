stage: dev
location: fsn1
labels: {team: shop}

ssh_keys:
  ops: {public_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB ops}

networks:
  main:
    ip_range: 10.0.0.0/16
    subnets: [10.0.1.0/24, 10.0.2.0/24]
    routes: [{destination: 192.168.0.0/24, gateway: 10.0.1.111}]

firewalls:
  nodes:
    rules:
      - {direction: in, protocol: tcp, port: [22, 6443], source_ips: [203.0.113.0/24]}
      - {direction: in, protocol: icmp, source_ips: [0.0.0.0/0, "::/0"]}

placement_groups:
  control: {}

server_defaults:
  server_type: cx33
  image: debian-13
  firewalls: [nodes]

# Hetzner does not tell a server's SSH keys or user data. Only a new server gets them:
# before you add or replace one, give its group ssh_keys: [ops], and user_data_file or join if it needs that.
# If any is a Node, add the key kubernetes too, so that it is drained before it is stopped.
servers:
  control:
    count: 3
    server_type: cx23
    placement_group: control
    private_networks: [{name: main, ip: 10.0.1.111}]
    dns_ptr: ${name}.example.com
    labels: {service: kube_control_plane}
  db: {private_networks: [{name: main, ip: 10.0.1.1}], backups: true, labels: {service: postgres}}
  worker:
    count: 5
    private_networks: [{name: main, ip: 10.0.2.1}]
    labels: {service: kube_node}
    members: {5: {server_type: cx43, location: nbg1}}

volumes:
  data: {size: 50, format: ext4, server: db-1}
  scratch: {size: 10, for_each: worker}

primary_ips:
  api: {type: ipv4, for_each: control}

floating_ips:
  mail: {type: ipv4}

load_balancers:
  ingress:
    load_balancer_type: lb11
    network: {name: main, ip: 10.0.1.105}
    services: [{protocol: tcp, listen_port: 443, destination_port: 30443}]
    targets: [{servers: worker, use_private_ip: true}]
