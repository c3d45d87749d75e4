{apiVersion: v1, kind: ConfigMap, metadata: {name: nested}, data: {from: a subfolder}}
