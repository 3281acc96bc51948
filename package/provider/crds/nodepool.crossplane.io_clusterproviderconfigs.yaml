---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: clusterproviderconfigs.nodepool.crossplane.io
spec:
  group: nodepool.crossplane.io
  names:
    categories:
    - crossplane
    kind: ClusterProviderConfig
    listKind: ClusterProviderConfigList
    plural: clusterproviderconfigs
    singular: clusterproviderconfig
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.credentials.source
      name: SOURCE
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A ClusterProviderConfig says how the provider reaches AWS.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: ProviderConfigSpec says how the provider reaches AWS.
            properties:
              assumeRoleChain:
                description: AssumeRoleChain lists roles to assume, each with the
                  one before.
                items:
                  description: AssumeRole is one role to assume.
                  properties:
                    externalId:
                      description: ExternalID is what the role's trust policy asks
                        for, if anything.
                      type: string
                    roleArn:
                      description: RoleARN is the role.
                      pattern: ^arn:aws[a-z-]*:iam::[0-9]{12}:role/.+$
                      type: string
                  required:
                  - roleArn
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-type: atomic
              credentials:
                description: Credentials are the provider's own.
                properties:
                  secretRef:
                    description: SecretRef holds a shared credentials file with a
                      default profile.
                    properties:
                      key:
                        description: The key to select.
                        type: string
                      name:
                        description: Name of the secret.
                        type: string
                      namespace:
                        description: Namespace of the secret.
                        type: string
                    required:
                    - key
                    - name
                    - namespace
                    type: object
                  source:
                    description: |-
                      Source is DefaultChain by default: the AWS SDK's own search, which finds
                      IRSA and EKS Pod Identity.
                    enum:
                    - DefaultChain
                    - Secret
                    type: string
                type: object
                x-kubernetes-validations:
                - message: set source Secret and secretRef together
                  rule: (has(self.source) && self.source == 'Secret') == has(self.secretRef)
              endpoint:
                description: Endpoint is one URL that takes the place of every AWS
                  service's.
                pattern: ^https?://
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources: {}
