# Installs NodePool from the base. Put in your own registry and version.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../deploy
images:
  - {name: provider-nodepool, newName: registry.example.com/nodepool/provider-nodepool, newTag: v0.1.0}
  - {name: function-nodepool, newName: registry.example.com/nodepool/function-nodepool, newTag: v0.1.0}
  - {name: configuration-nodepool, newName: registry.example.com/nodepool/configuration-nodepool, newTag: v0.1.0}
transformers:
  # The prefix is the registry's path, with a hyphen for each slash or dot, and one at the end.
  - |
    apiVersion: builtin
    kind: PrefixTransformer
    metadata: {name: registry-path}
    prefix: nodepool-
    fieldSpecs: [{group: pkg.crossplane.io, version: v1, path: metadata/name}]
patches:
  # For IRSA only. With Pod Identity, leave this out.
  - patch: |
      apiVersion: pkg.crossplane.io/v1beta1
      kind: DeploymentRuntimeConfig
      metadata: {name: provider-nodepool}
      spec:
        serviceAccountTemplate:
          metadata:
            annotations:
              eks.amazonaws.com/role-arn: arn:aws:iam::111122223333:role/provider-nodepool
