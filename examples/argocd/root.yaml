# Installs Crossplane, NodePool, a class and a pool, in a cluster that has only
# Argo CD. Push this repository to your Git server, and put in your own
# repoURL and AWS identifiers, and your registry in examples/kustomize. Then:
#
#   kubectl -n argocd patch configmap argocd-cm --patch-file deploy/argocd/argocd-cm.yaml
#   kubectl -n argocd patch configmap argocd-cm --patch-file examples/argocd/argocd-cm.yaml
#   kubectl apply -f examples/argocd/root.yaml
#
# No Application here prunes by itself. A pool is pruned or deleted only once you
# confirm that, and the packages never are.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: nodepool
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform/nodepool.git
    targetRevision: HEAD
    path: examples/argocd/apps
  destination:
    server: https://kubernetes.default.svc
    namespace: argocd
  syncPolicy:
    automated: {selfHeal: true}
    retry:
      limit: 20
      refresh: true # A retry takes the newest commit, which may be the fix.
      backoff: {duration: 10s, factor: 2, maxDuration: 2m}
