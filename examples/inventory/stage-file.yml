# The servers of a stage file, with a group for each of its server groups.
plugin: hstage.hcloud.inventory
stage_file: ../stage/stage.yaml
bastion: root@demo-control-1 # for the servers that have no public address
