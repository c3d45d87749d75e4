plugin: hstage.hcloud.inventory
stage_file: stage.yaml
allow_empty: true # site.yml creates them
