apiVersion: v1
kind: ConfigMap
metadata: {name: app}
data: {from: beside the playbook}
