apiVersion: v1
kind: ConfigMap
metadata: {name: app}
data: {from: the role's files}
