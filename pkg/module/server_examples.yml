- name: Create a server, or leave it as it is
  hstage.hcloud.server:
    name: web-1
    server_type: cx23
    image: debian-13
    location: fsn1
    fallback_locations: [nbg1, hel1]
    ssh_keys: [ops]
    labels: {stage: dev, service: web}
    private_networks:
      - {name: backend, ip: 10.0.0.10}

- name: Resize it, with one gentle stop
  hstage.hcloud.server:
    name: web-1
    server_type: cx33
    force: true

- name: Create many at once
  hstage.hcloud.server:
    server_type: cx23
    image: debian-13
    private_networks: [backend]
    servers:
      - worker-1
      - worker-2
      - {name: db-1, server_type: cx43, backups: true}

- name: Restart the workers, one after the other
  hstage.hcloud.server:
    servers: [worker-1, worker-2]
    state: restarted

- name: Delete a server
  hstage.hcloud.server:
    name: worker-2
    state: absent
