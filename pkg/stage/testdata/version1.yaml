# Every key of the file's first version. It must be read by every later release: add a sample, and never edit this one.
stage: dev
location: fsn1
labels: {team: shop}
ssh_keys:
  ops: {name: operators, labels: {a: b}, public_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB}
networks:
  main:
    ip_range: 10.0.0.0/16
    subnets: [10.0.1.0/24, {ip_range: 10.0.5.0/24, type: vswitch, network_zone: eu-central, vswitch_id: 7}]
    routes: [{destination: 0.0.0.0/0, gateway: 10.0.1.101}]
    expose_routes_to_vswitch: true
    delete_protection: true
firewalls:
  wall:
    rules:
      - {direction: in, protocol: tcp, port: [22, 8000-8080], source_ips: [203.0.113.7], description: office}
      - {direction: out, protocol: udp, port: any, destination_ips: ["::/0"]}
    apply_to: [role=db, {label_selector: role=edge}]
placement_groups:
  spread: {type: spread, renamed_from: old}
server_defaults: {image: debian-13, server_type: cx23, ssh_keys: [ops], firewalls: [wall], serial: 2}
servers:
  web:
    count: 2
    name: web${index}.${stage}
    state: started
    upgrade_disk: true
    image_allow_deprecated: true
    fallback_locations: [hel1]
    user_data: "#cloud-config\n"
    private_networks: [{name: main, ip: 10.0.1.101, ip_range: 10.0.1.0/24}]
    placement_group: spread
    dns_ptr: ${name}.example.com
    shutdown_timeout: 60
    members: {"2": {server_type: cx33, private_networks: [{name: main, ip: 10.0.1.110, alias_ips: [10.0.1.111]}]}}
  db:
    datacenter: fsn1-dc14
    volumes: [logs]
    ipv4: fixed
    ipv6: ""
    enable_ipv4: true
    enable_ipv6: false
    backups: true
    delete_protection: true
    rebuild_protection: true
volumes:
  data: {size: 20, format: xfs, automount: true, server: db-1, delete_protection: true}
  logs: {size: 10, location: fsn1}
  disk: {size: 10, for_each: web}
primary_ips:
  fixed: {type: ipv4, location: fsn1, dns_ptr: db.example.com, delete_protection: true}
  api: {type: ipv6, for_each: web, auto_delete: true}
floating_ips:
  mail: {type: ipv6, home_location: hel1, description: mail, server: web-1, dns_ptr: mail.example.com, delete_protection: true}
load_balancers:
  ingress:
    load_balancer_type: lb21
    location: nbg1
    algorithm: least_connections
    disable_public_interface: true
    network: {name: main, ip: 10.0.1.200}
    delete_protection: true
    services:
      - protocol: https
        destination_port: 8080
        proxyprotocol: true
        http: {certificates: [shop], redirect_http: true, sticky_sessions: true, cookie_name: c, cookie_lifetime: 60, timeout_idle: 60}
        health_check:
          {protocol: http, port: 8081, interval: 5, timeout: 2, retries: 2, http: {domain: a.example.com, path: /ok, response: ok, status_codes: ["20?"], tls: true}}
    targets: [{servers: web, use_private_ip: true}, {type: label_selector, label_selector: role=edge, use_private_ip: true}, {ip: 10.0.5.2}]
  edge: {load_balancer_type: lb11, network_zone: eu-central, dns_ptr: edge.example.com, targets: [{server: db-1}]}
stages:
  prod: {api_token_env: PROD_TOKEN, servers: {web: {count: 3}}}
