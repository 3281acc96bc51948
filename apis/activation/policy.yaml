# The provider's kinds start inactive, unless another policy covers them. Crossplane
# takes every kind but a provider config for a managed resource, and so the class too.
apiVersion: apiextensions.crossplane.io/v1alpha1
kind: ManagedResourceActivationPolicy
metadata:
  name: nodepool
spec:
  activate: ["*.nodepool.m.crossplane.io", nodepoolclasses.nodepool.crossplane.io]
