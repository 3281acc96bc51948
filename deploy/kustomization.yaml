# All of NodePool, for a cluster that has Crossplane. It lacks only your registry
# and version: examples/kustomize adds those, and make push writes the same as one file.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - runtime-configs.yaml
  - packages.yaml
  - rbac.yaml
  - class-readers.yaml
  - guard.yaml
configurations:
  - kustomizeconfig.yaml
