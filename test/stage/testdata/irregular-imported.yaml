# Left out, of stage prod: server "dev-web-9"
# Only referred to, so never changed or deleted: firewall "office"
stage: dev
location: fsn1
labels: {team: shop}

ssh_keys:
  ops: {public_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB ops}

networks:
  main:
    ip_range: 10.0.0.0/16
    subnets: [10.0.1.0/24]
    routes: [{destination: 0.0.0.0/0, gateway: 10.0.1.2}]

firewalls:
  Web-servers-dev:
    name: Web servers (dev)
    rules:
      - {direction: in, protocol: tcp, port: [80, 443], source_ips: [0.0.0.0/0, "::/0"]}
      - {direction: in, protocol: tcp, port: 22, source_ips: [203.0.113.7/32], description: "on"}

server_defaults:
  server_type: cx23
  image: debian-13
  firewalls: [office]

# Hetzner does not tell a server's SSH keys or user data. Only a new server gets them:
# before you add or replace one, give its group ssh_keys: [ops], and user_data_file or join if it needs that.
# If any is a Node, add the key kubernetes too, so that it is drained before it is stopped.
servers:
  bastion: {name: "${stage}-bastion", private_networks: [{name: main, ip: 10.0.1.2}]}
  pg:
    count: 2
    name: pg0${index}.example.com
    server_type: cx33
    private_networks: [{name: main, ip: 10.0.1.21}]
    backups: true
    labels: {version: "1.30"}
  web:
    count: 3
    firewalls: [office, Web-servers-dev]
    private_networks: [{name: main, ip: 10.0.1.11}]
    labels: {role: web}
    members:
      2: {location: nbg1, labels: {canary: "yes"}}
      3: {name: "${stage}-web-5", private_networks: [{name: main, ip: 10.0.1.15}]}

volumes:
  pg-data: {name: "${stage}-pg-${index}-data", size: 100, format: xfs, for_each: pg}
  uploads: {size: 20, server: web-3, delete_protection: true}

floating_ips:
  # If failover software moves it, remove its server here.
  mail: {type: ipv4, server: bastion-1}

load_balancers:
  ingress:
    load_balancer_type: lb11
    network: {name: main, ip: 10.0.1.5}
    services: [{protocol: http, destination_port: 8080, http: {sticky_sessions: true}}]
    targets: [{servers: web, use_private_ip: true}]
