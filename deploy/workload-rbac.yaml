# Apply this in the WORKLOAD cluster, the one that a class's clusterName names.
# It is all that the provider may do there, for a class with clusterAccess.
#
# With source EKS, the access entry that nodepool setup prints puts the
# provider's role in the group below. With source Secret, the kubeconfig's user
# must be in that group, or be added to the subjects.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nodepool:provider
rules:
  # To judge a Node's health, and to cordon and uncordon it.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, patch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  # The provider cannot delete a pod, so it cannot pass a disruption budget.
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  # To name the budget that a drain waits for.
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list]
  # To see that an evicted pod's workload has recovered.
  - apiGroups: [apps]
    resources: [replicasets, statefulsets]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: nodepool:provider
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: nodepool:provider
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: nodepool:provider
