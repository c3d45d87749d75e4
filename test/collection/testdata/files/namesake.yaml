apiVersion: v1
kind: ConfigMap
metadata: {name: namesake}
data: {from: the playbook's files}
