# Every key, but for those that exclude one of these.
cluster: demo
use_cluster_name: true
labels: {team: shop}
taints: ["shared=yes:PreferNoSchedule"]
startup_taints: [{key: node.cilium.io/agent-not-ready, value: "true", effect: NoExecute}]
kubelet_args: [max-pods=60]
pools:
  - name: small
    server_type: cx23
    location: fsn1
    min: 1
    max: 5
    labels: {tier: batch, api: 1.30}
    taints: [{key: batch, value: true, effect: NoSchedule}]
    kubelet_args: [max-pods=50]
  - {name: arm, server_type: cax11, location: hel1, max: 2}
hetzner:
  network: 11
  firewall: 12
  ssh_key: 13
  image: {amd64: microos-snapshot=yes, arm64: 14}
  public_ipv4: false
  public_ipv6: true
  route_via_gateway: true
  nat_router: 10.0.0.254
k3s:
  server: https://10.0.0.2:6443
  token_env: JOIN_TOKEN
  channel: v1.35
  flannel_interface: wg0
  selinux: true
  prefer_bundled_bin: true
  registries:
    mirrors:
      docker.io: {endpoint: ["https://mirror.example.com"]}
      "*":
    configs:
      mirror.example.com:
        auth: {username: ops, password: registry-marker}
  agent_config: {protect-kernel-defaults: true, kubelet-arg+: [v=2]}
nodes:
  dns_servers: [192.0.2.53]
  authorized_keys: [ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAICFUCUXMak2GR6S0DJXNzRB2wO4YDO/cfpv8F6vosP3b ops]
  files:
    - {path: /etc/sysctl.d/90-kubelet.conf, content: "vm.overcommit_memory=1\n", permissions: 0644, owner: "root:root"}
  pre_install: [sysctl --system]
  post_install: ['echo "$HOSTNAME is ready"']
autoscaler:
  image: registry.example.com:5000/cluster-autoscaler
  version: v1.35.2
  namespace: scaling
  token_secret: {name: hetzner, key: api-token}
  extra_args: [--expander=price, "--address=:9090", "--user-agent=$(HCLOUD_TOKEN)", --status-config-map-name, scaling-status]
  log_level: 2
  log_to_stderr: false
  stderr_threshold: ERROR
  server_creation_timeout: 20m
  resources: {requests: {cpu: 0.2, memory: 1024Mi}, limits: {memory: 1Gi}}
  replicas: 2
  tolerations: [{key: etcd, operator: Equal, value: "true", effect: NoExecute, toleration_seconds: 60}]
ssh:
  user: root
  port: 2222
  key_file: id_ed25519
  bastion: {host: 203.0.113.7, port: 22, user: ops, key_file: bastion}
