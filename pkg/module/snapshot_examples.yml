- name: Take a snapshot before an upgrade, and keep the last three
  hstage.hcloud.snapshot:
    server: gate
    description: gate before 2.0
    labels: {role: gate}
    keep: 3

- name: Delete it
  hstage.hcloud.snapshot: {server: gate, description: gate before 2.0, state: absent}
