apiVersion: nodepool.crossplane.io/v1alpha1
kind: NodePool
metadata:
  name: apps
  namespace: team-a
  annotations:
    # Deleting a pool deletes its nodes, so Argo CD asks first.
    argocd.argoproj.io/sync-options: Prune=confirm,Delete=confirm
spec:
  instanceTypes: [m6i.large]
  size: {min: 1, max: 10}
