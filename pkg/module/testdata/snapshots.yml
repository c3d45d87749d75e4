# These follow snapshot_examples.yml. They are not in changes.yml, which hetzner.hcloud runs too.
- hstage.hcloud.snapshot: {server: gate, description: one}
- hstage.hcloud.snapshot: {server: gate, description: two, keep: 2}
- hstage.hcloud.snapshot: {server: gate, description: three, keep: 3}
- hstage.hcloud.snapshot: {server: gate, description: four, keep: 2}
- hstage.hcloud.snapshot: {server: gate, description: four, keep: 1, labels: {a: b}}
- hstage.hcloud.image_info: {type: snapshot}
- hstage.hcloud.image_info: {type: system}
- hstage.hcloud.snapshot: {server: gate, description: four, state: absent}
