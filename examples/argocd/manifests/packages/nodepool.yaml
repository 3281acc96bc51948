# A fixed service account, so that Pod Identity or IRSA can trust it across upgrades.
apiVersion: pkg.crossplane.io/v1beta1
kind: DeploymentRuntimeConfig
metadata:
  name: provider-nodepool
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  serviceAccountTemplate:
    metadata:
      name: provider-nodepool
      annotations: # for IRSA only
        eks.amazonaws.com/role-arn: arn:aws:iam::111122223333:role/provider-nodepool
---
# The Configuration would bring these two by itself. Naming them gives the provider
# its service account, and lets one commit upgrade all three.
apiVersion: pkg.crossplane.io/v1
kind: Provider
metadata:
  name: nodepool-provider-nodepool
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  package: registry.example.com/nodepool/provider-nodepool:v0.1.0
  runtimeConfigRef: {name: provider-nodepool}
---
apiVersion: pkg.crossplane.io/v1
kind: Function
metadata:
  name: nodepool-function-nodepool # The Compositions name it: its path in the registry, with hyphens.
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  package: registry.example.com/nodepool/function-nodepool:v0.1.0
---
# Brings the XRDs and the Compositions. It must be in the Provider's wave: Crossplane may
# not start the provider until this has activated its kinds.
apiVersion: pkg.crossplane.io/v1
kind: Configuration
metadata:
  name: nodepool-configuration-nodepool
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  package: registry.example.com/nodepool/configuration-nodepool:v0.1.0
