apiVersion: meta.pkg.crossplane.io/v1
kind: Provider
metadata:
  name: provider-nodepool
  annotations:
    meta.crossplane.io/source: github.com/crossplane-contrib/nodepool
    meta.crossplane.io/license: Apache-2.0
    meta.crossplane.io/description: Manages the S3 objects, launch templates and EKS node groups of NodePools.
spec:
  crossplane:
    version: ">=v2.0.0-0"
  # With this, Crossplane lets the provider read CRDs. It must, to tell a pool that
  # was deleted from one that went with its CRD.
  capabilities: [safe-start]
