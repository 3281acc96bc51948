apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: nodepool-team-a
  namespace: argocd
  annotations:
    argocd.argoproj.io/sync-wave: "2"
    argocd.argoproj.io/compare-options: ServerSideDiff=true
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform/nodepool.git
    targetRevision: HEAD
    path: examples/argocd/manifests/pools
  destination:
    server: https://kubernetes.default.svc
    namespace: team-a
  syncPolicy:
    automated: {selfHeal: true}
    syncOptions: [ServerSideApply=true, SkipDryRunOnMissingResource=true, CreateNamespace=true]
    retry:
      limit: 20
      refresh: true # A retry takes the newest commit, which may be the fix.
      backoff: {duration: 10s, factor: 2, maxDuration: 2m}
