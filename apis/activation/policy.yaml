# The provider's managed kinds start inactive, unless another policy covers them.
apiVersion: apiextensions.crossplane.io/v1alpha1
kind: ManagedResourceActivationPolicy
metadata:
  name: nodepool
spec:
  activate: ["*.nodepool.m.crossplane.io"]
