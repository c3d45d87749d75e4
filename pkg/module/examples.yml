- name: Add a key
  hstage.hcloud.ssh_key:
    name: ops
    public_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB ops

- name: Make a network
  hstage.hcloud.network: {name: lan, ip_range: 10.0.0.0/16, labels: {team: shop}}
  register: lan

- name: Give it a subnet, by its id
  hstage.hcloud.subnetwork:
    network: "{{ lan.hcloud_network.id }}"
    ip_range: 10.0.1.0/24
    network_zone: eu-central
    type: cloud

- name: Send all other traffic through one server
  hstage.hcloud.route: {network: lan, destination: 0.0.0.0/0, gateway: 10.0.1.10}

- name: Keep servers on different hosts
  hstage.hcloud.placement_group: {name: spread, type: spread}

- name: Keep an address that outlives its server
  hstage.hcloud.primary_ip: {name: gate, type: ipv4, location: fsn1, delete_protection: true}

- name: Make a server with these
  hstage.hcloud.server:
    name: gate
    server_type: cx23
    image: debian-13
    location: fsn1
    ssh_keys: [ops]
    placement_group: spread
    ipv4: gate
    labels: {team: shop}
  register: gate

- name: Attach a server
  hstage.hcloud.server_network: {server: gate, network: lan, ip: 10.0.1.10, alias_ips: [10.0.1.11]}

- name: Name a server's address
  hstage.hcloud.rdns:
    server: gate
    ip_address: "{{ gate.hcloud_server.ipv4_address }}"
    dns_ptr: gate.example.com

- name: Allow SSH and ping
  hstage.hcloud.firewall:
    name: admin
    rules:
      - {direction: in, protocol: tcp, port: "22", source_ips: [203.0.113.0/24], description: office}
      - {direction: in, protocol: icmp, source_ips: [0.0.0.0/0, "::/0"]}

- name: Apply a firewall
  hstage.hcloud.firewall_resource: {firewall: admin, servers: [gate], label_selectors: [role=web]}

- name: Make a volume
  hstage.hcloud.volume: {name: data, size: 20, location: fsn1, format: ext4}

- name: Attach a volume
  hstage.hcloud.volume_attachment: {volume: data, server: gate}

- name: Give a server a floating IP
  hstage.hcloud.floating_ip: {name: mail, type: ipv4, server: gate, description: MX}

- name: Have Hetzner issue a certificate
  hstage.hcloud.certificate: {name: shop, type: managed, domain_names: [shop.example.com]}

- name: Make a load balancer
  hstage.hcloud.load_balancer: {name: front, load_balancer_type: lb11, location: fsn1, algorithm: least_connections}

- name: Attach a load balancer
  hstage.hcloud.load_balancer_network: {load_balancer: front, network: lan}

- name: Serve HTTPS
  hstage.hcloud.load_balancer_service:
    load_balancer: front
    protocol: https
    listen_port: 443
    destination_port: 8080
    http: {certificates: [shop], redirect_http: true}
    health_check:
      {protocol: http, port: 8080, interval: 5, timeout: 3, retries: 2, http: {path: /health, status_codes: ["2??"]}}

- name: Send the traffic to a server
  hstage.hcloud.load_balancer_target: {load_balancer: front, type: server, server: gate, use_private_ip: true}

- name: List a team's networks
  hstage.hcloud.network_info: {label_selector: team=shop}

- name: List all firewalls
  hstage.hcloud.firewall_info:

- name: Look up a key
  hstage.hcloud.ssh_key_info: {name: ops}

- name: Look up a certificate
  hstage.hcloud.certificate_info: {name: shop}

- name: List all volumes
  hstage.hcloud.volume_info:

- name: Look up a primary IP
  hstage.hcloud.primary_ip_info: {name: gate}

- name: List all floating IPs
  hstage.hcloud.floating_ip_info:

- name: Look up a load balancer, with the health of its targets
  hstage.hcloud.load_balancer_info: {name: front}

- name: List a team's servers
  hstage.hcloud.server_info: {label_selector: team=shop}

- name: Look up a server type
  hstage.hcloud.server_type_info: {name: cx23}

- name: Look up an image
  hstage.hcloud.image_info: {name: debian-13, architecture: arm}

- name: List the ISOs for Arm
  hstage.hcloud.iso_info: {architecture: arm}

- name: List all locations
  hstage.hcloud.location_info:

- name: List all load balancer types
  hstage.hcloud.load_balancer_type_info:
