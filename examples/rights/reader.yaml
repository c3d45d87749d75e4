# The rights for `hstage plan` and `diff` in CI. They include Secrets, which are compared too, so guard this user's
# kubeconfig as you would the Secrets themselves: the autoscaler's Hetzner token is among them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: hstage-reader
rules:
  - {apiGroups: ["*"], resources: ["*"], verbs: [get, list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: hstage-reader
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: hstage-reader}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: User, name: ci}
