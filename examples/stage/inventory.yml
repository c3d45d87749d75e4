plugin: hstage.hcloud.inventory
stage: demo # the servers labelled stage=demo
allow_empty: true # site.yml creates them
