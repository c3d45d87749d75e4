- hosts: localhost
  gather_facts: false
  module_defaults:
    group/hstage.hcloud.all:
      api_token: "{{ token }}"
  vars:
    web: {server_type: cx23, image: debian-13, ssh_keys: [ops], firewalls: [], private_networks: [backend], count: 2}
  tasks:
    - name: Preview from nothing
      hstage.hcloud.stage: {file: dev-stage.yaml}
      check_mode: true
      diff: true
      register: preview
    - hstage.hcloud.stage: {file: dev-stage.yaml}
      register: built
    - name: The same as a definition, in the background
      hstage.hcloud.stage:
        definition: {stage: dev, location: fsn1, servers: {web: "{{ web }}"}}
      async: 60
      poll: 1
      register: again
    - name: A module drops none of the stage's labels
      hstage.hcloud.server: {name: dev-web-1, labels: {stage: dev}}
      register: relabelled
    - hstage.hcloud.stage:
        definition: {stage: dev, servers: {web: "{{ web | combine({'server_type': 'cx33', 'count': 1}) }}"}}
      check_mode: true
      ignore_errors: true
      register: unasked
    - hstage.hcloud.stage:
        definition: {stage: dev, kubernetes: {context: dev}, servers: {web: "{{ web | combine({'count': 1}) }}"}}
        allow_delete: true
      ignore_errors: true
      register: undrained
    - hstage.hcloud.stage:
        definition: {stage: dev, servers: {web: "{{ web | combine({'server_type': 'cx33', 'count': 1}) }}"}}
        allow_stop: true
        allow_delete: true
      register: resized
    - hstage.hcloud.stage: {stage: dev, state: absent}
      register: gone
    - ansible.builtin.assert:
        that:
          - preview is changed and built is changed and again is not changed and relabelled is not changed
          - preview.plan == built.plan and preview.cost == built.cost and built.cost.after == '6.98'
          - built.resources[0].id > 0 and built.resources[0].ipv4_address is match('198.18.') and built.resources[0].private_ips | length == 1
          - "unasked is failed and 'allow_stop: true to stop or interrupt dev-web-1, and allow_delete: true to delete dev-web-2' in unasked.msg"
          - undrained is failed and undrained is not changed and 'cannot drain' in undrained.msg
          - resized.resources | map(attribute='action') | list == ['updated', 'deleted']
          - gone.cost.after == '0.00'
