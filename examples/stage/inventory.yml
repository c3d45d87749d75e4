plugin: hstage.hcloud.inventory
stage: demo # the servers labelled stage=demo
