apiVersion: v1
kind: ConfigMap
metadata:
  name: flags
  namespace: shop
data:
  CHECKOUT: "on"
---
apiVersion: v1
kind: Secret
metadata:
  name: database
  namespace: shop
stringData:
  DATABASE_PASSWORD: only-for-the-demo
