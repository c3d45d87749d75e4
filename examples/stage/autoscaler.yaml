# kubectl hstage autoscaler apply -f autoscaler.yaml
cluster: demo # node groups are named demo-<pool>

hetzner:
  network: demo
  firewall: demo
  ssh_key: ops
  image: ubuntu-24.04

k3s:
  server: https://10.0.0.2:6443 # a control plane or its load balancer, in that network
  token_env: K3S_TOKEN

pools:
  - name: small
    server_type: cx23
    location: fsn1
    min: 0
    max: 5
  - name: batch
    server_type: cax21
    location: nbg1
    max: 10
    labels: {tier: batch}
    taints: [{key: batch, value: "true", effect: NoSchedule}]
