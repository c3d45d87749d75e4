apiVersion: v1
kind: ConfigMap
metadata: {name: namesake}
data: {from: beside the playbook}
