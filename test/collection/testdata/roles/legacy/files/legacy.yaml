apiVersion: v1
kind: ConfigMap
metadata: {name: legacy}
data: {from: an included role}
