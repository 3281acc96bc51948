# All of it is one wave: Crossplane may not start the provider until the
# Configuration has activated its kinds.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../../kustomize # Your registry and version are there.
commonAnnotations:
  argocd.argoproj.io/sync-options: Prune=false,Delete=false
