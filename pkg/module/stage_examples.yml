- name: Bring the stage up, and resize servers if the file asks for it
  hstage.hcloud.stage:
    file: stage.yaml
    stage: dev
    allow_stop: true
  register: dev

- name: Describe a stage in place
  hstage.hcloud.stage:
    definition:
      stage: demo
      location: fsn1
      servers:
        web: {count: 2, server_type: cx23, image: debian-13, ssh_keys: [ops], firewalls: []}

- name: Take it down, with its volumes
  hstage.hcloud.stage:
    stage: demo
    state: absent
    allow_data_loss: true
