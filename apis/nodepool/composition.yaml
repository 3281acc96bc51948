apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: nodepools.nodepool.crossplane.io
spec:
  compositeTypeRef:
    apiVersion: nodepool.crossplane.io/v1alpha1
    kind: NodePool
  mode: Pipeline
  pipeline:
    - step: nodepool
      input:
        apiVersion: fn.nodepool.crossplane.io/v1alpha1
        kind: Input
        # Tells the function which fields of the status this package's XRD has.
        statusLevel: 2
      functionRef:
        # Crossplane names a dependency after its repository path, so the
        # package build sets this from REGISTRY.
        name: nodepool-function-nodepool
