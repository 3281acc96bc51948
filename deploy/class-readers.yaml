# Lets teams read classes, to see what they may use. A class has no namespace, so a
# team's edit role cannot grant that. To narrow it, put your own groups in subjects.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nodepool:class-reader
rules:
  - apiGroups: [nodepool.crossplane.io]
    resources: [nodepoolclasses]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: nodepool:class-reader
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: nodepool:class-reader
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: system:authenticated
