# hstage plan, then hstage up
stage: demo
location: fsn1

networks:
  main:
    name: ${stage} # in place of demo-main, for autoscaler.yaml
    ip_range: 10.0.0.0/16
    subnets: [10.0.0.0/24]

firewalls:
  nodes:
    name: ${stage}
    rules:
      - {direction: in, protocol: tcp, port: [22, 6443], source_ips: [203.0.113.0/24]}

server_defaults:
  server_type: cx23
  image: ubuntu-24.04
  ssh_keys: [ops] # no key of this file, so one that the project has
  firewalls: [nodes]
  private_networks: [main]

servers:
  control:
    private_networks: [{name: main, ip: 10.0.0.2}]
    labels: {service: kube_control_plane}
  node:
    count: 2
    labels: {service: kube_node}
  db:
    backups: true
    labels: {service: postgres}

volumes:
  data: {size: 50, format: ext4, server: db-1}

load_balancers:
  ingress:
    load_balancer_type: lb11
    network: main
    services: [{protocol: tcp, listen_port: 443, destination_port: 30443}]
    targets: [{servers: node, use_private_ip: true}]

kubernetes:
  context: ${stage}
  manifests: [shop/]
  autoscaler: autoscaler.yaml
