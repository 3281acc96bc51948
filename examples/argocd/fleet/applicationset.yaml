# Syncs the class of staging, and that of production only once staging's edit has
# reached its pools. It needs Argo CD's progressive syncs, and the health checks in
# deploy/argocd. Releases need no commit: production's class follows staging's.
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: nodepool-fleet
  namespace: argocd
spec:
  goTemplate: true
  generators:
    - list:
        elements:
          - environment: staging
          - environment: production
  strategy:
    type: RollingSync
    rollingSync:
      steps:
        - matchExpressions:
            - {key: environment, operator: In, values: [staging]}
        - matchExpressions:
            - {key: environment, operator: In, values: [production]}
  # Deleting the ApplicationSet leaves the classes.
  syncPolicy:
    preserveResourcesOnDeletion: true
  template:
    metadata:
      name: "nodepool-{{.environment}}"
      labels:
        environment: "{{.environment}}"
    spec:
      project: default
      source:
        repoURL: https://git.example.com/platform/nodepool.git
        targetRevision: HEAD
        path: "examples/argocd/fleet/{{.environment}}"
      destination:
        server: https://kubernetes.default.svc
        namespace: crossplane-system
      syncPolicy:
        syncOptions: [ServerSideApply=true]
